"""How well clusters follow phones, beside clusterings of MFCCs."""

import logging
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

import librosa
import numpy as np
from hmmlearn.hmm import GaussianHMM
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.mixture import GaussianMixture

from pat_tools.formats.tables import table
from scripts import synthetic
from scripts.bench import held
from scripts.bench.common import RATE, installed, pat_pitch, run, save_all, score, show
from scripts.bench.costs import cost
from scripts.bench.peers import rapt
from scripts.signals import HOP, Signal, at_snr, load, praat_pitch, purity, save_labels

CLUSTERS = 30
logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def mfccs(samples: Signal) -> Signal:
    layout: dict[str, Any] = {"n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 40, "htk": True}
    return np.asarray(librosa.feature.mfcc(y=samples, sr=RATE, n_mfcc=13, **layout).T)


def ours(folder: Path, training: Sequence[str] | None) -> Signal:
    """Each frame's cluster, by a model of this folder or else the built-in one."""
    with tempfile.TemporaryDirectory() as name:
        model = [] if training is None else ["-m", f"{name}/pat.h5"]
        if training is not None:
            run("pat-train", folder, *training, "-o", model[1])
        run("pat-cluster", folder, *model, "-o", f"{name}/all.csv")
        return table.read(f"{name}/all.csv", "time").numbers("cluster")


def mixture(rows: Signal) -> Any:
    return GaussianMixture(CLUSTERS, covariance_type="diag", random_state=0).fit(rows)


def hmm(parts: list[Signal]) -> Any:
    """Started from the mixture, which follows phones better than hmmlearn's own start."""
    start, model = mixture(np.concatenate(parts)), GaussianHMM(CLUSTERS, init_params="")
    model.startprob_, model.transmat_ = start.weights_, 0.9 * np.eye(CLUSTERS) + 0.1 / CLUSTERS
    model.means_, model.covars_ = start.means_, start.covariances_
    return model.fit(np.concatenate(parts), list(map(len, parts)))


def _of_mfccs(method: Callable[[Signal, list[Signal]], Signal]) -> Callable[[Path, list[Signal]], Signal]:
    return lambda _, speech: method(np.concatenate(parts := list(map(mfccs, speech))), parts)


SYSTEMS: dict[str, Callable[[Path, list[Signal]], Signal]] = {
    "MFCC k-means": _of_mfccs(lambda rows, _: KMeans(CLUSTERS, random_state=0).fit_predict(rows)),
    "MFCC GMM": _of_mfccs(lambda rows, _: mixture(rows).predict(rows)),
    "MFCC HMM": _of_mfccs(lambda rows, parts: hmm(parts).predict(rows, list(map(len, parts)))),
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
            [
                held.phones(path, len(f0))
                for path, f0 in zip(sorted(folder.glob("*.flac")), tracks, strict=True)
            ]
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


def vowels(corpora: Path) -> None:
    """Section 3.3, and five isolated vowels."""
    scores: dict[str, list[tuple[int, float]]] = {}
    set_ups = {"/a/ and /u/, rising": (("aa", "uw"), 10, 4, 3), "Five vowels": (held.VOWELS, 1, 5, 2)}
    for title, (names, rise, voiced, unvoiced) in set_ups.items():
        for speaker in held.speakers(corpora):
            samples, which = synthetic.utterance([speaker.vowel(name, rise) for name in names])
            counted = (praat_pitch(samples, RATE) > 0) & (which >= 0)
            found = {"MFCC k-means": KMeans(voiced, random_state=0).fit_predict(mfccs(samples)[counted, 1:])}
            with tempfile.TemporaryDirectory() as name:
                folder = save_all({"vowels": samples}, Path(name, "in"), RATE)
                for preset in "default", "paper":
                    flags = f"--preset {preset} --voiced-clusters {voiced} --unvoiced-clusters {unvoiced}"
                    found[f"pat-train --preset {preset}"] = ours(folder, flags.split())[counted]
            for system, each in found.items():
                used = int((np.unique(each, return_counts=True)[1] > 0.05 * len(each)).sum())
                scores.setdefault(f"{title}: {system}", []).append((used, purity(each, which[counted])))
    rows = [
        [name, " ".join(str(n) for n, _ in each), f"{np.mean(each, axis=0)[1]:.3f}"]
        for name, each in scores.items()
    ]
    show("Held vowels", ["Set-up", "Clusters with over 5% of the frames, by speaker", "Purity"], rows)


def naming(corpora: Path) -> None:
    """Section 3.4: a cluster for each of five vowels alone, tried on other speakers in white noise."""
    spoken = [
        synthetic.utterance([each.vowel(name, 1) for name in held.VOWELS]) for each in held.speakers(corpora)
    ]
    rows, rng = [], np.random.default_rng(0)
    truths = pat_pitch({str(n): samples for n, (samples, _) in enumerate(spoken)})[0]
    with tempfile.TemporaryDirectory() as name:
        for number, (samples, which) in enumerate(spoken):
            folder = save_all({"vowels": samples}, Path(name, str(number)), RATE)
            save_labels(folder / "vowels.txt", which, held.VOWELS)
            run("pat-train", folder, "--supervised", "--unvoiced-clusters", 0, "-o", f"{folder}.h5")
        for ratio in 60, 10, 5, 0:
            noisy = {
                str(n): x + at_snr(rng.standard_normal(len(x)), x, ratio) for n, (x, _) in enumerate(spoken)
            }
            folder = save_all(noisy, Path(name, f"{ratio} dB"), RATE)
            right = np.zeros((len(spoken),) * 2)
            errors = []
            for teacher in range(len(spoken)):
                run("pat-cluster", folder, "-m", f"{name}/{teacher}.h5", "--force", "--out-dir", name)
                for pupil, (_, which) in enumerate(spoken):
                    labels = np.array(table.read(f"{name}/{pupil}.clusters.csv", "time").texts("label"))
                    right[teacher, pupil] = np.mean((labels == np.array(held.VOWELS)[which])[which >= 0])
                others = {stem: f0 for stem, f0 in truths.items() if stem != str(teacher)}
                errors.append(
                    score(pat_pitch(noisy, "-m", f"{name}/{teacher}.h5", voicing=truths)[0], others)
                )
            crossed = np.mean([right[pair] for pair in permutations(range(len(spoken)), 2)])
            pitch = [np.mean([each[measure] for each in errors]) for measure in ("GPE", "RMS")]
            rows.append([ratio, *pitch, round(100 * crossed), round(100 * right.diagonal().mean())])
    show(
        "Supervised vowels in noise",
        ["SNR (dB)", "GPE", "RMS", "Named rightly (%)", "The same speaker (%)"],
        rows,
    )


def speed(corpora: Path) -> None:
    folder = corpora / "voices/train"
    speech = [load(path, RATE) for path in sorted(folder.glob("*/*.flac"))]
    seconds, peer = sum(map(len, speech)) / RATE, hmm([mfccs(samples) for samples in speech[::50]])
    started = time.process_time()
    for path in sorted(folder.glob("*/*.flac")):
        peer.predict(mfccs(load(path, RATE)))
    times = {"librosa and hmmlearn, with no pitch": (middle := time.process_time()) - started}
    for samples in speech:
        rapt(samples)
    times["The same with RAPT"] = time.process_time() - middle + sum(times.values())
    with tempfile.TemporaryDirectory() as name:
        times["pat-cluster"] = cost(installed("pat-cluster"), folder, "-j", "1", "-o", f"{name}/all.csv").cpu
    rows = [[each, 1000 * took / seconds] for each, took in times.items()]
    show(f"CPU to decode {seconds / 60:.0f} minutes of FLAC", ["System", "ms per second"], rows)
