"""The matrices Gamma_l (eq. 15) that turn envelope coefficients into a spectrum at each pitch.

Index L, one past the grid, is the unvoiced excitation. The columns of each matrix are the M harmonic
coefficients and then the aperiodic ones.
"""

from functools import cache, cached_property, singledispatch

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.signal.mel import cosines
from pat_tools.pat.tube.settings import DefaultSettings, PaperSettings, TubeSettings

# Wide enough to bridge the harmonics of speech, narrow enough to follow formants.
WHITENING_HZ = 100.0
# Harmonics fade with frequency, so the cosines over a whitened spectrum are denser at its low end.
WARP = 0.6
LOBE_STEPS, LOBE_REACH = 64, 16  # the window's transform is tabulated per bin, and out to this many bins


def frequencies(settings: TubeSettings) -> Floats:
    return np.arange(settings.bins.start, settings.bins.stop) * (settings.rate / settings.window)


def grid_position(settings: TubeSettings, f0: Floats) -> Floats:
    position: Floats = np.log2(np.maximum(f0, 1) / settings.hertz(0)) * (12 / settings.midi_step)
    return position


def nearest_pitch(settings: TubeSettings, f0: Floats) -> Indices:
    nearest: Indices = np.rint(grid_position(settings, f0)).clip(0, settings.pitch_count - 1).astype(np.intp)
    return nearest


def lobe(bins: Floats) -> Floats:
    """|W|, the magnitude of the Hann window's transform, at a distance in bins from its peak of 1."""
    table = _lobe_table(np.result_type(bins, np.float32))
    values: Floats = table.take((np.abs(bins) * LOBE_STEPS + 0.5).astype(np.intp), mode="clip")
    return values


@cache
def _lobe_table(kind: np.dtype[np.floating]) -> Floats:
    at = np.arange(LOBE_REACH * LOBE_STEPS + 1) / LOBE_STEPS
    table: Floats = np.abs(np.sinc(at) + (np.sinc(at - 1) + np.sinc(at + 1)) / 2).astype(kind)
    return table


@cache
def smoother(settings: TubeSettings) -> Floats:
    """The matrix that blurs spectra, as rows, into their envelopes."""
    hertz = frequencies(settings)
    distance = np.abs(hertz[:, None] - hertz) / WHITENING_HZ
    weights = np.exp(-0.5 * distance**2) * (distance < 6)  # the tails would be slow denormal numbers
    matrix: Floats = (weights / weights.sum(axis=0)).astype(np.float32)
    return matrix


class Basis:
    """Matrices of shape (L + 1, N, D), each given as `shapes @ mixing[rows]` by its pair of `factors`.

    `mixing[rows]` turns z into the amplitudes of the shapes. A high pitch has few harmonics, so few of them.
    """

    def __init__(self, factors: list[tuple[Floats, Indices]], mixing: Floats) -> None:
        self.factors, self.mixing = factors, mixing

    @cached_property
    def matrices(self) -> Floats:
        return np.stack([shapes @ self.mixing[rows] for shapes, rows in self.factors])

    def project(self, spectra: Floats, weights: Floats, pitches: Indices) -> Floats:
        """Gamma_l' diag(weights) x for spectra (T, N) at pitches (K, T): shape (K, T, D)."""
        projections: Floats = ((spectra * weights)[:, None] @ self.matrices[pitches])[:, :, 0]
        return projections

    def render(self, coefficients: Floats, pitches: Indices) -> Floats:
        """Gamma_l z for coefficients (T, D) at pitches (T,)."""
        return (self.matrices[pitches] @ coefficients[:, :, None])[:, :, 0]


