"""Pitch over time, and how it is read between its frames."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.signal.frames import frame_count
from pat_tools.errors import InputError

# Pitches further apart than this are a jump, not two points on one glide.
GROSS = 0.2
# Trackers leave out the frames whose windows do not fit, but never this many seconds of them.
SLACK = 0.25
# Rows further apart than these seconds are points that someone placed, if all are voiced, or else too few.
POINT_SPACING, WIDEST_SPACING = 0.05, 0.501
F0_RANGE = 20, 4000  # Hz, of a track that is to be spoken
LOWEST_HZ, STEPS, OCTAVES = 20, 600, 7  # of a histogram; its steps are 2 cents


@dataclass(frozen=True)
class Contour:
    """`f0` in Hz, 0 where unvoiced, at increasing times in seconds."""

    time: Floats
    f0: Floats

    def at(self, time: Floats) -> Floats:
        """Linear between voiced neighbours within 20% of each other, else the nearest frame."""
        position = np.interp(time, self.time, np.arange(len(self.time)))
        left = position.astype(np.intp)
        before, after, share = self.f0[left], self.f0.take(left + 1, mode="clip"), position - left
        glide = np.abs(after - before) < GROSS * np.minimum(before, after)
        return np.where(glide, before + share * (after - before), np.where(share < 0.5, before, after))

    def as_points(self) -> PitchPoints | None:
        """None if it has a row for every frame, or says which frames are unvoiced."""
        steps = np.diff(self.time)
        is_regular = len(steps) and steps.max() <= min(2.5 * np.median(steps), POINT_SPACING + 1e-9)
        return None if is_regular or not self.f0.all() else PitchPoints(self.time, self.f0)

    def refuse_holes(self) -> float:
        """Raise an error if rows are missing, and otherwise return the median time between rows."""
        steps = np.diff(self.time)
        spacing = float(np.median(steps)) if len(steps) else 0.0
        if len(holes := np.flatnonzero(steps > 2.5 * spacing)):
            raise InputError(
                f"the track has no rows from {self.time[holes[0]]:g} to {self.time[holes[0] + 1]:g} s; "
                "unvoiced frames need rows too, with an f0 of 0"
            )
        return spacing

    def covering(self, time: Floats, other: str, slack: float = SLACK) -> Floats:
        """As `at`, but refusing a contour with holes, or that starts or ends far from some `other` thing."""
        if (spacing := self.refuse_holes()) > WIDEST_SPACING:
            raise InputError(
                f"the track's rows are {spacing:g} s apart; tracks need a row for every frame, "
                "with times in seconds"
            )
        if max(abs(time[0] - self.time[0]), abs(time[-1] - self.time[-1])) > slack + spacing:
            raise InputError(
                f"the track runs from {self.time[0]:g} to {self.time[-1]:g} s, and {other} from {time[0]:g} "
                f"to {time[-1]:g} s; tracks need a row for every frame, with times in seconds"
            )
        return self.at(time)


@dataclass(frozen=True)
class PitchPoints(Contour):
    """As in Praat's PitchTier, there is a pitch at all times, and the recording says which are voiced."""

    duration: float | None = None  # of the PitchTier

    def as_points(self) -> PitchPoints:
        return self

    def where_voiced(self, time: Floats, voiced: Mask) -> Floats:
        """Linear between the points, and level beyond them."""
        if not voiced.any():
            return np.zeros(len(time))
        if not len(self.time):
            raise InputError("its PitchTier has no points")
        return np.where(voiced, np.interp(time, self.time, self.f0), 0.0)


@dataclass(frozen=True)
class PitchTrack:
    """A value for each frame k from `first` on, centred at k x `hop` seconds."""

    hop: float
    f0: Floats  # Hz, 0 where unvoiced
    voicing: Floats  # the probability that the frame is voiced
    energy_db: Floats  # dBFS
    duration: float  # of the recording
    rate: int
    first: int = 0

    @property
    def time(self) -> Floats:
        return np.arange(self.first, self.first + len(self.f0)) * self.hop

    def at(self, time: Floats) -> tuple[Floats, Floats, Floats]:
        """Pitch, voicing and energy."""
        own = self.time
        f0, voicing = Contour(own, self.f0).at(time), np.interp(time, own, self.voicing)
        # Between a voiced and an unvoiced frame, stay on the side that `f0` took.
        return f0, np.where((voicing > 0.5) == (f0 > 0), voicing, 0.5), np.interp(time, own, self.energy_db)

    def with_hop(self, hop: float) -> PitchTrack:
        if hop == self.hop:
            return self
        end = min((self.first + len(self.f0)) * self.hop, self.duration)
        numbers = frames_at(hop, start := self.first * self.hop, end)
        return PitchTrack(hop, *self.at(numbers * hop), self.duration, self.rate, _first_frame(hop, start))


def _first_frame(hop: float, start: float) -> int:
    return math.ceil(start / hop - 1e-7)


def frames_at(hop: float, start: float, end: float) -> Indices:
    """The numbers of the frames at that hop which lie between two times."""
    return np.arange(_first_frame(hop, start), frame_count(end, hop))


class HopConverter:
    """As `PitchTrack.with_hop`, for the consecutive parts of a live track."""

    def __init__(self, hop: float) -> None:
        self._hop, self._next = hop, 0
        self._last: Floats = np.empty((3, 0), np.float32)  # the last two frames

    def __call__(self, part: PitchTrack, *, is_last: bool = False) -> PitchTrack:
        """The frames that lie no later than the part's last one, and at the end all the rest."""
        if self._hop == part.hop:
            return part
        first, found = self._next, [np.empty((3, 0))]
        # Frame by frame, so that the rounding does not depend on the parts.
        for number, frame in enumerate(zip(part.f0, part.voicing, part.energy_db, strict=True), part.first):
            self._last = np.column_stack([self._last[:, -1:], frame])
            found.append(self._until(number * part.hop, number, part))
        if is_last and self._last.size:
            found.append(self._until(part.duration, part.first + len(part.f0) - 1, part))
        f0, voicing, energy = np.hstack(found)
        return PitchTrack(self._hop, f0, voicing, energy, part.duration, part.rate, first)

    def _until(self, time: float, last: int, like: PitchTrack) -> Floats:
        (f0, voicing, energy), start, self._next = self._last, self._next, frame_count(time, self._hop)
        known = replace(like, f0=f0, voicing=voicing, energy_db=energy, first=last + 1 - len(f0))
        return np.array(known.at(np.arange(start, self._next) * self._hop))


def check_f0_range(f0: Floats) -> None:
    if len(wild := f0[(f0 > 0) & ((f0 < F0_RANGE[0]) | (f0 > F0_RANGE[1]))]):
        raise InputError(f"an f0 of {wild[0]:g} is outside {F0_RANGE[0]} to {F0_RANGE[1]} Hz; unvoiced is 0")


def histogram(f0: Floats) -> Floats:
    """A histogram of the voiced frames' pitch. The histograms of several recordings can be added."""
    steps = np.rint(STEPS * np.log2(f0[f0 > 0] / LOWEST_HZ)).clip(0, STEPS * OCTAVES).astype(np.intp)
    return np.bincount(steps, minlength=STEPS * OCTAVES + 1)


def quantile(counts: Floats, share: float = 0.5) -> float:
    """A quantile of the pitch in Hz, from a `histogram`; 0 if that is empty."""
    below = np.cumsum(counts)
    return LOWEST_HZ * 2 ** (int(np.searchsorted(below, share * below[-1])) / STEPS) if below[-1] else 0.0
