import numpy as np
import pytest
from scipy import interpolate, signal, spatial

from pat_tools.dsp.learning import hmm
from pat_tools.dsp.signal import lpc
from pat_tools.dsp.signal.stream import from_array
from pat_tools.lsp import analysis, blending, matching, prototypes
from pat_tools.lsp.settings import PAPER, DefaultVoiceSettings
from pat_tools.pat.vocoder.parameters import SpeechParameters
from scripts import synthetic


def test_figure_1_puts_the_means_evenly_on_a_spline_in_voiced_phones_only():
    means = np.random.default_rng(0).uniform(0, 3, (2, 5, 10))
    phones, positions = np.repeat([1, 0, 1], [10, 50, 10]), np.arange(0, 69, 0.5)
    models = hmm.Models(means, means, means[..., 0])
    trajectory = prototypes._trajectory(
        positions, np.repeat([0, 1, 2], [10, 50, 10]), phones, np.array([True, False]), models
    )
    assert np.array_equal(trajectory.replaced, (positions >= 9.5) & (positions < 59.5))
    knots = 14.5 + 10 * np.arange(5)
    inner = (positions >= knots[0]) & (positions <= knots[-1])
    assert trajectory.lsps[inner] == pytest.approx(
        interpolate.make_interp_spline(knots, means[0], bc_type="natural")(positions[inner]), abs=1e-5
    )
    assert (trajectory.states[:, 0] + trajectory.shares)[inner] == pytest.approx(
        (positions[inner] - 14.5) / 10
    )


def test_a_residual_through_its_own_filter_is_the_waveform():
    samples, f0 = synthetic.vowel(125)
    speech = analysis.analyse(
        SpeechParameters.of(from_array(samples, 16000), f0, PAPER.rate),
        PAPER,
        with_levels=False,
        with_lsps=True,
    )
    found = next(prototypes.waveforms(speech))
    middle = len(found.frames) // 2
    rebuilt = signal.lfilter([1], lpc.from_lsp(found.lsps)[middle], found.residuals[middle])
    mark = round(speech.marks[np.abs(speech.marks - 40 * found.frames[middle]).argmin()])
    original = next(speech.stream.blocks())[mark - 64 : mark + 65] * np.hanning(129)
    assert abs(np.corrcoef(rebuilt[len(rebuilt) // 2 - 64 :][:129], original)[0, 1]) > 0.97


def test_the_search_matches_scipy_and_keeps_to_a_given_phone():
    rng, shape = np.random.default_rng(0), (matching.NEIGHBOURS, 300, matching.FEATURES)
    features = rng.normal(0, 0.1, shape).astype(np.float32)
    rows = rng.normal(0, 0.1, (500, shape[2])).astype(np.float32)
    bank = matching.FrameBank(features, features, np.arange(300) // 20, 3, 48, rows[0], rows[0])
    expected = [spatial.KDTree(own).query(rows)[1] + 300 * n for n, own in enumerate(features)]
    assert np.array_equal(bank.nearest(rows, None, len(features)).T, expected)
    phones = np.repeat([4, 0, -1, 2, 1], 100)
    found = bank.nearest(rows, bank.costs(phones), len(features))
    assert (found % 300 // 60 == phones[:, None])[phones >= 0].all()
    assert np.array_equal(found[phones < 0].T, np.array(expected)[:, phones < 0])


@pytest.mark.parametrize("hop", [0.015, 0.02])
def test_features_do_not_depend_on_the_hop(hop):
    def cepstra(step):
        return np.sin(np.arange(0, 1.2, step)[:, None] * np.arange(2, 2 + matching.CEPSTRA))

    times = np.array([0.12, 0.6, 0.9])
    wanted = matching.features(cepstra(0.01), np.rint(times / 0.01).astype(int))
    assert matching.features(cepstra(hop), np.rint(times / hop).astype(int), hop) == pytest.approx(
        wanted, abs=0.02
    )


def test_more_is_kept_of_the_second_formant_and_of_doubtful_frames():
    settings, basis = DefaultVoiceSettings(), matching.cosines(48)
    bank = matching.FrameBank(None, None, None, 3, 48, None, np.ones(matching.CEPSTRA, np.float32))
    hertz, nothing = analysis.centres(settings), np.zeros((20, 48), np.float32)

    def kept(peak_hz, depth, labelled):
        """The share that stays of a lasting peak, which the source has and the voice lacks."""
        band = np.abs(hertz - peak_hz).argmin()
        peak = np.tile(basis[band] * (np.arange(matching.CEPSTRA) > 0), (20, 1)) / 10
        source, voice = blending.Frames(0 * peak, nothing), blending.Frames(-peak, nothing)
        added = blending.additions(source, voice, np.full(20, depth), np.full(20, labelled), bank, settings)
        return added[10, band] / (peak[0] @ basis[band])

    assert kept(1300, 0, False) > kept(3500, 0, False) + 0.3
    assert kept(3500, 30, False) > kept(3500, 30, True) + 0.3 > kept(3500, 0, True) + 0.4


def test_band_levels_do_not_follow_the_harmonics():
    settings, time = DefaultVoiceSettings(), np.arange(16000) / 16000
    for f0 in 90, 210, 330:
        flat = np.cos(
            2 * np.pi * f0 * time[:, None] * np.arange(1, 7999 // f0 + 1) + np.arange(7999 // f0) ** 2
        ).sum(axis=1)
        parameters = SpeechParameters.of(from_array(flat, 16000), np.full(101, f0))
        levels = (
            analysis.analyse(parameters, settings, with_levels=True, with_lsps=False)
            .levels[20:80]
            .mean(axis=0)
        )
        assert np.ptp(levels[analysis.centres(settings) > f0][:-1]) < 3.5
