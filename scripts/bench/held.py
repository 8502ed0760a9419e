"""Held vowels in real voices. The corpora have none, so Praat stretches the middles of long ones."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from parselmouth import Data, Sound
from parselmouth.praat import call

from scripts.bench.common import RATE
from scripts.signals import HOP, Signal, load, praat_pitch

VOWELS = "aa", "ae", "iy", "uw", "ao"  # those of the paper's section 3.4
SHORTEST = 0.09  # seconds
# In seconds: what is cut out around a vowel's centre, which Praat will at most treble, and what becomes 1 s.
EXCERPT, MIDDLE = 0.4, 0.05


def intervals(path: Path) -> list[tuple[float, float, str]]:
    """A recording's phones without their stress, as Praat reads them. Silence is empty."""
    grid = Data.read(str(path.with_suffix(".TextGrid")))
    tier = next(
        n
        for n in range(1, call(grid, "Get number of tiers") + 1)
        if call(grid, "Get tier name", n) == "phones"
    )
    parts = "start time", "end time", "label"
    rows = [
        [call(grid, f"Get {part} of interval", tier, n) for part in parts]
        for n in range(1, call(grid, "Get number of intervals", tier) + 1)
    ]
    return [(start, end, re.sub(r"\d|^sp$|^sil$", "", label.lower())) for start, end, label in rows]


def phones(path: Path, count: int) -> list[str]:
    """For each of so many frames."""
    starts, _, labels = zip(*intervals(path), strict=True)
    return [labels[n] for n in np.searchsorted(starts, np.arange(count) * HOP + 1e-9).clip(1) - 1]


@dataclass(frozen=True)
class Speaker:
    excerpts: dict[str, Signal]
    f0: float

    def vowel(self, name: str, rise: float) -> Signal:
        """One second, on a pitch that rises by so many semitones."""
        start, end = (EXCERPT - MIDDLE) / 2, (EXCERPT + MIDDLE) / 2
        manipulation = call(Sound(self.excerpts[name], RATE), "To Manipulation", HOP, 60, 500)
        points = {
            "duration": [(start - 1e-4, 1), (start, 1 / MIDDLE), (end, 1 / MIDDLE), (end + 1e-4, 1)],
            "pitch": [(start, self.f0 * 2 ** (-rise / 24)), (end, self.f0 * 2 ** (rise / 24))],
        }
        for kind, own in points.items():
            tier = call(f"Create {kind.title()}Tier", kind, 0, EXCERPT)
            for point in own:
                call(tier, "Add point", *point)
            call([manipulation, tier], f"Replace {kind} tier")
        samples = call(manipulation, "Get resynthesis (overlap-add)").values[0, round(start * RATE) :][:RATE]
        return np.asarray(
            0.05
            * samples
            / samples.std()
            * np.interp(np.arange(RATE) / RATE, [0, 0.04, 0.9, 1], [0, 1, 1, 0])
        )


@cache
def speakers(corpora: Path) -> list[Speaker]:
    """Those who have a long token of every vowel on a steady pitch."""
    found = []
    for folder in sorted(
        {path.parent for each in ("voices/train", "phones") for path in (corpora / each).glob("*/*.flac")}
    ):
        best: dict[str, tuple[float, Signal, float]] = {}
        for path in sorted(folder.glob("*.flac")):
            f0 = praat_pitch(samples := load(path, RATE), RATE)
            for start, end, name in intervals(path):
                centre = (start + end) / 2
                near = f0[int(centre / HOP) - 4 : int(centre / HOP) + 5]
                excerpt = samples[int((centre - EXCERPT / 2) * RATE) :][: round(EXCERPT * RATE)]
                usable = (
                    name in VOWELS and len(excerpt) == EXCERPT * RATE and 0 < near.max() < 1.2 * near.min()
                )
                if usable and end - start > best.get(name, (SHORTEST,))[0]:
                    best[name] = end - start, excerpt, float(np.median(near))
        if len(best) == len(VOWELS):
            excerpts = {name: excerpt for name, (_, excerpt, _) in best.items()}
            found.append(Speaker(excerpts, float(np.median([f0 for _, _, f0 in best.values()]))))
    return found
