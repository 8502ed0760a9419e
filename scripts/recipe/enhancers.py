"""The stage that trains both enhancers, on the same noisy speech."""

from collections.abc import Sequence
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

EXAMPLES, EPOCHS, LIVE_EPOCHS = 16_000, 5, 3
ABRUPT_EXAMPLES, ABRUPT_EPOCHS = 3500, 2  # of a short second stage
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


def _trained(work: Path, starts: Sequence[Network | None], epochs: Sequence[int], seed: int) -> list[Network]:
    """The offline and the live network."""

    def train(number: int) -> Network:
        rows = np.asarray(np.memmap(work / FILES[number], np.int8, "r")).reshape(-1, training.ROW_BYTES)
        return training.fit_enhancer(starts[number], rows, epochs[number], seed, is_live=bool(number))

    return list(forks.each(train, 2))


def with_enhancers(model: DefaultModel, pairs: Pairs, work: Path, seed: int) -> DefaultModel:
    write_examples(model, pairs, work, EXAMPLES, seed)
    return _finished(model, _trained(work, [None, None], [EPOCHS, LIVE_EPOCHS], seed), pairs, work, seed)


def _finished(
    model: DefaultModel, starts: Sequence[Network], pairs: Pairs, work: Path, seed: int
) -> DefaultModel:
    write_examples(model, replace(pairs, is_abrupt=True), work, ABRUPT_EXAMPLES, seed + 1)
    offline, live = _trained(work, starts, [ABRUPT_EPOCHS] * 2, seed)
    return replace(model, enhancer=ChannelEnhancer(offline), live_enhancer=live)
