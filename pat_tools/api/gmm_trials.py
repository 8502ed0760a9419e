"""`gmm-score --trials`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Unpack

import numpy as np

from pat_tools.api.common import models, speech
from pat_tools.api.common import speaker_models as known
from pat_tools.api.common.speaker_models import Models
from pat_tools.arguments import public
from pat_tools.corpus.inputs import selection
from pat_tools.corpus.inputs.recordings import AnyInputs, Inputs
from pat_tools.corpus.notices import Notices
from pat_tools.corpus.outputs import guards, single_file
from pat_tools.corpus.parallel.cost import is_brief
from pat_tools.corpus.parallel.machines import MachineOptions, Machines
from pat_tools.corpus.sidecars.index import PathIndex, key, source_keys
from pat_tools.corpus.source import Name, Source
from pat_tools.dsp.arrays import Floats
from pat_tools.errors import InputError, InputsFailed, UsageError, naming
from pat_tools.formats import kinds, pictures
from pat_tools.formats.tables import table
from pat_tools.formats.tables import trials as trial_lists
from pat_tools.formats.tables.trials import Trial
from pat_tools.gmm import detection, features
from pat_tools.gmm.background.cohort import Cohort
from pat_tools.gmm.background.model import Enrolments, Statistics

HEADER = table.line(["file", "model", "score", "match", "target"])
SUMMARY_HEADER = table.line(["trials", "targets", "nontargets", "eer", "min_dcf", "cllr"])
COST = 0.4  # see `parallel.cost`
KEPT_ENROLMENTS, MOST_FAULTS = 2000, 10
NO_SPEECH = "found no speech, so its trials score 0, which is no evidence either way"


class TrialScores(NamedTuple):
    trials: Sequence[Trial]
    scores: Floats  # log odds; 0 where a recording has no speech, and NaN where one failed

    def of(self, is_target: bool) -> Floats:
        own: Floats = self.scores[
            [each.is_target == is_target for each in self.trials] & np.isfinite(self.scores)
        ]
        return own


@public(Machines)
def score_trials(
    trials: Name,
    inputs: AnyInputs,
    speaker_models: Models = (),
    *,
    output: Name | None = None,
    cohort: bool = True,
    summary: bool = False,
    plot: Name | None = None,
    **machines: Unpack[MachineOptions],
) -> TrialScores:
    """Score a list of `trials`, reading each recording once, and write CSV to `output` if that is given.

    A trial's enrolment is one of the models, or else one of the `inputs`, as its test is. `cohort` is as for
    `Scorer`. A `summary` has the equal error rate, minDCF and Cllr, and `plot` is a file for the DET curve.
    The other options are those of `Machines`.
    """
    inputs, named = Inputs.of(inputs), known.named(speaker_models)
    if inputs.speakers is not None:
        raise UsageError("--speakers has no effect on --trials, which say who speaks")
    if plot is not None:
        if not kinds.ending(plot):
            raise UsageError("--plot draws one DET curve, so name a .png, .pdf or .svg file")
        pictures.check(plot)
    with naming(trials):
        listed = trial_lists.read(os.fspath(trials))
        if (summary or plot is not None) and {each.is_target for each in listed} != {True, False}:
            raise InputError("--summary and --plot need both target and nontarget trials")
    enrolled = known.enrolments(named, "--trials")
    with selection.sources(inputs) as sources:
        read = chain([trials], inputs.files, models.files(named.values()), *(each.files for each in sources))
        guards.refuse_overwriting([each for each in (output, plot) if each is not None], read)
        for path, kind in (output, kinds.CSV), (plot, kinds.PICTURE):
            if path is not None:
                guards.refuse_other_kind(path, kind)
        needs_all, running = summary or output != "-", Machines(**machines)
        places, failures = _find(listed, sources, enrolled)
        if failures and needs_all:  # Scoring may take hours, and nothing would be written.
            raise InputsFailed(failures)
        scores, unread = _scores(listed, sources, places, enrolled, cohort, running)
    found, failures = TrialScores(listed, scores), failures + unread
    if failures and needs_all:
        raise InputsFailed(failures)
    if output is not None:
        with single_file.single(output) as file:
            file.writelines(_summary(found) if summary else _rows(found))
    if failures:
        raise InputsFailed(failures)
    if plot is not None:
        from pat_tools.api.common import speaker_plots

        single_file.save(
            plot, pictures.encode(speaker_plots.det_curve(found.of(True), found.of(False)), plot)
        )
    return found


def _scores(
    trials: Sequence[Trial],
    sources: Sequence[Source],
    places: Mapping[str, int],
    enrolled: Mapping[str, Statistics],
    cohort: bool,
    machines: Machines,
) -> tuple[Floats, list[str]]:
    """Recordings that enrol are read first and kept. Each of the others is scored as it comes."""
    enrolling = dict.fromkeys(each.enrolment for each in trials if each.enrolment not in enrolled)
    failures: list[str] = []
    tested: dict[int, list[int]] = {}
    for number, trial in enumerate(trials):
        if trial.test in places:
            tested.setdefault(places[trial.test], []).append(number)
    first = dict.fromkeys(places[name] for name in enrolling if name in places)
    order = [*first, *(place for place in tested if place not in first)]
    background, scores, notices = speech.background(), np.full(len(trials), np.nan), Notices()
    kept: dict[int, Statistics] = {}

    numbers = {name: number for number, name in enumerate(enrolled)}
    of_models = Cohort(background, list(enrolled.values()), rivals=cohort) if enrolled else None

    @lru_cache(KEPT_ENROLMENTS)
    def of_recording(place: int) -> Enrolments:
        return background.enrolments([kept[place]])

    def score(place: int, test: Statistics) -> None:
        prepared, by_models = background.prepared(test), of_models.scores(test) if of_models else np.empty(0)
        for number in tested.get(place, ()):
            if (name := trials[number].enrolment) in numbers:
                scores[number] = by_models[numbers[name]] * test.has_speech
            elif (own := places.get(name, -1)) in kept:
                scores[number] = background.scores(of_recording(own), prepared)[0] * (
                    test.has_speech and kept[own].has_speech
                )

    needed = [_Needed(sources[place], place in first) for place in order]
    single_file.refuse_pipes(sources, machines)
    is_short = machines.jobs is None and is_brief((each.source for each in needed), COST)
    with machines.workers(1 if is_short else len(needed)) as pool:
        for place, found in zip(order, pool.attempt(_statistics, needed, "files"), strict=True):
            if isinstance(found, InputError):
                failures.append(str(found))
                continue
            notices.add(sources[place].name, [] if found.has_speech else [NO_SPEECH])
            if place in first:
                kept[place] = found
            else:
                score(place, found)
    for place, found in kept.items():
        score(place, found)
    notices.say()
    return scores, failures


def _find(
    trials: Sequence[Trial], sources: Sequence[Source], enrolled: Mapping[str, Statistics]
) -> tuple[dict[str, int], list[str]]:
    """The number of the source that each name means, and what is wrong with the other names."""
    tests = dict.fromkeys(each.test for each in trials)
    names = [*(each.enrolment for each in trials if each.enrolment not in enrolled), *tests]

    def absence(name: str) -> str:
        if name in enrolled:
            return "it is a model in the place of a test recording; the enrolment comes first"
        if name in tests and kinds.ending(sources[0].name) == ".scp":
            return f"it is not among the inputs; give {sources[0].name} with --list"
        if name in tests:
            return f"it is not among the inputs, which have names such as {sources[0].name}"
        return "it is no input or model" + ("" if enrolled else "; give speaker models with -m")

    own_keys = (
        source_keys(replace(each, whole=None, target=each.name) if each.whole else each) for each in sources
    )
    index = PathIndex([(own, place) for place, keys in enumerate(own_keys) for own in keys])
    matches = {name: set(index.closest(key(name))) for name in dict.fromkeys(names)}
    faults = [
        f"{name}: the trials name it, and " + (f"{len(own)} inputs have that name" if own else absence(name))
        for name, own in matches.items()
        if len(own) != 1
    ]
    if len(faults) > MOST_FAULTS:
        faults[MOST_FAULTS:] = [f"nor can {len(faults) - MOST_FAULTS} more of the trials' names be found"]
    return {name: min(own) for name, own in matches.items() if len(own) == 1}, faults


class _Needed(NamedTuple):
    source: Source
    enrols: bool

    def __str__(self) -> str:
        return self.source.name


def _statistics(needed: _Needed) -> Statistics:
    with naming(needed.source.name), needed.source.open() as stream:
        return speech.background().statistics(features.fine_bands(stream), enrol=needed.enrols)


def _rows(found: TrialScores) -> Iterator[bytes]:
    yield HEADER
    for trial, score in zip(found.trials, found.scores.tolist(), strict=True):
        if score == score:
            names, truth = map(table.text_cell, (trial.test, trial.enrolment)), trial.is_target
            yield table.line(
                [*names, f"{score:z.4f}", f"{score > 0:d}", "" if truth is None else f"{truth:d}"]
            )


def _summary(found: TrialScores) -> Iterator[bytes]:
    targets, nontargets = found.of(True), found.of(False)
    eer, min_dcf, cllr = detection.detection(targets, nontargets)
    counts = map(str, (len(found.trials), len(targets), len(nontargets)))
    yield SUMMARY_HEADER
    yield table.line([*counts, f"{100 * eer:.2f}", f"{min_dcf:.4f}", f"{cllr:.4f}"])
