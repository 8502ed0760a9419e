"""Training an enhancer's network on recordings whose clean speech is known."""

from dataclasses import replace

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.feature_table import FeatureTable
from pat_tools.dsp.learning.network import FEWEST_STEPS, Batch, Examples, Network
from pat_tools.dsp.learning.optimizers import Muon
from pat_tools.pat.enhance import channels, enhancer, live, mask
from pat_tools.pat.enhance.channels import CHANNELS
from pat_tools.pat.enhance.features import CUES, FEATURES, LIVE_CUES, LIVE_INPUTS, Features
from pat_tools.pat.enhance.loss import RUN, SINGLE_BINS, loss
from pat_tools.pat.enhance.mask import KNOTS, LEAST_GAIN
from pat_tools.pat.enhance.measurements import CENTRE, MEASUREMENTS, log_levels
from pat_tools.pat.pitch import ranges
from pat_tools.pat.pitch.decoding import PitchTracker
from pat_tools.pat.pitch.training import CONTINUING_RATE
from pat_tools.pat.tube.recording import Recording

WIDTH, TAPS = 192, (1, 3, 3, 3, 3, 3, 1)
FRESH_RUNS, CONTINUING_RUNS = 12, 3  # in each step
FRESH_RATE = 1.5e-3
# The disturbance forgives a wrong level. With less to go by, a live enhancer would turn speech down.
DISTURBANCE_WEIGHT, LIVE_DISTURBANCE_WEIGHT = 0.55, 0.15
LEAD = 64  # frames, which cover all that a live network remembers
AMPLE_FRAMES = 2_000_000  # With this many, a network that is continued learns as fast as a fresh one.
FRAME_COST = 4  # a frame takes about this many times the room that it does for the tracker
# A row has the measurements, the clean level, and the clean and the noisy phase, as bytes in steps of 1/8.
# A channel of several bins has a noisy phase of 0, and a clean one that gives the two their true coherence.
STEPS, PHASE_SCALE = 8, 5
ROW = FeatureTable(
    measured=MEASUREMENTS.width, clean=CHANNELS, clean_phase=CHANNELS, phase=SINGLE_BINS, is_first=1
)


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
            channels.pooled((clean * noisy.conj()).real),
        )
        cosines = product / np.sqrt(powers * channels.powers(noisy) + 1e-30)
        phases = np.hstack([np.arccos(cosines.clip(-1, 1)), np.angle(noisy[:, :SINGLE_BINS])])
        phases[:, :SINGLE_BINS] = np.angle(clean[:, :SINGLE_BINS])
        is_first = piece.first + np.arange(piece.count)[:, None] == 0
        rows = np.hstack([measured, log_levels(powers, speech), PHASE_SCALE * phases, is_first])[piece.core]
        found.append((np.rint(rows * STEPS).clip(-127, 127).astype(np.int8),))
    return found


def _spectra(levels: Floats, phases: Floats) -> Floats:
    spectra = np.exp((levels + CENTRE) / 2).astype(np.result_type(levels, np.complex64))
    own, angles = spectra[:, : phases.shape[1]], phases / PHASE_SCALE
    own.real, own.imag = own.real * np.cos(angles), own.real * np.sin(angles)
    return spectra


def mask_gradient(rows: Floats, cues: Floats, outputs: Floats, weight: float) -> Floats:
    """The gradient of the `loss` with respect to the network's `outputs`."""
    noisy = _spectra(rows[:, MEASUREMENTS["level"]], rows[:, ROW["phase"]])
    gains = mask.gains(outputs, cues)
    of_gains = loss(gains, noisy, _spectra(rows[:, ROW["clean"]], rows[:, ROW["clean_phase"]]), weight)[1]
    of_odds = of_gains * (1 - gains) * (gains - LEAST_GAIN) / (1 - LEAST_GAIN)
    of_knots = (of_odds * cues).reshape(-1, CHANNELS) @ mask.from_knots().T
    return np.asarray(of_knots.reshape(len(cues), len(rows), KNOTS).swapaxes(0, 1).reshape(outputs.shape))


def fit_enhancer(
    start: Network | None, examples: Floats, epochs: int, seed: int, *, is_live: bool
) -> Network:
    """Afresh or from a `start`. The weights are kept in 16 bits, which halves a model's size."""
    is_gentle = start is not None and len(examples) < AMPLE_FRAMES
    rng, runs = np.random.default_rng(seed), CONTINUING_RUNS if is_gentle else FRESH_RUNS
    names = start.inputs if start else LIVE_INPUTS if is_live else FEATURES.names

    weight = LIVE_DISTURBANCE_WEIGHT if is_live else DISTURBANCE_WEIGHT
    firsts = np.flatnonzero(examples[:, ROW["is_first"]]) if is_live else np.empty(0, np.intp)

    def batch(runs: int = runs) -> Batch:
        """Some live runs begin as a stream does, where the first frame stands for all before it."""
        starting, steps = runs // 3 * bool(len(firsts)), np.arange(-LEAD, RUN)
        inner = rng.integers(len(examples), size=(runs - starting, 1)) + np.arange(RUN)
        places = np.append(inner, rng.choice(firsts, (starting, 1)) + steps.clip(0)) % len(examples)
        scored = np.flatnonzero(np.append(np.ones(inner.size), np.tile(steps >= 0, starting)))
        rows = examples[places] * np.float32(1 / STEPS)
        inputs, cues = Features(live=is_live)(rows[:, ROW["measured"]])

        def gradient(outputs: Floats) -> Floats:
            found = np.zeros_like(outputs)
            found[scored] = mask_gradient(rows[scored], cues[:, scored], outputs[scored], weight)
            return found

        return FEATURES.select(inputs, names), gradient

    if not (network := start):
        widths = *[WIDTH] * (len(TAPS) - 1), KNOTS * len(LIVE_CUES if is_live else CUES)
        network = Network.untrained(batch(200)[0], widths, TAPS, rng, names)
        damped = [each * np.float32(0.4) for each in network.weights]  # The layers add up.
        network = replace(network, weights=damped, causal=is_live, residual=True)
    steps = max(len(examples) * epochs // (runs * RUN), FEWEST_STEPS)
    network = network.trained(batch, steps, CONTINUING_RATE if is_gentle else FRESH_RATE, Muon)
    return replace(network, weights=[each.astype(np.float16) for each in network.weights])
