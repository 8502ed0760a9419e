"""Fitting the enhancer's calibration to recordings whose clean speech is known."""

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.network import Batch, Network
from pat_tools.pat import enhancement, tracking
from pat_tools.pat.calibrate import CONTINUING_RATE, FEWEST_STEPS, Examples, some
from pat_tools.pat.enhancement import CUES, HEARD, LEAST_GAIN
from pat_tools.pat.model import Model
from pat_tools.pat.take import Take

WIDTHS, TAPS = (128, 128, 128, 128, 128, enhancement.OUTPUTS), (1, 3, 3, 3, 3, 1)
RUNS, RUN, RUN_EDGE = 6, 128, 8  # frames are drawn in runs, whose ends lack context and are not scored
FRESH_RATE = 3e-3
THINNING = 6  # a frame takes about this many times the room that it does for the tracker
# The bins that are scored: all the low ones, and ever fewer above, as hearing weighs them.
SCORED = np.unique(np.rint(np.geomspace(41, HEARD + 37, 80) - 40).astype(np.intp))


def examples(model: Model, take: Take) -> Examples:
    """For each piece: the inputs, and at the scored bins the cues and the roots of both magnitudes."""
    assert take.clean is not None
    reading = tracking.read(model, take, tracking.search_range(model.settings, None, None))
    transform = enhancement.transform(take.stream.rate)
    found: Examples = []
    scale = np.float32(take.clean.level / max(take.stream.level, 1e-12))
    observed = enhancement.observe(take.stream, reading, None)
    for (piece, spectra, seen), clean in zip(observed, enhancement.pieces(take.clean), strict=True):
        bins = SCORED[: np.searchsorted(SCORED, spectra.shape[1])]
        both = np.abs([spectra[:, bins], transform.analyse(clean)[:, bins] * scale]) / seen.level
        scored = np.zeros((piece.count, CUES + 1, len(SCORED)), np.float16)
        scored[:, :, : len(bins)] = np.concatenate([seen.cues[:, :, bins], np.sqrt(both)]).transpose(1, 0, 2)
        found.append((seen.inputs[piece.core].astype(np.float16), scored[piece.core]))
    return found


def fit(start: Network | None, inputs: Floats, scored: Floats, epochs: int, seed: int) -> Network:
    """By least squares between the roots of the filtered and the clean magnitudes, which follow loudness."""
    rng, spread = np.random.default_rng(seed), np.ascontiguousarray(enhancement.spreading(HEARD)[:, SCORED])
    inside = np.tile(np.pad(np.ones(RUN - 2 * RUN_EDGE, np.float32), RUN_EDGE), RUNS)[:, None]
    lift = np.sqrt(SCORED / 20 + 1)  # high bins are faint
    weights = (10 * inside / inside.sum() * lift).astype(np.float32)

    def batch() -> Batch:
        rows = (rng.integers(len(inputs), size=(RUNS, 1)) + np.arange(RUN)).ravel() % len(inputs)
        parts = scored[rows].transpose(1, 0, 2).astype(np.float32, order="C")
        cues, (noisy, clean) = parts[:-2], parts[-2:]

        def gradient(outputs: Floats) -> Floats:
            gains = enhancement.gains(outputs, cues, spread)
            filtered = np.sqrt(gains) * noisy
            pull = (filtered - clean) * filtered * (1 - gains) * (1 - LEAST_GAIN / gains) * weights
            return np.hstack([pull @ spread.T, *((pull * cue) @ spread.T for cue in cues)])

        return inputs[rows].astype(np.float32), gradient

    network = start or Network.untrained(some(inputs).astype(np.float32), WIDTHS, TAPS, rng)
    steps = max(len(inputs) * epochs // (RUNS * RUN), FEWEST_STEPS)
    return network.trained(batch, steps, CONTINUING_RATE if start else FRESH_RATE)
