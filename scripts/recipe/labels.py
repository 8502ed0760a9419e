"""Pitch at each sample of real speech: 0 where it is unvoiced, and NaN where it is not known."""

import numpy as np
import soxr
from scipy import ndimage, special

from scripts.signals import HOP, Signal

RATE = 8000  # the tracker hears nothing above 4 kHz
STEP = round(HOP * RATE)
type Voice = tuple[Signal, Signal]  # samples, and the pitch at each
# A stretch is voiced from this share of a cycle after its first closure, when a window holds enough of it, to
# this share after its last, while the tract still rings.
START, TAIL = 0.05, 0.4
LONGEST_PERIOD = 1 / 45
LIKELY = 0.35  # A tracker is unsure of faint last cycles, which would be lost if it labelled them at 0.5.
AGREEMENT = 0.08  # the largest log ratio between two trackers' pitch


def bridge(f0: Signal, positions: Signal) -> Signal:
    """The contour at fractional `positions`, carried across unvoiced gaps."""
    voiced = np.flatnonzero(f0 > 0)
    return np.asarray(np.interp(positions, voiced, f0[voiced]) if len(voiced) else 0 * positions)


def from_closures(closures: Signal, length: int) -> Signal:
    """Each cycle's pitch stands at its middle. The glottal `closures` are in seconds."""
    periods = np.diff(closures)
    starts, periods = closures[:-1][periods < LONGEST_PERIOD], periods[periods < LONGEST_PERIOD]
    if not len(starts):
        return np.zeros(length)
    begun, ended = (
        np.bincount(((starts + share * periods) * RATE).clip(0, length).astype(int), minlength=length + 1)
        for share in (START, 1 + TAIL)
    )
    voiced = np.cumsum(begun - ended)[:length] > 0
    return np.asarray(np.interp(np.arange(length) / RATE, starts + periods / 2, 1 / periods) * voiced)


def from_track(f0: Signal, voicing: Signal, length: int) -> Signal:
    """From a tracker's frames, with each boundary where the probability of voicing crosses `LIKELY`."""
    frames, odds = np.arange(length) / STEP, special.logit(np.clip(voicing, 0.002, 0.998))
    return np.asarray(
        bridge(f0, frames) * (np.interp(frames, np.arange(len(f0)), odds) > special.logit(LIKELY))
    )


def widened(f0: Signal, seconds: float) -> Signal:
    """With each voiced stretch longer at both ends."""
    return np.where(f0 == 0, ndimage.maximum_filter1d(np.nan_to_num(f0), 2 * round(seconds * RATE) + 1), f0)


def second_opinions(samples: Signal) -> Signal:
    """Praat's and SwiftF0's pitch in each frame, as two rows."""
    from scripts.bench import peers

    wide, time = soxr.resample(samples, RATE, peers.RATE), np.arange(len(samples) // STEP + 2) * HOP
    return np.array([peer(wide, 900).at(time) for peer in (peers.praat, peers.swift)])


def reviewed(f0: Signal, opinions: Signal, *, is_measured: bool) -> Signal:
    """Add the voicing that both other trackers find, and make unknown what they dispute.

    A tracker's label also needs the support of one of them nearby. One from a laryngograph does not.
    """

    def agree(first: Signal, second: Signal) -> Signal:
        return np.asarray((first > 0) & (np.abs(first - second) < AGREEMENT * first))

    own = f0.take(np.arange(opinions.shape[1]) * STEP, mode="clip")
    agreed = opinions.mean(axis=0) * agree(*opinions)
    disputed = (agreed > 0) & (np.abs(own - agreed) > 2 * AGREEMENT * agreed)
    if not is_measured:
        disputed |= ~ndimage.binary_dilation(agree(own, opinions).any(axis=0), iterations=2)
    added, frames = (
        ndimage.binary_erosion(agreed > 0),
        np.arange(len(f0)) / STEP,
    )  # Their windows blur the edges.
    nearest = np.rint(frames).astype(int)
    return np.where(f0 > 0, np.where(disputed[nearest], np.nan, f0), bridge(agreed, frames) * added[nearest])
