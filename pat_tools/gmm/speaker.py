"""A speaker model: its training, its form as named arrays, and its scores beside others'."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from pat_tools.checked import ModelParts
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning import iteration
from pat_tools.dsp.signal import frames
from pat_tools.errors import InputError
from pat_tools.gmm import features, mixture
from pat_tools.gmm.background.model import ENROLMENT_SIZE
from pat_tools.gmm.features import Band, Spectra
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
    enrolment: Floats | None = None  # flat statistics by the background model that the summary names

    @property
    def band(self) -> Band:
        return band_of(self.settings)

    def parts(self) -> ModelParts:
        arrays = {name: getattr(self.mixture, name) for name in ("weights", "means", "variances")}
        arrays |= {} if self.enrolment is None else {"enrolment": self.enrolment}
        return ModelParts(asdict(self.settings), self.summary, arrays)

    def within(self, band: Band) -> Mixture:
        """The mixture projected onto the part of its band that is in this one."""
        if (shared := self.band.shared_with(band)) == self.band:
            return self.mixture
        own, narrow = (features.to_cepstra(self.settings, each) for each in (self.band, shared))
        return self.mixture.mapped(own.T @ narrow)


def band_of(settings: Settings) -> Band:
    return Band(settings.low_hz, settings.high_hz)


def from_parts(stored: ModelParts) -> Speaker:
    settings = Settings().changed(stored.settings)
    shape = settings.components, features.to_cepstra(settings, band_of(settings)).shape[1]
    parts = (
        stored.between(1e-300, 1, "weights", shape[0]),
        stored.between(-LARGEST, LARGEST, "means", *shape),
        stored.between(1 / LARGEST**2, LARGEST, "variances", *shape),
    )
    enrolment = None
    if "enrolment" in stored.arrays:
        enrolment = stored.between(-(LARGEST**2), LARGEST**2, "enrolment", ENROLMENT_SIZE)
    return Speaker(
        replace(settings, calibrated=enrolment is not None),
        Mixture(*(part.astype(np.float64) for part in parts)),
        stored.summary,
        enrolment,
    )


def train(
    settings: Settings,
    levels: Floats,
    background: Speaker | None,
    seed: int,
    checkpoint: iteration.CheckpointStore,
) -> Speaker:
    """Train a speaker model by EM, or by MAP adaptation of a `background` model's means."""
    rows = levels @ features.to_cepstra(settings, band_of(settings))
    if len(rows) < (needed := 1 if background else FRAMES_PER_COMPONENT * settings.components):
        raise InputError(
            f"found {len(rows) * frames.HOP:.2f} s of speech, and {settings.components} components need at "
            f"least {needed * frames.HOP:.2f} s; give more, fewer --components, or --init a background model"
        )
    floor = settings.variance_floor * rows.var(axis=0, dtype=np.float64) + 1e-3
    prior = background.within(band_of(settings)) if background else None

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
        self.band = reduce(Band.shared_with, (each.band for each in speakers))
        self._stacks: dict[Band, Floats] = {}

    @property
    def cache_key(self) -> object:
        return self.speakers

    def scores(self, spectra: Spectra) -> Floats:
        """Each model's log likelihood per frame, on the band that all share with the recording."""
        if (band := self.band.shared_with(spectra.band)) not in self._stacks:
            self._stacks[band] = mixture.stacked([each.within(band) for each in self.speakers])
        return mixture.log_likelihoods(
            self._stacks[band], spectra.levels @ features.to_cepstra(self.settings, band)
        )
