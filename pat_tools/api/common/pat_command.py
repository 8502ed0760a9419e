"""What the commands that decode recordings share: the choice of model, and the way through the inputs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pat_tools.api.common import models
from pat_tools.api.common.choices import check_fit, refuse_unused_by
from pat_tools.checked import choose_preset, refuse_unused
from pat_tools.corpus import batch
from pat_tools.corpus.inputs.recordings import AnyInputs, Inputs, opened_alone
from pat_tools.corpus.outputs.destination import Destination
from pat_tools.corpus.outputs.output_format import Layout
from pat_tools.corpus.sidecars.tracks import Tracks
from pat_tools.corpus.source import Name, Source
from pat_tools.corpus.tasks import Analysis, Outcome
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks import contour
from pat_tools.dsp.tracks.contour import Contour, PitchPoints
from pat_tools.errors import UsageError
from pat_tools.formats.pictures import Picture
from pat_tools.pat import tracking
from pat_tools.pat.model import Model
from pat_tools.pat.settings import CALIBRATION_SETTINGS, PRESETS
from pat_tools.pat.take import Take, measure_background

type Limits = tuple[float, float]  # of the pitch, in Hz


class Analyser[Result](ABC):
    """`model` is a model or its file: by default the built-in one, or none for the paper preset, which
    implies `self_train`. `fmin` and `fmax` are in Hz: `usual_range`, as far as the model covers them. `noise`
    is a recording of the background alone, at the level that it has under the speech.
    """

    usual_range = tracking.USUAL_RANGE
    in_context = True  # segments are decoded among their surroundings, and cut out afterwards

    def __init__(
        self,
        model: Model | Name | None = None,
        *,
        preset: str | None = None,
        settings: Mapping[str, Any] | None = None,
        fmin: float | None = None,
        fmax: float | None = None,
        self_train: bool = False,
        noise: Name | None = None,
    ) -> None:
        chosen = choose_preset(PRESETS, preset)
        self.self_train = self_train or chosen.self_train
        self.model = None if model is None and chosen.self_train else models.load_model(model)
        if not self.model:
            self.settings = chosen.settings.changed(settings or {}).reaching(fmin, fmax)
        else:  # a preset must suit the model, but does not undo the choices that it was trained with
            self.settings = self.model.settings.changed(settings or {})
            check_fit(self.model, chosen.settings.changed(settings or {}) if preset else self.settings)
            if not self.model.settings.same_clusters(self.settings):
                raise UsageError("a model's clusters can be changed only by pat-train")
            if self.settings != self.model.settings:
                self.model = replace(self.model, settings=self.settings)
        refuse_unused_by(self.model, self.settings, settings)
        refuse_unused(settings, CALIBRATION_SETTINGS, "outside pat-train")
        if not self.self_train:
            refuse_unused(settings, ("iterations", "viterbi"), "without --self-train")
        self.limits = tracking.search_range(self.settings, fmin, fmax, self.usual_range)
        self._files = models.files([model, noise])
        self._tracks: Tracks | None = None
        self._background = None
        if noise is not None:
            with opened_alone(noise, None, "--noise takes one recording, not a folder") as (_, stream):
                self._background = self._measure_noise(stream)

    def _measure_noise(self, stream: Stream) -> Any:
        return measure_background(stream, self.settings)

    def _use_tracks(self, tracks: Tracks) -> None:
        """Give `_analyse` each recording's track from these."""
        self._tracks, self._files = tracks, [*self._files, *tracks.files]

    @abstractmethod
    def _analyse(self, take: Take, given: Contour | None, limits: Limits) -> Result: ...

    @abstractmethod
    def _draw(self, name: str, stream: Stream, result: Result) -> Picture: ...

    def _model_for(self, take: Take) -> Model:
        if self.model and not self.self_train:
            return self.model
        from pat_tools.pat.training import self_trained

        return self_trained(take, self.settings, self.model)

    def _one(self, audio: Name | Floats, rate: int | None) -> Result:
        with opened_alone(audio, rate) as (source, stream):
            return self._from_stream(True, source, stream)

    def _write(self, inputs: AnyInputs, layout: Layout[Result], to: Destination, **options: Any) -> None:
        inputs = Inputs.of(inputs)
        analyse, survey = partial(self._from_source, inputs.is_one_file), (self._pitches, self._range)
        batch.write(
            Analysis(analyse, layout, self._files, self._reads, survey, self.in_context, **options),
            inputs,
            to,
        )

    def _reads(self, source: Source) -> list[str]:
        return self._tracks.files_for(source) if self._tracks else []

    def _pitches(self, source: Source) -> Floats:
        with source.open() as stream:
            take = Take(stream, background=self._background)
            f0 = tracking.read(self._model_for(take), take, self.limits).f0
        time = stream.start + np.arange(len(f0)) * frames.HOP
        return contour.histogram(f0[source.parts.at(time) >= 0] if source.parts else f0)

    def _range(self, pitches: Iterable[Floats]) -> Limits:
        return tracking.speaker_range(sum(pitches, contour.histogram(np.empty(0))), self.limits)

    def _from_source(self, alone: bool, source: Source, draw: bool) -> Outcome[Result]:
        with source.open() as stream:
            result = self._from_stream(alone, source, stream)
            return Outcome(result, self._draw(source.name, stream, result) if draw else None)

    def _from_stream(self, alone: bool, source: Source, stream: Stream) -> Result:
        given = self._tracks.of(source, alone=alone) if self._tracks else None
        if isinstance(given, PitchPoints) and given.duration is not None:
            given = replace(given, time=given.time - source.praat_delay(given.duration, "the PitchTier"))
        return self._analyse(Take(stream, background=self._background), given, source.known or self.limits)
