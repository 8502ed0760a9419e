"""pat-measure beside Praat."""

import csv
import sys
import tempfile
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import parselmouth
from scipy import stats
from sklearn.metrics import roc_auc_score

from pat_tools.dsp.tracks.segments import Segments
from pat_tools.formats.labels import textgrid
from pat_tools.formats.tables import table
from scripts import known_voices, praat_measures
from scripts.bench.common import RATE, Signals, edinburgh, installed, run, save_all, save_copies, show
from scripts.bench.costs import cost
from scripts.signals import Signal

GROUPS = {"Men": ("m", 5000), "Women": ("w", 5500), "Children": ("bg", 6500)}
FIRST_UNSEEN = 20  # Speakers with lower numbers chose the settings.
COPIES = 8


def measured(*arguments: object) -> table.Table:
    with tempfile.TemporaryDirectory() as name:
        run("pat-measure", *arguments, "-o", f"{name}/all.csv")
        return table.read(f"{name}/all.csv", "file")


def _stems(found: table.Table) -> Signal:
    return np.array([Path(each).stem for each in found.texts("file")])


@cache
def _references(corpora: Path) -> dict[str, Signal]:
    """For each word, rows of its vowel's start and end, a time, and F1 to F3."""
    rows: dict[str, list[list[float]]] = {}
    with (corpora / "hillenbrand/formants.csv").open() as file:
        for word, *numbers in list(csv.reader(file))[1:]:
            rows.setdefault(word, []).append([float(each.replace("NA", "0")) for each in numbers])
    return {word: np.array(own) for word, own in rows.items()}


def _sound(corpora: Path, word: str) -> parselmouth.Sound:
    return parselmouth.Sound(str(corpora / "hillenbrand" / word[:3] / f"{word}.flac"))


def our_formants(corpora: Path) -> dict[str, Signal]:
    """At the frames nearest to the reference's times."""
    found = measured(corpora / "hillenbrand")
    stems, hertz = _stems(found), np.column_stack([found.numbers(f"f{n}") for n in (1, 2, 3)])
    return {
        word: hertz[stems == word][np.rint(own[:, 2] * 100).astype(int)]
        for word, own in _references(corpora).items()
    }


def missed(corpora: Path, estimates: Signals, letters: str, first: int = 0) -> float:
    """The percentage of a group's formants that are over 10% off, or missing."""
    words = [word for word in estimates if word[0] in letters and int(word[1:3]) >= first]
    truths = np.concatenate([_references(corpora)[word][:, 3:] for word in words])
    is_near = np.abs(np.concatenate([estimates[word] for word in words]) - truths) <= 0.1 * truths
    return 100 * float(np.mean(~is_near[truths > 0]))


def formants(corpora: Path) -> None:
    praat = {
        word: praat_measures.formants(_sound(corpora, word), own[:, 2], ceiling)[0]
        for letters, ceiling in GROUPS.values()
        for word, own in _references(corpora).items()
        if word[0] in letters
    }
    rows = [
        [
            name,
            *(
                missed(corpora, found, letters, first)
                for first in (0, FIRST_UNSEEN)
                for letters, _ in GROUPS.values()
            ),
        ]
        for name, found in {"Praat, told the ceiling": praat, "pat-measure": our_formants(corpora)}.items()
    ]
    show("Formants over 10% off (%)", ["System", *GROUPS, *(f"{each}, unseen" for each in GROUPS)], rows)


def known(_corpora: Path) -> None:
    rng, voices, truths = np.random.default_rng(0), {}, {}
    for number, (snr_db, f0, vowel, share, is_steady) in enumerate(
        product(
            (60, 20), (80, 120, 170, 230, 310, 400), known_voices.VOWELS, (0.5, 0.75, None), (True, False)
        )
    ):
        jitter, shimmer = rng.uniform([0.003, 0.02], [0.015, 0.08]) * (not is_steady)
        # Without noise, a steady voice has no finite HNR or CPP.
        level = 35 if is_steady and snr_db > 20 else snr_db
        own = known_voices.voice(
            f0, vowel, jitter=jitter, shimmer=shimmer, snr_db=level, open_share=share, seed=number
        )
        voices[f"{number:04}"] = own.samples
        wanted = {"hnr_db": level, "cpp_db": known_voices.dense_cpp(own.samples, f0), "h1h2_db": own.h1h2_db}
        truths[f"{number:04}"] = (
            snr_db,
            f0,
            wanted if is_steady else {"jitter": own.jitter, "shimmer": own.shimmer},
        )
    with tempfile.TemporaryDirectory() as name:
        ours = measured(save_all(voices, Path(name, "in"), RATE), "--summary")
    errors: dict[tuple[str, int], list[Signal]] = {}
    for row, (stem, (snr_db, f0, wanted)) in enumerate(truths.items()):
        sound = parselmouth.Sound(voices[stem], RATE)
        praat = praat_measures.perturbation(sound)
        if "cpp_db" in wanted:
            praat |= praat_measures.spectral(sound, float(np.interp(f0, [120, 220, 400], [5000, 5750, 6500])))
        for name, truth in wanted.items():
            both = np.array([ours.numbers(name)[row], praat[name]])
            errors.setdefault((name, snr_db), []).append(np.abs(both - truth) * (1 if "db" in name else 100))
    means = {key: np.mean(own, axis=0) for key, own in sorted(errors.items())}
    rows = [
        [name, "At 20 dB" if snr_db == 20 else "Clean", *own, own[0] / own[1]]
        for (name, snr_db), own in means.items()
    ]
    show(
        "Mean absolute error on known voices (dB, or points of %)",
        ["Measure", "Voices", "Ours", "Praat", "Ratio"],
        rows,
    )


