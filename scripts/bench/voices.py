"""Voice normalization, judged by our speaker models and by outside ones, beside Praat and WORLD."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jiwer
import numpy as np
import soundfile
import soxr
from pesq import pesq

import pat_tools
from pat_tools.formats.tables import table
from scripts.bench import converters, judges
from scripts.bench.common import RATE, run, show
from scripts.recipe import forks
from scripts.signals import Signal, load, praat_pitch

SHORT = 2.5, 7.0  # seconds
_WORK = tempfile.TemporaryDirectory()


@dataclass(frozen=True)
class Pair:
    path: Path
    target: str

    @property
    def source(self) -> str:
        return self.path.parent.name


type System = Callable[[Sequence[Pair]], list[Signal]]  # at 16 kHz


@cache
def readers(corpora: Path, sex: str) -> tuple[str, ...]:
    rows = (line.split("\t") for line in (corpora / "voices/speakers.tsv").read_text().splitlines())
    return tuple(row[0] for row in rows if row[1] == sex)


def files(corpora: Path, part: str, reader: str) -> list[Path]:
    return sorted((corpora / "voices" / part / reader).glob("*.flac"))


def pairs(corpora: Path, sources: Sequence[str], targets: Sequence[str]) -> list[Pair]:
    """Each source's short test utterances go to the targets in turn."""
    found = []
    for source in sources:
        short = [
            path
            for path in files(corpora, "test", source)
            if SHORT[0] < soundfile.info(path).duration < SHORT[1]
        ]
        found += [Pair(short[n % len(short)], target) for n, target in enumerate(targets) if target != source]
    return found


@cache
def voice(corpora: Path, reader: str, flags: str = "", seconds: float = np.inf) -> Path:
    paths, model = files(corpora, "train", reader), Path(_WORK.name, f"{reader} {flags} {seconds}.h5")
    ends = np.cumsum([soundfile.info(path).duration for path in paths])
    run(
        "lsp-train",
        *paths[: max(int(np.abs(ends - min(seconds, ends[-1])).argmin()) + 1, 1)],
        *flags.split(),
        "-o",
        model,
    )
    return model


def ours(corpora: Path, flags: str = "", training: str = "", seconds: float = np.inf) -> System:
    def system(chosen: Sequence[Pair]) -> list[Signal]:
        with tempfile.TemporaryDirectory() as name:
            for target in dict.fromkeys(pair.target for pair in chosen):
                own = [pair.path for pair in chosen if pair.target == target]
                model = voice(corpora, target, training, seconds)
                run("lsp-normalize", *own, "-m", model, *flags.split(), "--out-dir", Path(name, target))
            return [load(Path(name, pair.target, f"{pair.path.stem}.wav"), RATE) for pair in chosen]

    return system


def peer(corpora: Path, name: str) -> System:
    def system(chosen: Sequence[Pair]) -> list[Signal]:
        return [
            converters.PEERS[name](
                load(pair.path, RATE), converters.target(corpora / "voices/train" / pair.target)
            )
            for pair in chosen
        ]

    return system


def unchanged(chosen: Sequence[Pair]) -> list[Signal]:
    return [load(pair.path, RATE) for pair in chosen]


def _training(corpora: Path, names: Sequence[str], rate: int = RATE) -> dict[str, list[Signal]]:
    return {name: [load(path, rate) for path in files(corpora, "train", name)] for name in names}


def _verdict(scores: Sequence[Mapping[str, float]], chosen: Sequence[Pair]) -> tuple[float, int]:
    """The mean ratio of target to source, and the percentage taken for the target."""
    both = [
        (own[pair.target] - own[pair.source], own[pair.target] == max(own.values()))
        for own, pair in zip(scores, chosen, strict=True)
    ]
    ratio, taken = np.mean(both, axis=0)
    return float(ratio), round(100 * taken)


def word_errors(outputs: Sequence[Signal], chosen: Sequence[Pair]) -> float:
    said = [pair.path.with_suffix(".txt").read_text().strip() for pair in chosen]
    heard = forks.each(lambda number: judges.transcript(outputs[number]), len(outputs))
    return 100 * float(jiwer.wer(said, list(heard)))


