"""Tying clusters to phone labels (section 3.4)."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Indices
from pat_tools.dsp.signal import frames
from pat_tools.pat.tube.recording import Recording

type LabelCounts = Counter[tuple[str, bool]]  # frames, by their label's spelling and whether they are voiced


@dataclass(frozen=True)
class PhoneInventory:
    """A cluster for each phone, the voiced ones first."""

    phones: tuple[str, ...]
    voiced: int
    clusters: Mapping[str, int]  # by spelling; -1 for none

    @staticmethod
    def of(
        label_counts: LabelCounts, names: Mapping[str, str], silence: str, *, unvoiced: bool
    ) -> PhoneInventory:
        """`names` gives each spelling's phone. Without `unvoiced` clusters, silence is left out."""
        balance: Counter[str] = Counter()
        for (spelling, voiced), count in label_counts.items():
            balance[names[spelling]] += count if voiced else -count
        first = sorted(name for name in balance if name != silence and (balance[name] > 0 or not unvoiced))
        phones = (*first, *(sorted(balance.keys() - first) if unvoiced else ()))
        numbers = {name: number for number, name in enumerate(phones)}
        return PhoneInventory(
            phones, len(first), {spelling: numbers.get(name, -1) for spelling, name in names.items()}
        )

    def on_frames(self, recording: Recording) -> Indices:
        return np.array([self.clusters.get(spelling, -1) for spelling in _spellings(recording)], np.intp)


def label_counts(recording: Recording) -> LabelCounts:
    assert recording.f0 is not None
    return Counter(zip(_spellings(recording), (recording.f0 > 0).tolist(), strict=True))


def _spellings(recording: Recording) -> Iterable[str]:
    """Each frame's label. A gap between labels is an empty one."""
    assert recording.labels is not None
    time = np.arange(frames.frame_count(recording.stream.duration)) * frames.HOP
    return map([*recording.labels.labels, ""].__getitem__, recording.labels.at(time).tolist())
