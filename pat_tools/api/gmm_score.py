"""`gmm-score`."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from pat_tools.api.common import models, speech
from pat_tools.api.common import speaker_models as known
from pat_tools.api.common.speaker_models import Models
from pat_tools.arguments import public
from pat_tools.corpus import batch
from pat_tools.corpus.inputs.recordings import AnyInputs, AudioInput, Inputs, opened_alone
from pat_tools.corpus.notices import Notices
from pat_tools.corpus.outputs.destination import Destination, FileOptions
from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.source import Group, Name, Source, by_speaker
from pat_tools.corpus.tasks import BatchJob, Outcome
from pat_tools.errors import InputError, UsageError, naming, notify
from pat_tools.formats.tables import table
from pat_tools.gmm.background.cohort import Cohort
from pat_tools.gmm.background.model import Statistics
from pat_tools.gmm.features import Spectra
from pat_tools.gmm.speaker import Speaker, SpeakerSet

HEADER = table.line(["file", "model", "frames", "log_likelihood", "llr", "rank", "score", "match"])
SUMMARY_HEADER = table.line(
    ["speaker", "model", "files", "log_likelihood", "llr", "first_share", "score", "match_share"]
)
ENDING, SUMMARY_ENDING = ".scores.csv", ".speaker.csv"
COST = 0.4  # see `parallel.cost`


@dataclass(frozen=True)
class Score:
    """Audio with no speech has 0 frames, and None for the rest. The likelihoods are in nats per frame."""

    model: str
    frames: int
    log_likelihood: float | None = None
    llr: float | None = None  # eq. 4
    rank: int | None = None
    score: float | None = None  # the log odds that it is this speaker, if the model is calibrated
    match: bool | None = None


type _Scoring = Callable[[], list[Score]]


class Scorer:
    """Scores speech by speaker models: files, folders of them, or a mapping from their names.

    `against` is the model in the ratio's denominator: itself, its file, or one of these names. Without
    `cohort`, each model's `score` is what it would be if there were no other models.
    """

    @public()
    def __init__(
        self, speaker_models: Models, *, against: Speaker | Name | None = None, cohort: bool = True
    ) -> None:
        named = known.named(speaker_models)
        if not named:
            raise UsageError("name some speaker models with -m, or pairs of recordings with --trials")
        self.names = list(named)
        self._places = {name: place for place, name in enumerate(named)}
        listed = list(named.items())
        if isinstance(against, str) and against in named and not os.path.isfile(against):
            self._against: int | None = self._places[against]
        else:
            self._against = None if against is None else len(listed)
            listed += [] if against is None else [("the --against model", against)]
        loaded: list[Speaker] = [models.load(Speaker.KIND, each) for _, each in listed]
        for (name, _), each in zip(listed, loaded, strict=True):
            if clash := loaded[0].settings.difference(each.settings):
                raise UsageError(
                    f"{listed[0][0]} and {name} cannot be compared, because their features differ: {clash}. "
                    "Train them with the same --preset, --cms and --set."
                )
        self._speakers, self._files = SpeakerSet(loaded), models.files(each for _, each in listed)
        narrowest, widest = (
            pick(range(len(loaded)), key=lambda n: loaded[n].settings.high_hz) for pick in (min, max)
        )
        if (top := self._speakers.band.high_hz) < loaded[widest].settings.high_hz:
            notify(f"{listed[narrowest][0]} ends at {top:g} Hz, so all the likelihoods are taken below that")
        enrolled = list(map(known.enrolment, self.names, loaded, strict=False))
        self._enrolled = [place for place, each in enumerate(enrolled) if each]
        statistics = list(filter(None, enrolled))
        self._cohort = Cohort(speech.background(), statistics, rivals=cohort) if statistics else None

    @public()
    def __call__(self, audio: AudioInput, rate: float | None = None) -> list[Score]:
        """A score by each model for a file, or an array of shape (samples,) or (samples, channels)."""
        with opened_alone(audio, rate) as (_, stream):
            return self._scores(*speech.measure(stream, self._speakers.settings), self._against)

    @public(Destination)
    def write(
        self,
        inputs: AnyInputs,
        *,
        against_own: bool = False,
        summary: bool = False,
        **destination: Unpack[FileOptions],
    ) -> None:
        """Write CSV to a `Destination`.

        With `against_own`, each ratio is against the model that is named as the speaker in the `Inputs`.
        A `summary` has the means of each speaker's recordings.
        """
        inputs = Inputs.of(inputs)
        if against_own and self._against is not None:
            raise UsageError("--against and --against-own exclude each other")
        if against_own and inputs.speakers is None:
            raise UsageError("--against-own needs --speakers")
        to, analyse = Destination(**destination), partial(self._from_source, against_own)
        job: BatchJob[Any] = BatchJob(
            analyse, OutputFormat(ENDING, _rows, HEADER), self._files, cost=COST, speakers_apart=True
        )
        if summary:
            output_format = OutputFormat(SUMMARY_ENDING, _summary, SUMMARY_HEADER)
            job = replace(
                job, analyse=partial(_of_group, analyse), output_format=output_format, regroup=by_speaker
            )
        batch.write(job, inputs, to)

    def _from_source(self, against_own: bool, source: Source, _draw: bool) -> Outcome[_Scoring]:
        """The scoring is left for the step that encodes, so that each step's tables stay in the cache."""
        with source.open() as stream:
            if against_own and source.speaker not in self._places:
                raise InputError(f"no model is named as its speaker, {source.speaker}")
            spectra, statistics = speech.measure(stream, self._speakers.settings)
        against = self._places[source.speaker or ""] if against_own else self._against
        notices = [] if len(spectra.levels) else [speech.NO_SPEECH]
        return Outcome(partial(self._scores, spectra, statistics, against), None, notices)

    def _scores(self, spectra: Spectra, statistics: Statistics, against: int | None) -> list[Score]:
        if not (frames := len(spectra.levels)):
            return [Score(name, 0) for name in self.names]
        values = self._speakers.scores(spectra)
        own = merits = values[: len(self.names)]
        odds: dict[int, float] = {}
        if self._cohort:
            calibrated = self._cohort.scores(statistics)
            odds = dict(zip(self._enrolled, calibrated.tolist(), strict=True))
            merits = calibrated if len(odds) == len(own) else own
        ranks = np.searchsorted(np.sort(-merits), -merits) + 1
        return [
            Score(
                name,
                frames,
                float(own[place]),
                None if against is None else float(own[place] - values[against]),
                int(ranks[place]),
                odds.get(place),
                odds[place] > 0 if place in odds else None,
            )
            for place, name in enumerate(self.names)
        ]


