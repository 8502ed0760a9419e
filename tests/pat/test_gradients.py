"""Each hand-derived gradient against finite differences of the loss that its docstring names."""

import numpy as np
import pytest
from scipy import optimize, special

from pat_tools.dsp.signal.stream import from_array
from pat_tools.pat.enhance import channels, loss, mask, training
from pat_tools.pat.enhance.channels import CHANNELS
from pat_tools.pat.enhance.measurements import CENTRE
from pat_tools.pat.pitch.training import OUTLIER, PITCH_WEIGHT, SLIP, candidate_gradient, frame_gradient

pytestmark = pytest.mark.parametrize("seed", range(3))


def check(gradient, loss, outputs):
    numerical = optimize.approx_fprime(outputs.ravel(), lambda flat: loss(flat.reshape(outputs.shape)), 1e-7)
    assert np.abs(numerical).max() > 0.01
    np.testing.assert_allclose(gradient.ravel(), numerical, atol=1e-5)


def test_of_the_candidates(seed):
    rng = np.random.default_rng(seed)
    odds, right = rng.normal(0, 2, (12 * 4, 1)), rng.random((12, 4)) < 0.3
    right = np.column_stack([right, ~right.any(axis=1)])

    def loss(odds):
        chosen = special.softmax(np.column_stack([odds.reshape(12, 4), np.zeros(12)]), axis=1)
        return -np.log((chosen * right).sum(axis=1)).mean()

    check(candidate_gradient(right, odds), loss, odds)


@pytest.mark.parametrize("count", [0, 3])
def test_of_voicing_and_the_pitch(seed, count):
    rng = np.random.default_rng(seed)
    outputs, weights = rng.normal(0, 0.3, (20, 2 * (2 + count))), rng.random(40)
    errors, cues = rng.normal(size=40) * rng.choice([0.1, 4], 40), rng.normal(0, 0.2, (count, 40))
    errors[:6], errors[6:9] = -np.inf, np.nan  # The reference is unvoiced, and then unknown.
    voiced = np.abs(errors) < SLIP

    def loss(outputs):
        odds, correction, *gains = outputs.reshape(40, -1).T
        correction = correction + sum(gain * cue for gain, cue in zip(gains, cues, strict=True))
        entropy = -special.log_expit(np.where(voiced, 1, -1) * odds) * ~np.isnan(errors)
        huber = special.huber(OUTLIER, np.where(voiced, correction - errors, 0)) / OUTLIER
        return weights @ (entropy + PITCH_WEIGHT * huber)

    check(frame_gradient(errors, cues, weights, outputs), loss, outputs)


def test_of_the_enhancers_mask(seed):
    rng, count = np.random.default_rng(seed), 2 * loss.RUN
    cues, outputs = rng.normal(size=(2, count, CHANNELS)), rng.normal(0, 0.5, (count, 2 * mask.KNOTS))
    clean, noise = np.exp(rng.normal(-5, 2, (2, count, CHANNELS)) + 7j * rng.random((2, count, CHANNELS)))
    noisy, rows = clean + noise, np.zeros((count, training.ROW.width))
    noisy[:, loss.SINGLE_BINS :] = np.abs(noisy[:, loss.SINGLE_BINS :])
    rows[:, :CHANNELS], rows[:, training.ROW["clean"]] = np.log(np.abs([noisy, clean]) ** 2) - CENTRE
    rows[:, training.ROW["phase"]] = training.PHASE_SCALE * np.angle(noisy[:, : loss.SINGLE_BINS])
    rows[:, training.ROW["clean_phase"]] = training.PHASE_SCALE * np.angle(clean)

    gradient = training.mask_gradient(rows, cues, outputs, 0.5)
    for step in rng.normal(0, 1e-6, (4, *outputs.shape)):
        up, down = (
            loss.loss(mask.gains(outputs + sign * step, cues), noisy, clean, 0.5)[0] for sign in (1, -1)
        )
        assert np.sum(gradient * step) == pytest.approx((up - down) / 2, rel=1e-3, abs=0)


def test_the_enhancers_loss_follows_overlap_add(seed):
    rng, stft = np.random.default_rng(seed), channels.transform(16000)
    piece = next(stft.pieces(from_array(rng.standard_normal(16000), 16000), 0))
    masked = (spectra := stft.analyse(piece)) * rng.random(spectra.shape)
    heard = stft.analyse(stft.synthesize(masked, piece))[5:-5, 6:58]
    assert np.abs(loss.resynthesized(masked[None])[0, 5:-5, 6:58] - heard).max() < 0.01 * np.abs(heard).mean()
