"""Resynthesis, pitch shifts and enhancement, beside the peers."""

import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile
from pesq import pesq
from pystoi import stoi

from scripts.bench.common import Signals, installed, run, save_all, show, with_noise
from scripts.bench.speed import ROUNDS, cost
from scripts.bench.vocoders import PEERS, world
from scripts.signals import Signal, load, praat_pitch

SENTENCES = range(1, 16)
NOISES, RATIOS_DB = ("white", "city", "coffee-shop", "train"), (0, 5, 10)
SHIFTS = 4, -4, 12
COPIES = 30  # of the sentences make 37 minutes
System = Callable[[Signals, int], Signals]


@cache
def sentences(corpora: Path, rate: int) -> Signals:
    paths = sorted((corpora / "fda").glob("*.flac"))
    return {path.stem: load(path, rate) for path in paths if int(path.stem[2:]) in SENTENCES}


def ours(*flags: str, coded: bool = False) -> System:
    """The installed pat-synth, on the audio or, if `coded`, on pat-cluster's output."""

    def system(speech: Signals, rate: int) -> Signals:
        with tempfile.TemporaryDirectory() as name:
            inputs = [save_all(speech, Path(name, "in"), rate)]
            if coded:
                run("pat-cluster", *inputs, *flags, "-o", f"{name}/all.csv")
            run(
                "pat-synth",
                *(["--params", f"{name}/all.csv"] if coded else inputs),
                *flags,
                "--out-dir",
                name,
            )
            return {stem: soundfile.read(f"{name}/{stem}.wav")[0] for stem in speech}

    return system


def each(process: Callable[[Signal, int], Signal]) -> System:
    return lambda speech, rate: {stem: process(samples, rate) for stem, samples in speech.items()}


def _fitted(output: Signal, like: Signal) -> Signal:
    return np.pad(output, (0, len(like)))[: len(like)].astype(np.float64)


def quality(clean: Signals, outputs: Signals, rate: int) -> list[float]:
    """The mean PESQ and STOI."""
    pairs = [(samples, _fitted(outputs[stem], samples)) for stem, samples in clean.items()]
    scores = [(pesq(rate, x, y, "wb" if rate > 8000 else "nb"), stoi(x, y, rate)) for x, y in pairs]
    return list(np.mean(scores, axis=0))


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
    before = np.concatenate([praat_pitch(samples, 16000) for samples in speech.values()])
    systems: dict[str, Callable[[int], System]] = {
        "WORLD, DIO": lambda steps: each(partial(world, harvest=False, semitones=steps)),
        "WORLD, Harvest": lambda steps: each(partial(world, harvest=True, semitones=steps)),
        "pat-synth": lambda steps: ours("--pitch-shift", str(steps)),
    }
    for name, system in systems.items():
        shares = []
        for steps in SHIFTS:
            outputs = system(steps)(speech, 16000)
            after = np.concatenate(
                [praat_pitch(_fitted(outputs[stem], x), 16000) for stem, x in speech.items()]
            )
            errors = 12 * np.log2((after + 1e-9)[before > 0] / before[before > 0]) - steps
            shares.append(100 * float(np.mean(np.abs(errors) < 0.5)))
        rows.append([name, *shares])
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
            corpus, out = Path(name, "corpus"), Path(name, "out")
            corpus.mkdir()
            for stem, samples in speech.items():
                for copy in range(COPIES):
                    soundfile.write(corpus / f"{stem}-{copy}.wav", samples, rate)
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
