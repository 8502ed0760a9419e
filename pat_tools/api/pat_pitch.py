"""`pat-pitch`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pat_tools.api.common.choices import on_frames
from pat_tools.api.common.pat_command import Analyser, Limits
from pat_tools.corpus.inputs.recordings import AnyInputs
from pat_tools.corpus.outputs.destination import Destination
from pat_tools.corpus.outputs.output_format import Layout
from pat_tools.corpus.sidecars.tracks import Tracks
from pat_tools.corpus.source import Name, Source
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.contour import Contour, PitchTrack
from pat_tools.errors import UsageError
from pat_tools.formats.pictures import Picture
from pat_tools.formats.tables import interchange, tracks
from pat_tools.pat import tracking
from pat_tools.pat.model import Model
from pat_tools.pat.take import Take

SHORTEST_HOP, LONGEST_HOP = 0.0005, 0.5


class Tracker(Analyser[PitchTrack]):
    """A pitch tracker, set up once for any number of recordings.

    `hop` is in seconds. `voicing` is a CSV file of voicing labels, or a folder of them. The other options
    are those of `Analyser`.
    """

    def __init__(
        self,
        model: Model | Name | None = None,
        *,
        hop: float = frames.HOP,
        voicing: Name | None = None,
        **options: Any,
    ) -> None:
        if not SHORTEST_HOP <= hop <= LONGEST_HOP:
            raise UsageError(f"hop is in seconds, from {SHORTEST_HOP} to {LONGEST_HOP:g}, not {hop:g}")
        super().__init__(model, **options)
        self.hop = hop
        if voicing is not None:
            self._use_tracks(Tracks(voicing, tracks.VOICING_COLUMNS))

    def __call__(self, audio: Name | Floats, rate: int | None = None) -> PitchTrack:
        """Track a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        return self._one(audio, rate).with_hop(self.hop)

    def write(
        self,
        inputs: AnyInputs,
        *,
        format: str | None = None,
        summary: bool = False,
        unvoiced: str = "0",
        **destination: Any,
    ) -> None:
        """Write `csv`, a `pitchtier`, a Kaldi `ark` with its scp, or a `summary`, to a `Destination`.

        Without a `format`, that of `output`'s ending is taken. `unvoiced` is CSV's text for no pitch.
        """
        if not re.fullmatch(r"[\w.#/-]*", unvoiced):
            raise UsageError(f"--unvoiced takes a word or a number such as NA or 0, not {unvoiced!r}")
        to = Destination(**destination)
        layouts = {
            "csv": Layout(tracks.ENDING, partial(self._rows, unvoiced), tracks.HEADER),
            "pitchtier": Layout(tracks.TIER_ENDING, self._pitch_tier),
            "ark": Layout(".f0.ark", self._entries, b"", True, (".f0.scp", interchange.scp_line)),
        }
        format = format or (to.ending[1:] if to.ending[1:] in layouts else "csv")
        if format not in layouts:
            raise UsageError(f"there is no format {format!r}; the formats are {', '.join(layouts)}")
        if summary and format != "csv":
            raise UsageError("--summary is CSV")
        layout = Layout(".summary.csv", _summary, interchange.SUMMARY_HEADER) if summary else layouts[format]
        is_quick = bool(self.model and self.model.calibration) and not self.self_train
        regroup = _with_distinct_keys if format == "ark" else None
        self._write(inputs, layout, to, regroup=regroup, is_quick=is_quick)

    def _rows(self, unvoiced: str, source: Source, track: PitchTrack) -> Iterator[bytes]:
        return tracks.rows(source.name, track.with_hop(self.hop), unvoiced, source.parts)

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

    def _analyse(self, take: Take, given: Contour | None, limits: Limits) -> PitchTrack:
        if given:
            take = replace(take, voiced=on_frames(given, take.stream) > 0)
        return tracking.track(self._model_for(take), take, limits)

    def _draw(self, name: str, stream: Stream, result: PitchTrack) -> Picture:
        from pat_tools.api.common import plots

        return plots.pitch(name, stream, result)


def _summary(source: Source, track: PitchTrack) -> Iterator[bytes]:
    return interchange.summary(source.name, track, source.parts)


def _with_distinct_keys(sources: Sequence[Source]) -> Sequence[Source]:
    owners: dict[str, Source] = {}
    for source in sources:
        if (other := owners.setdefault(key := interchange.kaldi_key(source.stem), source)) is not source:
            raise UsageError(
                f"{other.name} and {source.name} would both have the key {key}; name them in a wav.scp"
            )
    return sources


def pitch(audio: Name | Floats, rate: int | None = None, **options: Any) -> PitchTrack:
    """The pitch track of one file or array. The options are those of `Tracker`."""
    return Tracker(**options)(audio, rate)
