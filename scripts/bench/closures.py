"""Pitch marks against the glottal closures of CMU ARCTIC, beside Praat's."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from parselmouth import Sound
from parselmouth.praat import call

import pat_tools
from pat_tools.dsp.signal.stream import from_array
from pat_tools.lsp import analysis
from pat_tools.lsp.settings import DefaultVoiceSettings
from pat_tools.pat.vocoder.parameters import SpeechParameters
from scripts.bench.common import RATE, show
from scripts.signals import Signal, load

LONGEST_CYCLE, NEAR = 0.02, 0.00025  # seconds


def ours(samples: Signal) -> Signal:
    parameters = SpeechParameters.of(from_array(samples, RATE), pat_tools.pitch(samples, RATE).f0)
    plan = analysis.analyse(parameters, DefaultVoiceSettings(), with_levels=False, with_lsps=False).plan()
    return plan.sources / RATE


def praat(method: str, samples: Signal) -> Signal:
    sides = (True, False) if method == "peaks" else ()
    points = call(Sound(samples, RATE), f"To PointProcess (periodic, {method})", 60, 600, *sides)
    return np.asarray(call(points, "To Matrix").values[0])


def compare(marks: Signal, closures: Signal) -> tuple[Signal, Signal, float]:
    """The number of marks in each reference cycle, the errors where it is one, and the marks in no cycle."""
    gaps = np.diff(closures)
    inner = (gaps[:-1] < LONGEST_CYCLE) & (gaps[1:] < LONGEST_CYCLE)
    first, last = (
        np.searchsorted(marks, (closures[1:-1] + side)[inner]) for side in (-gaps[:-1] / 2, gaps[1:] / 2)
    )
    strays = np.abs(marks[:, None] - closures).min(axis=1) > LONGEST_CYCLE / 4
    return (
        np.asarray(last - first),
        marks[first[last - first == 1]] - closures[1:-1][inner][last - first == 1],
        float(strays.sum()),
    )


def marks(corpora: Path) -> None:
    systems: dict[str, Callable[[Signal], Signal]] = {
        f"Praat, {each}": partial(praat, each) for each in ("cc", "peaks")
    }
    paths, rows = sorted((corpora / "arctic").glob("*/*.flac")), []
    for name, system in (systems | {"pat-tools": ours}).items():
        counts, errors, strays = map(
            np.hstack,
            zip(
                *(compare(system(load(path, RATE)), np.loadtxt(path.with_suffix(".gci"))) for path in paths),
                strict=True,
            ),
        )
        shares = (
            np.mean(counts == 1),
            np.mean(counts == 0),
            np.mean(counts > 1),
            float(strays.sum()) / len(counts),
            np.mean(np.abs(errors) <= NEAR),
        )
        rows.append([name, *(f"{100 * share:.1f}" for share in shares), 1000 * errors.std()])
    show(
        "Pitch marks",
        [
            "System",
            "One mark (%)",
            "None (%)",
            "Several (%)",
            "Strays (%)",
            "Within 0.25 ms (%)",
            "Deviation (ms)",
        ],
        rows,
    )
