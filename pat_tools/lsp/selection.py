"""The default method: each frame takes the envelope of the voice's frames that are most like it."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from pat_tools.dsp import lpc
from pat_tools.dsp.arrays import Floats, Indices, extend
from pat_tools.lsp import analysis, matching
from pat_tools.lsp.adaptation import Adaptation
from pat_tools.lsp.analysis import BANDS, Speech
from pat_tools.lsp.matching import Bank
from pat_tools.lsp.settings import Settings

GAP_HZ = 30
MOST_GAIN_DB = 24
# Where the voice has no frame quite like the source's, this much of the difference is kept, for the words' sake.
KEPT = 0.3
BLUR, BLUR2, LSPW, VAR = 0.2, 0.2, 1.0, 0.25


def speak(
    speech: Speech, bank: Bank, adaptation: Adaptation, phones: Indices, ratio: float
) -> Iterator[Floats]:
    """The speech in the voice, at `ratio` times its pitch, in the units of `speech.stream`."""
    settings, plan = speech.settings, speech.plan(ratio)
    transform, loud = settings.transform, np.float32(10 * np.log10(speech.loud))
    for piece in speech.pieces():
        span = slice(piece.first, piece.first + piece.count)
        own = speech.levels[span]
        levels, lsps = _wanted(bank, adaptation(own), bank.costs(phones[span]))
        levels = own + _smoothed(levels - own, BLUR) + loud

        moved = piece if ratio == 1 else piece.holding(plan.grains(piece).add_to(plan.unvoiced(piece)))
        spectra = transform.analyse(moved)
        power = analysis.power_of(spectra)
        predictors = [
            analysis.prediction(power, settings)[0],
            lpc.from_lsp(lpc.spaced(_smoothed(lsps, BLUR), 2 * np.pi * GAP_HZ / settings.rate)),
        ]
        before, after = (
            analysis.power_of(lpc.response(each.astype(np.float32), transform.window)) for each in predictors
        )
        gains = _smoothed(np.log((before + 1e-12) / (after + 1e-12)), BLUR) * np.float32(LSPW)
        # The filter sets the formants. What it leaves wrong in each band, level included, is then put right.
        power *= np.exp(gains)
        errors = levels - analysis.levels(power, speech.f0(piece) * ratio, settings)
        gains += _smoothed(errors, BLUR2) @ _to_bins(settings)
        spectra *= np.exp(0.5 * np.minimum(gains, MOST_GAIN_DB * np.log(10) / 10, dtype=np.float32))
        yield transform.synthesize(spectra, piece).own_samples


def _wanted(bank: Bank, cepstra: Floats, costs: Floats | None) -> tuple[Floats, Floats]:
    """Each frame's band levels and LSPs."""
    found = bank.nearest(matching.features(cepstra, np.arange(len(cepstra))), costs, len(bank.features))
    missed = (cepstra - bank.cepstra(found)) * bank.spread
    levels = bank.mean(bank.levels, found) + KEPT * missed @ matching.cosines(bank.heard).T
    if VAR:
        shape = levels - bank.centre @ matching.cosines(bank.heard).T
        shape = shape @ matching.cosines(bank.heard)[:, 1:] @ matching.cosines(bank.heard)[:, 1:].T / 48
        levels = levels + VAR * shape
    return levels, bank.mean(bank.lsps, found)


def _smoothed(rows: Floats, side: float) -> Floats:
    """With a `side` share from each neighbouring frame."""
    padded = extend(rows, 1)
    result: Floats = side * (padded[:-2] + padded[2:]) + (1 - 2 * side) * rows
    return result


@cache
def _to_bins(settings: Settings) -> Floats:
    """From dB in the bands to nepers of power in the bins."""
    hertz, centres = settings.transform.frequencies, analysis.centres(settings)
    return np.array([np.interp(hertz, centres, own) for own in np.eye(BANDS) * np.log(10) / 10], np.float32)
