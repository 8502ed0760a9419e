"""`pat-measure`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Unpack

import numpy as np

from pat_tools.api.common import models, stretches
from pat_tools.api.common.choices import check_hop
from pat_tools.api.common.pat_command import DecodingOptions, PatCommand, at_rate
from pat_tools.arguments import public
from pat_tools.corpus import batch
from pat_tools.corpus.inputs import segments, speakers
from pat_tools.corpus.inputs.recordings import AnyInputs, AudioInput, Inputs
from pat_tools.corpus.outputs.destination import Destination, DestinationOptions
from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.source import Name, Source
from pat_tools.corpus.tasks import Outcome
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats.labels import label_files, textgrid
from pat_tools.formats.pictures import Picture
from pat_tools.formats.tables import measures as rows
from pat_tools.formats.tables import table
from pat_tools.pat.measures import track
from pat_tools.pat.measures.model import MeasuresModel
from pat_tools.pat.measures.screening import Screening
from pat_tools.pat.measures.track import Measures
from pat_tools.pat.model import PatModel
from pat_tools.pat.tube.recording import Recording

CEILINGS, MOST_POINTS = (3000, 10000), 1000


@cache
def _built_in() -> MeasuresModel:
    model: MeasuresModel = models.load(MeasuresModel.KIND, models.BUILT_IN.with_name("measures.h5"))
    return model


class Measurer(PatCommand[Measures]):
    """Measures pitch, intensity, formants and voice quality, set up once for any number of recordings.

    `hop` is in seconds. `max_formant` is Praat's formant ceiling in Hz, which is not needed. The other
    options are those of `PatCommand`.
    """

    @public(PatCommand)
    def __init__(
        self,
        model: PatModel | Name | None = None,
        *,
        hop: float = frames.HOP,
        max_formant: float | None = None,
        **options: Unpack[DecodingOptions],
    ) -> None:
        check_hop(hop)
        if max_formant is not None and not CEILINGS[0] <= max_formant <= CEILINGS[1]:
            raise UsageError(
                f"--max-formant is in Hz, from {CEILINGS[0]} to {CEILINGS[1]}, not {max_formant:g}"
            )
        super().__init__(model, **options)
        self.hop, self.max_formant, self._network = hop, max_formant, _built_in().network

    @public()
    def __call__(self, audio: AudioInput, rate: float | None = None) -> Measures:
        """Measure a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        return self._one(audio, rate).with_hop(self.hop)

    @public(Destination)
    def write(
        self,
        inputs: AnyInputs,
        *,
        summary: bool = False,
        points: int | None = None,
        match: str | None = None,
        with_tiers: Sequence[str] = (),
        **destination: Unpack[DestinationOptions],
    ) -> None:
        """Write CSV to a `Destination`: each frame, a `summary` of each interval, or `points` in it.

        `match` is a regular expression for the intervals' labels. `with_tiers` each add a column of labels.
        """
        inputs, to = speakers.opened(Inputs.of(inputs)), Destination(**destination)
        tiers = [with_tiers] if isinstance(with_tiers, str) else list(with_tiers)
        pattern = segments.pattern(match, inputs.segments)
        if summary and points is not None:
            raise UsageError("--summary and --points exclude each other")
        if points is not None and not 1 <= points <= MOST_POINTS:
            raise UsageError(f"--points takes 1 to {MOST_POINTS}, not {points}")
        if (summary or points) and self.hop != frames.HOP:
            raise UsageError("--hop has no effect on --summary or --points, which use every frame")
        if tiers and (inputs.segments is None or not (summary or points)):
            raise UsageError("--with-tier needs --segments, and --summary or --points")
        if summary or points:
            output_format = _interval_format(points, pattern, tiers, is_screened=inputs.segments is None)
        else:
            header = table.line(
                ["file", "time", *rows.FRAME_COLUMNS, *["speaker"] * (named := speakers.has_turns(inputs))]
            )
            output_format = OutputFormat(
                ".measures.csv", partial(_frame_rows, self.hop, pattern, named), header
            )
        job = replace(
            self._job(inputs, output_format),
            analyse=partial(self._outcome, output_format if summary else None),
            survey=(self._pitches, self._speaker),
            regroup=partial(segments.matched, match=pattern),
            speakers_apart=summary and inputs.segments is None,
        )
        if summary and to.plot_range:
            raise UsageError("the picture of --summary has no time axis, so leave out --plot-range")
        if summary and to.plot is not None and not to.plots_in_folder:
            job = replace(job, overview=_vowel_chart)
        batch.write(job, inputs, to)

    def _from_stream(self, alone: bool, source: Source, stream: Stream) -> Measures:
        found = track.with_cycles(self._frames(recording := self._recording(stream, source)), recording)
        return found if source.parts else track.with_screening(found, recording)

    def _reads(self, source: Source) -> list[str]:
        return [source.grid] if source.grid and not source.grid_text else []

    def _frames(self, recording: Recording) -> Measures:
        decoded = self._model_for(recording).tracker.decode(recording, self.limits, posteriors=True)
        return track.measure(recording, decoded, self._network, self.max_formant)

    def _outcome(
        self, summary: OutputFormat[Measures] | None, source: Source, draw: bool
    ) -> Outcome[Measures]:
        with source.open() as stream:
            if summary:
                found = self._from_stream(False, source, stream)
                return Outcome(found, _vowel_chart(b"".join(summary.chunks(source, found))) if draw else None)
            found = self._frames(self._recording(stream, source))
            if not draw:
                return Outcome(found)
            from pat_tools.api.common import measure_plots

            return Outcome(found, measure_plots.formants(source, stream, found))