def agreement(corpora: Path) -> None:
    words = [word for word in _references(corpora) if int(word[1:3]) >= FIRST_UNSEEN]
    spans = {word: _references(corpora)[word][0, :2] for word in words}
    with tempfile.TemporaryDirectory() as name:
        for word, span in spans.items():
            Path(name, f"{word}.TextGrid").write_bytes(
                textgrid.encode({"vowel": Segments(span[:1], span[1:], ["V"])}, span[1])
            )
        paths = [corpora / "hillenbrand" / word[:3] / f"{word}.flac" for word in words]
        ours = measured(*paths, "--segments", name, "--summary")
    praat = [praat_measures.perturbation(_sound(corpora, word), *spans[word]) for word in words]
    rows = [
        [
            name,
            stats.spearmanr(ours.numbers(name), [each[name] for each in praat], nan_policy="omit").statistic,
        ]
        for name in praat[0]
    ]
    show(f"Rank correlation with Praat on {len(words)} vowels", ["Measure", "Spearman's rho"], rows)


def _creak_row(name: str, rough: list[float], smooth: list[float]) -> list[object]:
    area = roc_auc_score([1] * len(rough) + [0] * len(smooth), rough + smooth)
    return [name, len(rough), *(100 * np.mean(np.array(each) > 0.5) for each in (rough, smooth)), area]


def _known_creak() -> list[object]:
    rng, voices = np.random.default_rng(0), {}
    for number, vowel in enumerate([*known_voices.VOWELS] * 20):
        f0, jitter, share = (
            rng.uniform([35, 0.08, 0.12], [75, 0.3, 0.3])
            if number % 2
            else rng.uniform([75, 0.002, 0.4], [300, 0.015, 0.8])
        )
        own = known_voices.voice(
            f0, vowel, jitter=jitter, shimmer=3 * min(jitter, 0.1), snr_db=30, open_share=share, seed=number
        )
        voices[f"{number:02}"] = own.samples
    with tempfile.TemporaryDirectory() as name:
        found = measured(save_all(voices, Path(name, "in"), RATE), "--summary").numbers("creak").tolist()
    return _creak_row("Synthetic vowels", found[1::2], found[::2])


def creak(corpora: Path) -> None:
    """Real creak is the long and irregular cycles in a held-out speaker's electroglottograph."""
    found = measured(corpora / "arctic/ksp")
    stems, time, probability, rough, smooth = (
        _stems(found),
        found.numbers("time"),
        found.numbers("creak"),
        [],
        [],
    )
    for path in sorted((corpora / "arctic/ksp").glob("*.gci")):
        periods = np.diff(closures := np.loadtxt(path))
        own = np.interp(closures[1:-1], time[stems == path.stem], probability[stems == path.stem])
        change, longer = np.abs(np.diff(np.log(periods))), np.maximum(periods[1:], periods[:-1])
        rough += own[(change > 0.2) & (longer > 1.4 * np.median(periods)) & (longer < 0.025)].tolist()
        smooth += own[(change < 0.05) & (longer < 1.2 * np.median(periods))].tolist()
    header = ["Material", "Creaky items", "Found (%)", "False alarms (%)", "Area under the ROC"]
    show("Creak", header, [_known_creak(), _creak_row("Cycles of ksp", rough, smooth)])


def speed(corpora: Path) -> None:
    speech = dict(list(edinburgh(corpora)[0].items())[::2])
    seconds = sum(map(len, speech.values())) / RATE
    with tempfile.TemporaryDirectory() as name:
        once = save_all(speech, Path(name, "once"), RATE)
        many = save_copies(speech, Path(name, "many"), RATE, COPIES)
        times = {"Praat": float(cost(sys.executable, "-m", "scripts.praat_measures", once).output)}
        for flags in "", "--summary":
            arguments = "-j", "1", *flags.split(), "-o", f"{name}/all.csv"
            times[f"pat-measure {flags}".strip()] = (
                cost(installed("pat-measure"), many, *arguments).cpu / COPIES
            )
    rows = [[each, 1000 * took / seconds, times["Praat"] / took] for each, took in times.items()]
    show("CPU on sentences at 16 kHz", ["System", "ms per second", "Speed against Praat"], rows)
