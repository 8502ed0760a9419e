"""How well clusters follow phones, beside clusterings of MFCCs."""

import logging
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import librosa
import numpy as np
from hmmlearn.hmm import GaussianHMM
from parselmouth import Data, praat
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.mixture import GaussianMixture

from pat_tools.formats import table
from scripts.bench.common import RATE, run, show
from scripts.signals import HOP, Signal, load, praat_pitch

CLUSTERS = 30
logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def mfccs(samples: Signal) -> Signal:
    layout = {"n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 40, "htk": True}
    return np.asarray(librosa.feature.mfcc(y=samples, sr=RATE, n_mfcc=13, **layout).T)


def phones(path: Path, count: int) -> list[str]:
    """Each frame's phone without its stress, as Praat reads the labels."""
    grid = Data.read(str(path.with_suffix(".TextGrid")))
    tiers = range(1, praat.call(grid, "Get number of tiers") + 1)
    tier = next(n for n in tiers if praat.call(grid, "Get tier name", n) == "phones")
    intervals = range(1, praat.call(grid, "Get number of intervals", tier) + 1)
    starts = [praat.call(grid, "Get start time of interval", tier, n) for n in intervals]
    labels = [
        re.sub(r"\d|^sp$|^sil$", "", praat.call(grid, "Get label of interval", tier, n)) for n in intervals
    ]
    return [labels[n] for n in np.searchsorted(starts, np.arange(count) * HOP + 1e-9).clip(1) - 1]


def ours(folder: Path, training: Sequence[str] | None) -> Signal:
    """Each frame's cluster, by a model of this folder or else the built-in one."""
    with tempfile.TemporaryDirectory() as name:
        model = [] if training is None else ["-m", f"{name}/pat.h5"]
        if training is not None:
            run("pat-train", folder, *training, "-o", model[1])
        run("pat-cluster", folder, *model, "-o", f"{name}/all.csv")
        return table.read(f"{name}/all.csv", "time").numbers("cluster")


def _of_mfccs(model: Any) -> Callable[[Path, list[Signal]], Signal]:
    def system(_folder: Path, speech: list[Signal]) -> Signal:
        rows = np.concatenate(parts := [mfccs(samples) for samples in speech])
        lengths = [list(map(len, parts))] if isinstance(model, GaussianHMM) else []
        fresh = type(model)(**model.get_params())
        return np.asarray(fresh.fit(rows, *lengths).predict(rows, *lengths))

    return system


SYSTEMS: dict[str, Callable[[Path, list[Signal]], Signal]] = {
    "MFCC k-means": _of_mfccs(KMeans(CLUSTERS, random_state=0)),
    "MFCC GMM": _of_mfccs(GaussianMixture(CLUSTERS, covariance_type="diag", random_state=0)),
    "MFCC HMM": _of_mfccs(GaussianHMM(CLUSTERS, n_iter=30, random_state=0)),
    "pat-train": lambda folder, _: ours(folder, []),
    "pat-train --from-scratch": lambda folder, _: ours(folder, ["--from-scratch"]),
    "The built-in model": lambda folder, _: ours(folder, None),
}


def _table(title: str, corpora: Path, systems: dict[str, Callable[[Path, list[Signal]], Signal]]) -> None:
    scores: dict[str, list[list[float]]] = {}
    for folder in sorted(path for path in (corpora / "phones").iterdir() if path.is_dir()):
        speech = [load(path, RATE) for path in sorted(folder.glob("*.flac"))]
        tracks = [praat_pitch(samples, RATE) for samples in speech]
        truth = np.concatenate(
            [phones(path, len(f0)) for path, f0 in zip(sorted(folder.glob("*.flac")), tracks, strict=True)]
        )
        f0 = np.concatenate(tracks)
        quartiles = np.searchsorted(np.percentile(f0[f0 > 0], [25, 50, 75]), f0[f0 > 0])
        for name, found in (
            {"The phones": truth} | {name: each(folder, speech) for name, each in systems.items()}
        ).items():
            pitch = normalized_mutual_info_score(quartiles, found[f0 > 0])
            length = 1000 * HOP * len(found) / (1 + np.count_nonzero(found[1:] != found[:-1]))
            scores.setdefault(name, []).append([normalized_mutual_info_score(truth, found), pitch, length])
    means = {name: np.mean(each, axis=0) for name, each in scores.items()}
    rows = [[name, f"{each[0]:.3f}", f"{each[1]:.3f}", round(each[2])] for name, each in means.items()]
    show(title, ["Clusters", "NMI with phones", "NMI with pitch", "Mean segment (ms)"], rows)


def discovery(corpora: Path) -> None:
    _table("Each speaker alone", corpora, SYSTEMS)


def paper(corpora: Path) -> None:
    flags = ["--preset", "paper", "--voiced-clusters", "20", "--unvoiced-clusters", "10"]
    _table("The paper preset", corpora, {"pat-train --preset paper": lambda folder, _: ours(folder, flags)})
