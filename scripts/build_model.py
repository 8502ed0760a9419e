"""Rebuild the built-in model from the training corpora.

The tube and a first tracker learn from altered copies of the speech that has laryngograph closures. That
tracker labels the rest of the clean speech, and the offline and live trackers learn from altered copies of it
all. The enhancers then learn from noisy copies, and the clusters from the speech as it is.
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
from scripts.recipe import enhancers, forks, labels, library, tracker, voices
from scripts.recipe.labels import RATE, Voice
from scripts.recipe.noises import Backgrounds
from scripts.recipe.pairs import Pairs
from scripts.recipe.tracker import Material
from scripts.signals import load, save_f0

# The other three recordings in noise/ are for evaluation.
NOISES = ("boat", "fireplace", "storm", "summer-night", "wind", "birds", "rain", "waves")
SPEECH = "arctic", "voices/train", "women"
TUBE_EXAMPLES = 600
FIRST_EXAMPLES, FIRST_EPOCHS, TRACKER_EXAMPLES, TRACKER_EPOCHS = 3000, 8, 18_000, 11
# For the stages whose clusters are thrown away, and whose calibrations see all their examples.
ROUGH = {"voiced_clusters": 1, "unvoiced_clusters": 1, "calibration_frames": 20_000_000}
CREDIT = (
    "Trained on CMU ARCTIC (Kominek & Black 2003; copyright Carnegie Mellon University; closures from the "
    "ARTIC-TTS-experiments repositories), LibriSpeech (Panayotov et al. 2015, CC BY 4.0; model-labelled), "
    "speechocean762 (Zhang et al. 2021; model-labelled), synthetic voices, and noise recorded by Falcet, "
    "ezwa, Lisa Redfern, felix.blume and kvgarlic, and by Digifish music, alex36917 and Luftrum (CC BY). "
    "The enhancers also learnt from sounds in Debian's packages of Tux Paint, KLettres, KTuberling, Fish "
    "Fillets, Widelands, LinCity-NG, Colobot, QABCs, Red Eclipse and Scratch "
    "(GPL or CC BY-SA), Asterisk (CC BY and CC BY-SA), "
    "Festvox's Russian voice (Nickolay V. Shmyrev) and Sonic Pi (CC0)."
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

    def noises(self) -> list[Path]:
        return [self.corpora / "noise" / f"{name}.ogg" for name in NOISES if name not in self.hold_out]

    def tracker(self) -> DefaultModel:
        paths = self.recordings("voices/train", "women", "crowd", "children")
        talkers: list[Floats] = [load(path, RATE).astype(np.float32) for path in paths]
        backgrounds = Backgrounds([load(path, RATE) for path in self.noises()], talkers)
        material = Material(backgrounds, tracker.background_pool(backgrounds, self.seed))
        measured = tracker.measured(self.recordings("arctic"))
        tube = self.tube(material, measured)
        examples = material.examples(measured, FIRST_EXAMPLES, self.seed + 1)
        first = replace(tube, networks=tracker.networks(tube, examples, FIRST_EPOCHS, self.seed))
        speech = 2 * measured + tracker.model_labelled(first, talkers)
        examples = material.examples(speech, TRACKER_EXAMPLES, self.seed + 2)
        offline, live = (
            tracker.networks(tube, examples, TRACKER_EPOCHS, self.seed, live=each) for each in (False, True)
        )
        model = replace(tube, networks=offline, live_networks=live)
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

    def pairs(self) -> Pairs:
        speech = self.recordings(*SPEECH, "crowd", "children")
        measured = [
            (
                samples := load(path, RATE),
                labels.from_closures(np.loadtxt(path.with_suffix(".gci")), len(samples)),
            )
            for path in self.recordings("arctic")
        ]
        return Pairs(*library.libraries(speech, self.noises()), measured)

    def clusters(self, model: DefaultModel, output: Path) -> None:
        # Other counts start the clusters afresh.
        rough = replace(model, settings=model.settings.changed(ROUGH))
        speech = self.recordings(*SPEECH)
        pat_tools.train(speech, output=output, init=rough, preset="default", keep_tube=True, seed=self.seed)


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
@click.option("--work", type=click.Path(path_type=Path), default="build/recipe", show_default=True)
@click.option("--tracker", "old_tracker", type=click.Path(path_type=Path), help="Keep this model's trackers.")
@click.option(
    "--enhancer", "old_enhancer", type=click.Path(path_type=Path), help="Keep this model's enhancers."
)
@click.option("--continue", "start", type=click.Path(path_type=Path), help="Train this one's enhancers on.")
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
    start: Path | None,
    hold_out: list[str],
    seed: int,
) -> None:
    recipe = Recipe(corpora, work, hold_out, seed)
    work.mkdir(parents=True, exist_ok=True)
    model = load_default(old_tracker) if old_tracker else recipe.tracker()
    if old_enhancer:
        old = load_default(old_enhancer)
        model = replace(model, enhancer=old.enhancer, live_enhancer=old.live_enhancer)
    else:
        model = enhancers.with_enhancers(
            model, recipe.pairs(), work, seed, load_default(start) if start else None
        )
    recipe.clusters(model, output)


if __name__ == "__main__":
    main()