def _judged(
    title: str, corpora: Path, names: Sequence[str], chosen: Sequence[Pair], systems: Mapping[str, System]
) -> None:
    speech, rows = _training(corpora, names), []
    panel = (
        judges.Mixtures(speech, RATE, cms=False),
        judges.Mixtures(speech, RATE, cms=True),
        judges.Neural(speech),
    )
    for name, system in systems.items():
        outputs = system(chosen)
        verdicts = [_verdict(list(map(judge, outputs)), chosen) for judge in panel]
        rows.append([name, verdicts[0][0], *(taken for _, taken in verdicts)])
    show(
        f"{title}, {len(chosen)} pairs",
        ["System", "LLR", "GMM %", "CMS %", "Neural %"],
        rows,
    )


def _main_systems(corpora: Path) -> dict[str, System]:
    systems: dict[str, System] = {"Unchanged": unchanged}
    systems |= {name: peer(corpora, name) for name in converters.PEERS}
    return systems | {"lsp-normalize": ours(corpora), "--no-labels": ours(corpora, "--no-labels")}


def men(corpora: Path) -> None:
    names = readers(corpora, "M")
    systems = _main_systems(corpora) | {
        "A voice from audio alone, --no-labels": ours(corpora, "--no-labels", "--no-labels"),
        "A voice from 30 s": ours(corpora, seconds=30),
        "A voice from 30 s of audio alone, --no-labels": ours(corpora, "--no-labels", "--no-labels", 30),
    }
    _judged("Ten men", corpora, names, pairs(corpora, names, names), systems)


def across(corpora: Path) -> None:
    male, female = readers(corpora, "M"), readers(corpora, "F")
    for title, sexes in {"Men to women": (male, female), "Women to men": (female, male)}.items():
        _judged(title, corpora, male + female, pairs(corpora, *sexes), _main_systems(corpora))


def fidelity(corpora: Path) -> None:
    """What is lost when nothing needs to change."""
    names = readers(corpora, "M")
    chosen = [Pair(path, name) for name in names for path in files(corpora, "test", name)]
    systems = {
        "WORLD, resynthesis alone": lambda own: [converters.copied(x) for x in unchanged(own)],
        "WORLD": peer(corpora, "WORLD"),
        **{
            f"lsp-normalize {flags}": ours(corpora, flags)
            for flags in ("--keep-pitch", "--speakers folders", "")
        },
    }
    rows = [
        [
            name,
            np.mean(
                [
                    pesq(RATE, x, y[: len(x)], "nb")
                    for x, y in zip(unchanged(chosen), system(chosen), strict=True)
                ]
            ),
        ]
        for name, system in systems.items()
    ]
    show(f"Each man into his own voice, {len(chosen)} utterances", ["System", "PESQ, narrowband"], rows)


def pitch(corpora: Path) -> None:
    """How near the output's median comes to the voice's, by two trackers that differ on creak."""
    everyone = readers(corpora, "M") + readers(corpora, "F")
    chosen, speech, rows = pairs(corpora, everyone, everyone), _training(corpora, everyone), []
    trackers: list[Callable[[Signal], Signal]] = [
        lambda x: pat_tools.pitch(x, RATE).f0,
        lambda x: praat_pitch(x, RATE),
    ]

    def medians(signals: Sequence[Signal]) -> Signal:
        tracks = (np.concatenate(list(map(track, signals))) for track in trackers)
        return np.array([12 * np.log2(np.median(f0[f0 > 0])) for f0 in tracks])

    wanted = {name: medians(own) for name, own in speech.items()}
    systems = {
        "WORLD": peer(corpora, "WORLD"),
        "lsp-normalize": ours(corpora),
        "--preset paper": ours(corpora, training="--preset paper"),
    }
    for name, system in systems.items():
        errors = np.array(
            [medians([y]) - wanted[pair.target] for y, pair in zip(system(chosen), chosen, strict=True)]
        ).T
        rows.append(
            [
                name,
                *(
                    cell
                    for own in np.abs(errors)
                    for cell in (np.median(own), round(100 * np.mean(own <= 0.25)))
                ),
            ]
        )
    header = ["System", "Median error by pat-pitch", "Within 0.25 (%)", "By Praat", "Within 0.25 (%)"]
    show(f"Median pitch in semitones, {len(chosen)} pairs", header, rows)


