"""Pitch accuracy on the Edinburgh database, and on synthetic voices."""

from pathlib import Path

import numpy as np

from pat_tools.dsp.tracks import metrics
from scripts import synthetic
from scripts.bench.common import (
    RATE,
    Signals,
    counts,
    edinburgh,
    every_tenth,
    labelled,
    pat_pitch,
    score,
    show,
    with_noise,
)
from scripts.bench.peers import PEERS
from scripts.signals import HOP

NOISES = ("white", 10), ("white", 0), ("coffee-shop", 5), ("city", 0)
PAPER = "--preset", "paper"
CALIBRATION_BINS = 10


def _peer(name: str, speech: Signals, truths: Signals) -> Signals:
    return {stem: PEERS[name](speech[stem]).at(np.arange(len(f0)) * HOP) for stem, f0 in truths.items()}


def _later(signals: Signals, first: int = 26) -> Signals:
    """The sentences from `first` on. Settings are chosen on 001 to 025."""
    return {stem: each for stem, each in signals.items() if int(stem[2:]) >= first}


def accuracy(corpora: Path) -> None:
    clean, truths = edinburgh(corpora)
    conditions = {"clean": clean} | {
        f"{kind} {snr} dB": with_noise(clean, corpora, kind, snr) for kind, snr in NOISES
    }
    ours = {name: pat_pitch(speech) for name, speech in conditions.items()}
    tracks = {peer: [_peer(peer, speech, truths) for speech in conditions.values()] for peer in PEERS}
    tracks["pat-pitch"] = [f0 for f0, _ in ours.values()]
    header = ["Tracker", *metrics.MEASURES, *list(conditions)[1:]]
    for title, part in ("All sentences", truths), ("Sentences 026-050", _later(truths)):
        rows = {
            name: [*score(first, part).values(), *(score(each, part)["FFE"] for each in noisy)]
            for name, (first, *noisy) in tracks.items()
        }
        rows["Ratio to the best peer"] = list(
            rows["pat-pitch"] / np.min([rows[peer] for peer in PEERS], axis=0)
        )
        show(f"{title} (noise columns: FFE)", header, [[name, *row] for name, row in rows.items()])
    errors = [_calibration_error(chances, truths) for _, chances in ours.values()]
    show("Expected calibration error of `voicing` (%)", list(conditions), [errors])


def held_out(corpora: Path) -> None:
    """A speaker and a noise that the built-in model has not met."""
    clean, truths = labelled(corpora / "arctic" / "ksp")
    noisy = with_noise(clean, corpora, "train", 0)
    tracks = {peer: [_peer(peer, speech, truths) for speech in (clean, noisy)] for peer in PEERS}
    tracks["pat-pitch"] = [pat_pitch(speech)[0] for speech in (clean, noisy)]
    rows = [[name, *score(a, truths).values(), score(b, truths)["FFE"]] for name, (a, b) in tracks.items()]
    show("ARCTIC speaker ksp", ["Tracker", *metrics.MEASURES, "train 0 dB"], rows)


def _calibration_error(chances: Signals, truths: Signals) -> float:
    said = np.concatenate([chances[stem][: len(f0)] for stem, f0 in truths.items()])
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
        tracks, _ = pat_pitch(speech, "--fmax", "1000")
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
    show("Synthetic vowels, with `--fmax 1000`", ["Hz", *map(str, pitches)], rows)
