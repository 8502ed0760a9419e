"""The stage that trains both enhancers, on the same noisy speech."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.signal.stream import from_array
from pat_tools.pat.default import DefaultModel
from pat_tools.pat.enhance import training
from pat_tools.pat.enhance.enhancer import ChannelEnhancer
from pat_tools.pat.tube.recording import Recording
from scripts.recipe import forks
from scripts.recipe.pairs import Pairs

EXAMPLES, EPOCHS = 18_000, (5, 2)  # of the offline and the live network
FILES = "enhancer.rows", "live-enhancer.rows"


def write_examples(model: DefaultModel, pairs: Pairs, work: Path, count: int, seed: int) -> None:
    """They are kept on disk, so that both trainings fit in memory."""

    def draw(rng: Generator) -> list[bytes]:
        both, rate = pairs.draw(rng)
        noisy, clean = (from_array(each, rate) for each in both)
        recording = Recording(noisy, clean=clean)
        return [
            b"".join(rows.tobytes() for (rows,) in training.enhancer_examples(each, recording))
            for each in (model.tracker, None)
        ]

    with (work / FILES[0]).open("wb") as offline, (work / FILES[1]).open("wb") as live:
        for first, second in forks.drawn(draw, count, seed):
            offline.write(first)
            live.write(second)


def with_enhancers(
    model: DefaultModel, pairs: Pairs, work: Path, seed: int, start: DefaultModel | None
) -> DefaultModel:
    """Afresh, or continuing the enhancers of `start`."""
    write_examples(model, pairs, work, EXAMPLES, seed)
    starts = (start.enhancer.network, start.live_enhancer) if start and start.enhancer else (None, None)

    def train(number: int) -> Network:
        rows = np.asarray(np.memmap(work / FILES[number], np.int8, "r")).reshape(-1, training.ROW.width)
        return training.fit_enhancer(starts[number], rows, EPOCHS[number], seed, is_live=bool(number))

    offline, live = forks.each(train, 2)
    return replace(model, enhancer=ChannelEnhancer(offline), live_enhancer=live)
