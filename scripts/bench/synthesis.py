"""Resynthesis, pitch shifts and enhancement, beside the peers."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from scripts.bench.common import installed, save_copies, show, with_noise
from scripts.bench.costs import ROUNDS, cost
from scripts.bench.scoring import System, each, on_pitch, ours, quality, sentences
from scripts.bench.vocoders import PEERS, world

NOISES, RATIOS_DB = ("white", "city", "coffee-shop", "train"), (0, 5, 10)
SHIFTS = 4, -4, 12
COPIES = 30  # of the sentences make 37 minutes


def _resynthesis_table(title: str, corpora: Path, systems: dict[str, System]) -> None:
    rows = []
    for name, system in systems.items():
        narrow, wide = (
            quality(x := sentences(corpora, rate), system(x, rate), rate) for rate in (8000, 16000)
        )
        rows.append([name, narrow[0], wide[0], f"{wide[1]:.3f}"])
    show(title, ["System", "PESQ, 8 kHz", "PESQ, 16 kHz", "STOI, 16 kHz"], rows)


def resynthesis(corpora: Path) -> None:
    systems = {name: each(PEERS[name]) for name in ("LPC comb", "WORLD, DIO", "WORLD, Harvest")}
    for flags in "--mode z", "--phase generated", "--mode mu", "--mode mu --self-train", "--mode enhance":
        systems[flags] = ours(*flags.split())
    _resynthesis_table("Resynthesis of clean speech", corpora, systems)
    speech = sentences(corpora, 16000)
    score, clarity = quality(speech, ours(coded=True)(speech, 16000), 16000)
    show("pat-cluster | pat-synth --params -", ["PESQ, 16 kHz", "STOI"], [[score, f"{clarity:.3f}"]])


def paper(corpora: Path) -> None:
    speech, rows = sentences(corpora, 8000), []
    for mode in "z", "mu":
        rows.append(
            [
                f"--mode {mode}",
                *quality(speech, ours("--preset", "paper", "--mode", mode)(speech, 8000), 8000),
            ]
        )
    noisy = with_noise(speech, corpora, "white", 5, 8000)
    rows.append(["White noise at 5 dB, unprocessed", *quality(speech, noisy, 8000)])
    rows.append(
        [
            "The same, --mode enhance",
            *quality(speech, ours("--preset", "paper", "--mode", "enhance")(noisy, 8000), 8000),
        ]
    )
    show("The paper preset at 8 kHz", ["System", "PESQ", "STOI"], rows)


def shift(corpora: Path) -> None:
    speech, rows = sentences(corpora, 16000), []
    systems: dict[str, Callable[[int], System]] = {
        "WORLD, DIO": lambda steps: each(partial(world, harvest=False, semitones=steps)),
        "WORLD, Harvest": lambda steps: each(partial(world, harvest=True, semitones=steps)),
        "pat-synth": lambda steps: ours("--pitch-shift", str(steps)),
    }
    for name, system in systems.items():
        rows.append([name, *(on_pitch(speech, system(steps)(speech, 16000), steps) for steps in SHIFTS)])
    show("Voiced frames within half a semitone (%)", ["System", *(f"{steps:+}" for steps in SHIFTS)], rows)


def enhancement(corpora: Path) -> None:
    speech = sentences(corpora, 8000)
    systems = {"None": each(lambda samples, _: samples)}
    systems |= {name: each(PEERS[name]) for name in ("logmmse", "noisereduce")} | {
        "pat-synth": ours("--mode", "enhance")
    }
    noisy = [[with_noise(speech, corpora, kind, ratio, 8000) for ratio in RATIOS_DB] for kind in NOISES]
    rows = []
    for name, system in systems.items():
        scores = np.array([[quality(speech, system(x, 8000), 8000) for x in kind] for kind in noisy]).mean(
            axis=1
        )
        rows.append([name, *scores[:, 0], *(f"{mean:.3f}" for mean in scores.mean(axis=0))])
    show("Enhancement at 8 kHz", ["Enhancer", *NOISES, "PESQ", "STOI"], rows)


def speed(corpora: Path) -> None:
    jobs = {
        16000: (["WORLD, DIO", "LPC comb"], ["--phase generated", "--mode z", "--mode mu"]),
        8000: (["logmmse", "noisereduce"], ["--mode enhance"]),
    }
    for rate, (peers, modes) in jobs.items():
        speech = sentences(corpora, rate)
        speech = with_noise(speech, corpora, "city", 5, rate) if rate == 8000 else speech
        with tempfile.TemporaryDirectory() as name:
            corpus, out = save_copies(speech, Path(name, "corpus"), rate, COPIES), Path(name, "out")
            command = installed("pat-synth"), corpus, "-j", "1", "--force", "--out-dir", out
            times = {
                flags: float(np.median([cost(*command, *flags.split()).cpu for _ in range(ROUNDS)]))
                for flags in modes
            }
            peer = sys.executable, "-m", "scripts.bench.vocoders"
            times = {
                each: float(cost(*peer, each, corpus, out, OPENBLAS_NUM_THREADS="1").output) for each in peers
            } | times
        seconds = COPIES * sum(map(len, speech.values())) / rate
        rows = [
            [each, 1000 * took / seconds, *(times[peer] / took for peer in peers)]
            for each, took in times.items()
        ]
        title = f"CPU on {seconds / 60:.0f} minutes of sentences at {rate // 1000} kHz"
        show(title, ["System", "ms per second", *(f"Speed against {each}" for each in peers)], rows)
