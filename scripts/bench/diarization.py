"""gmm-diarize on joined turns, beside Resemblyzer with clustering."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import AgglomerativeClustering

import pat_tools
from scripts.bench import judges
from scripts.bench.common import RATE, installed, save_all, show
from scripts.bench.costs import cost
from scripts.bench.verification import Speakers, conditions, recordings
from scripts.signals import HOP, Signal, rms

type Labels = NDArray[np.intp]  # each frame's speaker, or -1
STEP, TURNS, LOUD_DB = round(RATE * HOP), 5, 25  # samples in a frame, and turns for each speaker
PEER_DISTANCES = 0.3, 0.35, 0.4, 0.45
# A child's peak memory counts its parent's, so a small process stands between.
PEAK = "import os, subprocess, sys; print(os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2].ru_maxrss)"


class Conversation(NamedTuple):
    samples: Signal
    truth: Labels  # of the loud frames


def conversation(speakers: Sequence[Sequence[Signal]], rng: Generator, turns: int = TURNS) -> Conversation:
    """Turns of 2 to 6 s at one level. Each speaker goes on from where they stopped."""
    talk = [np.concatenate([own[each] for each in rng.permutation(len(own))]) for own in speakers]
    places, parts, who = [0] * len(talk), [], [0]
    for _ in range(turns * max(len(talk), 2)):
        who.append(int(rng.choice([each for each in range(len(talk)) if each != who[-1]] or [0])))
        length, own = STEP * int(rng.integers(200, 600)), who[-1]
        part = talk[own].take(places[own] + np.arange(length), mode="wrap")
        places[own] += length
        parts.append(0.05 * part / rms(part))
    samples = np.concatenate(parts)
    powers = np.square(samples.reshape(-1, STEP)).mean(axis=1)
    truth = np.repeat(who[1:], [len(each) // STEP for each in parts])
    return Conversation(
        samples, np.where(powers > np.percentile(powers, 95) / 10 ** (LOUD_DB / 10), truth, -1)
    )


def conversations(
    speakers: Speakers, counts: Sequence[int], each: int, seed: int = 0
) -> Iterator[Conversation]:
    rng = np.random.default_rng(seed)
    for count in counts:
        choices = list(combinations(speakers.values(), count))
        for number in np.resize(rng.permutation(len(choices)), each):
            yield conversation(choices[number], rng)


def error(found: Labels, truth: Labels) -> float:
    """The percentage of loud frames that are given to the wrong speaker or to none."""
    loud = truth >= 0
    counts = np.zeros((truth.max() + 1, found.max() + 2))
    np.add.at(counts, (truth[loud], found[loud]), 1)
    return float(100 - 100 * counts[:, :-1][linear_sum_assignment(counts[:, :-1], True)].sum() / loud.sum())


def ours(samples: Signal) -> Labels:
    turns = pat_tools.diarize(samples, RATE)
    numbers = np.append(np.unique(turns.labels, return_inverse=True)[1], -1)
    return np.asarray(numbers[turns.at((np.arange(len(samples) // STEP) + 0.5) * HOP)], np.intp)


def peer(samples: Signal) -> Callable[[float], Labels]:
    """Windows of 1.6 s, four a second, clustered by average linkage up to a cosine distance."""
    vectors, middles = judges.windows(samples)
    nearest = np.abs(np.arange(len(samples) // STEP)[:, None] * STEP - middles).argmin(axis=1)

    def clustered(distance: float) -> Labels:
        method = AgglomerativeClustering(
            None, metric="cosine", linkage="average", distance_threshold=distance
        )
        return np.asarray(method.fit_predict(vectors)[nearest])

    return clustered


def accuracy(corpora: Path) -> None:
    readers, studio = recordings(corpora / "voices/test"), recordings(corpora / "arctic")
    men = {name: own for name, own in studio.items() if name != "slt"}
    groups = {
        "One reader": list(conversations(readers, [1], 14)),
        "Two to four readers": (mixed := list(conversations(readers, [2, 3, 4], 6))),
        "Two men in one studio": list(conversations(men, [2], 6)),
        "Three or four in one studio": list(conversations(studio, [3, 4], 3)),
    }
    for name in "Telephone", "coffee-shop, 10 dB":
        heard = conditions(corpora)[name]({str(number): each.samples for number, each in enumerate(mixed)})
        groups[f"Two to four readers, {name}"] = [
            each._replace(samples=x) for each, x in zip(mixed, heard.values(), strict=True)
        ]
    rows = []
    for name, own in groups.items():
        found, peers = [ours(each.samples) for each in own], [peer(each.samples) for each in own]
        counted = [
            labels.max() + 1 == len(set(each.truth) - {-1}) for labels, each in zip(found, own, strict=True)
        ]
        theirs = [
            np.mean([error(one(limit), each.truth) for one, each in zip(peers, own, strict=True)])
            for limit in PEER_DISTANCES
        ]
        errors = [error(labels, each.truth) for labels, each in zip(found, own, strict=True)]
        rows.append([name, float(np.mean(errors)), f"{sum(counted)} of {len(own)}", *map(float, theirs)])
    header = ["Speakers", "gmm-diarize", "Right count", *(f"Resemblyzer, {each}" for each in PEER_DISTANCES)]
    show("Loud frames given to the wrong speaker or to none (%)", header, rows)


def speed(corpora: Path) -> None:
    readers, rng, rows = recordings(corpora / "voices/test"), np.random.default_rng(0), []
    short = list(conversations(readers, [2, 3, 4], 12))
    peer(short[0].samples)
    started = time.process_time()
    for each in short[::6]:
        peer(each.samples)(PEER_DISTANCES[0])
    theirs = (time.process_time() - started) / sum(len(each.samples) / RATE for each in short[::6])
    with tempfile.TemporaryDirectory() as name:
        inputs = {
            "36 short conversations": (
                save_all({str(n): each.samples for n, each in enumerate(short)}, Path(name, "in"), RATE),
                short,
            )
        }
        for title, turns in ("Half an hour", 112), ("Two hours", 450):
            long = conversation(list(readers.values())[:4], rng, turns)
            soundfile.write(path := Path(name, f"{turns}.flac"), long.samples, RATE)
            inputs[title] = path, [long]
        for title, (path, own) in inputs.items():
            took = cost(
                sys.executable, "-c", PEAK, installed("gmm-diarize"), path, "-j", "1", "-o", f"{path}.rttm"
            )
            seconds = sum(len(each.samples) / RATE for each in own)
            rows.append(
                [title, 1000 * took.cpu / seconds, theirs * seconds / took.cpu, int(took.output) // 1024]
            )
    show(
        f"CPU, where Resemblyzer takes {1000 * theirs:.1f} ms per second",
        ["Input", "ms per second", "Speed against Resemblyzer", "Peak MB"],
        rows,
    )
