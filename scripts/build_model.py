"""Rebuild the built-in model from the training corpora.

The tube and a first tracker learn from altered copies of the speech that has laryngograph closures. That
tracker labels the rest of the clean speech, and a second learns from altered copies of it all. The enhancer
then learns from noisy copies, and the clusters from the speech as it is.
"""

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
from pat_tools.dsp.arrays import Floats
from pat_tools.pat.default import DefaultModel
from scripts.recipe import forks, pairs, tracker, voices
from scripts.recipe.labels import RATE, Voice
from scripts.recipe.noises import Backgrounds
from scripts.recipe.tracker import Material
from scripts.signals import Signal, load, save_f0

# The other three recordings in noise/ are for evaluation.
NOISES = ("boat", "fireplace", "storm", "summer-night", "wind")
SPEECH = "arctic", "voices/train", "women"
TRACKER_NOISES = *NOISES, "birds", "rain", "waves"
TUBE_EXAMPLES, ENHANCER_EXAMPLES = 600, 10_000
FIRST_EXAMPLES, FIRST_EPOCHS, TRACKER_EXAMPLES, TRACKER_EPOCHS = 3000, 8, 18_000, 11
# For the stages whose clusters are thrown away, and whose calibrations see all their examples.
ROUGH = {"voiced_clusters": 1, "unvoiced_clusters": 1, "calibration_frames": 20_000_000}
CREDIT = (
    "Trained on CMU ARCTIC (Kominek & Black 2003; copyright Carnegie Mellon University; closures from the "
    "ARTIC-TTS-experiments repositories), LibriSpeech (Panayotov et al. 2015, CC BY 4.0; model-labelled), "
    "speechocean762 (Zhang et al. 2021; model-labelled), synthetic voices, and noise recorded by Falcet, "
    "ezwa, Lisa Redfern, felix.blume and kvgarlic, and by Digifish music, alex36917 and Luftrum (CC BY)."
)


type Write = Callable[[Generator, Path], None]  # one example, given the path of its audio


def write_all(write: Write, folder: Path, count: int, seed: int) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    list(forks.each(lambda n: write(np.random.default_rng([seed, n]), folder / f"{n:05}.wav"), count))
    return folder


def pat_train(*arguments: object, **settings: int) -> None:
    changes = [f"--set={name}={value}" for name, value in settings.items()]
    subprocess.run([Path(sys.executable).with_name("pat-train"), *map(str, arguments), *changes], check=True)


def load_default(path: Path) -> DefaultModel:
    model = pat_tools.load_model(path)
    assert isinstance(model, DefaultModel)
    return model


@dataclass(frozen=True)
class Recipe:
    corpora: Path
    work: Path
    hold_out: list[str]
    seed: int

    def recordings(self, *folders: str) -> list[Path]:
        paths = sorted(path for folder in folders for path in (self.corpora / folder).glob("*/*.flac"))
        return [path for path in paths if path.parent.name not in self.hold_out]

    def backgrounds(self, noises: tuple[str, ...], talkers: list[Signal], rate: int) -> Backgrounds:
        names = [name for name in noises if name not in self.hold_out]
        return Backgrounds([load(self.corpora / "noise" / f"{name}.ogg", rate) for name in names], talkers)

    def tracker(self) -> DefaultModel:
        paths = self.recordings("voices/train", "women", "crowd", "children")
        talkers: list[Floats] = [load(path, RATE).astype(np.float32) for path in paths]
        backgrounds = self.backgrounds(TRACKER_NOISES, talkers, RATE)
        material = Material(backgrounds, tracker.background_pool(backgrounds, self.seed))
        measured = tracker.measured(self.recordings("arctic"))
        tube = self.tube(material, measured)
        examples = material.examples(measured, FIRST_EXAMPLES, self.seed + 1)
        first = tracker.with_networks(tube, examples, FIRST_EPOCHS, self.seed)
        speech = 2 * measured + tracker.model_labelled(first, talkers)
        examples = material.examples(speech, TRACKER_EXAMPLES, self.seed + 2)
        model = tracker.with_networks(tube, examples, TRACKER_EPOCHS, self.seed)
        pat_tools.save_model(model, self.work / "tracker.h5")
        return model

    def tube(self, material: Material, speech: list[Voice]) -> DefaultModel:
        def write(rng: Generator, path: Path) -> None:
            samples, f0 = material.example(speech, rng)
            soundfile.write(path, samples, RATE)
            save_f0(path.with_suffix(".f0.csv"), np.where(f0 < voices.HIGHEST, f0, 0))

        folder, model = (
            write_all(write, self.work / "tube", TUBE_EXAMPLES, self.seed + 3),
            self.work / "tube.h5",
        )
        flags = "--from-scratch", "--reference-pitch", "--note", CREDIT, "--seed", self.seed
        pat_train(folder, "-o", model, *flags, iterations=2, calibration_epochs=0, **ROUGH)
        return load_default(model)

    def enhancer(self, parent: DefaultModel) -> DefaultModel:
        talkers = [load(path, pairs.RATE) for path in self.recordings(*SPEECH)]
        backgrounds, clean = self.backgrounds(NOISES, talkers, pairs.RATE), self.work / "clean"
        clean.mkdir(parents=True, exist_ok=True)

        def write(rng: Generator, path: Path) -> None:
            both, rate = pairs.pair(talkers, backgrounds, rng)
            soundfile.write(path, both[:, 0], rate)
            soundfile.write(clean / path.name, both[:, 1], rate)

        noisy = write_all(write, self.work / "noisy", ENHANCER_EXAMPLES, self.seed)
        model = self.work / "enhancer.h5"
        pat_tools.save_model(replace(parent, enhancer=None), model)
        flags = "--init", model, "--keep-tube", "--clean", clean, "--seed", self.seed
        pat_train(
            noisy, "-o", self.work / "enhanced.h5", *flags, iterations=1, calibration_epochs=18, **ROUGH
        )
        return load_default(self.work / "enhanced.h5")

    def clusters(self, model: DefaultModel, output: Path) -> None:
        # Other counts start the clusters afresh.
        rough = replace(model, settings=model.settings.changed(ROUGH))
        speech = self.recordings(*SPEECH)
        pat_tools.train(speech, output=output, init=rough, preset="default", keep_tube=True, seed=self.seed)


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
@click.option("--work", type=click.Path(path_type=Path), default="build/recipe", show_default=True)
@click.option("--tracker", "old_tracker", type=click.Path(path_type=Path), help="Keep this model's tracker.")
@click.option(
    "--enhancer", "old_enhancer", type=click.Path(path_type=Path), help="Keep this model's enhancer."
)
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
    old_tracker: Path | None,
    old_enhancer: Path | None,
    hold_out: list[str],
    seed: int,
) -> None:
    recipe = Recipe(corpora, work, hold_out, seed)
    model = load_default(old_tracker) if old_tracker else recipe.tracker()
    model = (
        replace(model, enhancer=load_default(old_enhancer).enhancer)
        if old_enhancer
        else recipe.enhancer(model)
    )
    recipe.clusters(model, output)


if __name__ == "__main__":
    main()
