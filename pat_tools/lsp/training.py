"""Section 2.1: from excerpts of one speaker to a voice."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.learning import gaussians, hmm
from pat_tools.dsp.learning.iteration import CheckpointStore
from pat_tools.dsp.paths import chains
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError, notify
from pat_tools.lsp import matching, prototypes
from pat_tools.lsp.analysis import LpcAnalysis, Parameters, analyse
from pat_tools.lsp.default import DefaultVoice
from pat_tools.lsp.matching import FEATURES, NEIGHBOURS, FrameBank
from pat_tools.lsp.paper import PaperVoice
from pat_tools.lsp.prototypes import Waveforms
from pat_tools.lsp.settings import DefaultVoiceSettings, PaperVoiceSettings, VoiceSettings
from pat_tools.lsp.voice import MOST_PHONES, Voice

EXCERPT_SECONDS, LONGEST_TOKEN = 2.0, 0.5
LEAST_VOICED = 0.5  # seconds
NARROWER = 4  # bands under the median recording


@dataclass(frozen=True)
class Excerpt:
    """A run of consecutive whole tokens."""

    labelled: bool  # otherwise their names are those of clusters
    names: Sequence[str]
    lengths: Indices  # in frames
    bandwidth: int  # the recording's bands
    lsps: Floats
    levels: Floats
    voiced: Mask
    active: Mask
    waveforms: Waveforms | None


def _excerpts(
    speech: LpcAnalysis, units: Segments, labelled: bool, bandwidth: int, found: Waveforms | None
) -> Iterator[Excerpt]:
    """Excerpts with nothing but a pause are left out."""
    settings, time = speech.settings, speech.times
    tokens, names = units.at(time), [*units.labels, ""]
    starts, lengths = chains.runs(tokens)
    place = np.arange(len(tokens)) - starts.repeat(lengths)
    edges = np.append(np.flatnonzero(place % round(1000 * LONGEST_TOKEN / settings.hop_ms) == 0), len(tokens))
    voiced = speech.cycles.voiced(time, 0)
    for first, count in zip(*chains.runs(time[edges[:-1]] // EXCERPT_SECONDS), strict=True):
        own = edges[first : first + count + 1]
        if speech.active[span := slice(own[0], own[-1])].any():
            lsps, levels = speech.lsps[span].copy(), speech.levels[span].copy()
            some = slice(*np.searchsorted(found.frames, own[[0, -1]])) if found else None
            waveforms = found and Waveforms(*(each[some].copy() for each in vars(found).values()))
            spellings = [names[token] for token in tokens[own[:-1]]]
            masks = (voiced[span].copy(), speech.active[span].copy())
            yield Excerpt(labelled, spellings, np.diff(own), bandwidth, lsps, levels, *masks, waveforms)


def _joined(parts: Sequence[Waveforms]) -> Waveforms:
    return Waveforms(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))


def of_one_bandwidth(sample: Sequence[Excerpt]) -> list[Excerpt]:
    """Drop excerpts of far less bandwidth than most, whose empty bands would be averaged with full ones."""
    median = np.median([each.bandwidth for each in sample]) if sample else 0
    return [each for each in sample if each.bandwidth >= median - NARROWER]


class _AlignedFrames(NamedTuple):
    """All the training frames, with their HMM states."""

    levels: Floats
    active: Mask
    states: Indices


@dataclass(frozen=True)
class VoiceTrainer[Settings: VoiceSettings](ABC):
    settings: Settings

    @abstractmethod
    def excerpts(self, parameters: Parameters, units: Segments, *, labelled: bool) -> Iterator[Excerpt]:
        """Cut one recording into excerpts. Its `units` are its phones, or else its clusters."""

    @abstractmethod
    def train(
        self, sample: Sequence[Excerpt], phones: Mapping[str, str], pitch: float, checkpoint: CheckpointStore
    ) -> Voice:
        """`phones` has each name's phone. If any excerpts are labelled, their HMMs label the rest."""


class DefaultVoiceTrainer(VoiceTrainer[DefaultVoiceSettings]):
    def excerpts(self, parameters: Parameters, units: Segments, *, labelled: bool) -> Iterator[Excerpt]:
        speech = analyse(parameters, self.settings, with_levels=True, with_lsps=True)
        return _excerpts(speech, units, labelled, matching.bandwidth(speech.levels[::4]), None)

    def train(
        self, sample: Sequence[Excerpt], phones: Mapping[str, str], pitch: float, checkpoint: CheckpointStore
    ) -> Voice:
        shared, frames = _train_hmms(self.settings, sample, phones, checkpoint)
        bank = _bank(self.settings, *frames, min(each.bandwidth for each in sample))
        return DefaultVoice(**shared, pitch=pitch, bank=bank)


