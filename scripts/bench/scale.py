"""Time and peak memory at a usual size and ten times that, the gain from a second core, and idle reruns."""

import subprocess
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile

from scripts.bench.common import RATE, installed, run, show
from scripts.bench.costs import ROUNDS, Cost, cost

ANALYSES = (
    "pat-pitch",
    "pat-cluster",
    "pat-synth",
    "pat-synth --mode mu",
    "pat-synth --mode enhance",
    "pat-synth --pitch-shift 4",
    "lsp-normalize -m {}/default.h5",
    "lsp-normalize -m {}/paper.h5",
    "gmm-score -m {}/speakers",
)
TRAINERS = "pat-train", "lsp-train", "gmm-train"


def _speech(corpora: Path) -> list[Path]:
    return sorted((corpora / "voices/train").glob("*/*.flac"))


def _joined(corpora: Path, path: Path, minutes: float) -> Path:
    """One recording, with its transcript."""
    words = []
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for part in cycle(_speech(corpora)):
            file.write(soundfile.read(part, dtype="int16")[0])
            words.append(part.with_suffix(".txt").read_text())
            if file.frames >= 60 * minutes * RATE:
                break
    path.with_suffix(".txt").write_text("\n".join(words))
    return path


def _linked(corpora: Path, folder: Path, hours: float) -> Path:
    """A corpus of sentences, with their labels."""
    seconds = 0.0
    for number, part in enumerate(cycle(_speech(corpora))):
        (own := folder / str(number // 500)).mkdir(parents=True, exist_ok=True)
        for ending in ".flac", ".TextGrid", ".txt":
            (own / f"{number}{ending}").symlink_to(part.with_suffix(ending).resolve())
        if (seconds := seconds + soundfile.info(part).duration) >= 3600 * hours:
            break
    return folder


def _models(corpora: Path, folder: str) -> None:
    for preset in "default", "paper":
        run("lsp-train", corpora / "voices/train/1089", "--preset", preset, "-o", f"{folder}/{preset}.h5")
    run("gmm-train", corpora / "voices/train", "--speakers", "folders", "--out-dir", f"{folder}/speakers")


def _cost(line: str, folder: str, *arguments: str | Path) -> Cost:
    command, *flags = line.format(folder).split()
    return cost(installed(command), *flags, *arguments)


def _output(line: str, folder: str) -> str:
    """A file for each command, as none may replace another's."""
    return f"{folder}/{line.split()[0]}.out"


def _title(line: str) -> str:
    return line.replace("{}/", "")


def _both(title: str, sizes: tuple[str, str], costs: dict[str, list[Cost]]) -> None:
    header = ["Command", *(f"{what}, {size}" for what in ("Seconds", "MB") for size in sizes)]
    rows = [
        [_title(line), *(f"{each.wall:.1f}" for each in own), *(round(each.peak_mb) for each in own)]
        for line, own in costs.items()
    ]
    show(title, header, rows)


def recordings(corpora: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        _models(corpora, name)
        paths = [_joined(corpora, Path(name, f"{minutes}.wav"), minutes) for minutes in (11, 120)]
        costs = {
            line: [_cost(line, name, path, "-j", "1", "-o", _output(line, name)) for path in paths]
            for line in (*ANALYSES, *TRAINERS)
        }
        piped = "sh", "-c", 'cat "$1" | "$0" - > /dev/null', installed("pat-pitch")
        costs["pat-pitch, from a pipe"] = [cost(*piped, path) for path in paths]
        for path in paths:
            encode = (
                "ffmpeg",
                "-nostdin",
                "-v",
                "error",
                "-i",
                path,
                "-ar",
                "48000",
                "-ac",
                "2",
                "-aac_coder",
                "fast",
            )
            subprocess.run([*encode, path.with_suffix(".m4a")], check=True)
        costs["pat-pitch, from stereo M4A at 48 kHz"] = [
            _cost("pat-pitch", name, path.with_suffix(".m4a"), "-o", f"{name}/m4a.csv") for path in paths
        ]
    _both("One recording, -j 1", ("11 minutes", "2 hours"), costs)


def alignment(corpora: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        paths = [_joined(corpora, Path(name, f"{minutes}.wav"), minutes) for minutes in (2, 20)]
        _both(
            "One recording",
            ("2 minutes", "20 minutes"),
            {"lsp-align": [_cost("lsp-align", name, path) for path in paths]},
        )


def training(corpora: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folders = [_linked(corpora, Path(name, str(hours)), hours) for hours in (1, 10)]
        costs = {
            line: [_cost(line, name, folder, "-j", "2", "-o", _output(line, name)) for folder in folders]
            for line in TRAINERS
        }
    _both("Sentences, -j 2; memory is the largest process's", ("1 hour", "10 hours"), costs)


def cores(corpora: Path) -> None:
    """Each on as much speech as takes it about half a minute."""
    hours = {
        "pat-pitch": 8,
        "pat-cluster": 3,
        "pat-synth": 3,
        ANALYSES[6]: 3,
        ANALYSES[8]: 16,
        "lsp-align": 0.1,
    }
    rows = []
    with tempfile.TemporaryDirectory() as name:
        _models(corpora, name)
        for number, (line, size) in enumerate(
            (hours | {"pat-train": 1, "lsp-train": 3, "gmm-train": 16}).items()
        ):
            with tempfile.TemporaryDirectory() as own:
                corpus = _linked(corpora, Path(own, str(number)), size)
                flag = "-o" if line in TRAINERS else "--out-dir"
                one, two = (
                    _cost(line, name, corpus, "-j", jobs, flag, f"{own}/out{jobs}").wall for jobs in "12"
                )
            rows.append([_title(line), size, f"{one:.1f}", f"{two:.1f}", one / two])
    show("A second core", ["Command", "Hours", "Seconds, -j 1", "-j 2", "Gain"], rows)


def reruns(corpora: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        _models(corpora, name)
        samples, rows = soundfile.read(_speech(corpora)[0], start=RATE // 2, frames=RATE // 2)[0], []
        for number in range(10_000):
            (folder := Path(name, "corpus", str(number // 100))).mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / f"{number}.wav", samples, RATE)
            (folder / f"{number}.txt").write_text("0\t0.5\tAH\n")
        for number, line in enumerate(
            [*ANALYSES[:3], ANALYSES[6], f"{ANALYSES[6]} --speakers folders", ANALYSES[8]]
        ):
            times = [
                _cost(line, name, f"{name}/corpus", "--out-dir", f"{name}/{number}").wall
                for _ in range(1 + ROUNDS)
            ]
            rows.append([_title(line), f"{times[0]:.1f}", float(np.median(times[1:]))])
    show("10,000 files", ["Command", "First run (s)", "With nothing to do (s)"], rows)
