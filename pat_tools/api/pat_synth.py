"""`pat-synth`."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, Literal, Unpack, get_args

import numpy as np

from pat_tools.api.common import edits, models, plots
from pat_tools.api.common.choices import on_frames
from pat_tools.api.common.edits import EditOptions, Variant
from pat_tools.api.common.pat_command import DecodingOptions, PatCommand, at_rate, given_track
from pat_tools.api.common.sound import WAV, output_format, whole
from pat_tools.arguments import public
from pat_tools.corpus import batch
from pat_tools.corpus.inputs import segments, spoken
from pat_tools.corpus.inputs.recordings import AnyInputs, AudioInput, Inputs
from pat_tools.corpus.outputs.destination import Destination, DestinationOptions
from pat_tools.corpus.source import Name, Source, is_name
from pat_tools.corpus.tasks import BatchJob, Outcome
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Audio, Stream
from pat_tools.dsp.tracks.contour import Contour, check_f0_range
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats import parameters
from pat_tools.formats.audio import wav
from pat_tools.formats.files import STANDARD
from pat_tools.formats.pictures import Picture
from pat_tools.formats.tables import cluster_tracks
from pat_tools.pat.clusters.track import ClusterTrack
from pat_tools.pat.default import DefaultModel
from pat_tools.pat.enhance.enhancer import measure_floor
from pat_tools.pat.model import Mode, PatModel
from pat_tools.pat.pitch.decoding import PitchDecoding
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.vocoder import editing, speaking
from pat_tools.pat.vocoder.arrays import VocoderParameters
from pat_tools.pat.vocoder.editing import Edit
from pat_tools.pat.vocoder.synthesis import PitchTarget

type Phase = Literal["original", "generated"]
type Parameters = ClusterTrack | VocoderParameters | Mapping[str, Any]
POINTS_OVERRUN = 1.0  # seconds by which points in CSV may pass the recording's end


class SynthesisOptions(DecodingOptions, EditOptions, total=False):
    pass


class Synthesizer(PatCommand[Stream]):
    """Rebuilds, edits or cleans speech.

    `mode` is `z`, `mu` or `enhance`, and `phase` is `original` or `generated`. `pitch_shift` is in semitones.
    `pitch_range`, `tempo` and `formant_shift` are factors. `pitch` is a track, a PitchTier, a CSV file or a
    folder of these, and `duration` is a DurationTier or a folder of them. With a list of values, `write`
    makes an output for each. The other options are those of `PatCommand`.
    """

    in_context = False

    @public(PatCommand)
    def __init__(
        self,
        model: PatModel | Name | None = None,
        *,
        mode: Mode | None = None,
        phase: Phase | None = None,
        **options: Unpack[SynthesisOptions],
    ) -> None:
        if mode not in (None, *get_args(Mode.__value__)) or phase not in (None, *get_args(Phase.__value__)):
            raise UsageError("mode must be z, mu or enhance, and phase must be original or generated")
        self.mode, self.phase, values = mode, phase, edits.given(options)
        self._is_edited, self._has_new_pitch = bool(values), any(each in values for each in edits.PITCH_EDITS)
        if self._has_new_pitch and phase == "original":
            raise UsageError("the original phase holds the original pitch; leave out --phase original")
        self._variants = edits.variants(values)
        decoding: Any = {
            name: each for name, each in options.items() if name in DecodingOptions.__annotations__
        }
        super().__init__(model, **decoding)
        self._files += {file for each in self._variants for own in each.side_files for file in own.files}
        self._files.sort(key=os.fspath)

    @public()
    def __call__(self, audio: AudioInput, rate: float | None = None) -> Audio:
        """From a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        self._refuse_continuum()
        return whole(self._one(audio, rate))

    @public(Destination)
    def write(
        self,
        inputs: AnyInputs,
        *,
        splice: bool = False,
        match: str | None = None,
        **destination: Unpack[DestinationOptions],
    ) -> None:
        """Write WAV to a `Destination`.

        `match` is a regular expression for the segments' labels. With `splice`, each whole recording is
        written, and only those segments of it are changed.
        """
        inputs, to = Inputs.of(inputs), self._destination(destination)
        regroup = partial(self._chosen, segments.chooser(inputs.segments, match, splice=splice))
        batch.write(
            replace(self._job(inputs, output_format(inputs, to)), in_context=splice, regroup=regroup),
            inputs,
            to,
        )

    @public()
    def speak(self, track: Parameters) -> Audio:
        """From a vocoder's parameters, or at 16 kHz from clusters, pitch and gain alone."""
        self._refuse_continuum()
        return whole(self._from_params(_in_memory(track)[0], False).result)

    @public(Destination)
    def write_spoken(
        self, params: Name | Sequence[Name] | Parameters, **destination: Unpack[DestinationOptions]
    ) -> None:
        """As `speak`, into WAV. A name is `pat-analyze`'s file or folder, or `pat-cluster`'s CSV."""
        to, regroup = self._destination(destination), partial(edits.for_each, self._variants)
        job = BatchJob(self._from_params, WAV, self._files, self._reads, regroup=regroup, cost=self.cost)
        self._refuse_without_audio()
        if isinstance(params, ClusterTrack | VocoderParameters | Mapping):
            return batch.run(job, _in_memory(params), to)
        with ExitStack() as stack:
            paths = [os.fspath(each) for each in ([params] if is_name(params) else params)]
            found = [self._spoken(path, stack.enter_context(spoken.files(path))) for path in paths]
            batch.run(job, list(chain(*found)), to)

    def _spoken(self, path: str, sources: list[Source]) -> list[Source]:
        """A CSV of clusters may hold many recordings."""
        with naming(path):
            if sources[0].name != path or parameters.is_binary(sources[0].target):
                return sources
            return spoken.in_memory(path, cluster_tracks.read(sources[0].target, self._cluster_model()))

    def _refuse_continuum(self) -> None:
        if self._variants[1:]:
            raise UsageError("a list of values makes several outputs; use `write` with `out_dir`")

    def _destination(self, options: DestinationOptions) -> Destination:
        if (to := Destination(**options)).out_dir is None and self._variants[1:]:
            raise UsageError(f"repeated values make {len(self._variants)} outputs; use --out-dir")
        return to

    def _chosen(
        self, choose: Callable[[Sequence[Source]], list[Source]], sources: Sequence[Source]
    ) -> list[Source]:
        return edits.for_each(self._variants, choose(sources))

    def _reads(self, source: Source) -> list[str]:
        return [file for each in self._variants[source.variant].side_files for file in each.files_for(source)]

    def _refuse_without_audio(self) -> None:
        if self.mode == "enhance":
            raise UsageError("--params speaks a vocoder's parameters in --mode z, and clusters in --mode mu")
        if self.self_train or self._background or self.phase == "original":
            raise UsageError(
                "--params has no audio for --self-train, --preset paper, --noise or --phase original"
            )

    def _cluster_model(self) -> PatModel:
        if self.mode not in (None, "mu") or self._variants[0].tracks:
            raise UsageError("--params speaks clusters in --mode mu, with the pitch in their own f0 column")
        assert self.model
        return self.model

    def _from_params(self, source: Source, draw: bool) -> Outcome[Stream]:
        self._refuse_without_audio()
        variant = self._variants[source.variant]
        if not isinstance(source, spoken.InMemory):
            with parameters.opened(source.target) as found:
                result = self._from_arrays(VocoderParameters.of(found).checked(), variant, source)
        elif isinstance(source.content, VocoderParameters):
            result = self._from_arrays(source.content.checked(), variant, source)
        else:
            result = self._from_clusters(source.content, variant.edit_for(source))
        wav.data_size(result)
        return Outcome(result, plots.speech(source, None, result) if draw else None)

    def _from_arrays(self, found: VocoderParameters, variant: Variant, source: Source) -> Stream:
        if self.mode not in (None, "z"):
            raise UsageError(
                f"--mode {self.mode} needs audio or clusters, and these are a vocoder's parameters"
            )
        if given := given_track(variant.tracks, source, alone=True):
            points = given.as_points()
            f0 = (
                points.where_voiced(found.time, found.f0 > 0)
                if points
                else given.covering(found.time, "the parameters")
            )
            found = replace(found, f0=f0).checked()
        return speaking.speak(found, variant.edit_for(source))

    def _from_clusters(self, track: ClusterTrack, edit: Edit) -> Stream:
        model = self._cluster_model()
        if track.model not in ("", model.fingerprint):
            raise UsageError(
                f"these clusters are those of the model {track.model}, not of {model.fingerprint}"
            )
        track = replace(track, f0=edit.ranged(track.f0))
        return editing.retimed(model.synthesize_clusters(track, edit.ratio), track.f0 * edit.ratio, edit)

    def _measure_noise(self, stream: Stream) -> None:
        super()._measure_noise(stream)
        self._noise_floor = measure_floor(stream)

    def _from_stream(self, alone: bool, source: Source, stream: Stream) -> Stream:
        variant = self._variants[source.variant]
        edit, parts = variant.edit_for(source), source.spliced_parts
        timing = edit.timing(stream.duration, parts)
        wav.data_size(replace(stream, length=round(timing.duration * stream.rate)))
        recording, given = self._recording(stream, source), given_track(variant.tracks, source, alone=alone)
        result = self._changed(recording, given, edit, parts)
        return editing.spliced(stream, result, parts, timing) if parts else result

    def _changed(
        self, recording: Recording, given: Contour | None, edit: Edit, parts: Segments | None
    ) -> Stream:
        """Edits are made on the waveform, unless the vocoder is asked for, or must change the voicing."""
        model, mode = self._model_for(recording), self.mode or "z"
        model = model.with_enhancer(models.built_in()) if mode == "enhance" else model
        decoded = model.tracker.decode(recording, self.limits)
        f0 = _wanted_f0(given, recording.stream, decoded) if given else None
        keeps_voicing = f0 is None or np.array_equal(f0 > 0, decoded.voiced)
        is_direct = isinstance(model, DefaultModel) and mode != "mu" and keeps_voicing
        if self.phase == "generated" or (self._has_new_pitch and not is_direct):
            wanted = edit.ranged(decoded.f0 if f0 is None else f0)
            target = PitchTarget(edit.ratio, None if f0 is None and edit.pitch_range == 1 else wanted)
            return editing.retimed(
                model.resynthesize(recording, decoded, mode, target), wanted * edit.ratio, edit, parts
            )
        is_untouched = self._is_edited and is_direct and mode == "z"
        stream = recording.steady if is_untouched else model.resynthesize(recording, decoded, mode, None)
        return editing.edited(stream, decoded, f0, edit, parts) if self._is_edited else stream

    def _draw(self, source: Source, stream: Stream, result: Stream) -> Picture:
        return plots.speech(source, stream, result)


