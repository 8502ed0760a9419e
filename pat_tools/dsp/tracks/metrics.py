"""The pitch error measures of the PAT paper's section 3.1, from counts that add up over files."""

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.tracks.contour import GROSS

MEASURES = ("UE", "VE", "GPE", "RMS", "FFE")
RESAMPLES = 1000


def count_errors(estimate: Floats, reference: Floats, stretch: int) -> Floats:
    """Shape (n, 2, 5): for every `stretch` frames, the numerator and denominator of each measure."""
    voiced, called = reference > 0, estimate > 0
    both = voiced & called
    gross = both & (np.abs(estimate - reference) > GROSS * reference)
    fine = both & ~gross
    squares = np.square(estimate - reference) * fine
    errors = [called & ~voiced, voiced & ~called, gross, squares, (voiced != called) | gross]
    totals = [~voiced, voiced, both, fine, np.ones_like(voiced)]
    counts = np.moveaxis(np.array([errors, totals], np.float64), 2, 0)
    return np.add.reduceat(counts, np.arange(0, len(reference), stretch))


def measures(counts: Floats) -> Floats:
    """Percentages, and RMS in Hz, from counts of shape (..., 2, 5). NaN where there is nothing to measure."""
    errors, totals = counts[..., 0, :], counts[..., 1, :]
    ratios = np.divide(errors, totals, out=np.full_like(errors, np.nan), where=totals > 0)
    return np.where(np.array(MEASURES) == "RMS", np.sqrt(ratios), 100 * ratios)


def intervals(units: Floats, seed: int) -> Floats:
    """Shape (2, 5): each measure's 95% bootstrap interval, resampling the units' counts (n, 2, 5)."""
    bounds = np.full((2, len(MEASURES)), np.nan)
    if len(units) < 2:
        return bounds
    rng = np.random.default_rng(seed)
    flat = units.reshape(len(units), -1)
    probabilities = np.full(len(units), 1 / len(units))
    batches = max(1, min(len(units) // 1000, RESAMPLES))  # bounds the memory
    totals = [rng.multinomial(len(units), probabilities, RESAMPLES // batches) @ flat for _ in range(batches)]
    for column, values in enumerate(measures(np.concatenate(totals).reshape(-1, *units.shape[1:])).T):
        if np.isfinite(values).any():
            bounds[:, column] = np.percentile(values[np.isfinite(values)], [2.5, 97.5])
    return bounds