class CombBasis(Basis):
    """Matrices of the form [diag(comb_l) C, B], which apply to many pitches in one product."""

    def __init__(self, combs: Floats, harmonic: Floats, aperiodic: Floats) -> None:
        self.combs, self.harmonic, self.aperiodic = (
            a.astype(np.float32) for a in (combs, harmonic, aperiodic)
        )
        self.matrices = _with_aperiodic(self.combs[:, :, None] * self.harmonic.astype(float), self.aperiodic)
        rows = np.arange(self.matrices.shape[2])
        super().__init__([(matrix, rows) for matrix in self.matrices], np.eye(len(rows)))

    def project(self, spectra: Floats, weights: Floats, pitches: Indices) -> Floats:
        count, weighted = self.harmonic.shape[1], spectra * weights
        result = np.empty((*pitches.shape, self.matrices.shape[2]), spectra.dtype)
        result[:, :, count:] = weighted @ self.aperiodic
        combed = self.combs.take(pitches, axis=0)
        combed *= weighted
        result[:, :, :count] = combed @ self.harmonic
        return result

    def render(self, coefficients: Floats, pitches: Indices) -> Floats:
        harmonic, aperiodic = np.split(coefficients, [self.harmonic.shape[1]], axis=1)
        spectra: Floats = self.combs[pitches] * (harmonic @ self.harmonic.T) + aperiodic @ self.aperiodic.T
        return spectra


@singledispatch
def basis_of(settings: TubeSettings) -> Basis:
    """The matrices for that kind of model."""
    raise NotImplementedError


def _with_aperiodic(harmonic: Floats, aperiodic: Floats) -> Floats:
    return np.concatenate([harmonic, np.broadcast_to(aperiodic, (len(harmonic), *aperiodic.shape))], axis=2)


def _in_bins(settings: TubeSettings) -> tuple[Floats, Floats]:
    """The frequencies of the bins and of the pitches."""
    pitches = settings.hertz(np.arange(settings.pitch_count)) * (settings.window / settings.rate)
    return np.arange(settings.bins.start, settings.bins.stop), pitches


@basis_of.register(PaperSettings)
@cache
def _of_magnitudes(settings: PaperSettings) -> Basis:
    """E_l C, by eq. 8, 12 and 13."""
    bins, pitches = _in_bins(settings)
    positions = (np.arange(len(bins)) + 0.5) / len(bins)
    envelope = cosines(positions, settings.coefficients)
    aperiodic, size = cosines(positions, settings.aperiodic), settings.coefficients + settings.aperiodic
    # The amplitudes are z itself, and then the envelope in each bin.
    mixing = np.vstack([np.eye(size), np.pad(envelope, ((0, 0), (0, settings.aperiodic)))])
    factors = []
    for pitch in pitches:
        harmonics = np.arange(1, bins[-1] // pitch + 1) * pitch
        nearest = np.abs(bins[:, None] - harmonics).argmin(axis=0)
        shapes = np.hstack([lobe(bins[:, None] - harmonics), aperiodic])
        factors.append((shapes, np.r_[size + nearest, settings.coefficients : size]))
    factors.append((np.hstack([lobe(bins[:, None] - bins) @ envelope, aperiodic]), np.arange(size)))
    return Basis(factors, mixing)


@basis_of.register(DefaultSettings)
@cache
def _of_whitened(settings: DefaultSettings) -> Basis:
    """Combs as they look after whitening, less their local mean, which the aperiodic term carries."""
    bins, pitches = _in_bins(settings)
    numbers = bins // pitches[:, None] + np.arange(-1, 3)[:, None, None]  # the four nearest harmonics
    combs = (lobe(bins - numbers * pitches[:, None]) * (numbers > 0)).sum(axis=0)
    # The constants stand for the floor that real spectra have between harmonics.
    combs = np.sqrt((combs + 0.03) / (combs @ smoother(settings) + 0.13))
    # Unvoiced excitation is flat, which the aperiodic term already is, if there is one.
    combs = np.vstack([combs - combs @ smoother(settings), np.full(len(bins), not settings.aperiodic)])
    positions = (frequencies(settings) / settings.high_hz) ** WARP
    return CombBasis(combs, cosines(positions, settings.coefficients), cosines(positions, settings.aperiodic))
