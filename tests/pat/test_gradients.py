"""Each hand-derived gradient against finite differences of the loss that its docstring names."""

import numpy as np
import pytest
from scipy import optimize, special

from pat_tools.pat.enhance import mask, training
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


def test_of_the_enhancers_mask(seed, monkeypatch):
    monkeypatch.setattr(training, "SEGMENT", 2)
    rng = np.random.default_rng(seed)
    cues, outputs = rng.normal(size=(2, 4, CHANNELS)), rng.normal(0, 0.5, (4, 2 * mask.KNOTS))
    noisy, clean = rng.normal(size=(2, 4, CHANNELS)) + 1j * rng.normal(size=(2, 4, CHANNELS))
    rows = np.zeros((4, training.ROW_BYTES))
    rows[:, :CHANNELS], rows[:, -2 * CHANNELS : -CHANNELS] = np.log(np.abs([noisy, clean]) ** 2) - CENTRE
    rows[:, -CHANNELS:] = training.COSINE_SCALE * np.cos(np.angle(noisy / clean))

    def loss(outputs):
        found, wanted = (each / np.sqrt(np.abs(each)) for each in (mask.gains(outputs, cues) * noisy, clean))
        errors = 0.7 * (np.abs(found) - np.abs(wanted)) ** 2 + 0.3 * np.abs(found - wanted) ** 2
        return np.sqrt((errors @ training.CHANNEL_WEIGHTS).reshape(2, 2).mean(axis=1) + 1e-4).mean()

    check(training.mask_gradient(rows, cues, outputs), loss, outputs)
