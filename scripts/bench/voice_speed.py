"""CPU time of normalization and of speaker models."""

import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile

from scripts.bench import judges
from scripts.bench.common import RATE, installed, run, show
from scripts.bench.costs import ROUNDS, cost


def _as_wav(source: Path, folder: Path, *, flat: bool) -> float:
    """Copy the speech with its labels, and return its seconds."""
    for path in source.glob("*/*.flac"):
        (own := folder if flat else folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        soundfile.write(own / f"{path.stem}.wav", *soundfile.read(path))
        shutil.copy(path.with_suffix(".TextGrid"), own)
    return float(sum(soundfile.info(path).duration for path in folder.rglob("*.wav")))


def _ours(command: str, *arguments: str | Path) -> float:
    return float(np.median([cost(installed(command), *arguments, "-j", "1").cpu for _ in range(ROUNDS)]))


def normalization(corpora: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        corpus, out, target = Path(name, "corpus"), Path(name, "out"), corpora / "voices/train/1089"
        seconds, times = _as_wav(corpora / "voices/train", corpus, flat=True), defaultdict(list)
        out.mkdir()
        for preset in "default", "paper":
            run("lsp-train", target, "--preset", preset, "-o", f"{name}/{preset}.h5")
        runs = {
            f"lsp-normalize {flags}".strip(): ["-m", f"{name}/default.h5", *flags.split()]
            for flags in ("", "--no-labels", "--speakers folders")
        } | {"lsp-normalize (paper)": ["-m", f"{name}/paper.h5"]}
        for _ in range(ROUNDS):  # The systems take turns, as a shared machine's speed drifts.
            command = sys.executable, "-m", "scripts.bench.converters", "Praat", corpus, target, out
            times["Praat"].append(float(cost(*command, OPENBLAS_NUM_THREADS="1").output))
            for title, options in runs.items():
                own = [str(corpus), *options, "--force", "--out-dir", str(out), "-j", "1"]
                times[title].append(cost(installed("lsp-normalize"), *own).cpu)
    rows = [
        [each, 1000 * np.median(took) / seconds, np.median(np.divide(times["Praat"], took))]
        for each, took in times.items()
    ]
    show(
        f"CPU on {seconds / 60:.0f} minutes of sentences",
        ["System", "ms per second", "Speed against Praat"],
        rows,
    )


def speakers(corpora: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        corpus, models = Path(name, "corpus"), Path(name, "models")
        seconds = _as_wav(corpora / "voices/train", corpus, flat=False)
        for folder in sorted(corpus.iterdir())[10:]:
            seconds -= sum(soundfile.info(path).duration for path in folder.glob("*.wav"))
            shutil.rmtree(folder)
        paths, rounds = {folder.name: sorted(folder.glob("*.wav")) for folder in corpus.iterdir()}, []
        for _ in range(ROUNDS):
            started = time.process_time()
            speech = {
                who: [soundfile.read(path, dtype="float32")[0] for path in own] for who, own in paths.items()
            }
            judge, trained = judges.Mixtures(speech, RATE, cms=False), time.process_time()
            for path in corpus.rglob("*.wav"):
                judge(soundfile.read(path, dtype="float32")[0])
            rounds.append([trained - started, time.process_time() - trained])
        copies = [shutil.copytree(corpus, Path(name, str(number))) for number in range(6)]
        ours = (
            _ours("gmm-train", corpus, "--speakers", "folders", "--force", "--out-dir", models),
            _ours("gmm-score", corpus, "-m", models, "-o", f"{name}/scores.csv"),
            _ours("gmm-score", *copies, "-m", models, "-o", f"{name}/scores.csv") / len(copies),
        )
    rows = [
        [task, 1000 * peer / seconds, 1000 * own / seconds, peer / own]
        for task, peer, own in zip(
            ["Training ten models", "Scoring by ten", "The same, six times as much"],
            np.median(rounds, axis=0)[[0, 1, 1]],
            ours,
            strict=True,
        )
    ]
    show(
        f"CPU in ms per second, on {seconds / 60:.0f} minutes",
        ["Task", "librosa and scikit-learn", "Ours", "Speed"],
        rows,
    )
