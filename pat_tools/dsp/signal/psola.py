"""Pitch-synchronous overlap-add. Positions are in samples, and need not be whole."""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.frames import Piece

# Grains are cut at half samples. Whole ones would put noise between the upper harmonics.
_DELAYS = np.arange(-4, 5) + 0.5
HALF_SAMPLE = (np.sinc(_DELAYS) * np.cos(np.pi * _DELAYS / 9) ** 2).astype(np.float32)


@dataclass(frozen=True)
class Plan:
    """Where each grain is cut and where it goes. Its window reaches `before` and `after` its mark."""

    marks: Floats  # of the analysis
    voiced: Mask
    sources: Floats
    targets: Floats
    before: Floats
    after: Floats
    periods: Floats  # the new ones

    @staticmethod
    def of(marks: Floats, voiced: Mask, ratio: float | Floats, longest: int) -> Plan:
        """Multiply the pitch of each run of voiced marks by `ratio`, and leave its middle in place.

        With a ratio for each mark, a run also ends where that changes.
        """
        if len(marks) < 2 or not voiced.any():
            return Plan(marks, np.zeros_like(voiced), *np.empty((5, 0)))
        ratios = np.where(voiced, ratio, 0)
        changes = np.diff(ratios, prepend=0, append=0) != 0
        firsts, lasts = np.flatnonzero(changes[:-1] & voiced), np.flatnonzero(changes[1:] & voiced)
        counts = np.rint((lasts - firsts) * ratios[firsts]).astype(np.intp) + 1
        middles, ratios = np.cumsum(counts) - (counts + 1) / 2, ratios[firsts].repeat(counts)
        from_middles = np.arange(counts.sum()) - middles.repeat(counts)
        cycles = ((firsts + lasts) / 2).repeat(counts) + from_middles / ratios
        nearest = np.rint(cycles).clip(firsts.repeat(counts), lasts.repeat(counts))
        marks = np.concatenate([[2 * marks[0] - marks[1]], marks, [2 * marks[-1] - marks[-2]]])
        # Windows span two periods: the new ones if they are shorter, or three grains would overlap.
        sides = np.array([[-1], [0], [1]])
        old, new = (
            np.interp(at + 1, np.arange(len(marks)), marks)
            for at in (nearest + sides, cycles + sides / ratios)
        )
        before, after = np.minimum(np.diff(old, axis=0), np.diff(new, axis=0)).clip(1, longest)
        order = np.argsort(new[1], kind="stable")
        return Plan(
            marks,
            np.pad(voiced, 1),
            *(each[order] for each in (old[1], new[1], before, after, (new[2] - new[0]) / 2)),
        )

    def grains(self, piece: Piece) -> Grains:
        """The windowed grains whose targets lie among the piece's frames."""
        origin, samples = (piece.first - frames.OVERHANG) * piece.step, piece.samples
        some = slice(*np.searchsorted(self.targets, [origin, origin + len(samples)]))
        before, after, targets = self.before[some], self.after[some], self.targets[some] - origin
        reach = int(max(before.max(initial=0), after.max(initial=0))) + 1
        centres = np.rint(targets).astype(np.intp)
        whole, phase = np.divmod(np.rint((self.sources[some] - origin + centres - targets) * 2), 2)
        shifted = np.zeros((2, len(samples) + 2 * reach), np.float32)
        shifted[0, reach:-reach] = samples
        shifted[1] = np.convolve(shifted[0], HALF_SAMPLE, "same")
        rows = frames.excerpts(shifted, 2 * reach + 1)[
            phase.astype(np.intp), whole.clip(0, len(samples) - 1).astype(np.intp)
        ]
        offsets = np.add.outer(centres - targets, np.arange(-reach, reach + 1), dtype=np.float32)
        shares = offsets * (1 / before).astype(np.float32)[:, None]
        offsets *= (-1 / after).astype(np.float32)[:, None]
        np.minimum(shares, offsets, out=shares)
        shares += 1
        rows *= rising(shares.clip(0, 1, out=shares))
        return Grains(rows, centres - reach, np.arange(some.start, some.stop))

    def unvoiced(self, piece: Piece) -> Floats:
        """The piece's samples without the grains that are moved."""
        origin, rest = (piece.first - frames.OVERHANG) * piece.step, piece.samples.copy()
        first, last = np.searchsorted(self.marks, [origin, origin + len(rest)])
        near = slice(max(first - 1, 0), last + 1)
        marks, voiced = self.marks[near] - origin, self.voiced[near]
        if voiced.any():
            cuts = np.ceil(marks).clip(0, len(rest)).astype(np.intp)
            lengths = np.diff(cuts)
            rest[cuts[0] : cuts[-1]] *= (~(voiced[1:] & voiced[:-1])).repeat(lengths)
            edges = cuts[0] + np.flatnonzero((voiced[1:] != voiced[:-1]).repeat(lengths))
            rest[edges] *= rising(np.interp(edges, marks, ~voiced))
        return rest


def rising(shares: Floats) -> Floats:
    """A ramp close to half a Hann window, which likewise sums to one with its mirror image."""
    window: Floats = -2 * shares
    window += 3
    window *= shares
    window *= shares
    return window


@dataclass(frozen=True)
class Grains:
    rows: Floats
    starts: Indices  # in the piece's samples
    numbers: Indices  # in the plan

    def add_to(self, samples: Floats) -> Floats:
        width = self.rows.shape[1]
        total = np.zeros(len(samples) + 4 * width, samples.dtype)
        total[2 * width : -2 * width] = samples
        for row, start in zip(self.rows, (self.starts + 2 * width).tolist(), strict=True):
            total[start : start + width] += row
        return total[2 * width : -2 * width]