def _in_memory(params: Parameters) -> list[Source]:
    found: Any = VocoderParameters.of(params) if isinstance(params, Mapping) else params
    return spoken.in_memory(STANDARD, {"": found})


def _wanted_f0(given: Contour, stream: Stream, decoded: PitchDecoding) -> Floats:
    if not (points := given.as_points()):
        check_f0_range(f0 := on_frames(given, stream))
        return f0
    check_f0_range(given.f0)
    if points.duration is None and points.time[-1] > stream.total + POINTS_OVERRUN:
        raise InputError(
            f"the track runs to {points.time[-1]:g} s, and the audio to {stream.total:g} s; "
            "times are in seconds"
        )
    return points.where_voiced(stream.start + np.arange(len(decoded.f0)) * frames.HOP, decoded.voiced)


@public(PatCommand)
def synthesize(
    audio: AudioInput | Parameters,
    rate: float | None = None,
    *,
    model: PatModel | Name | None = None,
    mode: Mode | None = None,
    phase: Phase | None = None,
    **options: Unpack[SynthesisOptions],
) -> Audio:
    """One file or array rebuilt, or speech from parameters. The options are those of `Synthesizer`."""
    synthesizer = Synthesizer(model, mode=mode, phase=phase, **at_rate(options, rate))
    if is_name(audio) and os.fspath(audio).endswith(tuple(parameters.ENDINGS.values())):
        raise UsageError(f"{audio} holds parameters; read it with load_parameters first")
    if not isinstance(audio, ClusterTrack | VocoderParameters | Mapping):
        return synthesizer(audio, rate)
    if rate is not None:
        raise UsageError("parameters hold their own rate")
    return synthesizer.speak(audio)
