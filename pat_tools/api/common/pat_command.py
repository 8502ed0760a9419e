"""What the commands that decode recordings share: the choice of model, and the way through the inputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypedDict, cast

import numpy as np

from pat_tools.api.common import models
from pat_tools.api.common.choices import check_fit, refuse_unused_by
from pat_tools.checked import choose_preset, refuse_unused
from pat_tools.corpus.inputs.recordings import AudioInput, Inputs, is_audio, opened_alone
from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.parallel.cost import HIGH
from pat_tools.corpus.sidecars.tracks import Tracks
from pat_tools.corpus.source import Name, Source, is_name
from pat_tools.corpus.tasks import BatchJob, Outcome, Steps
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks import contour
from pat_tools.dsp.tracks.contour import Contour, PitchPoints
from pat_tools.errors import UsageError
from pat_tools.formats.pictures import Picture
from pat_tools.pat.model import PatModel
from pat_tools.pat.pitch import ranges
from pat_tools.pat.pitch.ranges import Limits
from pat_tools.pat.tube.observation import measure_background
from pat_tools.pat.tube.recording import Background, NoiseFloor, Recording
from pat_tools.pat.tube.settings import KINDS, NETWORK_SETTINGS, PRESETS


class DecodingOptions(TypedDict, total=False):
    """The keywords of `PatCommand`."""

    preset: str | None
    settings: Mapping[str, Any] | None
    fmin: float | None
    fmax: float | None
    self_train: bool
    noise: AudioInput | None


class SpeakerPitch(NamedTuple):
    """From all of a speaker's recordings, in Hz."""

    usual_range: Limits | None
    median: float


def at_rate[Options: DecodingOptions](options: Options, rate: float | None) -> Options:
    """Noise that is a bare array has the rate of the audio that it comes with."""
    noise = options.get("noise")
    if rate is None or noise is None or is_name(noise) or is_audio(noise):
        return options
    return cast(Options, {**options, "noise": (np.asarray(noise), rate)})


def measured_noise[Found](
    noise: AudioInput | None, rate: float | None, measure: Callable[[Stream], Found]
) -> Found | None:
    if noise is None:
        return None
    rate = None if is_name(noise) else rate  # A file of noise may have any rate.
    with opened_alone(noise, rate, "--noise takes one recording, not a folder") as (_, stream):
        return measure(stream)


class PatCommand[Result](ABC):
    """`model` is a model or its file: by default the built-in one, or none for the paper preset, which
    implies `self_train`. `fmin` and `fmax` are in Hz, and by default as much of 50 to 1000 as the model
    covers. `noise` is a recording of the background alone, at the level that it has under the speech.
    """

    cost = 2.5  # with a model that has networks; see `parallel.cost`
    in_context = True  # segments are decoded among their surroundings, and cut out afterwards

    def __init__(
        self,
        model: PatModel | Name | None = None,
        *,
        preset: str | None = None,
        settings: Mapping[str, Any] | None = None,
        fmin: float | None = None,
        fmax: float | None = None,
        self_train: bool = False,
        noise: AudioInput | None = None,
    ) -> None:
        chosen = choose_preset(PRESETS, preset)
        self.self_train = self_train or chosen.self_train
        self.model = None if model is None and chosen.self_train else models.load_model(model)
        if not self.model:
            self.settings = KINDS.changed(chosen.settings, settings).reaching(fmin, fmax)
        else:  # a preset must suit the model, but does not undo the choices that it was trained with
            self.settings = KINDS.changed(self.model.settings, settings)
            check_fit(self.model, KINDS.changed(chosen.settings, settings) if preset else self.settings)
            if not self.model.settings.same_clusters(self.settings):
                raise UsageError("a model's clusters can be changed only by pat-train")
            if self.settings != self.model.settings:
                self.model = replace(self.model, settings=self.settings)
        refuse_unused_by(self.model, self.settings, settings)
        refuse_unused(settings, NETWORK_SETTINGS, "outside pat-train")
        if not self.self_train:
            refuse_unused(settings, ("iterations", "viterbi"), "without --self-train")
        self.limits = ranges.search_range(self.settings, fmin, fmax)
        self._files = models.files([model, noise])
        self._background: Background | None = None
        self._noise_floor: NoiseFloor | None = None
        measured_noise(noise, None, self._measure_noise)

    def _measure_noise(self, stream: Stream) -> None:
        self._background = measure_background(stream, self.settings)

    def _recording(self, stream: Stream, source: Source | None = None) -> Recording:
        recording = Recording(stream, background=self._background, noise_floor=self._noise_floor)
        if not source or not source.summaries:
            return recording
        speakers = map(
            source.summaries.get, [*(source.turns.labels if source.turns else ()), source.speaker or ""]
        )
        return replace(
            recording, usual_ranges=[each and each.usual_range for each in speakers], turns=source.turns
        )

    @abstractmethod
    def _from_stream(self, alone: bool, source: Source, stream: Stream) -> Result:
        """The result for an open recording, which may be `alone` in its run."""

    def _draw(self, source: Source, stream: Stream, result: Result) -> Picture | None:
        return None

    def _model_for(self, recording: Recording) -> PatModel:
        if self.model and not self.self_train:
            return self.model
        from pat_tools.pat.training import TRAINERS

        model: PatModel = TRAINERS[type(self.settings)](settings=self.settings).self_trained(
            recording, self.model
        )
        return model

    def _one(self, audio: AudioInput, rate: float | None) -> Result:
        with opened_alone(audio, rate) as (source, stream):
            return self._from_stream(True, source, stream)

    def _job(self, inputs: Inputs, output_format: OutputFormat[Result]) -> BatchJob[Result]:
        analyse = partial(self._from_source, inputs.is_one_file)
        has_networks = self.model and self.model.has_networks
        survey = (self._pitches, self._speaker) if has_networks else None
        cost = self.cost if has_networks and not self.self_train else HIGH
        return BatchJob(analyse, output_format, self._files, self._reads, survey, self.in_context, cost=cost)

    def _reads(self, source: Source) -> list[str]:
        return []

    def _pitches(self, source: Source) -> Floats:
        with source.open() as stream:
            recording = self._recording(stream)
            f0 = self._model_for(recording).tracker.decode(recording, self.limits).f0
        time = stream.start + np.arange(len(f0)) * frames.HOP
        return contour.histogram(f0[source.parts.at(time) >= 0] if source.parts else f0)

    def _speaker(self, pitches: Iterable[Floats]) -> SpeakerPitch:
        counts = sum(pitches, contour.histogram(np.empty(0)))
        return SpeakerPitch(ranges.speaker_range(counts), contour.quantile(counts))

    def _steps(self, alone: bool, source: Source, stream: Stream) -> Steps[Result]:
        """`_from_stream` in one step. A command with much to do after tracking takes more."""
        yield
        return self._from_stream(alone, source, stream)

    def _from_source(self, alone: bool, source: Source, draw: bool) -> Steps[Outcome[Result]]:
        with source.open() as stream:
            result = yield from self._steps(alone, source, stream)
            return Outcome(result, self._draw(source, stream, result) if draw else None)


def given_track(tracks: Tracks | None, source: Source, *, alone: bool) -> Contour | None:
    given = tracks.of(source, alone=alone) if tracks else None
    if isinstance(given, PitchPoints) and given.duration is not None:
        return replace(given, time=given.time - source.praat_delay(given.duration, "the PitchTier"))
    return given
