"""`gmm-diarize`."""

from collections.abc import Iterator, Sequence
from itertools import count as counting
from typing import NamedTuple, Unpack

import numpy as np

from pat_tools.api.common import models, speech
from pat_tools.api.common import speaker_models as known
from pat_tools.api.common.speaker_models import Models
from pat_tools.arguments import public
from pat_tools.corpus import batch
from pat_tools.corpus.inputs import segments
from pat_tools.corpus.inputs.recordings import AnyInputs, AudioInput, Inputs, opened_alone
from pat_tools.corpus.outputs.destination import Destination, DestinationOptions
from pat_tools.corpus.outputs.guards import with_distinct_keys
from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.source import Source
from pat_tools.corpus.tasks import BatchJob, Outcome
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import UsageError
from pat_tools.formats.labels import textgrid, turns
from pat_tools.gmm import diarization, features
from pat_tools.gmm.background import bands
from pat_tools.gmm.diarization import MOST_SPEAKERS, Diarization

COST = 1.0  # see `parallel.cost`


class _Turns(NamedTuple):
    segments: Segments
    duration: float


def _rttm(source: Source, found: _Turns) -> Iterator[bytes]:
    return turns.rttm_rows(source.stem, source.channel or 1, found.segments)


def _distinct(sources: Sequence[Source]) -> Sequence[Source]:
    """RTTM knows a recording only by its stem."""
    return with_distinct_keys(segments.by_recording(sources))


def _textgrid(_source: Source, found: _Turns) -> list[bytes]:
    return [textgrid.encode({turns.TIER: found.segments}, found.duration)]


def _csv(source: Source, found: _Turns) -> Iterator[bytes]:
    return turns.csv_rows(source.name, found.segments)


OUTPUT_FORMATS = {
    "rttm": OutputFormat(turns.RTTM_ENDING, _rttm, b""),
    "textgrid": OutputFormat(turns.TEXTGRID_ENDING, _textgrid),
    "csv": OutputFormat(turns.CSV_ENDING, _csv, turns.CSV_HEADER),
}


class Diarizer:
    """Finds who speaks when. Without a `count` of speakers, that is found too.

    Speakers who match one of the `speaker_models` get its name. The others are speaker1, speaker2, and so on.
    """

    @public()
    def __init__(self, speaker_models: Models = (), *, count: int | None = None) -> None:
        if count is not None and not 1 <= count <= MOST_SPEAKERS:
            raise UsageError(f"--count takes 1 to {MOST_SPEAKERS}, not {count}")
        named = known.named(speaker_models)
        enrolled = known.enrolments(named, "naming speakers")
        self.count, self.names, self._files = count, list(named), models.files(named.values())
        self._enrolments = speech.background().enrolments(list(enrolled.values())) if named else None

    @public()
    def __call__(self, audio: AudioInput, rate: float | None = None) -> Segments:
        """The turns in a file, or in an array of shape (samples,) or (samples, channels) at `rate`."""
        with opened_alone(audio, rate) as (_, stream):
            return self.turns(stream)

    @public(Destination)
    def write(
        self, inputs: AnyInputs, *, format: str | None = None, **destination: Unpack[DestinationOptions]
    ) -> None:
        """Write `rttm`, a `textgrid` or `csv` to a `Destination`. By default `output`'s ending chooses."""
        inputs, to = Inputs.of(inputs), Destination(**destination)
        format = format or (to.ending[1:] if to.ending[1:] in OUTPUT_FORMATS else "rttm")
        if format not in OUTPUT_FORMATS:
            raise UsageError(f"there is no format {format!r}; the formats are {', '.join(OUTPUT_FORMATS)}")
        if inputs.speakers is not None:
            raise UsageError(
                "--speakers has no effect here, as who speaks is what is found; "
                "--count says how many speak, and -m names them"
            )
        job = BatchJob(
            self._from_source,
            OUTPUT_FORMATS[format],
            self._files,
            in_context=True,
            regroup=_distinct if format == "rttm" else segments.by_recording,
            cost=COST,
        )
        batch.write(job, inputs, to)

    def turns(self, stream: Stream, parts: Segments | None = None) -> Segments:
        """Of an open recording, in which only the `parts` count."""
        background, powers = speech.background(), features.fine_bands(stream)
        spoken = background.speech(powers)
        if parts:
            spoken &= parts.at(np.arange(len(powers)) * bands.HOP) >= 0
        found = diarization.diarize(background, powers, spoken, self.count)
        own = found.turns(self._names(found, powers), stream.duration)
        return own.cut_to(parts) if parts else own

    def _names(self, found: Diarization, powers: Floats) -> list[str]:
        """The best matches are made first, and no model names two speakers."""
        names: dict[int, str] = {}
        if self._enrolments and found.count:
            background = speech.background()
            statistics = (
                background.statistics(powers, found.speakers == each) for each in range(found.count)
            )
            scores = np.array(
                [background.scores(self._enrolments, background.prepared(each)) for each in statistics]
            )
            while scores.max() > 0:
                speaker, model = divmod(int(scores.argmax()), len(self.names))
                names[speaker], scores[speaker], scores[:, model] = self.names[model], 0, 0
        others = (name for number in counting(1) if (name := f"speaker{number}") not in self.names)
        return [names.get(each) or next(others) for each in range(found.count)]

    def _from_source(self, source: Source, draw: bool) -> Outcome[_Turns]:
        with source.open() as stream:
            found, picture = self.turns(stream, source.parts), None
            if draw:
                from pat_tools.api.common import speaker_plots

                picture = speaker_plots.turns(source, stream, found)
        count = len(set(found.labels))
        notices = (
            ["found no speech"]
            if not count
            else ["found too little speech for so many speakers"] * (count < (self.count or 0))
        )
        return Outcome(_Turns(found, stream.duration), picture, notices)


@public()
def diarize(
    audio: AudioInput, rate: float | None = None, *, speaker_models: Models = (), count: int | None = None
) -> Segments:
    """The turns in one file or array, labelled with their speakers. See `Diarizer`."""
    return Diarizer(speaker_models, count=count)(audio, rate)
