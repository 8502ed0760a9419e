"""`pat-synth`."""

import os
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np

from pat_tools.api.common import models, plots
from pat_tools.api.common.choices import on_frames
from pat_tools.api.common.pat_command import Analyser, Limits
from pat_tools.api.common.sound import WAV, whole
from pat_tools.corpus import batch
from pat_tools.corpus.inputs.recordings import AnyInputs
from pat_tools.corpus.outputs.cache_keys import digest
from pat_tools.corpus.outputs.destination import Destination
from pat_tools.corpus.outputs.spool import spooled
from pat_tools.corpus.sidecars.index import stems
from pat_tools.corpus.sidecars.tracks import TracksOrTiers
from pat_tools.corpus.source import Name, Source
from pat_tools.corpus.tasks import Analysis, Outcome
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Audio, Stream
from pat_tools.dsp.tracks.contour import Contour
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats.audio import wav
from pat_tools.formats.labels import spans
from pat_tools.formats.pictures import Picture
from pat_tools.formats.tables import cluster_tracks, tracks
from pat_tools.pat import coding, enhancement, synthesis, tracking
from pat_tools.pat.coding import ClusterTrack
from pat_tools.pat.model import Model
from pat_tools.pat.take import Take

WIDEST_SHIFT = 36  # semitones
POINTS_OVERRUN = 1.0  # seconds by which points in CSV may pass the recording's end


@dataclass(frozen=True)
class _Coded(Source):
    track: ClusterTrack = field(kw_only=True)

    @property
    def location(self) -> str:
        """That of the recording which was coded."""
        return self.name if self.name == "-" else os.path.abspath(self.name)

    def checksum(self) -> str:
        return digest(self.track)

    def version(self) -> object:
        return self.name, self.track


class Synthesizer(Analyser[Stream]):
    """Rebuilds, edits or cleans speech.

    `mode` is `z`, `mu` or `enhance`. `phase` is `original` or `generated`, which `pitch_shift` (in semitones)
    and `pitch` (a PitchTier, a CSV file or a folder of either) imply. The other options are those of
    `Analyser`.
    """

    usual_range = 50.0, 1000.0  # a cry above the range would be rebuilt as noise, or shifted wrongly
    in_context = False

    def __init__(
        self,
        model: Model | Name | None = None,
        *,
        mode: synthesis.Mode | None = None,
        phase: str | None = None,
        pitch_shift: float | None = None,
        pitch: Name | None = None,
        **options: Any,
    ) -> None:
        if mode not in (None, *get_args(synthesis.Mode.__value__)) or phase not in (
            None,
            "original",
            "generated",
        ):
            raise UsageError("mode must be z, mu or enhance, and phase must be original or generated")
        if not abs(pitch_shift or 0) <= WIDEST_SHIFT:
            raise UsageError(f"--pitch-shift is in semitones, from -{WIDEST_SHIFT} to {WIDEST_SHIFT}")
        edited = pitch_shift is not None or pitch is not None
        if edited and phase == "original":
            raise UsageError("the original phase holds the original pitch; leave out --phase original")
        self.mode, self.phase = mode, "generated" if edited else phase
        self.ratio = 2 ** ((pitch_shift or 0) / 12)
        self._floor: Floats | None = None
        super().__init__(model, **options)
        if pitch is None:
            return
        if not os.path.exists(pitch) and spans.number(os.fspath(pitch)) is not None:
            raise UsageError("--pitch takes a track; --pitch-shift takes semitones")
        self._use_tracks(TracksOrTiers(pitch))

    def __call__(self, audio: Name | Floats, rate: int | None = None) -> Audio:
        """From a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        return whole(self._one(audio, rate))

    def write(self, inputs: AnyInputs, **destination: Any) -> None:
        """Write WAV to a `Destination`."""
        self._write(inputs, WAV, Destination(**destination))

    def speak(self, track: ClusterTrack) -> Audio:
        """From clusters, pitch and gain alone, at 16 kHz."""
        model = self._speaker()
        if track.model not in ("", model.fingerprint):
            raise UsageError(
                f"these clusters are those of the model {track.model}, not of {model.fingerprint}"
            )
        return whole(self._spoken(track))

    def write_spoken(self, params: Name, **destination: Any) -> None:
        """As `speak`, for each recording in a CSV file from `pat-cluster`."""
        to, path = Destination(**destination), os.fspath(params)
        with naming(path):
            found = cluster_tracks.read(path, self._speaker())
        names = stems([name or path for name in found])
        sources = [
            _Coded(name or path, stem, path, track=found[name])
            for name, stem in zip(found, names, strict=True)
        ]
        batch.run(Analysis(self._from_params, WAV, self._files), sources, to)

    def _speaker(self) -> Model:
        if self.mode not in (None, "mu") or self.phase == "original":
            raise UsageError("--params speaks in --mode mu with --phase generated, and in no other way")
        if not self.model or self.self_train or self._tracks or self._background:
            raise UsageError(
                "--params has no audio for --self-train, --preset paper, --noise or --pitch to work on"
            )
        return self.model

    def _from_params(self, source: Source, draw: bool) -> Outcome[Stream]:
        assert isinstance(source, _Coded)
        result = self._spoken(source.track)
        return Outcome(result, plots.speech(source.name, None, result) if draw else None)

    def _spoken(self, track: ClusterTrack) -> Stream:
        like, blocks = synthesis.speak(self._speaker(), track, self.ratio)
        return _as_loud(spooled(blocks, like), like)

    def _measure_noise(self, stream: Stream) -> Any:
        self._floor = enhancement.measure_floor(stream)
        return super()._measure_noise(stream)

    def _analyse(self, take: Take, given: Contour | None, limits: Limits) -> Stream:
        stream, mode = take.stream, self.mode or "z"
        wav.data_size(stream)
        points = given.as_points() if given else None
        f0 = on_frames(given, stream) if given and not points else None
        if given:
            tracks.check_speakable(given.f0 if f0 is None else f0)
        if points and points.duration is None and points.time[-1] > stream.total + POINTS_OVERRUN:
            raise InputError(
                f"the track runs to {points.time[-1]:g} s, and the audio to {stream.total:g} s; "
                "times are in seconds"
            )
        model = self._model_for(take)
        reading = tracking.read(model, take, limits)
        if points:
            f0 = points.where_voiced(stream.start + np.arange(len(reading.f0)) * frames.HOP, reading.voiced)
        voice = synthesis.Voice(self.ratio, f0) if self.phase == "generated" else None
        stream = coding.audible(model, take)
        if mode == "enhance" and model.settings.whiten:
            network = model.enhancer or models.load_model().enhancer
            assert network
            stream = spooled(enhancement.enhance(network, stream, reading, self._floor), stream)
            if not voice:
                return stream
            take, mode = Take(stream), "z"
            stream = take.steady
        result = spooled(synthesis.rebuild(model, take, reading, mode, voice), stream)
        return result if mode == "enhance" else _as_loud(result, stream)

    def _draw(self, name: str, stream: Stream, result: Stream) -> Picture:
        return plots.speech(name, stream, result)


def _as_loud(stream: Stream, other: Stream) -> Stream:
    return replace(stream, level=other.level)


def synthesize(audio: Name | Floats, rate: int | None = None, **options: Any) -> Audio:
    """One file or array, rebuilt. The options are those of `Synthesizer`."""
    return Synthesizer(**options)(audio, rate)
