"""The comparison of neighbouring cycles, on signals whose period is known."""

import numpy as np
import pytest

from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import from_array
from pat_tools.pat.pitch.features import cycles

RATE, INSIDE = 8000, slice(10, -10)


def measured(samples, f0):
    (piece,) = frames.pieces(from_array(samples, RATE), RATE, 1000, 0)
    return cycles.measure(piece, RATE, np.full(piece.count, f0, np.float32))


@pytest.mark.parametrize("seed", range(12))
def test_a_rough_pitch_is_corrected(seed):
    rng = np.random.default_rng(seed)
    f0, error = 100 * 9 ** rng.random(), rng.uniform(-0.5, 0.5)
    phase = 2 * np.pi * f0 * np.arange(RATE) / RATE
    samples = sum(np.sin(n * phase + rng.uniform(0, 7)) / n for n in range(1, int(3500 / f0)))
    found = measured(samples, f0 * 2 ** (-error / 12))
    assert found.offsets[0, INSIDE].mean() == pytest.approx(error, abs=0.03)
    assert found.coherence[-1, INSIDE].min() > 0.95


def test_noise_is_incoherent_and_silence_is_finite():
    assert measured(np.random.default_rng(0).standard_normal(RATE), 100).coherence[-1].mean() < 0.45
    assert all(np.isfinite(each).all() for each in vars(measured(np.zeros(RATE), 100)).values())


def test_the_powers_are_those_of_the_two_windows():
    samples = np.random.default_rng(0).standard_normal(RATE)
    found, samples = measured(samples, 100), (samples - samples.mean()) / samples.std()
    for powers, centre in zip(found.powers[:, :, 50], (3960, 4040), strict=True):
        spectrum = np.fft.rfft(samples[centre - 80 : centre + 80] * frames.hann(160), RATE) / 160
        assert powers.sum() == pytest.approx(np.sum(np.abs(spectrum[cycles.HERTZ]) ** 2), rel=1e-3)
