"""The tube's parameters (eq. 17), and its likelihood with gain and envelope integrated out.

In cluster c at pitch l, a frame x is Gaussian with mean `m Gamma mu` and covariance
`Gamma S Gamma' + s Psi`, where `S = Phi + sigma^2 mu mu'`. By Woodbury's identity the log density
needs only `x' Psi^-1 x` and the short vector `y = Gamma' Psi^-1 x`.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.pat.tube.basis import Basis

# Frames that are handled at once where each needs a matrix of its own.
BATCH = 512
RAYLEIGH = 4 / np.pi - 1  # the variance of the magnitude of Gaussian noise, over its squared mean


@dataclass(frozen=True)
class Conditioned:
    """States as quadratic forms in y. The leading axes count the states."""

    covariance: Floats  # of z given x
    gain: Floats  # E[z | x] = offset + gain y
    offset: Floats
    constant: Floats
    precision: Floats  # 1 / s

    @staticmethod
    def of(gram: Floats, mean: Floats, covariance: Floats, scale: Floats) -> Conditioned:
        """From `Gamma' Psi^-1 Gamma`, the prior of z, and s. The prior may be singular."""
        gram = gram / scale[..., None, None]
        spread = np.eye(mean.shape[-1]) + covariance @ gram
        posterior = np.linalg.solve(spread, np.broadcast_to(covariance, spread.shape))
        pull = (gram @ mean[..., None])[..., 0]
        offset = mean - (posterior @ pull[..., None])[..., 0]
        constant = -0.5 * (np.vecdot(pull, offset) + np.linalg.slogdet(spread)[1])
        precision = np.broadcast_to(1 / scale, constant.shape)
        return Conditioned(posterior, posterior / scale[..., None, None], offset, constant, precision)

    def single(self) -> Conditioned:
        return Conditioned(*(part.astype(np.float32) for part in vars(self).values()))

    def each(self, projections: Floats, states: Indices) -> tuple[Floats, Floats]:
        """E[z | x] and the score, for each projection in a state of its own."""
        offset = self.offset.take(states, axis=0)
        means = np.einsum("...ij,...j->...i", self.gain.take(states, axis=0), projections) + offset
        fit = 0.5 * np.einsum("...i,...i->...", means + offset, projections)
        return means, fit * self.precision[states] + self.constant[states]

    def all(self, projections: Floats) -> Floats:
        """The scores of projections (T, r) in every state: shape (T, states)."""
        states, rank = self.offset.shape
        pulls = (projections @ self.gain.reshape(-1, rank).T).reshape(-1, states, rank)
        fit = 0.5 * (pulls @ projections[:, :, None])[:, :, 0] + projections @ self.offset.T
        scores: Floats = fit * self.precision + self.constant
        return scores


@dataclass(frozen=True)
class Tube:
    """A row for each cluster that has a tube of its own, the voiced ones first."""

    gain_mean: Floats  # m
    gain_variance: Floats  # sigma^2
    envelope: Floats  # mu, of unit norm
    envelope_covariance: Floats  # Phi, as in eq. 9
    noise_scale: Floats  # s, which is m^2 in the paper
    noise: Floats  # the diagonal of Psi, shared by all

    @cached_property
    def prior(self) -> tuple[Floats, Floats]:
        """The mean and covariance of z, with the gain integrated out."""
        swing = self.gain_variance[:, None, None] * self.envelope[:, :, None] * self.envelope[:, None, :]
        return self.gain_mean[:, None] * self.envelope, self.envelope_covariance + swing

    def in_noise(self, magnitude: Floats) -> Tube:
        """The covariance of eq. 28, but never less than the noise's own.

        Eq. 28 scales the noise by each cluster's m^2, which leaves a model of clean speech far too sure.
        """
        variance = RAYLEIGH * magnitude**2
        noise = np.maximum(self.noise + magnitude**2, variance / np.median(self.noise_scale))
        return replace(self, noise=noise, noise_scale=np.maximum(self.noise_scale, (variance / noise).mean()))

    def condition(self, basis: Basis, clusters: Indices, pitches: Indices) -> Conditioned:
        matrices = basis.matrices[pitches]
        gram = (matrices.mT / self.noise) @ matrices
        mean, covariance = self.prior
        return Conditioned.of(gram, mean[clusters], covariance[clusters], self.noise_scale[clusters])

    def noise_alone(self, spectra: Floats) -> Floats:
        """The log density of each frame in each cluster if z were zero. Scores are relative to this."""
        weights, volume = self._noise_terms
        misfits = np.square(spectra) @ weights.astype(spectra.dtype)
        densities: Floats = misfits[:, None] / self.noise_scale - volume
        return densities

    @cached_property
    def _noise_terms(self) -> tuple[Floats, Floats]:
        volume = np.log(2 * np.pi * self.noise).sum() + len(self.noise) * np.log(self.noise_scale)
        return -0.5 / self.noise, 0.5 * volume

    def scores(self, basis: Basis, spectra: Floats, clusters: slice, pitch: int) -> Floats:
        """The scores of frames at one pitch, worked out in the few dimensions that it excites."""
        shapes, rows = basis.factors[pitch]
        weighted, mixing = shapes / self.noise[:, None], basis.mixing[rows]
        mean, covariance = (part[clusters] for part in self.prior)
        prior = mean @ mixing.T, mixing @ covariance @ mixing.T
        return Conditioned.of(shapes.T @ weighted, *prior, self.noise_scale[clusters]).all(spectra @ weighted)

    def infer(
        self, basis: Basis, spectra: Floats, clusters: Indices, pitches: Indices
    ) -> tuple[Floats, Floats]:
        """E[z | x, c, l] and the score, for each frame in a state of its own."""
        means, scores = np.empty((len(spectra), self.envelope.shape[1])), np.empty(len(spectra))
        states = clusters * len(basis.matrices) + pitches
        order, weights = np.argsort(states), (1 / self.noise).astype(spectra.dtype)
        for start in range(0, len(order), BATCH):
            rows = order[start : start + BATCH]
            distinct, which = np.unique(states[rows], return_inverse=True)
            projections = basis.project(spectra[rows], weights, pitches[None, rows])[0]
            conditioned = self.condition(basis, *np.divmod(distinct, len(basis.matrices)))
            means[rows], scores[rows] = conditioned.each(projections.astype(np.float64), which)
        return means, scores

    def gain_given_envelope(self) -> tuple[Floats, Floats, Floats]:
        """Per cluster, p(a | z) = N(slope' z + intercept, variance). Given z, x adds nothing about a."""
        mean, covariance = self.prior
        link = self.gain_variance[:, None] * self.envelope
        slope = np.linalg.solve(covariance, link[:, :, None])[:, :, 0]
        return slope, self.gain_mean - np.vecdot(slope, mean), self.gain_variance - np.vecdot(slope, link)

    def expected_gain(self, envelopes: Floats, clusters: Indices) -> Floats:
        """E[a | x], from E[z | x]."""
        slope, intercept, _ = self.gain_given_envelope()
        gains: Floats = np.vecdot(slope[clusters], envelopes) + intercept[clusters]
        return gains
