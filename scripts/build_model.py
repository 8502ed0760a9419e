"""Rebuild the built-in model from the training corpora.

For the tracker, a first model learns from the speech that has laryngograph closures. It labels the rest of
the clean speech, and a second learns from noisy and altered copies of it all. The enhancer then learns from
noisy copies, and the clusters from the speech as it is.
"""

import multiprocessing
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
import soundfile
from numpy.random import Generator

import pat_tools
from pat_tools.pat.default import DefaultModel
from scripts.recipe import mixtures, pairs, voices
from scripts.recipe.noises import Backgrounds
from scripts.recipe.voices import RATE
from scripts.signals import Signal, load, save_f0

# The other three recordings in noise/ are for evaluation.
NOISES = ("boat", "fireplace", "storm", "summer-night", "wind")
SPEECH = "arctic", "voices/train", "women"
TRACKER_EXAMPLES, ENHANCER_EXAMPLES = 8000, 10_000
# For the stages whose clusters are thrown away, and whose calibrations see all their examples.
ROUGH = {"voiced_clusters": 1, "unvoiced_clusters": 1, "calibration_frames": 20_000_000}
CREDIT = (
    "Trained on CMU ARCTIC (Kominek & Black 2003; copyright Carnegie Mellon University; closures from the "
    "ARTIC-TTS-experiments repositories), LibriSpeech (Panayotov et al. 2015, CC BY 4.0; model-labelled), "
    "synthetic voices, and noise recorded by Falcet, ezwa, Lisa Redfern, felix.blume and "
    "Digifish music (CC BY)."
)


type Write = Callable[[Generator, Path], None]  # one example, given the path of its audio


def write_all(write: Write, folder: Path, count: int, seed: int) -> Path:
    def some(numbers: range) -> None:
        for number in numbers:
            write(np.random.default_rng([seed, number]), folder / f"{number:05}.wav")

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    fork = multiprocessing.get_context("fork")  # the workers share the speech, which is large
    halves = [fork.Process(target=some, args=[range(start, count, 2)]) for start in (0, 1)]
    for half in halves:
        half.start()
    for half in halves:
        half.join()
        if half.exitcode:
            raise click.ClickException("could not write the training material")
    return folder


def pat_train(*arguments: object, **settings: int) -> None:
    changes = [f"--set={name}={value}" for name, value in settings.items()]
    subprocess.run([Path(sys.executable).with_name("pat-train"), *map(str, arguments), *changes], check=True)


@dataclass(frozen=True)
class Recipe:
    corpora: Path
    work: Path
    hold_out: list[str]
    seed: int

    def recordings(self, *folders: str) -> list[Path]:
        paths = sorted(path for folder in folders for path in (self.corpora / folder).glob("*/*.flac"))
        return [path for path in paths if path.parent.name not in self.hold_out]

    def backgrounds(self, talkers: list[Signal], rate: int) -> Backgrounds:
        names = [name for name in NOISES if name not in self.hold_out]
        return Backgrounds([load(self.corpora / "noise" / f"{name}.ogg", rate) for name in names], talkers)

    def tracker(self) -> Path:
        arctic, measured = self.recordings("arctic"), []
        for path in arctic:  # each speaker about equally often
            copies = min(3, round(100 / sum(other.parent == path.parent for other in arctic)))
            measured += [
                voices.from_closures(load(path, RATE), np.loadtxt(path.with_suffix(".gci")))
            ] * copies
        talkers = [load(path, RATE) for path in self.recordings("voices/train", "women")]
        backgrounds = self.backgrounds(talkers, RATE)

        def train(name: str, speech: list[voices.Voice], count: int, seed: int) -> Path:
            def write(rng: Generator, path: Path) -> None:
                samples, f0 = mixtures.mixture(speech[int(rng.integers(len(speech)))], backgrounds, rng)
                soundfile.write(path, samples, RATE)
                save_f0(path.with_suffix(".f0.csv"), f0[:: voices.STEP])

            folder, model = write_all(write, self.work / name, count, seed), self.work / f"{name}.h5"
            flags = "--from-scratch", "--reference-pitch", "--note", CREDIT, "--seed", seed
            pat_train(folder, "-o", model, *flags, iterations=2, calibration_epochs=10, **ROUGH)
            return model

        labeller = pat_tools.Tracker(train("first", measured, TRACKER_EXAMPLES // 3, self.seed))
        tracks = [labeller(samples, RATE) for samples in talkers]
        labelled = [
            voices.from_track(x, each.f0, each.voicing) for x, each in zip(talkers, tracks, strict=True)
        ]
        return train("tracker", measured + labelled, TRACKER_EXAMPLES, self.seed + 1)

    def enhancer(self, parent: Path) -> Path:
        talkers = [load(path, pairs.RATE) for path in self.recordings(*SPEECH)]
        backgrounds, clean = self.backgrounds(talkers, pairs.RATE), self.work / "clean"
        clean.mkdir(parents=True, exist_ok=True)

        def write(rng: Generator, path: Path) -> None:
            both, rate = pairs.pair(talkers, backgrounds, rng)
            soundfile.write(path, both[:, 0], rate)
            soundfile.write(clean / path.name, both[:, 1], rate)

        noisy = write_all(write, self.work / "noisy", ENHANCER_EXAMPLES, self.seed)
        model = self.work / "enhancer.h5"
        trained = pat_tools.load_model(parent)
        assert isinstance(trained, DefaultModel)
        pat_tools.save_model(replace(trained, enhancer=None), model)
        flags = "--init", model, "--keep-tube", "--clean", clean, "--seed", self.seed
        pat_train(
            noisy, "-o", self.work / "enhanced.h5", *flags, iterations=1, calibration_epochs=18, **ROUGH
        )
        return self.work / "enhanced.h5"

    def clusters(self, parent: Path, output: Path) -> None:
        model = pat_tools.load_model(parent)
        # Other counts start the clusters afresh.
        rough = replace(model, settings=model.settings.changed(ROUGH))
        speech = self.recordings(*SPEECH)
        pat_tools.train(speech, output=output, init=rough, preset="default", keep_tube=True, seed=self.seed)


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
@click.option("--work", type=click.Path(path_type=Path), default="build/recipe", show_default=True)
@click.option("--tracker", type=click.Path(path_type=Path), help="Keep this model's tracker.")
@click.option("--enhancer", type=click.Path(path_type=Path), help="Keep this model's tracker and enhancer.")
@click.option(
    "--hold-out",
    multiple=True,
    default=["ksp"],
    show_default=True,
    help="A speaker or noise to leave out, to test on it.",
)
@click.option("--seed", default=0, show_default=True)
def main(
    corpora: Path,
    output: Path,
    work: Path,
    tracker: Path | None,
    enhancer: Path | None,
    hold_out: list[str],
    seed: int,
) -> None:
    recipe = Recipe(corpora, work, hold_out, seed)
    recipe.clusters(enhancer or recipe.enhancer(tracker or recipe.tracker()), output)


if __name__ == "__main__":
    main()
