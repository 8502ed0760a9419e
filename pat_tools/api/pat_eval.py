"""`pat-eval`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from pat_tools.api.common.choices import TrackInput, as_track, check_seed
from pat_tools.arguments import public
from pat_tools.corpus.outputs import guards, single_file
from pat_tools.corpus.sidecars.index import key
from pat_tools.corpus.sidecars.tracks import Tracks
from pat_tools.corpus.source import Name, is_name
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.tracks import metrics
from pat_tools.dsp.tracks.contour import Contour
from pat_tools.errors import InputError, InputsFailed, UsageError, naming
from pat_tools.formats import kinds
from pat_tools.formats.files import STANDARD, is_read_once
from pat_tools.formats.tables import table, tracks

OVERALL = "overall"
# Errors come in runs, so a single recording is resampled in stretches of this many frames.
STRETCH = 25


@dataclass(frozen=True)
class Scores:
    """UE, VE, GPE and FFE in percent and RMS in Hz, with 95% bootstrap intervals."""

    file: str
    frames: int
    values: dict[str, float]
    intervals: dict[str, tuple[float, float]]

    @staticmethod
    def of(file: str, units: Floats, seed: int) -> Scores:
        total = units.sum(axis=0)
        values = dict(zip(metrics.MEASURES, metrics.measures(total).tolist(), strict=True))
        bounds = zip(*metrics.intervals(units, seed).tolist(), strict=True)
        return Scores(file, int(total[1, -1]), values, dict(zip(metrics.MEASURES, bounds, strict=True)))


@public()
def evaluate(
    estimates: TrackInput | Iterable[TrackInput],
    reference: TrackInput,
    *,
    output: Name | None = None,
    seed: int = 0,
) -> list[Scores]:
    """Score pitch tracks against references: an entry for each recording, and a last one for all.

    Both are tracks, CSV files or folders of them. With `output`, the scores are also written there as CSV.
    If any track cannot be scored, there is no overall entry and `InputsFailed` is raised after the rest.
    """
    check_seed(seed)
    is_one = is_name(estimates) or not isinstance(estimates, Iterable) or hasattr(estimates, "__array__")
    given, truth = (
        [as_track(each) for each in cast(list[TrackInput], [estimates] if is_one else estimates)],
        as_track(reference),
    )
    if not given or list(filter(is_name, [*given, truth])).count(STANDARD) > 1:
        raise UsageError("name some pitch tracks or folders, or - for standard input, once")
    listed = {
        os.fspath(path): Tracks(path).files if os.path.isdir(path) else [os.fspath(path)]
        for path in filter(is_name, given)
    }
    found = [file for each in given for file in (listed[os.fspath(each)] if is_name(each) else [each])]
    truths = Tracks(truth, excluded=_kept_apart(listed.items(), os.fspath(truth)) if is_name(truth) else ())
    if output is not None:
        guards.refuse_overwriting([output], [*filter(is_name, found), *truths.files])
        guards.refuse_other_kind(output, kinds.CSV)
        _refuse_replacing_track(os.fspath(output))
    scores, units, failures = [], [], []
    for outcome in _compare(found, truths):
        if isinstance(outcome, InputError):
            failures.append(str(outcome))
        else:
            scores.append(Scores.of(*outcome, seed))
            units.append(outcome[1].sum(axis=0))
    if not failures:
        scores.append(
            Scores.of(OVERALL, np.array(units), seed) if units[1:] else replace(scores[0], file=OVERALL)
        )
    if output is not None and (output == STANDARD or not failures) and scores:
        with single_file.single(output) as file:
            file.writelines(_lines(scores))
    if failures:
        raise InputsFailed(failures)
    return scores


def _refuse_replacing_track(output: str) -> None:
    """Tracks and scores are both CSV, so `-o *.csv` would pass the usual check."""
    with suppress(InputError, OSError):
        if not is_read_once(output) and table.read(output, "time"):
            raise UsageError(f"the output {output} holds a track; give the scores another name")


def _kept_apart(estimates: Iterable[tuple[str, list[str]]], folder: str) -> set[str]:
    """Estimates in a subfolder of the references must not be scored against themselves.

    Naming the references' own folder, or a file directly in it, asks for just that.
    """
    root, apart = os.path.realpath(folder), set[str]()
    for path, files in estimates:
        real = os.path.realpath(path)
        if root != (os.path.dirname(real) if os.path.isfile(real) else real):
            apart.update(map(os.path.realpath, files))
    return apart


def _compare(estimates: Sequence[str | Contour], truths: Tracks) -> Iterator[tuple[str, Floats] | InputError]:
    for number, given in enumerate(estimates, 1):
        file = given if isinstance(given, str) else f"track{number}"
        try:
            with naming(file):
                contours = tracks.read(file, estimated=True) if isinstance(given, str) else {"": given}
        except InputError as error:
            yield error
            continue
        for name, estimate in contours.items():
            names = [name or file, file] if len(contours) == 1 else [name]
            try:
                with naming(names[0]):
                    truth = truths.find(list(map(key, names)), alone=len(estimates) == len(contours) == 1)
                    yield names[0], _stretches(estimate, truth)
            except InputError as error:
                yield error


def _stretches(estimate: Contour, truth: Contour) -> Floats:
    return metrics.count_errors(estimate.covering(truth.time, "its reference"), truth.f0, STRETCH)


def _lines(scores: list[Scores]) -> Iterator[bytes]:
    bounds = [f"{name}_{end}" for name in metrics.MEASURES for end in ("low", "high")]
    yield table.line(["file", "frames", *metrics.MEASURES, *bounds])
    for each in scores:
        numbers = [*each.values.values(), *(end for pair in each.intervals.values() for end in pair)]
        cells = ("NA" if np.isnan(number) else f"{number:.2f}" for number in numbers)
        yield table.line([table.text_cell(each.file), str(each.frames), *cells])
