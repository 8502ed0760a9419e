"""Where training starts: a first track from an untrained tube, and tubes fitted along it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, running
from pat_tools.dsp.learning import gaussians
from pat_tools.dsp.signal import frames
from pat_tools.errors import InputError
from pat_tools.pat.tube import em
from pat_tools.pat.tube.basis import frequencies, nearest_pitch
from pat_tools.pat.tube.gaussian import Tube
from pat_tools.pat.tube.model import TubeModel
from pat_tools.pat.tube.observation import PIECE, Observation, observe
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.tube.settings import DEFAULT, DefaultSettings, PaperSettings, TubeSettings

FRAMES_FROM_A_PIECE = 400
SAMPLE_FRAMES = 16_000
# EM steps along the first track, and the first covariance of z over the frames' power. EM shrinks a broad
# covariance slowly, so a narrow one saves steps where there are many tubes.
SHARED_STEPS, SHARED_SPREAD = 10, 1.0
CLUSTER_STEPS, CLUSTER_SPREAD = 4, 0.01
# The untrained tube: whitened spectra lie near LEVEL, and voiced ones carry a comb that fades upward.
LEVEL, DEPTH, FADING, SPREAD, NOISE = 0.75, 0.74, 0.2, 0.003, 0.04
# Without training to weigh them, only the clear low harmonics count, and a short window keeps edges sharp.
UNTRAINED = {"window": 280, "high_hz": 2200}
# The paper preset's start has a prior on voicing, and suits its window and transitions to that.
PAPER_START = {"window": 240, "voicing_penalty": 14.5, "switch_penalty": 0.0, "step_cost": 3.5}
SHORT_WINDOW, SHORT_FFT, LOW_BAND_HZ = 120, 480, (50, 900)  # The first two are in samples.
# The prior's constant in nats, its weights on three log ratios of power, and that on the correlation.
VOICING_BIAS, LOW_SHARE_WEIGHT, DIP_WEIGHT, RISE_WEIGHT, NCCF_WEIGHT = 1.4, 6.3, 2.7, 2.6, 7.0
NCCF_WINDOW = 80  # samples
DIP_REACH = 2  # frames
PRIOR_SNR = 1.0, 4.0  # The prior fades in between these log ratios to the noise floor, 4 and 17 dB.


@dataclass(frozen=True)
class Sample:
    """Some evenly spaced frames of one piece."""

    spectra: Floats
    envelopes: Floats
    f0: Floats
    clusters: Indices  # as given, or -1
    span: slice  # the whole piece's frames in its recording


def untrained(settings: TubeSettings, changes: Mapping[str, float] | None = None) -> TubeModel:
    """A whitened tube over the same pitches, with fixed parameters."""
    grid = {name: getattr(settings, name) for name in ("lowest_midi", "highest_midi", "midi_step", "silence")}
    plain = DEFAULT.changed(grid | UNTRAINED | dict(changes or {}))
    size = plain.coefficients + plain.aperiodic
    means = np.zeros((2, size))
    means[0, :2], means[:, plain.coefficients] = (DEPTH, FADING), LEVEL
    gains = np.linalg.norm(means, axis=1)
    covariances = np.tile(SPREAD * np.eye(size), (2, 1, 1))
    noise = np.full(len(frequencies(plain)), NOISE)
    return TubeModel(
        plain, Tube(gains, np.full(2, SPREAD), means / gains[:, None], covariances, np.ones(2), noise)
    )


def voicing_prior(observation: Observation, f0: Floats) -> Floats:
    """Each frame's log odds of voicing at each pitch, from what a long, whitened window hides.

    Voiced speech has its power at low frequencies, and repeats at the frame's centre. A frame in a dip or
    before a rise may owe its comb to a louder neighbour. Near the noise floor, none of this is reliable.
    """
    powers = np.square(np.abs(frames.spectra(observation.piece.frames(SHORT_WINDOW), SHORT_FFT)))
    first, last = (hertz * SHORT_FFT // observation.settings.rate for hertz in LOW_BAND_HZ)
    low, whole = (np.log(powers[:, first:stop].sum(axis=1, dtype=float) + 5e-8) for stop in (last, None))
    dip, padded = running(np.maximum, low, DIP_REACH) - low, np.pad(low, 1, "edge")
    odds = VOICING_BIAS + LOW_SHARE_WEIGHT * (low - whole) - DIP_WEIGHT * dip
    odds -= RISE_WEIGHT * (padded[2:] - padded[:-2])
    floor = frames.spectral_power(observation.noise_floor)[observation.cell]
    snr = np.log(observation.power / (floor + 1e-9) + 1e-9)
    prior = odds[:, None] + NCCF_WEIGHT * _low_band_nccf(observation.piece, observation.settings.rate, f0)
    faded: Floats = prior * np.interp(snr, PRIOR_SNR, (0, 1))[:, None]
    return faded


def _low_band_nccf(piece: frames.Piece, rate: int, f0: Floats) -> Floats:
    """The normalized correlation of two windows a period apart around each frame's centre: (T, pitches)."""
    size = 1 << len(piece.samples).bit_length()
    hertz = np.fft.rfftfreq(size, 1 / rate)
    response = hertz**4 / (hertz**4 + LOW_BAND_HZ[0] ** 4) / (1 + (hertz / LOW_BAND_HZ[1]) ** 4)
    low = np.fft.irfft(np.fft.rfft(piece.samples, size) * response)[: len(piece.samples)]
    lags, places = np.unique(np.rint(rate / f0).astype(np.intp), return_inverse=True)
    nccf = np.empty((piece.count, len(lags)))
    for column, lag in enumerate(lags):
        both = piece.holding(low).frames(NCCF_WINDOW + lag)
        early, late = both[:, :NCCF_WINDOW], both[:, lag:]
        nccf[:, column] = (
            2 * np.vecdot(early, late) / (np.vecdot(early, early) + np.vecdot(late, late) + 1e-6)
        )
    return nccf[:, places]


