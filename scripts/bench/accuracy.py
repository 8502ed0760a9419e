"""Pitch accuracy on speech and song, in noise and rooms, and on synthetic voices."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pat_tools.dsp.tracks import metrics
from pat_tools.dsp.tracks.contour import Contour
from scripts import synthetic
from scripts.bench.common import (
    RATE,
    Signals,
    counts,
    edinburgh,
    every_tenth,
    pat_pitch,
    score,
    show,
    with_noise,
)
from scripts.bench.conditions import CORPORA, NOISES, ROOMS, Condition, condition, figures, is_for_choosing
from scripts.bench.peers import PEERS, fcpe
from scripts.signals import HOP

SHIFTS = np.arange(-8, 9, 2) / 1000  # seconds
PAPER = "--preset", "paper"
CALIBRATION_BINS = 10


def _peer(name: str, speech: Signals, truths: Signals) -> Signals:
    return {stem: PEERS[name](speech[stem]).at(np.arange(len(f0)) * HOP) for stem, f0 in truths.items()}


def _later(signals: Signals, first: int = 26) -> Signals:
    """The sentences from `first` on. Settings are chosen on 001 to 025."""
    return {stem: each for stem, each in signals.items() if int(stem[2:]) >= first}


def _peer_tracks(peer: str, case: Condition) -> Signals:
    """At the time shift, and for torchfcpe the threshold, that gives the lowest FFE."""

    def read(contours: Iterable[Contour], shift: float) -> Signals:
        pairs = zip(case.truths.items(), contours, strict=True)
        return {stem: contour.at(np.arange(len(f0)) * HOP - shift) for (stem, f0), contour in pairs}

    def errors(tracks: Signals) -> tuple[float, float]:
        """Voicing is read from the nearest frame, so shifts can tie in FFE. Then cents decide."""
        found = figures(tracks, case.truths)
        return found["FFE"], found["Cents"]

    limit = [case.ceiling] if case.ceiling else []
    found = [fcpe(x) if peer == "torchfcpe" else [PEERS[peer](x, *limit)] for x in case.speech.values()]
    return min(
        (read(contours, shift) for contours in zip(*found, strict=True) for shift in SHIFTS), key=errors
    )


def accuracy(corpora: Path) -> None:
    cases = {name: condition(corpora, name) for name in (*CORPORA, *NOISES, *ROOMS)}
    ours = {name: pat_pitch(case.speech) for name, case in cases.items()}
    tracks = {
        peer: {name: _peer_tracks(peer, case) for name, case in cases.items()}
        for peer in (*PEERS, "torchfcpe")
    }
    tracks["pat-pitch"] = {name: f0 for name, (f0, _) in ours.items()}

    def compare(title: str, columns: dict[str, tuple[str, str]], *, unseen: bool = False) -> None:
        def figure(tracker: str, name: str, measure: str) -> float:
            truths = {k: f0 for k, f0 in cases[name].truths.items() if not (unseen and is_for_choosing(k))}
            return figures(tracks[tracker][name], truths)[measure]

        rows = {tracker: [figure(tracker, *each) for each in columns.values()] for tracker in tracks}
        *peers, own = rows.values()
        rows["Ratio to the best of the first three"] = list(own / np.min(peers[:-1], axis=0))
        rows["Ratio to the best of all four"] = list(own / np.min(peers, axis=0))
        show(title, ["Tracker", *columns], [[name, *row] for name, row in rows.items()])

    across = {
        f"{measure}, {name}": (name, measure) for measure in ("FFE", "Core FFE", "Cents") for name in CORPORA
    }
    degraded = {name: (name, "FFE") for name in (*NOISES, *ROOMS)}
    for title, unseen in ("All recordings", False), ("Recordings that chose no setting", True):
        compare(title, across, unseen=unseen)
        compare(f"{title}: FFE in noise and rooms", degraded, unseen=unseen)
    compare("Edinburgh", {measure: ("fda", measure) for measure in metrics.MEASURES})
    errors = [_calibration_error(voicing, cases[name].truths) for name, (_, voicing) in ours.items()]
    show("Expected calibration error of `voicing` (%)", list(cases), [errors])


def _calibration_error(voicing: Signals, truths: Signals) -> float:
    said = np.concatenate([voicing[stem][: len(f0)] for stem, f0 in truths.items()])
    gaps = said - (np.concatenate(list(truths.values())) > 0)
    bins = np.minimum((said * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(100 * np.abs(np.bincount(bins, gaps)).sum() / len(said))


def paper(corpora: Path) -> None:
    """The paper's Table 2."""
    clean, truths = edinburgh(corpora)
    f0, _ = pat_pitch(clean, *PAPER)
    printed, _ = pat_pitch(_later(clean), *PAPER, "--set", "aperiodic=0")
    rows = [
        ["`--preset paper`", *score(f0, truths).values()],
        ["Every tenth sentence", *score(f0, every_tenth(truths)).values()],
        ["Sentences 026-050", *score(f0, _later(truths)).values()],
        ["The same with `--set aperiodic=0`", *score(printed, _later(truths)).values()],
    ]
    show("The paper preset", ["Run", *metrics.MEASURES], rows)


