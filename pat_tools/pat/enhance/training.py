"""Training the enhancer's network on recordings whose clean speech is known."""

from functools import partial

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.network import FEWEST_STEPS, Batch, Examples, Network, thinned
from pat_tools.pat.enhance.features import BINS_TO_8KHZ, CUES, ENHANCER_FEATURES, observe, pieces, transform
from pat_tools.pat.enhance.mask import LEAST_GAIN, OUTPUTS, gains, spreading
from pat_tools.pat.pitch import ranges
from pat_tools.pat.pitch.decoding import PitchTracker
from pat_tools.pat.pitch.training import CONTINUING_RATE
from pat_tools.pat.tube.recording import Recording

WIDTHS, TAPS = (128, 128, 128, 128, 128, OUTPUTS), (1, 3, 3, 3, 3, 1)
RUNS, RUN, RUN_EDGE = 6, 128, 8  # frames are drawn in runs, whose ends lack context and are not scored
FRESH_RATE = 3e-3
FRAME_COST = 6  # a frame takes about this many times the room that it does for the tracker
# The bins that are scored: all the low ones, and ever fewer above, as hearing weighs them.
SCORED = np.unique(np.rint(np.geomspace(41, BINS_TO_8KHZ + 37, 80) - 40).astype(np.intp))


def enhancer_examples(tracker: PitchTracker, recording: Recording) -> Examples:
    """For each piece: the inputs, and at the scored bins the cues and the roots of both magnitudes."""
    assert recording.clean is not None
    decoded = tracker.decode(recording, ranges.search_range(tracker.settings, None, None))
    stft = transform(recording.stream.rate)
    found: Examples = []
    scale = np.float32(recording.clean.level / max(recording.stream.level, 1e-12))
    observed = observe(recording.stream, decoded, None)
    for (piece, spectra, features), clean in zip(observed, pieces(recording.clean), strict=True):
        bins = SCORED[: np.searchsorted(SCORED, spectra.shape[1])]
        both = np.abs([spectra[:, bins], stft.analyse(clean)[:, bins] * scale]) / features.level
        scored = np.zeros((piece.count, CUES + 1, len(SCORED)), np.float16)
        scored[:, :, : len(bins)] = np.concatenate([features.cues[:, :, bins], np.sqrt(both)]).transpose(
            1, 0, 2
        )
        found.append((features.inputs[piece.core].astype(np.float16), scored[piece.core]))
    return found


def mask_gradient(scored: Floats, spread: Floats, weights: Floats, outputs: Floats) -> Floats:
    """The gradient of the squared error between the square roots of the filtered and clean magnitudes.

    `scored` holds the cues, and then the roots of the noisy and the clean magnitudes. The loss is scaled by
    1 - LEAST_GAIN. Square roots are used because they follow loudness.
    """
    cues, (noisy, clean) = scored[:-2], scored[-2:]
    mask = gains(outputs, cues, spread)
    filtered = np.sqrt(mask) * noisy
    odds_gradient = (filtered - clean) * filtered * (1 - mask) * (1 - LEAST_GAIN / mask) * weights
    return np.hstack([odds_gradient @ spread.T, *((odds_gradient * cue) @ spread.T for cue in cues)])


def fit_enhancer(start: Network | None, features: Floats, scored: Floats, epochs: int, seed: int) -> Network:
    rng, spread = np.random.default_rng(seed), np.ascontiguousarray(spreading(BINS_TO_8KHZ)[:, SCORED])
    inputs = ENHANCER_FEATURES.select(features, names := start.inputs if start else ENHANCER_FEATURES.names)
    inside = np.tile(np.pad(np.ones(RUN - 2 * RUN_EDGE, np.float32), RUN_EDGE), RUNS)[:, None]
    lift = np.sqrt(SCORED / 20 + 1)  # high bins are faint
    weights = (10 * inside / inside.sum() * lift).astype(np.float32)

    def batch() -> Batch:
        rows = (rng.integers(len(inputs), size=(RUNS, 1)) + np.arange(RUN)).ravel() % len(inputs)
        parts = scored[rows].transpose(1, 0, 2).astype(np.float32, order="C")
        return inputs[rows].astype(np.float32), partial(mask_gradient, parts, spread, weights)

    network = start or Network.untrained(thinned(inputs).astype(np.float32), WIDTHS, TAPS, rng, names)
    steps = max(len(inputs) * epochs // (RUNS * RUN), FEWEST_STEPS)
    return network.trained(batch, steps, CONTINUING_RATE if start else FRESH_RATE)