def samples(settings: TubeSettings, recording: Recording) -> list[Sample]:
    assert recording.f0 is not None
    found = []
    for observation in observe(settings, recording, PIECE, 0):
        span, some = (
            observation.piece.span,
            slice(None, None, -(-observation.piece.count // FRAMES_FROM_A_PIECE)),
        )
        clusters = (
            np.full(observation.piece.count, -1) if recording.clusters is None else recording.clusters[span]
        )
        spectra, envelopes, f0 = (
            rows[some].copy() for rows in (observation.spectra, observation.envelopes, recording.f0[span])
        )
        found.append(Sample(spectra, envelopes, f0, clusters[some].copy(), span))
    return found


def _joined(sample: Sequence[Sample], name: str) -> Floats:
    return np.concatenate([getattr(each, name) for each in sample])


def shared_tubes(settings: DefaultSettings, sample: Sequence[Sample]) -> Tube:
    """One tube for the voiced frames and one for the rest. Whitened frames are all at one level."""
    tubes = (_joined(sample, "f0") <= 0).astype(np.intp)
    start = _flat_start(settings, sample, np.full_like(tubes, -1), SHARED_SPREAD)
    return _fitted(start, sample, tubes, SHARED_STEPS)


def cluster_tubes(settings: PaperSettings, sample: Sequence[Sample], seed: int) -> Tube:
    """A tube for each cluster. Unless they are given, the clusters are found by k-means on the envelopes."""
    envelopes, voiced, clusters = (
        _joined(sample, "envelopes"),
        _joined(sample, "f0") > 0,
        _joined(sample, "clusters"),
    )
    rng, (split, unvoiced) = np.random.default_rng(seed), settings.tubes
    if (clusters >= 0).any():
        clusters[voiced != (clusters < split)] = -1
    else:
        for members, first, count in (voiced, 0, split), (~voiced, split, unvoiced):
            if members.any() and count:
                clusters[members] = first + gaussians.k_means(envelopes[members], count, rng)
    return _fitted(_flat_start(settings, sample, clusters, CLUSTER_SPREAD), sample, clusters, CLUSTER_STEPS)


def _fitted(model: TubeModel, sample: Sequence[Sample], tubes: Indices, steps: int) -> Tube:
    """Each tube fitted to the frames that are assigned to it."""
    spectra, f0, rows = _joined(sample, "spectra"), _joined(sample, "f0"), np.flatnonzero(tubes >= 0)
    if not len(rows):
        raise InputError("found no voiced frames, and there are no unvoiced clusters to train")
    pitches = np.where(f0 > 0, nearest_pitch(model.settings, f0), model.settings.pitch_count)
    assignment = em.Assignment(rows, tubes[rows], pitches[rows], np.ones(len(rows)))
    for _ in range(steps):
        model = replace(model, tube=em.maximize(model, em.accumulate(model, spectra, assignment, 0.0)))
    return model.tube


def _flat_start(
    settings: TubeSettings, sample: Sequence[Sample], clusters: Indices, spread: float
) -> TubeModel:
    """Flat tubes at each cluster's level. One that gets no frames stays so, and unused."""
    count, size = sum(settings.tubes), settings.coefficients + settings.aperiodic
    spectra = _joined(sample, "spectra")
    powers = np.square(spectra).mean(axis=1, dtype=np.float64) + em.TUBE_FLOOR
    power = np.full(count, powers.mean())
    for cluster in np.unique(clusters[clusters >= 0]):
        power[cluster] = powers[clusters == cluster].mean()
    flat, covariance = np.tile(np.eye(size)[0], (count, 1)), spread * power[:, None, None] * np.eye(size)
    return TubeModel(
        settings, Tube(np.sqrt(power), power, flat, covariance, power, np.full(spectra.shape[1], 0.1))
    )