def given_voicing(corpora: Path) -> None:
    """The paper's Tables 3 and 5."""
    clean, truths = edinburgh(corpora)
    rapt = _peer("RAPT", clean, truths)
    agreed = {stem: f0 * (rapt[stem] > 0) for stem, f0 in truths.items()}
    trackers = {"pat-pitch": (), "`--preset paper`": PAPER}
    tracks = {name: pat_pitch(clean, *flags, voicing=truths)[0] for name, flags in trackers.items()}
    rows = []
    for name, f0 in (tracks | {"RAPT": rapt}).items():
        sexes = [
            {stem: each for stem, each in agreed.items() if stem.startswith(who)} for who in ("rl", "sb")
        ]
        squares = [
            metrics.intervals(counts(f0, part), 0)[:, metrics.MEASURES.index("RMS")] ** 2 for part in sexes
        ]
        figures = score(f0, agreed)
        rows.append(
            [name, figures["GPE"], figures["RMS"], *(f"{low:.1f} to {high:.1f}" for low, high in squares)]
        )
    show(
        "Voicing given, on frames that RAPT also calls voiced",
        ["Tracker", "GPE", "RMS", "MSE, man", "MSE, woman"],
        rows,
    )

    rows = []
    for name, flags in trackers.items():
        for snr in 10, 5, 0:
            f0, _ = pat_pitch(with_noise(_later(clean, 41), corpora, "white", snr), *flags, voicing=truths)
            against = score(f0, _later(truths, 41)), score(f0, _later(tracks[name], 41))
            rows.append([name, snr, *(figures[measure] for figures in against for measure in ("GPE", "RMS"))])
    header = ["Tracker", "SNR", "GPE", "RMS", "GPE against its clean track", "RMS against it"]
    show("Voicing given, in white noise, sentences 041-050", header, rows)


def voices(_corpora: Path) -> None:
    """Four vowels at each pitch, each gliding through one semitone."""
    pitches = 52, 60, 80, 120, 200, 300, 450, 600, 800, 960
    made = {f"{f0}-{name}": synthetic.vowel(f0, name=name, glide=1) for f0 in pitches for name in "aiue"}
    full = {stem: samples for stem, (samples, _) in made.items()}
    narrow = {stem: synthetic.telephone(samples, RATE) for stem, samples in full.items()}
    rows = []
    for band, speech in ("full band", full), ("300-3400 Hz", narrow):
        tracks, _ = pat_pitch(speech)
        wrong, cents = [], []
        for f0 in pitches:
            pairs = [(tracks[stem], truth) for stem, (_, truth) in made.items() if stem.startswith(f"{f0}-")]
            ratios = np.concatenate([(a / np.maximum(b, 1))[synthetic.steady(b) & (b > 0)] for a, b in pairs])
            right = np.abs(ratios - 1) <= 0.2
            wrong.append(f"{100 * (1 - right.mean()):.1f}")
            cents.append(
                f"{np.sqrt(np.mean((1200 * np.log2(ratios[right])) ** 2)):.0f}" if right.any() else "-"
            )
        rows += [[f"Missed or gross (%), {band}", *wrong], [f"RMS (cents), {band}", *cents]]
    show("Synthetic vowels", ["Hz", *map(str, pitches)], rows)
