"""What the benchmarks share: test material, our commands, and tables."""

import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import click
import numpy as np
import soundfile

import pat_tools
from pat_tools.dsp.tracks import metrics
from pat_tools.formats.tables import table
from scripts.signals import Signal, at_snr, load, load_f0, save_f0

RATE = 16000
type Signals = Mapping[str, Signal]


def installed(command: str) -> str:
    return str(Path(sys.executable).with_name(command))


def edinburgh(corpora: Path) -> tuple[Signals, Signals]:
    return labelled(corpora / "fda")


def every_tenth(signals: Signals) -> Signals:
    """Of Edinburgh's sentences, as many as a test has time for with the paper preset."""
    return {stem: each for stem, each in signals.items() if stem.endswith("0")}


@cache
def labelled(folder: Path) -> tuple[Signals, Signals]:
    """Each sentence at 16 kHz, and its reference pitch."""
    paths = sorted(folder.glob("*.flac"))
    return {p.stem: load(p, RATE) for p in paths}, {p.stem: load_f0(p.with_suffix(".f0.csv")) for p in paths}


def with_noise(speech: Signals, corpora: Path, kind: str, snr_db: float, rate: int = RATE) -> Signals:
    recording = None if kind == "white" else load(corpora / "noise" / f"{kind}.ogg", rate)
    noisy = {}
    for stem, samples in speech.items():
        rng = np.random.default_rng(zlib.crc32(stem.encode()))
        if recording is None:
            noise = rng.standard_normal(len(samples))
        else:
            noise = np.resize(np.roll(recording, rng.integers(len(recording))), len(samples))
        noisy[stem] = samples + at_snr(noise, samples, snr_db)
    return noisy


def save_all(speech: Signals, folder: Path, rate: int) -> Path:
    folder.mkdir()
    for stem, samples in speech.items():
        soundfile.write(folder / f"{stem}.wav", samples, rate, "FLOAT")
    return folder


def save_copies(speech: Signals, folder: Path, rate: int, count: int) -> Path:
    """A corpus to time a command on, of 16-bit files."""
    folder.mkdir()
    for stem, samples in speech.items():
        for copy in range(count):
            soundfile.write(folder / f"{stem}-{copy}.wav", samples, rate)
    return folder


def run(command: str, *arguments: object) -> None:
    subprocess.run([installed(command), *map(str, arguments)], check=True)


def pat_pitch(speech: Signals, *flags: str, voicing: Signals | None = None) -> tuple[Signals, Signals]:
    """The installed command's `f0` and `voicing` columns for each signal."""
    with tempfile.TemporaryDirectory() as name:
        folder = save_all(speech, Path(name, "in"), RATE)
        for stem, labels in (voicing or {}).items():
            save_f0(folder / f"{stem}.f0.csv", labels)
        run(
            "pat-pitch",
            folder,
            "--out-dir",
            f"{name}/out",
            *flags,
            *(["--voicing", folder] if voicing else []),
        )
        tracks = {stem: table.read(Path(name, "out") / f"{stem}.f0.csv", "time") for stem in speech}
    f0, voicing = (
        {stem: track.numbers(column) for stem, track in tracks.items()} for column in ("f0", "voicing")
    )
    return f0, voicing


def live_pitch(samples: Signal) -> Signal:
    tracker = pat_tools.LiveTracker(RATE)
    return np.concatenate([tracker.push(samples).f0, tracker.finish().f0])


def counts(estimates: Signals, truths: Signals) -> Signal:
    """The error counts of each signal in `truths`, as `pat-eval` makes them."""
    return np.concatenate(
        [metrics.count_errors(estimates[stem][: len(f0)], f0, len(f0)) for stem, f0 in truths.items()]
    )


def score(estimates: Signals, truths: Signals) -> dict[str, float]:
    return dict(zip(metrics.MEASURES, metrics.measures(counts(estimates, truths).sum(axis=0)), strict=True))


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    click.echo(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        click.echo(
            "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row) + " |"
        )