def _of_group(
    analyse: Callable[[Source, bool], Outcome[_Scoring]], group: Source, draw: bool
) -> Outcome[list[list[Score]]]:
    assert isinstance(group, Group)
    found, notices, failures = [], Notices(), []
    for source in group.members:
        try:
            with naming(source.name):
                scores, _, said = analyse(source, draw)
        except InputError as error:
            failures.append(str(error))
        else:
            found.append(scores())
            notices.add(source.name, said)
    if failures:
        raise InputError("; ".join(failures))
    return Outcome(found, None, notices.lines)


def _cell(value: float | None) -> str:
    return "" if value is None or np.isnan(value) else f"{value:z.4f}"


def _rows(source: Source, scores: _Scoring) -> Iterator[bytes]:
    file = table.text_cell(source.name)
    for each in scores():
        values = map(_cell, (each.log_likelihood, each.llr))
        decision = _cell(each.score), "" if each.match is None else f"{each.match:d}"
        yield table.line(
            [file, table.text_cell(each.model), str(each.frames), *values, str(each.rank or ""), *decision]
        )


def _summary(group: Source, scores: list[list[Score]]) -> Iterator[bytes]:
    for by_model in zip(*scores, strict=True):
        rows = [
            (each.log_likelihood, each.llr, each.rank == 1, each.score, each.match)
            for each in by_model
            if each.frames
        ]
        means = np.array(rows or [(None, None, None, None, None)], np.float64).mean(
            axis=0
        )  # None becomes NaN
        names = map(table.text_cell, (group.name, by_model[0].model))
        yield table.line([*names, str(len(rows)), *map(_cell, means)])


@public()
def score(
    audio: AudioInput,
    speaker_models: Models,
    rate: float | None = None,
    *,
    against: Speaker | Name | None = None,
    cohort: bool = True,
) -> list[Score]:
    """The scores of one file or array. See `Scorer`."""
    return Scorer(speaker_models, against=against, cohort=cohort)(audio, rate)
