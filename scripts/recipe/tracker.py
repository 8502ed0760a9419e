"""The stages that train the tracker's tube and networks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

import pat_tools
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import from_array
from pat_tools.pat.default import DefaultModel
from pat_tools.pat.pitch import training
from pat_tools.pat.pitch.candidates import CandidateScorer
from pat_tools.pat.pitch.tracker import TrackerNetworks
from pat_tools.pat.tube.recording import Recording
from scripts.recipe import forks, labels, mixtures
from scripts.recipe.labels import RATE, STEP, Voice
from scripts.recipe.noises import Backgrounds, drone
from scripts.signals import Signal, load

POOL, POOL_SECONDS = 2500, 8


def measured(paths: Sequence[Path]) -> list[Voice]:
    """Speech with a laryngograph's closures, each speaker about equally often."""

    def label(number: int) -> Voice:
        samples = load(paths[number], RATE)
        f0 = labels.from_closures(np.loadtxt(paths[number].with_suffix(".gci")), len(samples))
        return samples, labels.reviewed(f0, labels.second_opinions(samples), is_measured=True)

    copies = [min(3, round(100 / sum(other.parent == path.parent for other in paths))) for path in paths]
    return [
        voice
        for voice, count in zip(forks.each(label, len(paths)), copies, strict=True)
        for _ in range(count)
    ]


def model_labelled(model: DefaultModel, talkers: Sequence[Signal]) -> list[Voice]:
    tracker = pat_tools.Tracker(model)

    def label(number: int) -> Signal:
        track = tracker(samples := talkers[number], RATE)
        f0 = labels.from_track(track.f0, track.voicing, len(samples))
        return labels.reviewed(f0, labels.second_opinions(samples), is_measured=False).astype(np.float32)

    return list(zip(talkers, forks.each(label, len(talkers)), strict=True))


def background_pool(backgrounds: Backgrounds, seed: int) -> list[Signal]:
    def draw(rng: Generator) -> Signal:
        kind = drone if rng.random() < 0.2 else backgrounds.draw
        return kind(POOL_SECONDS * RATE, RATE, rng).astype(np.float32)

    return list(forks.drawn(draw, POOL, seed))


@dataclass(frozen=True)
class Material:
    backgrounds: Backgrounds
    pool: Sequence[Signal]

    def example(self, speech: Sequence[Voice], rng: Generator) -> Voice:
        """Samples, and the pitch in each frame."""
        samples, f0 = mixtures.mixture(speech, self.backgrounds, self.pool, rng)
        at = np.arange(frames.frame_count(len(samples) / RATE)) * STEP
        return samples.astype(np.float32), f0.take(at, mode="clip")

    def examples(self, speech: Sequence[Voice], count: int, seed: int) -> list[Voice]:
        return list(forks.drawn(partial(self.example, speech), count, seed))


def networks(
    model: DefaultModel, examples: Sequence[Voice], epochs: int, seed: int, *, live: bool = False
) -> TrackerNetworks:
    def gather[Result](function: Callable[[Recording], Result], stage: str) -> Iterator[Result]:
        return forks.each(
            lambda n: function(Recording(from_array(examples[n][0], RATE), examples[n][1])), len(examples)
        )

    everything, scorer = 2 * sum(len(f0) for _, f0 in examples), CandidateScorer(model.tube, model.settings)
    return training.fit(gather, scorer, None, everything, epochs, seed, live=live)
