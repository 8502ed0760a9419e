"""Running pat-synth on the test sentences, and judging what comes out."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from pesq import pesq
from pystoi import stoi

import pat_tools
from scripts.bench.common import RATE, Signals, run, save_all, with_noise
from scripts.signals import Signal, load, praat_pitch

SENTENCES = range(1, 16)
type System = Callable[[Signals, int], Signals]


@cache
def sentences(corpora: Path, rate: int) -> Signals:
    paths = sorted((corpora / "fda").glob("*.flac"))
    return {path.stem: load(path, rate) for path in paths if int(path.stem[2:]) in SENTENCES}


def readers(corpora: Path) -> dict[str, Signal]:
    """Each reader's shortest utterance."""
    folders = sorted(each for each in (corpora / "voices/test").iterdir() if each.is_dir())
    paths = [min(folder.glob("*.flac"), key=lambda path: soundfile.info(path).frames) for folder in folders]
    return {path.stem: load(path, RATE) for path in paths}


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


def live(samples: Signal, rate: int) -> Signal:
    enhancer = pat_tools.LiveEnhancer(rate)
    return np.concatenate([enhancer.push(samples), enhancer.finish()])


def _fitted(output: Signal, like: Signal) -> Signal:
    return np.pad(output, (0, len(like)))[: len(like)].astype(np.float64)


def quality(clean: Signals, outputs: Signals, rate: int) -> list[float]:
    """The mean PESQ and STOI."""
    pairs = [(samples, _fitted(outputs[stem], samples)) for stem, samples in clean.items()]
    scores = [(pesq(rate, x, y, "wb" if rate > 8000 else "nb"), stoi(x, y, rate)) for x, y in pairs]
    return list(np.mean(scores, axis=0))


def wideband_quality(corpora: Path, system: System) -> list[float]:
    """The `quality` of the `readers` in three noises at 5 and 15 dB."""
    speech = readers(corpora)
    noisy = (
        with_noise(speech, corpora, kind, ratio)
        for kind in ("city", "coffee-shop", "train")
        for ratio in (5, 15)
    )
    return list(np.mean([quality(speech, system(own, RATE), RATE) for own in noisy], axis=0))


def on_pitch(speech: Signals, outputs: Signals, semitones: float) -> float:
    """Of the frames that Praat calls voiced, the percentage that it finds shifted, within half a semitone."""
    before = np.concatenate([praat_pitch(samples, RATE) for samples in speech.values()])
    after = np.concatenate([praat_pitch(_fitted(outputs[stem], x), RATE) for stem, x in speech.items()])
    errors = 12 * np.log2((after + 1e-9)[before > 0] / before[before > 0]) - semitones
    return 100 * float(np.mean(np.abs(errors) < 0.5))