class PaperVoiceTrainer(VoiceTrainer[PaperVoiceSettings]):
    def excerpts(self, parameters: Parameters, units: Segments, *, labelled: bool) -> Iterator[Excerpt]:
        speech = analyse(parameters, self.settings, with_levels=False, with_lsps=True)
        return _excerpts(speech, units, labelled, 0, _joined(list(prototypes.waveforms(speech))))

    def train(
        self, sample: Sequence[Excerpt], phones: Mapping[str, str], pitch: float, checkpoint: CheckpointStore
    ) -> Voice:
        shared, _ = _train_hmms(self.settings, sample, phones, checkpoint)
        found = _joined([each.waveforms for each in sample if each.waveforms])
        if not len(found.frames):
            raise InputError("found no whole pitch periods in the speech")
        return PaperVoice(
            **shared, pitch=pitch, residuals=prototypes.choose(shared["models"], found.lsps, found.residuals)
        )


TRAINERS: dict[type[VoiceSettings], type[VoiceTrainer[Any]]] = {
    DefaultVoiceSettings: DefaultVoiceTrainer,
    PaperVoiceSettings: PaperVoiceTrainer,
}


def _train_hmms(
    settings: VoiceSettings, sample: Sequence[Excerpt], phones: Mapping[str, str], checkpoint: CheckpointStore
) -> tuple[dict[str, Any], _AlignedFrames]:
    """The fields that both kinds of voice have, but for the pitch."""
    if (seconds := sum(each.voiced.sum() for each in sample) * settings.hop_ms / 1000) < LEAST_VOICED:
        raise InputError(
            f"found {seconds:.2f} s of voiced speech; a voice needs {LEAST_VOICED} s, and better 30 s"
        )
    labelled = any(each.labelled for each in sample)
    known, rest = (
        [each for each in sample if (each.labelled == labelled) == wanted] for wanted in (True, False)
    )
    names, units = np.unique([phones[name] for each in known for name in each.names], return_inverse=True)
    if len(names) > MOST_PHONES:
        raise InputError(
            f"the labels hold {len(names)} phones, over the limit of {MOST_PHONES}; are they words?"
        )
    if labelled and len(names) > 60 and np.mean(np.bincount(units) == 1) > 0.5:
        notify(f"most of the {len(names)} labels occur only once, as words would; --tier chooses the phones")
    lsps, levels, voiced, active = (
        np.concatenate([getattr(each, name) for each in (*known, *rest)])
        for name in ("lsps", "levels", "voiced", "active")
    )
    lengths = np.concatenate([each.lengths for each in known])
    tokens = hmm.Tokens(lsps[: lengths.sum()], lengths, units)
    models, states, objectives = hmm.train(
        tokens, len(names), settings.states, settings.iterations, checkpoint
    )
    states = np.concatenate([states, *(models.decode(each.lsps) for each in rest)])
    voicing = np.bincount(states // settings.states, voiced) / np.bincount(states // settings.states)
    moments = np.array([lsps[active].mean(axis=0), lsps[active].std(axis=0) + 1e-4])
    summary = {
        "modelled_seconds": round(len(lsps) * settings.hop_ms / 1000, 2),
        "objective_per_frame": np.round(objectives, 5).tolist(),
    }
    shared = {"settings": settings, "phones": tuple(names.tolist() if labelled else ()), "voicing": voicing}
    shared |= {"models": models, "moments": moments, "summary": summary}
    return shared, _AlignedFrames(levels, active, states)


def _bank(
    settings: DefaultVoiceSettings,
    levels: Floats,
    active: Mask,
    states: Indices,
    bandwidth: int,
) -> FrameBank:
    """Rare states keep all their frames. In common ones, those that are alike are pooled until they fit."""
    cepstra = levels @ (matching.cosines(bandwidth) / bandwidth)
    centre, spread = cepstra[active].mean(axis=0), np.maximum(cepstra[active].std(axis=0), 0.1)
    features = matching.features((cepstra - centre) / spread, np.arange(len(cepstra)))
    rows, order = np.hstack([features, levels]), np.argsort(states, kind="stable")
    starts, counts = chains.runs(states[order])
    wanted = -(-counts // NEIGHBOURS)
    totals = np.minimum(wanted, np.arange(1, wanted.max() + 1)[:, None]).sum(axis=1)
    columns = np.minimum(wanted, max(int(np.searchsorted(totals, settings.frames // NEIGHBOURS, "right")), 1))
    pooled = np.hstack(
        [
            [
                _pooled(rows[part], many)
                for part in np.array_split(np.sort(np.resize(own, max(len(own), NEIGHBOURS))), NEIGHBOURS)
            ]
            for own, many in zip(np.split(order, starts[1:]), columns, strict=True)
        ]
    )
    features, levels = map(np.ascontiguousarray, np.split(pooled, [FEATURES], axis=2))
    return FrameBank(
        features,
        levels,
        states[order[starts]].repeat(columns),
        settings.states,
        bandwidth,
        centre,
        spread,
    )


def _pooled(rows: Floats, count: int) -> Floats:
    """The means of `count` groups of rows with like features."""
    means = rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)]
    for _ in range(3):
        keys = means[:, :FEATURES]
        members = (np.vecdot(keys, keys) - 2 * rows[:, :FEATURES] @ keys.T).argmin(axis=1)
        gaussians.recentre(means, rows, members)
    return means
