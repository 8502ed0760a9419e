"""A voice, and its form as named arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from pat_tools.checked import Arrays, damaged
from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.learning import hmm
from pat_tools.lsp import prototypes
from pat_tools.lsp.analysis import BANDS
from pat_tools.lsp.matching import CEPSTRA, FEATURES, NEIGHBOURS, Bank
from pat_tools.lsp.settings import Settings

MOST_PHONES = 1000
DECODED_AT_ONCE = 4000  # frames


@dataclass(frozen=True)
class Voice:
    KIND: ClassVar = "voice"
    settings: Settings
    pitch: float  # the median, in Hz
    phones: tuple[str, ...]  # none if it was trained without labels; then its units are PAT's clusters
    voicing: Floats  # the share of each unit's frames that are voiced
    models: hmm.Models
    moments: Floats  # the mean and the deviation of its LSPs
    residuals: Floats | None = None  # for the paper's method
    bank: Bank | None = None  # for frame selection
    summary: dict[str, Any] = field(default_factory=dict)

    @property
    def stored_summary(self) -> dict[str, Any]:
        return self.summary | {"median_pitch_hz": round(self.pitch, 1), "phones": self.phones}

    def recognize(self, lsps: Floats, active: Mask) -> tuple[Indices, Indices]:
        """For another speaker's frames, as `decode`, once their LSPs have the voice's mean and deviation."""
        own = lsps[active] if active.any() else lsps
        return decode(
            self.models,
            (lsps - own.mean(axis=0)) * (self.moments[1] / np.maximum(own.std(axis=0), self.moments[1] / 2))
            + self.moments[0],
        )

    def arrays(self) -> dict[str, Floats]:
        named = {"pitch": np.array([self.pitch]), "voicing": self.voicing, "moments": self.moments}
        named |= {f"hmm.{name}": array for name, array in vars(self.models).items()}
        if self.residuals is not None:
            named["residuals"] = self.residuals
        if bank := self.bank:
            names = "features", "levels", "lsps", "states", "centre", "spread"
            named |= {f"bank.{name}": getattr(bank, name) for name in names}
            named["bank.heard"] = np.array([bank.heard])
        return named

    @staticmethod
    def from_parts(chosen: Mapping[str, Any], arrays: Mapping[str, Floats], summary: dict[str, Any]) -> Voice:
        settings, stored = Settings().changed(chosen), Arrays(arrays)
        units, phones = stored.length("voicing"), summary.get("phones", [])
        if units > MOST_PHONES or not isinstance(phones, list) or len(phones) not in (0, units):
            raise damaged(f"it does not have a phone for each of its HMMs, or has over {MOST_PHONES}")
        shape = units, settings.states, settings.order
        models = hmm.Models(
            stored.between(0, np.pi, "hmm.means", *shape),
            stored.between(1e-9, 10, "hmm.variances", *shape),
            stored.between(1e-9, 1 - 1e-9, "hmm.stays", *shape[:2]),
        )
        return Voice(
            settings,
            float(stored.between(20, 2600, "pitch", 1)[0]),
            tuple(map(str, phones)),
            stored.between(0, 1, "voicing", units),
            models,
            stored.between(1e-9, np.pi, "moments", 2, settings.order),
            None
            if settings.selection
            else stored.between(-1, 1, "residuals", *shape[:2], prototypes.width(settings)),
            _bank(stored, settings, units) if settings.selection else None,
            summary,
        )


def _bank(stored: Arrays, settings: Settings, units: int) -> Bank:
    def get(name: str, low: float, high: float, *shape: int) -> Floats:
        return stored.between(low, high, f"bank.{name}", *shape).astype(np.float32)

    shape = NEIGHBOURS, stored.length("bank.states")
    return Bank(
        get("features", -1000, 1000, *shape, FEATURES),
        get("levels", -200, 200, *shape, BANDS),
        get("lsps", 0, 3.1416, *shape, settings.order),
        get("states", 0, units * settings.states - 1, shape[1]).astype(np.intp),
        settings.states,
        int(get("heard", CEPSTRA, BANDS, 1)[0]),
        get("centre", -200, 200, CEPSTRA),
        get("spread", 0.01, 200, CEPSTRA),
    )


def decode(models: hmm.Models, lsps: Floats) -> tuple[Indices, Indices]:
    """Each frame's state, and the number of the token that it is part of."""
    states = np.concatenate(
        [models.decode(lsps[at : at + DECODED_AT_ONCE]) for at in range(0, len(lsps), DECODED_AT_ONCE)]
    )
    units, places = np.divmod(states, models.stays.shape[1])
    return states, np.cumsum((np.diff(units, prepend=-1) != 0) | (np.diff(places, prepend=0) < 0))
