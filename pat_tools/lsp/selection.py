"""The default method: each frame takes the envelope of the voice's frames that are most like it."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, extend, smoothed
from pat_tools.dsp.signal import lpc
from pat_tools.lsp import analysis, matching
from pat_tools.lsp.adaptation import Adaptation
from pat_tools.lsp.analysis import BANDS, LpcAnalysis
from pat_tools.lsp.matching import FrameBank
from pat_tools.lsp.settings import VoiceSettings

GAP_HZ = 30
MOST_GAIN_DB = 30
# This share of the difference between a source frame and its nearest ones is kept, for intelligibility.
KEPT = 0.3
CONTRAST = 0.25  # averaging flattens a spectrum, so its difference from the voice's mean is raised by this
BLUR = 0.2  # the share of each neighbouring frame in all that changes with time
NEPERS = float(np.log(10) / 10)  # of power, in a dB
_smoothed = partial(smoothed, share=BLUR)


def convert(
    speech: LpcAnalysis, bank: FrameBank, adaptation: Adaptation, phones: Indices, ratio: float
) -> Iterator[Floats]:
    """The speech in the voice, at `ratio` times its pitch, in the units of `speech.stream`."""
    transform = speech.settings.transform
    plan = speech.plan(ratio)
    loud = np.float32(10 * np.log10(speech.loud))
    for piece in speech.pieces():
        span = slice(piece.first, piece.first + piece.count)
        own = speech.levels[span]
        levels, lsps = _target_envelopes(bank, adaptation(own), bank.costs(phones[span]))
        levels = own + _smoothed(levels - own) + loud
        moved = piece if ratio == 1 else piece.holding(plan.grains(piece).add_to(plan.unvoiced(piece)))
        spectra = transform.analyse(moved)
        spectra *= _gains(analysis.power_of(spectra), speech.f0(piece) * ratio, levels, lsps, speech.settings)
        yield transform.synthesize(spectra, piece).own_samples


def _target_envelopes(bank: FrameBank, cepstra: Floats, costs: Floats | None) -> tuple[Floats, Floats]:
    """Each frame's band levels and LSPs."""
    found = bank.nearest(matching.features(cepstra, np.arange(len(cepstra))), costs, matching.NEIGHBOURS)
    nearest = bank.cepstra(found)
    extra = KEPT * (cepstra - nearest)
    extra[:, 1:] += CONTRAST * (nearest + extra)[:, 1:]
    levels = bank.mean(bank.levels, found) + (extra * bank.spread) @ matching.cosines(bank.bandwidth).T
    return levels, _smoothed(bank.mean(bank.lsps, found))


def _gains(power: Floats, f0: Floats, levels: Floats, lsps: Floats, settings: VoiceSettings) -> Floats:
    """A_source / A_new sets the formants. What that leaves wrong in each band is then put right."""
    coarse = extend(_formant_gains(power[::2], lsps[::2], settings), 1)[1:]  # every 20 ms is enough
    gains = np.empty_like(power)
    gains[::2], gains[1::2] = coarse[:-1], ((coarse[:-1] + coarse[1:]) / 2)[: len(power) // 2]
    power *= np.exp(gains)
    gains += _smoothed(levels - analysis.levels(power, f0, settings)) @ _to_bins(settings)
    np.minimum(gains, MOST_GAIN_DB * NEPERS, out=gains)
    gains /= 2
    return np.exp(gains, out=gains)


def _formant_gains(power: Floats, lsps: Floats, settings: VoiceSettings) -> Floats:
    """The log power gain in each bin that replaces the source's LPC envelope with that of `lsps`."""
    new = lpc.from_lsp(lpc.spaced(lsps, 2 * np.pi * GAP_HZ / settings.rate))
    predictors = np.concatenate([analysis.prediction(power, settings)[0], new], dtype=np.float32)
    responses = np.abs(lpc.response(predictors, settings.transform.window)) + np.float32(1e-6)
    gains: Floats = 2 * np.log(responses[: len(new)] / responses[len(new) :])
    return gains


@cache
def _to_bins(settings: VoiceSettings) -> Floats:
    """From dB in the bands to nepers in the bins."""
    hertz, centres = settings.transform.frequencies, analysis.centres(settings)
    return np.array([np.interp(hertz, centres, own) for own in np.eye(BANDS) * NEPERS], np.float32)
