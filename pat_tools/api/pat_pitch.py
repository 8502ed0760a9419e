"""`pat-pitch`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Unpack

from pat_tools.api.common import stretches
from pat_tools.api.common.choices import TrackInput, as_track, check_hop, on_frames
from pat_tools.api.common.pat_command import DecodingOptions, PatCommand, at_rate, given_track
from pat_tools.arguments import public
from pat_tools.corpus import batch
from pat_tools.corpus.inputs import speakers
from pat_tools.corpus.inputs.recordings import AnyInputs, AudioInput, Inputs
from pat_tools.corpus.outputs.destination import Destination, DestinationOptions
from pat_tools.corpus.outputs.guards import with_distinct_keys
from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.sidecars.tracks import Tracks
from pat_tools.corpus.source import Name, Source
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.contour import PitchTrack
from pat_tools.errors import UsageError
from pat_tools.formats.pictures import Picture
from pat_tools.formats.tables import interchange, table, tracks
from pat_tools.pat.model import PatModel


def check_unvoiced(text: str) -> None:
    if not re.fullmatch(r"[\w.#/-]*", text):
        raise UsageError(f"--unvoiced takes a word or a number such as NA or 0, not {text!r}")


class Tracker(PatCommand[PitchTrack]):
    """A pitch tracker, set up once for any number of recordings.

    `hop` is in seconds. `voicing` is a track of voicing labels, its CSV file, or a folder of them. The other
    options are those of `PatCommand`.
    """

    cost = 0.7

    @public(PatCommand)
    def __init__(
        self,
        model: PatModel | Name | None = None,
        *,
        hop: float = frames.HOP,
        voicing: TrackInput | None = None,
        **options: Unpack[DecodingOptions],
    ) -> None:
        check_hop(hop)
        super().__init__(model, **options)
        self.hop = hop
        self._voicing = None if voicing is None else Tracks(as_track(voicing), tracks.VOICING_COLUMNS)
        self._files += self._voicing.files if self._voicing else []

    @public()
    def __call__(self, audio: AudioInput, rate: float | None = None) -> PitchTrack:
        """Track a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        return self._one(audio, rate).with_hop(self.hop)

    @public(Destination)
    def write(
        self,
        inputs: AnyInputs,
        *,
        format: str | None = None,
        summary: bool = False,
        unvoiced: str = "0",
        **destination: Unpack[DestinationOptions],
    ) -> None:
        """Write `csv`, a `pitchtier`, a Kaldi `ark` with its scp, or a `summary`, to a `Destination`.

        Without a `format`, that of `output`'s ending is taken. `unvoiced` is CSV's text for no pitch.
        """
        check_unvoiced(unvoiced)
        inputs, to = speakers.opened(Inputs.of(inputs)), Destination(**destination)
        header = table.line([*tracks.COLUMNS, *["speaker"] * (named := speakers.has_turns(inputs))])
        output_formats = {
            "csv": OutputFormat(tracks.ENDING, partial(self._rows, unvoiced, named), header),
            "pitchtier": OutputFormat(tracks.TIER_ENDING, self._pitch_tier),
            "ark": OutputFormat(".f0.ark", self._entries, b"", True, (".f0.scp", interchange.scp_line)),
        }
        format = format or (to.ending[1:] if to.ending[1:] in output_formats else "csv")
        if format not in output_formats:
            raise UsageError(f"there is no format {format!r}; the formats are {', '.join(output_formats)}")
        if summary and format != "csv":
            raise UsageError("--summary is CSV")
        output_format = (
            OutputFormat(".summary.csv", _summary, interchange.SUMMARY_HEADER)
            if summary
            else output_formats[format]
        )
        regroup = with_distinct_keys if format == "ark" else None
        job = replace(self._job(inputs, output_format), regroup=regroup)
        if summary and named and inputs.segments is None:
            if self._voicing:
                raise UsageError("--voicing cannot be used in a summary of each speaker's turns")
            job = replace(job, speakers_apart=True)
        batch.write(job, inputs, to)

    def _rows(self, unvoiced: str, named: bool, source: Source, track: PitchTrack) -> Iterator[bytes]:
        return tracks.rows(
            source.name,
            track.with_hop(self.hop),
            unvoiced,
            source.parts,
            stretches.turns(source) if named else None,
        )

    def _pitch_tier(self, source: Source, track: PitchTrack) -> Iterator[bytes]:
        return interchange.pitch_tier(track.with_hop(self.hop), source.parts)

    def _entries(self, source: Source, track: PitchTrack) -> Iterator[bytes]:
        spans = (
            zip(source.parts.starts, source.parts.ends, strict=True)
            if source.parts
            else [(0, track.duration)]
        )
        for number, (start, end) in enumerate(spans, 1):
            key = source.part_stem(number) if source.parts and not source.whole else source.stem
            times = interchange.kaldi_times(start, min(end, track.duration), track.rate, self.hop)
            yield interchange.kaldi_entry(interchange.kaldi_key(key), track, times)

    def _reads(self, source: Source) -> list[str]:
        return self._voicing.files_for(source) if self._voicing else []

    def _from_stream(self, alone: bool, source: Source, stream: Stream) -> PitchTrack:
        recording = self._recording(stream, source)
        if given := given_track(self._voicing, source, alone=alone):
            recording = replace(recording, voiced=on_frames(given, recording.stream) > 0)
        return self._model_for(recording).tracker.track(recording, self.limits)

    def _draw(self, source: Source, stream: Stream, result: PitchTrack) -> Picture:
        from pat_tools.api.common import plots

        return plots.pitch(source, stream, result)


def _summary(source: Source, track: PitchTrack) -> Iterator[bytes]:
    return interchange.summary(track, stretches.of(source, track.duration))


@public(PatCommand)
def pitch(
    audio: AudioInput,
    rate: float | None = None,
    *,
    model: PatModel | Name | None = None,
    hop: float = frames.HOP,
    voicing: TrackInput | None = None,
    **options: Unpack[DecodingOptions],
) -> PitchTrack:
    """The pitch track of one file or array. The options are those of `Tracker`."""
    return Tracker(model, hop=hop, voicing=voicing, **at_rate(options, rate))(audio, rate)
