"""`pat-pitch`."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from pat_tools.api.analyser import Analyser
from pat_tools.api.choices import on_frames
from pat_tools.corpus import batch
from pat_tools.corpus.inputs import AnyInputs, Name
from pat_tools.corpus.references import References
from pat_tools.dsp import frames
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.contour import Contour, PitchTrack
from pat_tools.dsp.stream import Stream
from pat_tools.errors import UsageError
from pat_tools.formats import tracks
from pat_tools.formats.pictures import Picture
from pat_tools.pat import tracking
from pat_tools.pat.model import Model
from pat_tools.pat.take import Take

SHORTEST_HOP, LONGEST_HOP = 0.0005, 10.0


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
            self._use_tracks(References(voicing, tracks.VOICING_COLUMNS))

    def __call__(self, audio: Name | Floats, rate: int | None = None) -> PitchTrack:
        """Track a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        return self._one(audio, rate)

    def write(self, inputs: AnyInputs, *, unvoiced: str = "0", **destination: Any) -> None:
        """Write CSV to a `batch.Destination`. `unvoiced` is the text for the pitch of unvoiced frames.

        If inputs fail, the rest are finished and `InputsFailed` is raised.
        """
        if not re.fullmatch(r"[\w.#/-]*", unvoiced):
            raise UsageError(f"--unvoiced takes a word or a number such as NA or 0, not {unvoiced!r}")
        layout = batch.Layout(tracks.ENDING, partial(tracks.rows, unvoiced=unvoiced), tracks.HEADER)
        self._write(inputs, layout, batch.Destination(**destination))

    def _analyse(self, take: Take, given: Contour | None) -> PitchTrack:
        if given:
            take = replace(take, voiced=on_frames(given, take.stream) > 0)
        return tracking.track(self._model_for(take), take, self.limits).with_hop(
            self.hop, take.stream.duration
        )

    def _draw(self, name: str, stream: Stream, result: PitchTrack) -> Picture:
        from pat_tools.api import plots

        return plots.pitch(name, stream, result)


def pitch(audio: Name | Floats, rate: int | None = None, **options: Any) -> PitchTrack:
    """The pitch track of one file or array. The options are those of `Tracker`."""
    return Tracker(**options)(audio, rate)
