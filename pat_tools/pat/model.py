"""A whole model, and its form as named arrays."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar

from pat_tools.checked import Arrays, damaged
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.network import Network
from pat_tools.pat import enhancement, evidence, excitation
from pat_tools.pat.candidates import Pruner
from pat_tools.pat.clusters import Clusters
from pat_tools.pat.settings import Settings
from pat_tools.pat.tube import Tube


@dataclass(frozen=True)
class Calibration:
    """Learnt maps from the tube's evidence to probabilities."""

    candidates: Network  # one candidate's log odds of being the pitch
    frames: Network  # voicing and a correction to the pitch, along the chosen path


@dataclass(frozen=True)
class Model:
    KIND: ClassVar = "pat"
    settings: Settings
    tube: Tube
    clusters: Clusters | None = None  # of a whitened model; otherwise each tube is one
    calibration: Calibration | None = None
    enhancer: Network | None = None
    phones: tuple[str, ...] = ()  # each cluster's, if it was trained with labels
    summary: dict[str, Any] = field(default_factory=dict)

    @property
    def basis(self) -> excitation.Basis:
        return excitation.basis(self.settings.analysis)

    @cached_property
    def fingerprint(self) -> str:
        """Of all that cluster numbers mean. It starts with a letter, so spreadsheets leave it alone."""
        arrays = vars(self.clusters).values() if self.clusters else [self.tube.envelope]
        return f"p{zlib.crc32(b''.join(array.tobytes() for array in arrays)):08x}"

    @cached_property
    def pruner(self) -> Pruner:
        return Pruner(self.tube, self.settings.analysis)

    def __getstate__(self) -> dict[str, Any]:
        """Tables are quicker to rebuild than to send to another process."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def stored_summary(self) -> dict[str, Any]:
        return self.summary | ({"phones": self.phones} if self.phones else {})

    def arrays(self) -> dict[str, Floats]:
        named = {f"tube.{each.name}": getattr(self.tube, each.name) for each in fields(Tube)}
        if self.clusters:
            named |= {f"clusters.{name}": array for name, array in vars(self.clusters).items()}
        networks = vars(self.calibration) if self.calibration else {}
        for name, network in (networks | ({"enhancer": self.enhancer} if self.enhancer else {})).items():
            named |= {f"{name}.centre": network.centre, f"{name}.spread": network.spread}
            named |= {f"{name}.weights.{layer}": array for layer, array in enumerate(network.weights)}
            named |= {f"{name}.biases.{layer}": array for layer, array in enumerate(network.biases)}
        return named

    @staticmethod
    def from_parts(chosen: Mapping[str, Any], arrays: Mapping[str, Floats], summary: dict[str, Any]) -> Model:
        """Rebuild a model, checking everything that the arithmetic takes for granted."""
        settings, stored = Settings().changed(chosen), _Arrays(arrays)
        count, size = sum(settings.tubes), settings.coefficients + settings.aperiodic
        tube = Tube(
            stored.get("tube.gain_mean", count),
            stored.positive("tube.gain_variance", count),
            stored.get("tube.envelope", count, size),
            stored.covariances("tube.envelope_covariance", count, size),
            stored.positive("tube.noise_scale", count),
            stored.positive("tube.noise", settings.bins.stop - settings.bins.start),
        )
        clusters = stored.clusters(settings.clusters) if settings.whiten else None
        calibration = enhancer = None
        if settings.whiten and any(name.startswith(("candidates.", "frames.")) for name in arrays):
            calibration = Calibration(
                stored.network("candidates", evidence.CANDIDATE_INPUTS, 1),
                stored.network("frames", evidence.PATH_INPUTS, evidence.PATH_OUTPUTS),
            )
        if any(name.startswith("enhancer.") for name in arrays):
            enhancer = stored.network("enhancer", enhancement.INPUTS, enhancement.OUTPUTS)
        summary = dict(summary)
        phones = summary.pop("phones", [])
        if not isinstance(phones, list) or len(phones) not in (0, settings.clusters):
            raise damaged("it does not have a phone for each cluster")
        return Model(settings, tube, clusters, calibration, enhancer, tuple(map(str, phones)), summary)


class _Arrays(Arrays):
    def clusters(self, count: int) -> Clusters:
        sizes = Clusters.sizes(count)
        for name in "usual_pitch", "stays", "moves":
            self.positive(f"clusters.{name}", *sizes[name])
        if self.arrays["clusters.stays"].max() >= 1:
            raise damaged("clusters.stays is not a probability")
        self.covariances("clusters.covariance", sizes["covariance"][0])
        return Clusters(**{name: self.get(f"clusters.{name}", *size) for name, size in sizes.items()})

    def network(self, name: str, inputs: int, outputs: int) -> Network:
        weights: list[Floats] = []
        biases: list[Floats] = []
        width = inputs
        while (key := f"{name}.weights.{len(weights)}") in self.arrays and len(weights) < 8:
            shape = self.arrays[key].shape or (0,)
            weights.append(self.get(key, 3 if shape[0] == 3 and weights else 1, width, shape[-1]))
            biases.append(self.get(f"{name}.biases.{len(biases)}", width := shape[-1]))
        if width != outputs:
            raise damaged(f"its {name} calibration lacks a layer")
        return Network(
            self.get(f"{name}.centre", inputs), self.positive(f"{name}.spread", inputs), weights, biases
        )
