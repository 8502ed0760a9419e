"""A tube with its settings, which is all that EM and the lattice need of a model."""

from dataclasses import dataclass

from pat_tools.checked import ModelParts
from pat_tools.pat.tube.basis import Basis, basis_of
from pat_tools.pat.tube.gaussian import Tube
from pat_tools.pat.tube.settings import TubeSettings


@dataclass(frozen=True)
class TubeModel:
    settings: TubeSettings
    tube: Tube

    @property
    def basis(self) -> Basis:
        return basis_of(self.settings)


def stored_tube(parts: ModelParts, settings: TubeSettings) -> Tube:
    count, size = sum(settings.tubes), settings.coefficients + settings.aperiodic
    return Tube(
        parts.get("tube.gain_mean", count),
        parts.positive("tube.gain_variance", count),
        parts.get("tube.envelope", count, size),
        parts.covariances("tube.envelope_covariance", count, size),
        parts.positive("tube.noise_scale", count),
        parts.positive("tube.noise", settings.bins.stop - settings.bins.start),
    )
