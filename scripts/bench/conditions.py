"""The recordings that pitch trackers are scored on, and the measures that compare corpora."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage, signal

from pat_tools.dsp.tracks.contour import GROSS
from scripts.bench.common import RATE, Signals, edinburgh, labelled, score, with_noise
from scripts.signals import load

CORPORA = "fda", "ksp", "singing"
NOISES = {
    f"{kind} {snr} dB": (kind, snr)
    for kind, snr in [("white", 10), ("white", 0), ("coffee-shop", 5), ("city", 0)]
}
ROOMS = "room-a-front", "room-a-side"
FIRST_SINGERS = "Ani", "abjones", "annar", "bobon"
EDGE = 2  # frames on each side of a change in the reference's voicing, where corpora disagree


@dataclass(frozen=True)
class Condition:
    speech: Signals
    truths: Signals
    ceiling: float | None = None  # Hz up to which the peers search, in place of their own limit


def condition(corpora: Path, name: str) -> Condition:
    """One of the CORPORA, or the Edinburgh database in one of the NOISES or ROOMS."""
    if name == "singing":
        return Condition(*labelled(corpora / name), ceiling=1000)
    speech, truths = labelled(corpora / "arctic" / name) if name == "ksp" else edinburgh(corpora)
    if name in NOISES:
        speech = with_noise(speech, corpora, *NOISES[name])
    elif name in ROOMS:
        response = load(corpora / "rooms" / f"{name}.flac", RATE)
        direct = int(np.abs(response).argmax())
        speech = {
            stem: signal.fftconvolve(x, response)[direct : direct + len(x)] for stem, x in speech.items()
        }
    return Condition(speech, truths)


def is_for_choosing(stem: str) -> bool:
    """Whether settings may be chosen on this recording: Edinburgh's 001 to 025, and the first singers."""
    return int(stem[2:]) <= 25 if stem[:2] in ("rl", "sb") else stem.split("_")[0] in FIRST_SINGERS


def figures(estimates: Signals, truths: Signals) -> dict[str, float]:
    """The measures of `pat-eval`, the FFE of the core frames, and their mean error in cents unless gross."""
    truth = np.concatenate(list(truths.values()))
    f0 = np.concatenate([estimates[stem][: len(each)] for stem, each in truths.items()])
    near = [
        ndimage.uniform_filter1d(1.0 * (each > 0), 2 * EDGE + 1, mode="nearest") for each in truths.values()
    ]
    core = np.abs(np.concatenate(near) - 0.5) > 0.49
    fine = core & (truth > 0) & (np.abs(f0 - truth) <= GROSS * truth)
    return score(estimates, truths) | {
        "Core FFE": score({"": f0[core]}, {"": truth[core]})["FFE"],
        "Cents": float(np.abs(1200 * np.log2(f0[fine] / truth[fine])).mean()),
    }