def _our_scores(*arguments: object) -> tuple[Signal, Signal]:
    """For each file, the ratio and the rank of each model in the order of their names."""
    run(
        "gmm-score",
        *arguments,
        "--against-own",
        "--speakers",
        "folders",
        "-o",
        path := f"{_WORK.name}/scores.csv",
    )
    found = table.read(path, "model")
    ratios, ranks = (
        found.numbers(name).reshape(-1, len(set(found.texts("model")))) for name in ("llr", "rank")
    )
    return ratios, ranks


def paper(corpora: Path) -> None:
    """Figure 2 and Table 2 by our own commands, and the same method before the outside judges."""
    names, rows = sorted(readers(corpora, "M")), []
    with tempfile.TemporaryDirectory() as name:
        models = Path(name, "models")
        run(
            "gmm-train",
            *(corpora / "voices/train" / each for each in names),
            "--preset",
            "paper",
            "--speakers",
            "folders",
            "--out-dir",
            models,
        )
        for number, target in enumerate(names):
            others = [corpora / "voices/test" / each for each in names if each != target]
            for folder in others:
                run(
                    "lsp-normalize",
                    folder,
                    "-m",
                    voice(corpora, target, "--preset paper"),
                    "--out-dir",
                    Path(name, target, folder.name),
                )
            (before, _), (after, ranks) = (
                _our_scores(*inputs, "-m", models) for inputs in (others, [Path(name, target)])
            )
            rows.append(
                [before[:, number].mean(), after[:, number].mean(), 100 * np.mean(ranks[:, number] == 1)]
            )
    table_rows = [
        [each, *row] for each, row in zip([*names, "Mean"], [*rows, list(np.mean(rows, axis=0))], strict=True)
    ]
    show("Figure 2 and Table 2", ["Voice", "LLR before", "LLR after", "Taken for the voice (%)"], table_rows)

    chosen, rows = pairs(corpora, *[readers(corpora, "M")] * 2), []
    judge = judges.Mixtures(_training(corpora, names, 8000), 8000, cms=False)
    systems = {"Unchanged": unchanged} | {
        f"--preset paper {flags}": ours(corpora, flags, "--preset paper") for flags in ("", "--no-labels")
    }
    judged = []
    for title, system in systems.items():
        narrow = [soxr.resample(y, RATE, 8000) for y in system(chosen)]
        errors = word_errors([soxr.resample(y, 8000, RATE) for y in narrow], chosen)
        judged.append([title, *_verdict(list(map(judge, narrow)), chosen), errors])
    show("The paper preset at 8 kHz, 90 pairs", ["System", "LLR", "GMM %", "Word errors %"], judged)


def identification(corpora: Path) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        for path in (corpora / "voices/test").glob("*/*.flac"):
            Path(name, "narrow", path.parent.name).mkdir(parents=True, exist_ok=True)
            soundfile.write(Path(name, "narrow", path.parent.name, path.name), load(path, 8000), 8000)
        run("gmm-train", corpora / "women", corpora / "phones", "--components", 128, "-o", f"{name}/ubm.h5")
        for number, flags in enumerate([[], ["--cms"], ["--preset", "paper"], ["--init", f"{name}/ubm.h5"]]):
            run(
                "gmm-train",
                corpora / "voices/train",
                *flags,
                "--speakers",
                "folders",
                "--out-dir",
                f"{name}/{number}",
            )
            scores = (
                _our_scores(test, "-m", f"{name}/{number}")
                for test in (corpora / "voices/test", f"{name}/narrow")
            )
            rows.append(
                [
                    " ".join(["gmm-train", *flags]).replace(f"{name}/", ""),
                    *(100 * np.mean(ratios.max(axis=1) == 0) for ratios, _ in scores),
                ]
            )
    show(
        "Test utterances identified among 14 speakers (%)",
        ["Models", "At 16 kHz", "Resampled to 8 kHz"],
        rows,
    )
