"""Build the background speaker model. It needs the `bench` extra, and Debian's apt-get for more voices.

It hears neither the readers of voices/, phones/ and arctic/, nor the noises and rooms for evaluation.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

import pat_tools
from pat_tools.gmm.background.model import Background
from scripts.build_model import NOISES
from scripts.recipe import background, forks, library
from scripts.recipe.library import RATE, Clips
from scripts.recipe.pairs import Pairs
from scripts.recipe.sessions import Sessions
from scripts.signals import Signal, load

SHARES = {"crowd": 0.5, "children": 0.1, "women": 0.1, "packages": 0.3}  # of the groups
GROUPS, OTHER_SOUNDS, LEAST_SECONDS, LEAST_CLIPS = 400, 4000, 25, 8
CREDIT = (
    "Trained on speechocean762 (Zhang et al. 2021), six readers of LibriSpeech (Panayotov et al. 2015, "
    "CC BY 4.0), and the Debian packages' voices and the noises that docs/training.md lists."
)


def by_pitch(speakers: Clips) -> Clips:
    def median(clips: Sequence[Signal]) -> float:
        f0 = pat_tools.pitch(np.concatenate(clips)[: 20 * RATE], RATE).f0
        return float(np.median(f0[f0 > 0]))

    return Clips(sorted(speakers.groups, key=median))


def sessions(corpora: Path) -> Sessions:
    pairs = Pairs(*library.libraries([], [corpora / "noise" / f"{name}.ogg" for name in NOISES]), [])
    found = [
        Clips(
            [
                [load(path, RATE) for path in sorted(own.glob("*.flac"))]
                for own in sorted(corpora.glob(f"{name}/*/"))
            ]
        )
        for name in list(SHARES)[:-1]
    ]
    voices = pairs.wideband.speech.groups
    found.append(
        Clips(
            [own for own in voices if len(own) >= LEAST_CLIPS and sum(map(len, own)) > LEAST_SECONDS * RATE]
        )
    )
    return Sessions(pairs, list(map(by_pitch, found)), list(SHARES.values()))


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
@click.option("--seed", default=0, show_default=True)
def main(corpora: Path, output: Path, seed: int) -> None:
    source, rng = sessions(corpora), np.random.default_rng(seed)
    groups = list(forks.drawn(source.group, GROUPS, seed))
    sounds = list(forks.drawn(source.other_sound, OTHER_SOUNDS, seed + 1))
    detector = background.detector(
        sounds + [each for group in groups for each in (*group.tests, group.enrolments[0])], rng
    )
    start = Background(detector, [], [], detector)
    model = background.mixtures(start, groups, rng)

    # A user's speakers are unlike the mixtures' own. So half of the trials are by mixtures of other corpora.
    def trials(number: int) -> list[Signal]:
        if number == 0:
            return background.trials(model, groups)
        found = []
        for corpora in {0, 1}, {2, 3}:
            others = background.mixtures(start, [each for each in groups if each.corpus not in corpora], rng)
            found.append(background.trials(others, [each for each in groups if each.corpus in corpora]))
        return background.joined(found)

    inputs, cues, truth = background.joined(list(forks.each(trials, 2)))
    summary = {
        "speakers": sum(len(each.groups) for each in source.corpora),
        "tests": len(truth),
        "seed": seed,
        "notes": [CREDIT],
    }
    pat_tools.save_model(
        replace(model, calibration=background.calibration(inputs, cues, truth, rng), summary=summary),
        output,
    )


if __name__ == "__main__":
    main()
