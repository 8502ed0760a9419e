"""`pat-pitch`."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pat_tools.api import models
from pat_tools.api.choices import choose_settings, on_frames
from pat_tools.corpus import batch
from pat_tools.corpus.inputs import Inputs, Name, Source
from pat_tools.corpus.references import References
from pat_tools.corpus.workers import Progress
from pat_tools.dsp import frames
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.contour import Contour, PitchTrack
from pat_tools.dsp.stream import Stream, from_array
from pat_tools.errors import UsageError, naming
from pat_tools.formats import tracks
from pat_tools.pat import tracking
from pat_tools.pat.model import Model
from pat_tools.pat.take import Take, measure_background

SHORTEST_HOP, LONGEST_HOP = 0.0005, 10.0


class Tracker:
    """A pitch tracker, set up once for any number of recordings.

    `model` is a model or its file: by default the built-in one, or none for the paper preset, which
    implies `self_train`. `fmin` and `fmax` are in Hz: 50 and 600, as far as the model covers them. `hop`
    is in seconds. `noise` is a recording of the background alone, at the level that it has under the
    speech. `voicing` is a CSV file of voicing labels, or a folder of them.
    """

    def __init__(
        self,
        model: Model | Name | None = None,
        *,
        preset: str | None = None,
        settings: Mapping[str, Any] | None = None,
        fmin: float | None = None,
        fmax: float | None = None,
        hop: float = frames.HOP,
        self_train: bool = False,
        noise: Name | None = None,
        voicing: Name | None = None,
    ) -> None:
        if not SHORTEST_HOP <= hop <= LONGEST_HOP:
            raise UsageError(f"hop is in seconds, from {SHORTEST_HOP} to {LONGEST_HOP:g}, not {hop:g}")
        self.hop, self.self_train = hop, self_train or preset == "paper"
        self.model = None if model is None and preset == "paper" else models.load_model(model)
        self.settings = choose_settings(preset, settings, self.model)
        if not self.model:
            self.settings = self.settings.reaching(fmin, fmax)
        else:  # a preset must suit the model, but does not undo the choices that it was trained with
            self.settings = self.model.settings.changed(settings or {})
            if not self.model.settings.same_clusters(self.settings):
                raise UsageError("a model's clusters can be changed only by pat-train")
            if self.settings != self.model.settings:
                self.model = replace(self.model, settings=self.settings)
        self.limits = tracking.search_range(self.settings, fmin, fmax)
        self.labels = None if voicing is None else References(voicing, tracks.VOICING_COLUMNS)
        self.background = None
        if noise is not None:
            with Inputs([noise]).sources() as sources:
                if len(sources) > 1:
                    raise UsageError("--noise takes one recording, not a folder")
                with naming(noise), sources[0].open() as stream:
                    self.background = measure_background(stream, self.settings)
        self._files = [path for path in (model, noise) if isinstance(path, str | os.PathLike)]
        self._files += self.labels.files if self.labels else []

    def __call__(self, audio: Name | Floats, rate: int | None = None) -> PitchTrack:
        """Track a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        if isinstance(audio, str | os.PathLike):
            with Inputs([audio]).sources() as sources, naming(audio):
                if len(sources) > 1:
                    raise UsageError("this tracks one recording; use `write` for many")
                return self._track_source(True, sources[0])
        if rate is None or rate != int(rate):
            raise UsageError("an array needs its rate, as a whole number of Hz")
        return self._track(
            from_array(audio, int(rate)), self.labels.find(alone=True) if self.labels else None
        )

    def write(
        self,
        inputs: Inputs | Name | Iterable[Name],
        *,
        output: Name | None = None,
        out_dir: Name | None = None,
        unvoiced: str = "0",
        force: bool = False,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Write CSV to standard output, to `output`, or a file for each input under `out_dir`.

        `unvoiced` is the text for the pitch of unvoiced frames. If inputs fail, the rest are finished and
        `InputsFailed` is raised.
        """
        if not re.fullmatch(r"[\w.#/-]*", unvoiced):
            raise UsageError(f"--unvoiced takes a word or a number such as NA or 0, not {unvoiced!r}")
        inputs = Inputs.of(inputs)
        alone = len(inputs.paths) == 1 and not inputs.lists and not os.path.isdir(inputs.paths[0])
        rows = partial(tracks.rows, unvoiced=unvoiced)
        analysis = batch.Analysis(
            partial(self._track_source, alone), tracks.HEADER, rows, tracks.ENDING, self._files
        )
        batch.run(analysis, inputs, output=output, out_dir=out_dir, force=force, jobs=jobs, progress=progress)

    def _track_source(self, alone: bool, source: Source) -> PitchTrack:
        with source.open() as stream:
            return self._track(
                stream, self.labels.find(source.name, source.target, alone=alone) if self.labels else None
            )

    def _track(self, stream: Stream, labels: Contour | None) -> PitchTrack:
        voiced = None if labels is None else on_frames(labels, stream) > 0
        take, model = Take(stream, voiced=voiced, background=self.background), self.model
        if self.self_train or not model:
            from pat_tools.api.training import self_trained

            model = self_trained(take, self.settings, model)
        return tracking.track(model, take, self.limits).with_hop(self.hop, stream.duration)


def pitch(audio: Name | Floats, rate: int | None = None, **options: Any) -> PitchTrack:
    """The pitch track of one file or array. The options are those of `Tracker`."""
    return Tracker(**options)(audio, rate)
