"""A speaker model: its training, its form as named arrays, and its scores beside others'."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

import numpy as np

from pat_tools.checked import ModelParts
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning import iteration
from pat_tools.dsp.signal import frames
from pat_tools.errors import InputError
from pat_tools.gmm import features, mixture
from pat_tools.gmm.features import Spectra
from pat_tools.gmm.mixture import Mixture
from pat_tools.gmm.settings import Settings

FRAMES_PER_COMPONENT = 5
LARGEST = 1e6  # far above any cepstrum, and far below what overflows


@dataclass(frozen=True)
class Speaker:
    KIND: ClassVar = "gmm"
    settings: Settings
    mixture: Mixture
    summary: dict[str, Any] = field(default_factory=dict)

    def parts(self) -> ModelParts:
        arrays = {name: getattr(self.mixture, name) for name in ("weights", "means", "variances")}
        return ModelParts(asdict(self.settings), self.summary, arrays)

    def within(self, high_hz: float) -> Mixture:
        """The mixture projected onto the band below `high_hz`."""
        if high_hz >= self.settings.high_hz:
            return self.mixture
        own, narrow = (features.to_cepstra(self.settings, top) for top in (self.settings.high_hz, high_hz))
        return self.mixture.mapped(own.T @ narrow)


def from_parts(stored: ModelParts) -> Speaker:
    settings = Settings().changed(stored.settings)
    shape = settings.components, features.to_cepstra(settings, settings.high_hz).shape[1]
    parts = (
        stored.between(1e-300, 1, "weights", shape[0]),
        stored.between(-LARGEST, LARGEST, "means", *shape),
        stored.between(1 / LARGEST**2, LARGEST, "variances", *shape),
    )
    return Speaker(settings, Mixture(*(part.astype(np.float64) for part in parts)), stored.summary)


def train(
    settings: Settings,
    levels: Floats,
    background: Speaker | None,
    seed: int,
    checkpoint: iteration.CheckpointStore,
) -> Speaker:
    """Train a speaker model by EM, or by MAP adaptation of a `background` model's means."""
    rows = levels @ features.to_cepstra(settings, settings.high_hz)
    if len(rows) < (needed := 1 if background else FRAMES_PER_COMPONENT * settings.components):
        raise InputError(
            f"found {len(rows) * frames.HOP:.2f} s of speech, and {settings.components} components need at "
            f"least {needed * frames.HOP:.2f} s; give more, fewer --components, or --init a background model"
        )
    floor = settings.variance_floor * rows.var(axis=0, dtype=np.float64) + 1e-3
    prior = background.within(settings.high_hz) if background else None

    def step(old: Mixture, _number: int) -> tuple[Mixture, float]:
        sums, objective = mixture.expect(old, rows)
        new = mixture.adapt(prior, sums, settings.relevance) if prior else mixture.maximize(sums, floor)
        return new, round(objective, 5)

    current, objectives = iteration.repeat(
        step,
        lambda: prior or mixture.start(rows, settings.components, floor, seed),
        settings.iterations,
        iteration.of_arrays(Mixture),
        checkpoint,
    )
    summary = {"speech_seconds": round(len(rows) * frames.HOP, 2), "objective_per_frame": objectives}
    return Speaker(settings, current, summary | {"adapted": bool(background), "seed": seed})


class SpeakerSet:
    """Models with the same features, to be scored together."""

    def __init__(self, speakers: Sequence[Speaker]) -> None:
        self.speakers, self.settings = speakers, speakers[0].settings
        self.high_hz = min(each.settings.high_hz for each in speakers)
        self._stacks: dict[float, Floats] = {}

    @property
    def cache_key(self) -> object:
        return self.speakers

    def scores(self, spectra: Spectra) -> Floats:
        """Each model's log likelihood per frame, on the band that all share with the recording."""
        if (top := min(spectra.high_hz, self.high_hz)) not in self._stacks:
            self._stacks[top] = mixture.stacked([each.within(top) for each in self.speakers])
        return mixture.log_likelihoods(
            self._stacks[top], spectra.levels @ features.to_cepstra(self.settings, top)
        )
