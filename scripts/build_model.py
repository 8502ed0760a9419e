"""Rebuild the built-in model from the training corpora.

A first model learns from the speech that has laryngograph closures. It labels the rest of the clean
speech, and the final model learns from noisy and altered copies of it all.
"""

import multiprocessing
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import soundfile

import pat_tools
from scripts.recipe import mixtures, voices
from scripts.recipe.noises import Backgrounds
from scripts.recipe.voices import RATE
from scripts.signals import load, save_f0

# The other three recordings in noise/ are for evaluation.
NOISES = ("boat", "fireplace", "storm", "summer-night", "wind")
CREDIT = (
    "Trained on CMU ARCTIC (Kominek & Black 2003; copyright Carnegie Mellon University; closures from the "
    "ARTIC-TTS-experiments repositories), LibriSpeech (Panayotov et al. 2015, CC BY 4.0; model-labelled), "
    "synthetic voices, and noise recorded by Falcet, ezwa, Lisa Redfern, felix.blume and "
    "Digifish music (CC BY)."
)


@dataclass(frozen=True)
class Material:
    speech: list[voices.Voice]
    backgrounds: Backgrounds
    folder: Path
    seed: int

    def write(self, numbers: range) -> None:
        for number in numbers:
            rng = np.random.default_rng([self.seed, number])
            samples, f0 = mixtures.mixture(
                self.speech[int(rng.integers(len(self.speech)))], self.backgrounds, rng
            )
            soundfile.write(self.folder / f"{number:05}.wav", samples, RATE)
            save_f0(self.folder / f"{number:05}.f0.csv", f0[:: voices.STEP])


def train(material: Material, count: int, epochs: int, output: Path) -> None:
    shutil.rmtree(material.folder, ignore_errors=True)
    material.folder.mkdir(parents=True)
    fork = multiprocessing.get_context("fork")  # the workers share the speech, which is large
    halves = [fork.Process(target=material.write, args=[range(start, count, 2)]) for start in (0, 1)]
    for half in halves:
        half.start()
    for half in halves:
        half.join()
        if half.exitcode:
            raise click.ClickException("could not write the training material")
    command = [Path(sys.executable).with_name("pat-train"), material.folder, "-o", output, "--note", CREDIT]
    command += ["--from-scratch", "--reference-pitch", "--iterations", "2", "--seed", str(material.seed)]
    command += ["--set", f"calibration_epochs={epochs}", "--set", "calibration_frames=10000000"]
    subprocess.run(list(map(str, command)), check=True)


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
@click.option("--work", type=click.Path(path_type=Path), default="build/recipe", show_default=True)
@click.option("--examples", default=8000, show_default=True, help="Recordings for the final model.")
@click.option("--epochs", default=10, show_default=True)
@click.option(
    "--hold-out",
    multiple=True,
    default=["ksp"],
    show_default=True,
    help="A speaker or noise to leave out, to test on it.",
)
@click.option("--seed", default=0, show_default=True)
def main(
    corpora: Path, output: Path, work: Path, examples: int, epochs: int, hold_out: list[str], seed: int
) -> None:
    def recordings(*folders: str) -> list[Path]:
        paths = sorted(path for folder in folders for path in (corpora / folder).glob("*/*.flac"))
        return [path for path in paths if path.parent.name not in hold_out]

    arctic = recordings("arctic")
    measured = []
    for path in arctic:  # each speaker about equally often
        copies = min(3, round(100 / sum(other.parent == path.parent for other in arctic)))
        measured += [voices.from_closures(load(path, RATE), np.loadtxt(path.with_suffix(".gci")))] * copies
    talkers = [load(path, RATE) for path in recordings("voices/train", "women")]
    noises = [load(corpora / "noise" / f"{name}.ogg", RATE) for name in NOISES if name not in hold_out]
    backgrounds = Backgrounds(noises, talkers)

    train(Material(measured, backgrounds, work / "first", seed), examples // 3, epochs, work / "first.h5")
    labeller = pat_tools.Tracker(work / "first.h5")
    tracks = [labeller(samples, RATE) for samples in talkers]
    labelled = [
        voices.from_track(x, track.f0, track.voicing) for x, track in zip(talkers, tracks, strict=True)
    ]
    train(Material(measured + labelled, backgrounds, work / "final", seed + 1), examples, epochs, output)


if __name__ == "__main__":
    main()
