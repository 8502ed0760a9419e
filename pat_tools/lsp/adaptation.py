"""A linear map from a source speaker's band levels to the cepstra that the voice would have instead."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.lsp import analysis, matching
from pat_tools.lsp.analysis import BANDS, LpcAnalysis
from pat_tools.lsp.matching import CEPSTRA, FrameBank
from pat_tools.lsp.settings import DefaultVoiceSettings

SAMPLE_FRAMES, EXCERPT = 2000, 67
WARPS, WARP_FRAMES = (1.0, 0.94, 1.06, 0.88, 1.13, 0.82, 1.21), 60
NEIGHBOURS, STRIDE = 2, 2
# Frames' worth of pull toward leaving the cepstra alone. A freer map learns its own mistakes.
RIDGE = 50.0
PAUSE_WEIGHT = 0.3
# A word or a held vowel has a mean and a spread of its own, which are not the speaker's. The voice's own
# statistics are a prior that weighs as much as this many of the source's sounds.
MEAN_SOUNDS, SPREAD_SOUNDS = 0.5, 3.0
SOUND_FRAMES = 4


@dataclass(frozen=True)
class Excerpt:
    """A run of one speaker's frames."""

    levels: Floats
    active: Mask
    phones: Indices  # the voice's, or -1


@dataclass(frozen=True)
class Adaptation:
    matrix: Floats  # (BANDS, CEPSTRA)
    offset: Floats
    usual_detail: Floats  # the voice's mean `matching.detail`, in the sounds that this speaker makes
    mean_levels: Floats  # of this speaker
    bandwidth: int

    def __call__(self, levels: Floats) -> Floats:
        mapped: Floats = levels @ self.matrix + self.offset
        return mapped

    def detail(self, levels: Floats) -> Floats:
        """The speaker's own `matching.detail`, less its mean."""
        detail: Floats = (levels - self.mean_levels) @ matching.detail(self.bandwidth)
        return detail


def excerpts(speech: LpcAnalysis, phones: Indices, own: Indices) -> list[Excerpt]:
    """Up to SAMPLE_FRAMES, spread evenly over the speech in one speaker's `own` frames."""
    starts = np.arange(0, len(own), EXCERPT)
    starts = starts[np.logical_or.reduceat(speech.active[own], starts)].tolist()
    spans = (own[at : at + EXCERPT] for at in starts[:: len(starts) * EXCERPT // (SAMPLE_FRAMES + 1) + 1])
    return [Excerpt(speech.levels[each], speech.active[each], phones[each]) for each in spans]


@cache
def _warped(settings: DefaultVoiceSettings, bandwidth: int) -> Floats:
    """Shape (WARPS, BANDS, BANDS): each reads the bands at a multiple of their frequencies."""
    hertz = analysis.centres(settings)
    rows = [
        [np.interp(hertz * warp, hertz[:bandwidth], own[:bandwidth]) for own in np.eye(BANDS)]
        for warp in WARPS
    ]
    return np.array(rows, np.float32)


def fit(sample: Sequence[Excerpt], bank: FrameBank, settings: DefaultVoiceSettings) -> Adaptation:
    """Choose a frequency warp, normalize, and then move the cepstra toward their nearest frames'."""
    if not sample:
        nothing = np.zeros((BANDS, CEPSTRA), np.float32)
        return Adaptation(nothing, nothing[0], nothing[:, 0], nothing[:, 0], BANDS)
    levels, active, phones = (
        np.concatenate(parts) for parts in zip(*(vars(each).values() for each in sample), strict=True)
    )
    costs, hop = bank.costs(phones), settings.conversion.hop
    bandwidth = matching.bandwidth(levels[active][::4])
    matrices = _warped(settings, bandwidth) @ bank.to_cepstra(bandwidth)
    cepstra = levels @ matrices
    sounds = _count_sounds(cepstra[0, active] / bank.spread)
    shares = (active / np.count_nonzero(active)).astype(np.float32)
    mean = shares @ cepstra
    variance = shares @ np.square(cepstra - mean[:, None])
    centres = (sounds * mean + MEAN_SOUNDS * bank.centre) / (sounds + MEAN_SOUNDS)
    spreads = np.sqrt((sounds * variance + SPREAD_SOUNDS * bank.spread**2) / (sounds + SPREAD_SOUNDS))
    cepstra = (cepstra - centres[:, None]) / spreads[:, None]

    some = np.flatnonzero(active)[:: max(np.count_nonzero(active) // WARP_FRAMES, 1)]
    misfits = bank.misfit(matching.features(cepstra, some, hop), None if costs is None else costs[some])
    warp = int(misfits.mean(axis=1).argmin())

    start = np.column_stack([cepstra[warp], np.full(len(levels), 3, np.float32)])  # the offset is freer
    mapping, some = np.eye(CEPSTRA + 1, CEPSTRA, dtype=np.float32), np.arange(0, len(levels), STRIDE)
    rows = start[some]
    weighted = rows.T * np.where(active[some], 1, PAUSE_WEIGHT).astype(np.float32)
    ridge = RIDGE * max(1, len(levels) / (4 * SOUND_FRAMES * sounds)) * np.eye(CEPSTRA + 1, dtype=np.float32)
    found = bank.nearest(
        matching.features(cepstra[warp], some, hop), None if costs is None else costs[some], NEIGHBOURS
    )
    mapping += np.linalg.solve(weighted @ rows + ridge, weighted @ (bank.cepstra(found) - rows[:, :-1]))
    # Regression shrinks toward the mean, which would blur the sounds into each other.
    mapped = start[active] @ mapping
    scale = (start[active, :-1].std(axis=0) + 0.01) / (mapped.std(axis=0) + 0.01)
    mapping *= scale
    mapping[-1] += (1 - scale) * mapped.mean(axis=0) / 3
    linear = mapping[:-1] / spreads[warp][:, None]
    weights = active[some] + np.float32(1e-6)
    usual_detail = weights @ bank.mean(bank.levels, found) @ matching.detail(bank.bandwidth) / weights.sum()
    offset = 3 * mapping[-1] - centres[warp] @ linear
    return Adaptation(matrices[warp] @ linear, offset, usual_detail, shares @ levels, bandwidth)


def _count_sounds(cepstra: Floats) -> float:
    """About how many different sounds these frames hold."""
    changes = np.square(cepstra[SOUND_FRAMES:, :6] - cepstra[:-SOUND_FRAMES, :6]).mean(axis=1)
    return 1 + float(np.clip(changes - 0.15, 0, 1).sum()) / SOUND_FRAMES
