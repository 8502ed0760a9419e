"""What takes blocks gives the same for any cutting of its input, and no later than its look-ahead says."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from pat_tools.dsp.levels import noise, speech_level
from pat_tools.dsp.paths.decoder import decode, decoder
from pat_tools.dsp.signal import frames

cuts = st.lists(st.floats(0, 1), max_size=12)


def cut(rows, shares):
    return np.split(rows, sorted(int(share * len(rows)) for share in shares))


def through(block_filter, blocks):
    results, arrived = [], 0
    for block in blocks:
        results += block_filter.push(block)
        arrived += len(block)
        assert sum(map(len, results)) >= arrived - block_filter.look_ahead
    return np.concatenate(results + block_filter.finish())


@given(cuts, st.integers(1, 2000), st.integers(1, 30), st.integers(0, 9), st.integers(0, 9))
def test_frames_are_centred_on_their_times(shares, length, size, behind, ahead):
    samples, step = np.arange(1, length + 1, dtype=np.float32), 20
    framer, pieces, arrived = frames.Framer(step, size, behind, ahead, reach=32), [], 0
    for block in cut(samples, shares):
        pieces += framer.push(block)
        arrived += len(block)
        assert (pieces[-1].span.stop if pieces else 0) * step + framer.look_ahead > arrived
    pieces += framer.finish()
    expected = np.lib.stride_tricks.sliding_window_view(np.pad(samples, 32), 64)[::step]
    np.testing.assert_array_equal(np.vstack([each.frames(64)[each.core] for each in pieces]), expected)
    for each in pieces:
        np.testing.assert_array_equal(each.frames(64), expected[each.first :][: each.count])


@given(cuts, st.integers(1, 3000), st.sampled_from([8000, 11025]))
def test_power_is_a_weighted_mean_square(shares, length, rate):
    samples, meter = np.random.default_rng(0).normal(size=length).astype(np.float32), frames.PowerMeter(rate)
    found = np.concatenate([*map(meter.push, cut(samples, shares)), meter.finish()])
    edges = (np.arange(-2, len(found) + 2) * rate // 100).clip(0, length)
    sums = np.diff(np.r_[0, np.cumsum(np.square(samples, dtype=float))][edges])
    assert len(found) == frames.frame_count(length / rate)
    np.testing.assert_allclose(found, np.convolve(sums, [0.5, 1, 1, 0.5], "valid") / (0.03 * rate), rtol=1e-4)


@given(cuts, st.integers(0, 8))
def test_the_speech_level_is_a_running_maximum(shares, ahead):
    powers = np.random.default_rng(0).random(60)
    expected = [powers[max(n - 5, 0) : n + min(ahead, 5) + 1].max() for n in range(60)]
    np.testing.assert_array_equal(through(speech_level.local(5, ahead), cut(powers, shares)), expected)


@pytest.mark.parametrize("ahead", [None, 30])
@given(cuts)
def test_with_enough_look_ahead_the_noise_floor_is_an_opening(ahead, shares):
    cells = np.random.default_rng(0).uniform(0.1, 1, (100, 3))
    expected = ndimage.grey_opening(cells, (31, 1), mode="nearest")
    np.testing.assert_array_equal(through(noise.floor(ahead), cut(cells, shares)), expected)


@given(cuts, st.integers(0, 29))
def test_with_less_the_noise_floor_uses_only_what_has_arrived(shares, ahead):
    cells = np.random.default_rng(0).uniform(0.1, 1, (50, 3))
    expected = [noise.floor()(cells[: n + ahead + 1])[n] for n in range(50)]
    np.testing.assert_array_equal(through(noise.floor(ahead), cut(cells, shares)), expected)


def viterbi(scores):
    """A change of state costs 2."""
    best, sources = scores[0], []
    for row in scores[1:]:
        options = best[:, None] - 2 * (1 - np.eye(len(row)))
        sources.append(options.argmax(axis=0))
        best = options.max(axis=0) + row
    path = [best.argmax()]
    for source in reversed(sources):
        path.append(source[path[-1]])
    return np.array(path[::-1])


@given(cuts)
def test_the_best_path_in_blocks_is_that_of_the_whole(shares):
    scores = np.random.default_rng(0).normal(size=(200, 3))
    np.testing.assert_array_equal(decode(viterbi, cut(scores, shares), 25, 40), viterbi(scores))
    hasty = through(decoder(viterbi, 10, 10, 0), cut(scores, shares))
    np.testing.assert_array_equal(hasty, decoder(viterbi, 10, 10, 0)(scores))
    assert (hasty != viterbi(scores)).any()
