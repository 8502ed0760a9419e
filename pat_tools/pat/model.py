"""A whole model, and its form as named arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.gaussians import Gaussians
from pat_tools.dsp.network import Network
from pat_tools.errors import InputError
from pat_tools.pat import evidence, excitation
from pat_tools.pat.candidates import Pruner
from pat_tools.pat.observation import BANDS
from pat_tools.pat.settings import Settings
from pat_tools.pat.tube import Tube

KIND = "pat"


@dataclass(frozen=True)
class Calibration:
    """Learnt maps from the tube's evidence to probabilities."""

    candidates: Network  # one candidate's log odds of being the pitch
    frames: Network  # voicing and a correction to the pitch, along the chosen path


@dataclass(frozen=True)
class Model:
    settings: Settings
    tube: Tube
    envelopes: Gaussians | None = None  # what tells clusters apart where they share a tube
    calibration: Calibration | None = None
    summary: dict[str, Any] = field(default_factory=dict)

    @property
    def basis(self) -> excitation.Basis:
        return excitation.basis(self.settings.analysis)

    @cached_property
    def tube_of(self) -> Indices:
        """Each cluster's row in `tube`."""
        clusters = np.arange(self.settings.clusters)
        return (
            (clusters >= self.settings.voiced_clusters).astype(np.intp)
            if self.settings.shared_tube
            else clusters
        )

    @cached_property
    def pruner(self) -> Pruner:
        return Pruner(self.tube, self.settings.analysis)

    def __getstate__(self) -> dict[str, Any]:
        """Tables are quicker to rebuild than to send to another process."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def arrays(self) -> dict[str, Floats]:
        named = {f"tube.{each.name}": getattr(self.tube, each.name) for each in fields(Tube)}
        if self.envelopes:
            named |= {f"clusters.{name}": array for name, array in vars(self.envelopes).items()}
        for name, network in vars(self.calibration).items() if self.calibration else ():
            named |= {f"{name}.centre": network.centre, f"{name}.spread": network.spread}
            named |= {f"{name}.weights.{layer}": array for layer, array in enumerate(network.weights)}
            named |= {f"{name}.biases.{layer}": array for layer, array in enumerate(network.biases)}
        return named

    @staticmethod
    def from_arrays(settings: Settings, arrays: Mapping[str, Floats], summary: dict[str, Any]) -> "Model":
        """Rebuild a model, checking everything that the arithmetic takes for granted."""
        stored = _Arrays(arrays)
        count, size = sum(settings.tubes), settings.coefficients + settings.aperiodic
        tube = Tube(
            stored.get("tube.gain_mean", count),
            stored.positive("tube.gain_variance", count),
            stored.get("tube.envelope", count, size),
            stored.covariances("tube.envelope_covariance", count, size),
            stored.positive("tube.noise_scale", count),
            stored.positive("tube.noise", settings.bins.stop - settings.bins.start),
        )
        envelopes = calibration = None
        if settings.shared_tube:
            means = stored.get("clusters.means", settings.clusters, BANDS)
            envelopes = Gaussians(means, stored.covariances("clusters.covariances", settings.clusters, BANDS))
        if can_calibrate(settings) and any(name.startswith(("candidates.", "frames.")) for name in arrays):
            calibration = Calibration(
                stored.network("candidates", evidence.CANDIDATE_INPUTS, 1),
                stored.network("frames", evidence.PATH_INPUTS, evidence.PATH_OUTPUTS),
            )
        return Model(settings, tube, envelopes, calibration, summary)


def can_calibrate(settings: Settings) -> bool:
    return settings.whiten and settings.tubes == (1, 1)


@dataclass(frozen=True)
class _Arrays:
    arrays: Mapping[str, Floats]

    def get(self, name: str, *shape: int) -> Floats:
        if name not in self.arrays or self.arrays[name].shape != shape:
            raise InputError(f"it is a damaged model: {name} is missing or does not have the shape {shape}")
        return self.arrays[name]

    def positive(self, name: str, *shape: int) -> Floats:
        if not (self.get(name, *shape) > 0).all():
            raise InputError(f"it is a damaged model: {name} is not positive")
        return self.arrays[name]

    def covariances(self, name: str, count: int, size: int) -> Floats:
        try:
            np.linalg.cholesky(self.get(name, count, size, size))
        except np.linalg.LinAlgError:
            raise InputError(f"it is a damaged model: {name} is not positive definite") from None
        return self.arrays[name]

    def network(self, name: str, inputs: int, outputs: int) -> Network:
        weights: list[Floats] = []
        biases: list[Floats] = []
        width = inputs
        while (key := f"{name}.weights.{len(weights)}") in self.arrays and len(weights) < 8:
            shape = self.arrays[key].shape or (0,)
            weights.append(self.get(key, 3 if shape[0] == 3 and weights else 1, width, shape[-1]))
            biases.append(self.get(f"{name}.biases.{len(biases)}", width := shape[-1]))
        if width != outputs:
            raise InputError(f"it is a damaged model: its {name} calibration lacks a layer")
        return Network(
            self.get(f"{name}.centre", inputs), self.positive(f"{name}.spread", inputs), weights, biases
        )
