"""What normalized speech is good for: words that are kept, phones that are easier, and who is still known."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import librosa
import numpy as np
import soxr
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from pat_tools.formats.labels import textgrid
from scripts.bench import judges
from scripts.bench.common import RATE, run, save_all, show, with_noise
from scripts.bench.voices import Pair, files, ours, readers, unchanged, word_errors
from scripts.signals import Signal, load

NOISE, SNR_DB = "coffee-shop", 12
NEUTRAL = "1089", "7021", "1580"  # two men and a woman


def _all_of_test(corpora: Path, sources: Sequence[str], targets: Sequence[str], turn: int = 0) -> list[Pair]:
    """Every utterance once. A source's go to the targets in turn."""
    return [
        Pair(path, others[(number + turn) % len(others)])
        for source in sources
        for others in [[each for each in targets if each != source]]
        for number, path in enumerate(files(corpora, "test", source))
    ]


def enhanced(corpora: Path, chosen: Sequence[Pair], folder: Path) -> list[Pair]:
    """The same utterances in noise, and then cleaned."""
    speech = {pair.path.stem: load(pair.path, RATE) for pair in chosen}
    noisy = save_all(with_noise(speech, corpora, NOISE, SNR_DB), folder / "noisy", RATE)
    run("pat-synth", *noisy.iterdir(), "--mode", "enhance", "--out-dir", folder)
    for pair in chosen:
        shutil.copy(pair.path.with_suffix(".txt"), folder)
    return [Pair(folder / f"{pair.path.stem}.wav", pair.target) for pair in chosen]


def words(corpora: Path) -> None:
    men, women = readers(corpora, "M"), readers(corpora, "F")
    once, again = (_all_of_test(corpora, men, men, turn) for turn in (0, 4))
    across = _all_of_test(corpora, men, women) + _all_of_test(corpora, women, men)
    labelled, unlabelled, rows = ours(corpora), ours(corpora, "--no-labels"), []
    with tempfile.TemporaryDirectory() as name:
        noisy = enhanced(corpora, once, Path(name))
        for rounds, systems in (
            ([once, again], {"Ten men, with labels": labelled, "Ten men, no labels": unlabelled}),
            ([across], {"Men to women and women to men, no labels": unlabelled}),
            ([noisy], {f"`{NOISE}` at {SNR_DB} dB, enhanced, no labels": unlabelled}),
        ):
            before = word_errors(unchanged(rounds[0]), rounds[0])
            for title, system in systems.items():
                after = np.mean([word_errors(system(each), each) for each in rounds])
                rows.append([title, sum(map(len, rounds)), before, after, after - before])
    show("Word errors (%)", ["Speech", "Outputs", "Unchanged", "Normalized", "Added"], rows)


def _phone_frames(signals: Sequence[Signal], paths: Sequence[Path], rate: int) -> tuple[Signal, Signal]:
    """MFCCs less each utterance's mean, with their slopes, and each frame's phone. Pauses are left out."""
    rows, names = [], []
    for samples, path in zip(signals, paths, strict=True):
        narrow = soxr.resample(samples, RATE, rate)
        cepstra = librosa.feature.mfcc(
            y=narrow, sr=rate, n_mfcc=13, n_mels=26, n_fft=rate // 40, hop_length=rate // 100
        )
        tiers = textgrid.decode(path.with_suffix(".TextGrid").read_text())
        phones = (
            next(each for each in tiers if each.name == "phones").segments(len(samples) / RATE).labelled()
        )
        at = phones.at(np.arange(cepstra.shape[1]) / 100)
        own = np.vstack([cepstra, librosa.feature.delta(cepstra)]).T[at >= 0]
        rows.append(own - own.mean(axis=0))
        names.append(np.array(phones.labels)[at[at >= 0]])
    return np.concatenate(rows), np.concatenate(names)


def phones(corpora: Path) -> None:
    """A Gaussian for each phone of one voice. Normalization gets no labels, as they are the answer."""
    everyone, rows = readers(corpora, "M") + readers(corpora, "F"), []
    for preset, rate in ("default", RATE), ("paper", 8000):
        system, found = ours(corpora, "--no-labels", f"--preset {preset}"), []
        for name in NEUTRAL:
            paths = files(corpora, "train", name)
            frames, truth = _phone_frames([load(path, RATE) for path in paths], paths, rate)
            kinds, counts = np.unique(truth, return_counts=True)
            is_common = np.isin(truth, kinds[counts > 2 * frames.shape[1]])
            model = QuadraticDiscriminantAnalysis(reg_param=0.1).fit(frames[is_common], truth[is_common])
            own, others = (
                [Pair(path, name) for path in files(corpora, "test", name)],
                _all_of_test(corpora, [each for each in everyone if each != name], [name]),
            )
            tests = (unchanged, own), (unchanged, others), (system, others)
            found.append(
                [
                    100 * model.score(*_phone_frames(way(chosen), [pair.path for pair in chosen], rate))
                    for way, chosen in tests
                ]
            )
        rows.append([preset, rate // 1000, *np.mean(found, axis=0)])
    show(
        "Frames given the right phone (%)",
        ["Preset", "kHz", "The voice itself", "Others", "Others, normalized"],
        rows,
    )


def sources(corpora: Path) -> None:
    """Speaker models are enrolled on each man's normalized speech, and tried on more of it."""
    men, target, system = readers(corpora, "M"), NEUTRAL[-1], ours(corpora)

    def normalized(part: str) -> Mapping[str, list[Signal]]:
        return {name: system([Pair(path, target) for path in files(corpora, part, name)]) for name in men}

    enrolled, tests, rows = normalized("train"), normalized("test"), []
    for title, judge in (
        ("GMM", judges.Mixtures(enrolled, RATE, cms=False)),
        ("Neural", judges.Neural(enrolled)),
    ):
        found = [scores[name] == max(scores.values()) for name in men for scores in map(judge, tests[name])]
        rows.append([title, len(found), 100 * np.mean(found)])
    show("The source among ten men, after normalization", ["Judge", "Utterances", "Found (%)"], rows)
