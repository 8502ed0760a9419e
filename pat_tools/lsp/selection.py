"""The default method: each frame moves toward the envelope of the voice's frames that are most like it."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from pat_tools.dsp.arrays import Floats, extend, smoothed
from pat_tools.lsp import analysis, blending, matching
from pat_tools.lsp.analysis import BANDS
from pat_tools.lsp.blending import Frames
from pat_tools.lsp.matching import CEPSTRA, FrameBank
from pat_tools.lsp.settings import VoiceSettings
from pat_tools.lsp.voice import Speakers, Utterance

MOST_GAIN_DB = 30
BLUR = 0.12  # the share of each neighbouring frame in all that changes with time
# Frames so far under the loud ones are converted fully, and not at all. Faint sounds tell little of a voice.
DEPTHS_DB = 25, 40
LEVEL_REACH = 40  # frames on each side, whose total power stays the source's
LEEWAY_DB = -20, 8  # by which a fully converted frame's power may differ from the source's
STEADY_DB = 1.8, 2.5  # A level that deviates less than this is a held sound's, which must not start to waver.
NEPERS = float(np.log(10) / 10)  # of power, in a dB
FAINTEST = np.float32(1e-18)
_smoothed = partial(smoothed, share=BLUR)


def convert(utterance: Utterance, bank: FrameBank, speakers: Speakers) -> Iterator[Floats]:
    """The speech in the voice, in the units of its stream."""
    speech, transform = utterance.speech, utterance.speech.transform
    plan = speech.plan(speakers.ratios)
    # Where a recording is cut in mid-sound, the filter would turn the step at its end into a click.
    is_inside = (speech.times > 0) & (speech.times + transform.hop <= speech.stream.duration)
    for piece in speech.pieces():
        span = slice(piece.first, piece.first + piece.count)
        own, ratios, phones = speech.levels[span], speakers.ratios[span], utterance.phones[span]
        depths = 10 * np.log10(speech.loud[span] / (speech.powers[span] + FAINTEST))
        source, usual_detail = _adapted(own, speakers, span)
        levels, cepstra = _nearest(bank, source.cepstra, transform.hop, bank.costs(phones))
        voice = Frames(cepstra, levels @ matching.detail(bank.bandwidth) - usual_detail)
        levels += blending.additions(source, voice, depths, phones >= 0, bank, speech.settings)
        changes = _smoothed(levels - own)
        levels = own + changes + 10 * np.log10(speech.loud[span, None])
        shares = _smoothed(np.interp(depths, DEPTHS_DB, (1, 0)).astype(np.float32))
        shares *= is_inside[span]
        is_moved = (ratios != 1).any()
        moved = piece.holding(plan.grains(piece).add_to(plan.unvoiced(piece))) if is_moved else piece
        spectra = transform.analyse(moved)
        power = analysis.power_of(spectra)
        gains = _gains(power, speech.f0(piece) * ratios, changes, levels, shares, speech.settings)
        made = np.vecdot(power, gains)
        gains *= _level_gains(speech.powers[span], made, shares * speech.active[span])[:, None]
        spectra *= np.sqrt(gains, out=gains)
        yield transform.synthesize(spectra, piece).own_samples


def _adapted(levels: Floats, speakers: Speakers, span: slice) -> tuple[Frames, Floats]:
    """Each frame through its own speaker's adaptation, and that one's `usual_detail`."""
    cepstra = np.empty((len(levels), CEPSTRA), np.float32)
    detail, usual_detail = np.empty_like(levels), np.empty_like(levels)
    for number in np.flatnonzero(np.bincount(speakers.numbers[span])).tolist():
        own, adaptation = speakers.numbers[span] == number, speakers.statistics[number].adaptation
        assert adaptation
        cepstra[own], detail[own] = adaptation(rows := levels[own]), adaptation.detail(rows)
        usual_detail[own] = adaptation.usual_detail
    return Frames(cepstra, detail), usual_detail


def _nearest(bank: FrameBank, cepstra: Floats, hop: float, costs: Floats | None) -> tuple[Floats, Floats]:
    """The mean levels and cepstra of the voice's frames that are nearest to each of these."""
    searched = np.arange(0, len(cepstra), 2)  # Every other frame does as well as all.
    own = None if costs is None else costs[searched]
    found = bank.nearest(matching.features(cepstra, searched, hop), own, matching.NEIGHBOURS)
    rows = np.hstack([bank.mean(bank.levels, found), bank.cepstra(found)])
    rows = np.hstack([rows, (rows + extend(rows, 1)[2:]) / 2]).reshape(2 * len(rows), -1)[: len(cepstra)]
    return rows[:, :BANDS], rows[:, BANDS:]


def _gains(
    power: Floats, f0: Floats, changes: Floats, levels: Floats, shares: Floats, settings: VoiceSettings
) -> Floats:
    """The power gain in each bin that takes the bands each frame's share of the way to these `levels`.

    The bands overlap and the harmonics have moved, so what the first `changes` leave wrong is put right.
    """
    to_bins, decibels = _to_bins(settings), np.minimum(changes, MOST_GAIN_DB)
    decibels += _smoothed(levels - analysis.levels(power * np.exp(decibels @ to_bins), f0, settings))
    np.minimum(decibels, MOST_GAIN_DB, out=decibels)
    gains: Floats = np.exp((decibels * shares[:, None]) @ to_bins)
    gains[:, :2] *= 1 - shares[:, None]  # Grains that are moved closer together add up to DC.
    return gains


def _level_gains(own: Floats, made: Floats, shares: Floats) -> Floats:
    """From the frames' powers, the gains that give each stretch its `own` level again.

    Loud sounds keep the voice's balance among themselves. A frame with no share gets exactly its own level.
    """
    window = np.hanning(2 * LEVEL_REACH + 1)

    def around(values: Floats) -> Floats:
        return np.convolve(values, window)[LEVEL_REACH:-LEVEL_REACH]

    own, made = own + FAINTEST, made + FAINTEST
    changes, total = np.log(made / own) / NEPERS, around(own)
    kept = np.clip(changes - around(own * changes) / total, *LEEWAY_DB) * shares
    decibels = np.log(own, dtype=np.float64) / NEPERS
    mean, square = (around(own * each) / total for each in (decibels, decibels**2))
    kept *= np.interp(square - mean**2, np.square(STEADY_DB), (0, 1))
    wanted = own * np.exp(NEPERS * kept)
    return np.asarray(wanted * (total / around(wanted)) ** shares / made, np.float32)


@cache
def _to_bins(settings: VoiceSettings) -> Floats:
    """From dB in the bands to nepers in the bins."""
    hertz, centres = settings.transform.frequencies, analysis.centres(settings)
    return np.array([np.interp(hertz, centres, own) for own in np.eye(BANDS) * NEPERS], np.float32)
