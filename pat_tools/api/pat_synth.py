"""`pat-synth`."""

import os
from dataclasses import dataclass, field
from typing import Literal, Unpack, get_args

import numpy as np

from pat_tools.api.common import models, plots
from pat_tools.api.common.choices import TrackInput, as_track, on_frames
from pat_tools.api.common.pat_command import DecodingOptions, PatCommand, at_rate
from pat_tools.api.common.sound import WAV, output_format, whole
from pat_tools.arguments import public
from pat_tools.corpus import batch
from pat_tools.corpus.inputs.recordings import AnyInputs, AudioInput, Inputs
from pat_tools.corpus.outputs.cache_keys import digest
from pat_tools.corpus.outputs.destination import Destination, DestinationOptions
from pat_tools.corpus.sidecars.index import stems
from pat_tools.corpus.sidecars.tracks import TracksOrTiers
from pat_tools.corpus.source import Name, Source, is_name
from pat_tools.corpus.tasks import BatchJob, Outcome
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Audio, Stream
from pat_tools.dsp.tracks.contour import Contour
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats.audio import wav
from pat_tools.formats.files import STANDARD
from pat_tools.formats.labels import spans
from pat_tools.formats.pictures import Picture
from pat_tools.formats.tables import cluster_tracks, tracks
from pat_tools.pat.clusters.track import ClusterTrack
from pat_tools.pat.enhance.enhancer import measure_floor
from pat_tools.pat.model import Mode, PatModel
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.vocoder.synthesis import PitchTarget

type Phase = Literal["original", "generated"]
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


class Synthesizer(PatCommand[Stream]):
    """Rebuilds, edits or cleans speech.

    `mode` is `z`, `mu` or `enhance`. `phase` is `original` or `generated`, which `pitch_shift` (in semitones)
    and `pitch` (a track, a PitchTier, a CSV file or a folder of these) imply. The other options are those of
    `PatCommand`.
    """

    in_context = False

    @public(PatCommand)
    def __init__(
        self,
        model: PatModel | Name | None = None,
        *,
        mode: Mode | None = None,
        phase: Phase | None = None,
        pitch_shift: float | None = None,
        pitch: TrackInput | None = None,
        **options: Unpack[DecodingOptions],
    ) -> None:
        if mode not in (None, *get_args(Mode.__value__)) or phase not in (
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
        super().__init__(model, **options)
        if pitch is None:
            return
        if is_name(pitch) and not os.path.exists(pitch) and spans.number(os.fspath(pitch)) is not None:
            raise UsageError("--pitch takes a track; --pitch-shift takes semitones")
        self._use_tracks(TracksOrTiers(as_track(pitch)))

    @public()
    def __call__(self, audio: AudioInput, rate: float | None = None) -> Audio:
        """From a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        return whole(self._one(audio, rate))

    @public(Destination)
    def write(self, inputs: AnyInputs, **destination: Unpack[DestinationOptions]) -> None:
        """Write WAV to a `Destination`."""
        inputs, to = Inputs.of(inputs), Destination(**destination)
        batch.write(self._job(inputs, output_format(inputs, to)), inputs, to)

    @public()
    def speak(self, track: ClusterTrack) -> Audio:
        """From clusters, pitch and gain alone, at 16 kHz."""
        return whole(self._from_clusters(track))

    @public(Destination)
    def write_spoken(self, params: Name | ClusterTrack, **destination: Unpack[DestinationOptions]) -> None:
        """As `speak`, into WAV: for a track, or for each recording in a CSV file from `pat-cluster`."""
        to, path = Destination(**destination), os.fspath(params) if is_name(params) else STANDARD
        with naming(path):
            found = cluster_tracks.read(path, self._cluster_model()) if is_name(params) else {"": params}
        names = stems([name or path for name in found])
        sources = [
            _Coded(name or path, stem, path, track=found[name])
            for name, stem in zip(found, names, strict=True)
        ]
        batch.run(BatchJob(self._from_params, WAV, self._files), sources, to)

    def _cluster_model(self) -> PatModel:
        if self.mode not in (None, "mu") or self.phase == "original":
            raise UsageError("--params speaks in --mode mu with --phase generated, and in no other way")
        if not self.model or self.self_train or self._tracks or self._background:
            raise UsageError(
                "--params has no audio for --self-train, --preset paper, --noise or --pitch to work on"
            )
        return self.model

    def _from_params(self, source: Source, draw: bool) -> Outcome[Stream]:
        assert isinstance(source, _Coded)
        result = self._from_clusters(source.track)
        return Outcome(result, plots.speech(source.name, None, result) if draw else None)

    def _from_clusters(self, track: ClusterTrack) -> Stream:
        model = self._cluster_model()
        if track.model not in ("", model.fingerprint):
            raise UsageError(
                f"these clusters are those of the model {track.model}, not of {model.fingerprint}"
            )
        return model.synthesize_clusters(track, self.ratio)

    def _measure_noise(self, stream: Stream) -> None:
        super()._measure_noise(stream)
        self._noise_floor = measure_floor(stream)

    def _analyse(self, recording: Recording, given: Contour | None) -> Stream:
        stream, mode = recording.stream, self.mode or "z"
        wav.data_size(stream)
        points = given.as_points() if given else None
        f0 = on_frames(given, stream) if given and not points else None
        if given:
            tracks.check_f0_range(given.f0 if f0 is None else f0)
        if points and points.duration is None and points.time[-1] > stream.total + POINTS_OVERRUN:
            raise InputError(
                f"the track runs to {points.time[-1]:g} s, and the audio to {stream.total:g} s; "
                "times are in seconds"
            )
        model = self._model_for(recording)
        model = model.with_enhancer(models.built_in()) if mode == "enhance" else model
        decoded = model.tracker.decode(recording, self.limits)
        if points:
            f0 = points.where_voiced(stream.start + np.arange(len(decoded.f0)) * frames.HOP, decoded.voiced)
        target = PitchTarget(self.ratio, f0) if self.phase == "generated" else None
        return model.resynthesize(recording, decoded, mode, target)

    def _draw(self, name: str, stream: Stream, result: Stream) -> Picture:
        return plots.speech(name, stream, result)


@public(PatCommand)
def synthesize(
    audio: AudioInput,
    rate: float | None = None,
    *,
    model: PatModel | Name | None = None,
    mode: Mode | None = None,
    phase: Phase | None = None,
    pitch_shift: float | None = None,
    pitch: TrackInput | None = None,
    **options: Unpack[DecodingOptions],
) -> Audio:
    """One file or array, rebuilt. The options are those of `Synthesizer`."""
    options = at_rate(options, rate)
    return Synthesizer(model, mode=mode, phase=phase, pitch_shift=pitch_shift, pitch=pitch, **options)(
        audio, rate
    )
