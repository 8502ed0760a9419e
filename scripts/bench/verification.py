"""gmm-score on readers that the background model never heard, beside Resemblyzer."""

import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from scipy import signal

import pat_tools
from pat_tools.gmm.detection import detection
from scripts.bench import judges
from scripts.bench.common import RATE, Signals, installed, run, save_all, show, with_noise
from scripts.signals import Signal, load, telephone

SECONDS, TESTS, ENROLLING = 3, 6, 10
type Speakers = Mapping[str, Sequence[Signal]]


def conditions(corpora: Path) -> dict[str, Callable[[Signals], Signals]]:
    room = load(corpora / "rooms/room-a-side.flac", RATE)

    def each(change: Callable[[Signal], Signal]) -> Callable[[Signals], Signals]:
        return lambda speech: {stem: change(x) for stem, x in speech.items()}

    return {
        "Clean": dict,
        "Telephone": each(telephone),
        "White, 15 dB": lambda speech: with_noise(speech, corpora, "white", 15),
        "coffee-shop, 10 dB": lambda speech: with_noise(speech, corpora, "coffee-shop", 10),
        "Room": each(lambda x: signal.fftconvolve(x, room)[: len(x)]),
    }


def recordings(folder: Path, pattern: str = "*/") -> dict[str, list[Signal]]:
    return {
        own.name: [load(path, RATE) for path in sorted(own.glob("*.flac"))]
        for own in sorted(folder.glob(pattern))
    }


def _halves(speakers: Speakers, count: int) -> tuple[Speakers, Speakers]:
    """The last recordings are tested, and the rest enrol."""
    return {name: own[:-count][-2 * ENROLLING :] for name, own in speakers.items()}, {
        name: own[-count:] for name, own in speakers.items()
    }


def groups(corpora: Path) -> dict[str, tuple[Speakers, Speakers]]:
    """For each, the speech that enrols and the speech that is tested."""
    words = {
        name: own
        for name, own in recordings(corpora / "hillenbrand", "[mw]*/").items()
        if int(name[1:]) >= 20 and len(own) == 12
    }
    studio = {name: own[:21] for name, own in recordings(corpora / "arctic").items()}
    return {
        "14 readers": (recordings(corpora / "voices/train"), recordings(corpora / "voices/test")),
        "4 speakers in one studio": _halves(studio, 11),
        f"{len(words)} speakers of the same few words": (
            {name: own[0::3] + own[1::3] for name, own in words.items()},
            {name: [np.concatenate(own[2::3])] for name, own in words.items()},
        ),
    }


def _tests(speakers: Speakers) -> Signals:
    return {
        f"{name}-{number}": x[: SECONDS * RATE]
        for name, own in speakers.items()
        for number, x in enumerate(own[: TESTS if len(speakers) > 4 else None])
    }


def _enrol(speakers: Speakers, folder: Path) -> Path:
    (audio := folder / "enrol").mkdir()
    for name, own in speakers.items():
        save_all({str(number): x for number, x in enumerate(own)}, audio / name, RATE)
    run("gmm-train", audio, "--speakers", "folders", "--out-dir", folder / "models")
    return folder / "models"


def _scores(tests: Signals, models: Path, names: Sequence[str], *flags: str) -> Signal:
    """Of shape (tests, speakers). A test in which no speech was found scores 0."""
    with tempfile.TemporaryDirectory() as name:
        command = installed("gmm-score"), save_all(tests, Path(name, "in"), RATE), "-m", models, *flags
        text = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout
    rows = [line.split(",") for line in text.splitlines()[1:]]
    found = {(Path(row[0]).stem, row[1]): float(row[6] or 0) for row in rows}
    return np.array([[found[test, each] for each in names] for test in tests])


def _strangers(tests: Signals, models: Path, names: Sequence[str], truth: Signal) -> Signal:
    """Each test's scores by the other speakers, when its own speaker has no model."""
    found = []
    for name, own in zip(names, truth.T, strict=True):
        scorer = pat_tools.Scorer([models / f"{each}.h5" for each in names if each != name])
        found += [[each.score or 0 for each in scorer(x, RATE)] for x in compress(tests.values(), own)]
    return np.array(found)


def accuracy(corpora: Path) -> None:
    changes, errors, decisions, unknown = conditions(corpora), [], [], []
    for title, (enrolling, tested) in groups(corpora).items():
        tests, names = _tests(tested), list(enrolling)
        truth = np.array([[test.rpartition("-")[0] == each for each in names] for test in tests])
        neural = judges.Neural({name: own[:ENROLLING] for name, own in enrolling.items()})
        with tempfile.TemporaryDirectory() as name:
            models, heard = _enrol(enrolling, Path(name)), [change(tests) for change in changes.values()]
            own, alone = (
                [_scores(each, models, names, flag) for each in heard] for flag in ("--cohort", "--no-cohort")
            )
            strangers = _strangers(tests, models, names, truth)
        peer = [np.array([list(neural(x).values()) for x in each.values()]) for each in heard]
        for system, scores in ("gmm-score", own), ("gmm-score --no-cohort", alone), ("Resemblyzer", peer):
            rates = [100 * detection(each[truth], each[~truth]).eer for each in scores]
            errors.append([title, system, *rates, float(np.mean(rates))])
        unknown.append(
            [title, *(100 * float((each > 0).mean()) for each in (strangers, strangers.max(axis=1)))]
        )
        for condition, each in zip(changes, own, strict=True):
            shares = truth[np.arange(len(each)), each.argmax(axis=1)], each[truth] <= 0, each[~truth] > 0
            cllr = detection(each[truth], each[~truth]).cllr
            decisions.append([title, condition, *(100 * float(own.mean()) for own in shares), cllr])
    show("Equal error rate (%)", ["Speakers", "System", *changes, "Mean"], errors)
    show(
        "Decisions (%)",
        ["Speakers", "Condition", "Identified", "Own, match 0", "Others, match 1", "Cllr"],
        decisions,
    )
    show(
        "Clean speech of a speaker who has no model (%)",
        ["Speakers", "Rows with match 1", "Recordings with any"],
        unknown,
    )


def enrolment(corpora: Path) -> None:
    """The same conditions on the other side: the models have them, and the tests are clean."""
    enrolling, tested = recordings(corpora / "voices/train"), _tests(recordings(corpora / "voices/test"))
    truth, rows = np.array([[test.rpartition("-")[0] == each for each in enrolling] for test in tested]), []
    for condition, change in conditions(corpora).items():
        heard = {
            name: list(change({f"{name}{n}": x for n, x in enumerate(own)}).values())
            for name, own in enrolling.items()
        }
        with tempfile.TemporaryDirectory() as name:
            scores = _scores(tested, _enrol(heard, Path(name)), list(heard))
        eer, _, cllr = detection(scores[truth], scores[~truth])
        rows.append([condition, 100 * eer, cllr])
    show("Enrolled in each condition, and tested clean", ["Condition", "EER (%)", "Cllr"], rows)
