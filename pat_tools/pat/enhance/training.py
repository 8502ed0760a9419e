"""Training an enhancer's network on recordings whose clean speech is known."""

from dataclasses import replace
from functools import partial

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.network import FEWEST_STEPS, Batch, Examples, Network
from pat_tools.dsp.learning.optimizers import Muon
from pat_tools.pat.enhance import channels, enhancer, live, mask
from pat_tools.pat.enhance.channels import CHANNELS, EDGES, HERTZ
from pat_tools.pat.enhance.features import CUES, FEATURES, LIVE_CUES, LIVE_INPUTS, Features
from pat_tools.pat.enhance.mask import KNOTS, LEAST_GAIN
from pat_tools.pat.enhance.measurements import CENTRE, MEASUREMENTS, log_levels
from pat_tools.pat.pitch import ranges
from pat_tools.pat.pitch.decoding import PitchTracker
from pat_tools.pat.pitch.training import CONTINUING_RATE
from pat_tools.pat.tube.recording import Recording

WIDTH, TAPS = 192, (1, 3, 3, 3, 3, 3, 1)
RUN, SEGMENT = 128, 64  # Frames are drawn in runs, and scored in segments.
FRESH_RUNS, CONTINUING_RUNS = 16, 4  # in each step
FRESH_RATE = 1.5e-3
FRAME_COST = 4  # a frame takes about this many times the room that it does for the tracker
# A row has the measurements, the clean level and the cosine of the phase error, as bytes in steps of 1/8.
STEPS, COSINE_SCALE, ROW_BYTES = 8, 15, MEASUREMENTS.width + 2 * CHANNELS
PHASE_WEIGHT = 0.3  # the share of the loss that is taken on complex spectra
# Wide channels count for more, though not in proportion, and those above 8 kHz for less.
CHANNEL_WEIGHTS = (np.diff(EDGES) ** 0.7 * np.where(HERTZ > 8000, 0.3, 1)).astype(np.float32)


def enhancer_examples(tracker: PitchTracker | None, recording: Recording) -> Examples:
    """The rows of each piece. Without a `tracker`, they are for the live enhancer."""
    assert recording.clean is not None
    stream, stft = recording.stream, channels.transform(recording.stream.rate)
    if tracker:
        decoded = tracker.decode(recording, ranges.search_range(tracker.settings, None, None))
        observed, cleans = enhancer.observe(stream, decoded, None), enhancer.pieces(recording.clean)
    else:
        observed, cleans = live.observe(stream), stft.pieces(recording.clean, 0, enhancer.PIECE)
    found: Examples = []
    for (piece, noisy, measured, speech), own in zip(observed, cleans, strict=True):
        clean = stft.analyse(own) * np.float32(recording.clean.level / max(stream.level, 1e-12))
        powers, product = (
            channels.powers(clean),
            (clean * noisy.conj()).real @ channels.pooling(noisy.shape[1]),
        )
        cosines = product / np.sqrt(powers * channels.powers(noisy) + 1e-30)
        rows = np.hstack([measured, log_levels(powers, speech), COSINE_SCALE * cosines])[piece.core]
        found.append((np.rint(rows * STEPS).clip(-127, 127).astype(np.int8),))
    return found


def mask_gradient(rows: Floats, cues: Floats, outputs: Floats) -> Floats:
    """The gradient of the mean over segments of the RMS error in the roots of the magnitudes.

    Roots follow loudness. An RMS for each segment lets faint noise count, which loud noise would outweigh.
    """
    levels = rows[:, MEASUREMENTS["level"]], rows[:, -2 * CHANNELS : -CHANNELS]
    noisy, clean = (np.exp((each + CENTRE) / 4) for each in levels)
    target = clean * (1 - PHASE_WEIGHT + PHASE_WEIGHT / COSINE_SCALE * rows[:, -CHANNELS:])
    gains = mask.gains(outputs, cues)
    filtered = np.sqrt(gains) * noisy
    errors = (filtered * (filtered - 2 * target) + clean * clean) @ CHANNEL_WEIGHTS
    rms = np.sqrt(np.maximum(errors.reshape(-1, SEGMENT).mean(axis=1), 0) + 1e-4).repeat(SEGMENT)[:, None]
    of_odds = (filtered - target) * filtered * (1 - gains) * (1 - LEAST_GAIN / gains)
    of_odds *= CHANNEL_WEIGHTS / (rms * (2 * len(rows) * (1 - LEAST_GAIN)))
    of_knots = (of_odds * cues).reshape(-1, CHANNELS) @ mask.from_knots().T
    return np.asarray(of_knots.reshape(len(cues), len(rows), KNOTS).swapaxes(0, 1).reshape(outputs.shape))


def fit_enhancer(
    start: Network | None, examples: Floats, epochs: int, seed: int, *, is_live: bool
) -> Network:
    """Afresh or from a `start`. The weights are kept in 16 bits, which halves a model's size."""
    rng, runs = np.random.default_rng(seed), CONTINUING_RUNS if start else FRESH_RUNS
    names = start.inputs if start else LIVE_INPUTS if is_live else FEATURES.names

    def batch(runs: int = runs) -> Batch:
        places = (rng.integers(len(examples), size=(runs, 1)) + np.arange(RUN)).ravel() % len(examples)
        rows = examples[places] * np.float32(1 / STEPS)
        inputs, cues = Features(live=is_live)(rows[:, : MEASUREMENTS.width])
        return FEATURES.select(inputs, names), partial(mask_gradient, rows, cues)

    if not (network := start):
        widths = *[WIDTH] * (len(TAPS) - 1), KNOTS * len(LIVE_CUES if is_live else CUES)
        network = Network.untrained(batch(200)[0], widths, TAPS, rng, names)
        damped = [each * np.float32(0.4) for each in network.weights]  # The layers add up.
        network = replace(network, weights=damped, causal=is_live, residual=True)
    steps = max(len(examples) * epochs // (runs * RUN), FEWEST_STEPS)
    network = network.trained(batch, steps, CONTINUING_RATE if start else FRESH_RATE, Muon)
    return replace(network, weights=[each.astype(np.float16) for each in network.weights])
