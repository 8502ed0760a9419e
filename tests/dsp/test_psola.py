import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from pat_tools.dsp.signal import frames, marks
from pat_tools.dsp.signal.psola import Plan
from pat_tools.dsp.signal.stream import from_array
from scripts.signals import praat_pitch

RATE = 16000


def pulses(low, high, seed=0):
    """Two seconds of a glide with jitter, its pulses' places, and a track that is 2% off."""
    rng, places = np.random.default_rng(seed), [400.0]
    while places[-1] < 2 * RATE - 800:
        places.append(
            places[-1] + RATE / (low + (high - low) * places[-1] / (2 * RATE)) * rng.normal(1, 0.005)
        )
    source = np.zeros(2 * RATE)
    source[np.rint(places).astype(int)] = 1
    return signal.lfilter([1], [1, -1.2, 0.8], source), np.array(places), 1.02 * np.linspace(low, high, 201)


def marked(samples, f0, size):
    pieces = list(frames.pieces(from_array(samples, RATE), RATE, size, marks.CONTEXT))
    return pieces, np.concatenate([marks.find(piece, RATE, marks.Cycles(f0)) for piece in pieces])


def shifted(pieces, plan):
    return np.concatenate(
        [each.holding(plan.grains(each).add_to(plan.unvoiced(each))).own_samples for each in pieces]
    )


@pytest.mark.parametrize(("low", "high", "sign"), [(60, 90, 1), (100, 220, -1), (500, 300, 1)])
def test_each_pulse_gets_one_mark_whatever_the_pieces(low, high, sign):
    samples, places, f0 = pulses(low, high)
    found = marked(sign * samples, f0, 1000)[1]
    inner = found[(found > places[2] - 10) & (found < places[-3] + 10)]
    assert inner == pytest.approx(places[2:-2] + 0.8, abs=1)  # the filter peaks after about a sample
    assert marked(sign * samples, f0, 37)[1] == pytest.approx(found, abs=0.01)


@pytest.mark.parametrize("ratio", [0.55, 0.9, 1.3, 2])
def test_praat_finds_the_new_pitch_and_pieces_leave_no_seams(ratio):
    samples, _, f0 = pulses(150, 200)
    pieces, found = marked(samples, f0, 1000)
    plan = Plan.of(found, np.ones(len(found), bool), ratio, 400)
    result = shifted(pieces, plan)
    assert praat_pitch(result, RATE)[20:180] == pytest.approx(ratio * f0[20:180] / 1.02, rel=0.02)
    assert shifted(marked(samples, f0, 23)[0], plan) == pytest.approx(result, abs=1e-4)


@given(st.lists(st.tuples(st.floats(20, 300), st.booleans()), max_size=60), st.floats(0.08, 12))
def test_any_marks_give_the_input_back_at_a_ratio_of_1_and_finish_at_any(steps, ratio):
    stream = from_array(np.random.default_rng(0).normal(size=9000), RATE)
    found, voiced = np.cumsum([step for step, _ in steps]), np.array([flag for _, flag in steps], bool)
    pieces = list(frames.pieces(stream, RATE, 20, marks.CONTEXT))
    assert shifted(pieces, Plan.of(found, voiced, 1, 400))[:9000] == pytest.approx(
        next(stream.blocks()), abs=1e-3
    )
    assert np.abs(shifted(pieces, Plan.of(found, voiced, ratio, 400))).max() < 20


def test_a_run_of_marks_takes_each_of_its_ratios():
    found = 100.0 * np.arange(1, 81)
    plan = Plan.of(found, np.ones(80, bool), np.repeat([2, 0.5], 40), 400)
    for own, period in (plan.targets < 4000, 50), (plan.targets > 4200, 200):
        assert np.diff(plan.targets[own]) == pytest.approx(period)
