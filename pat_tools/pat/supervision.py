"""Tying clusters to phone labels (section 3.4)."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Indices
from pat_tools.dsp.signal import frames
from pat_tools.pat.take import Take

type Census = Counter[tuple[str, bool]]  # frames, by their label's spelling and whether they are voiced


@dataclass(frozen=True)
class Inventory:
    """A cluster for each phone, the voiced ones first."""

    phones: tuple[str, ...]
    voiced: int
    clusters: Mapping[str, int]  # by spelling; -1 for none

    @staticmethod
    def of(census: Census, names: Mapping[str, str], silence: str, *, unvoiced: bool) -> Inventory:
        """`names` gives each spelling's phone. Without `unvoiced` clusters, silence is left out."""
        balance: Counter[str] = Counter()
        for (spelling, voiced), count in census.items():
            balance[names[spelling]] += count if voiced else -count
        first = sorted(name for name in balance if name != silence and (balance[name] > 0 or not unvoiced))
        phones = (*first, *(sorted(balance.keys() - first) if unvoiced else ()))
        numbers = {name: number for number, name in enumerate(phones)}
        return Inventory(
            phones, len(first), {spelling: numbers.get(name, -1) for spelling, name in names.items()}
        )

    def on_frames(self, take: Take) -> Indices:
        return np.array([self.clusters.get(spelling, -1) for spelling in _spellings(take)], np.intp)


def census(take: Take) -> Census:
    assert take.f0 is not None
    return Counter(zip(_spellings(take), (take.f0 > 0).tolist(), strict=True))


def _spellings(take: Take) -> Iterable[str]:
    """Each frame's label. A gap between labels is an empty one."""
    assert take.labels is not None
    time = np.arange(frames.frame_count(take.stream.duration)) * frames.HOP
    return map([*take.labels.labels, ""].__getitem__, take.labels.at(time).tolist())