def _vowel_chart(summary: bytes) -> Picture:
    from pat_tools.api.common import measure_plots

    return measure_plots.vowel_chart(summary)


def _frame_rows(
    hop: float, match: re.Pattern[str] | None, named: bool, source: Source, found: Measures
) -> Iterator[bytes]:
    return rows.frame_rows(
        source.name,
        found.with_hop(hop),
        hop,
        source.parts and source.parts.matching(match),
        stretches.turns(source) if named else None,
    )


def _interval_format(
    points: int | None, match: re.Pattern[str] | None, tiers: list[str], *, is_screened: bool
) -> OutputFormat[Measures]:
    own = rows.POINT_COLUMNS if points else rows.SUMMARY_COLUMNS + Screening._fields * is_screened
    columns = [*rows.INTERVAL_COLUMNS, *own]
    for name in tiers:
        columns.append(f"tier_{name}" if name in columns or name.isdecimal() else name)
    ending = ".points.csv" if points else ".measures-summary.csv"
    return OutputFormat(
        ending, partial(_interval_rows, points, match, tiers), table.line(map(table.text_cell, columns))
    )


def _interval_rows(
    points: int | None, match: re.Pattern[str] | None, tiers: list[str], source: Source, found: Measures
) -> Iterator[bytes]:
    chosen = stretches.of(source, found.duration)
    own = found.f0[np.isfinite(found.f0) & (chosen.parts.at(found.time) >= 0)]
    medians: dict[str | None, float] = dict.fromkeys(
        chosen.speakers, np.median(own) if len(own) and not source.turns else np.nan
    )
    medians |= {name: each.median or np.nan for name, each in source.summaries.items() if each}
    intervals = rows.Intervals(chosen, medians, match, _tiers(source, tiers))
    return intervals.point_rows(found, points) if points else intervals.summary_rows(found)


def _tiers(source: Source, names: list[str]) -> list[Segments | None]:
    """The words over a source's intervals, if there are any, and the tiers of these names."""
    if not source.grid:
        if names:
            raise InputError("--with-tier needs segments that come from a TextGrid")
        return [None]
    with naming(source.grid):
        tiers = textgrid.decode(source.grid_text or label_files.load(source.grid))
        words = textgrid.words_over(tiers, source.tier, source.channel)
        delay, purpose = partial(source.praat_delay, path=source.grid), ("the labels", "--with-tier")
        return [
            None if name is None else textgrid.labelled(tiers, name, source.channel, delay, purpose)
            for name in (words, *names)
        ]


@public(PatCommand)
def measure(
    audio: AudioInput,
    rate: float | None = None,
    *,
    model: PatModel | Name | None = None,
    hop: float = frames.HOP,
    max_formant: float | None = None,
    **options: Unpack[DecodingOptions],
) -> Measures:
    """The measures of one file or array. The options are those of `Measurer`."""
    return Measurer(model, hop=hop, max_formant=max_formant, **at_rate(options, rate))(audio, rate)
