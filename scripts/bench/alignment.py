"""How `lsp-align`'s boundaries agree with another aligner's, and what it refuses."""

import resource
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import soxr

from pat_tools.formats.files import read_text
from pat_tools.formats.labels import textgrid
from pat_tools.formats.labels.phones import is_silence
from pat_tools.formats.labels.spans import Span
from scripts.bench.common import RATE, Signals, installed, save_all, show, with_noise
from scripts.signals import Signal, load

TIERS = "phones", "words"
TOLERANCES = 10, 20, 50  # ms


def agreement(corpora: Path) -> None:
    """Boundaries against corpora/phones, and the share of right and of wrong transcripts that align."""
    paths = {path.stem: path for path in sorted(corpora.glob("phones/*/*.flac"))}
    clean, texts = _material(corpora / "phones")
    noisy = with_noise(clean, corpora, "coffee-shop", 5)
    narrow = {stem: soxr.resample(samples, RATE, 8000) for stem, samples in clean.items()}
    stems = list(texts)
    # Cut to the right number of words, so that length gives nothing away.
    others = {
        stem: " ".join((texts[stems[n - 1]].split() * 20)[: len(texts[stem].split())])
        for n, stem in enumerate(stems)
    }
    halves = {stem: " ".join(text.split()[: len(text.split()) // 2]) for stem, text in texts.items()}
    compared = {
        "clean": (clean, texts, RATE),
        "8 kHz": (narrow, texts, 8000),
        "cafe, 5 dB": (noisy, texts, RATE),
    }
    counted = {
        "six more women": (*_material(corpora / "women"), RATE),
        "white noise, 0 dB": (with_noise(clean, corpora, "white", 0), texts, RATE),
        "another's transcript": (clean, others, RATE),
        "another's transcript; cafe, 5 dB": (noisy, others, RATE),
        "half the transcript": (clean, halves, RATE),
    }
    boundaries, outcomes = [], []
    for name, (speech, words, rate) in (compared | counted).items():
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary, "in")
            doubted, cost = _align(speech, words, rate, folder)
            grids = sorted(folder.glob("*.TextGrid"))
            outcomes.append((name, f"{len(grids)} of {len(speech)}", doubted, cost))
            for tier in TIERS if name in compared else ():
                pairs = [errors(grid, paths[grid.stem].with_suffix(".TextGrid"), tier) for grid in grids]
                boundaries.append((name, tier, *_summary(np.concatenate(pairs))))
    within = [f"within {ms} ms, %" for ms in TOLERANCES]
    header = "speech", "tier", "edges", *within, "median error, ms", "median offset, ms", "mean offset, ms"
    show("Starts and ends against another aligner's; a positive offset is late", header, boundaries)
    show("Files aligned", ("speech", "aligned", "with a notice", "CPU ms per second"), outcomes)


def errors(ours: Path, theirs: Path, tier: str) -> Signal:
    """In ms, at the start and end of each label that pairs with one of theirs, the same or in its place."""
    one, other = (list(_spans(path, tier)) for path in (ours, theirs))
    matcher = SequenceMatcher(None, [span.label for span in one], [span.label for span in other], False)
    differences = [
        np.subtract(own[:2], reference[:2])
        for _, a, b, c, d in matcher.get_opcodes()
        if b - a == d - c
        for own, reference in zip(one[a:b], other[c:d], strict=True)
    ]
    return np.asarray(np.round(1000 * np.ravel(differences), 3))


def _spans(path: Path, name: str) -> Iterator[Span]:
    [tier] = (tier for tier in textgrid.decode(read_text(path)) if tier.name == name)
    for start, end, label in tier.spans or ():
        if not is_silence(label):
            yield Span(start, end, label.lower().rstrip("012"))


def _summary(ms: Signal) -> list[float]:
    shares = [100 * np.mean(abs(ms) <= limit) for limit in TOLERANCES]
    return [len(ms), *map(float, (*shares, np.median(abs(ms)), np.median(ms), ms.mean()))]


def _material(folder: Path) -> tuple[Signals, dict[str, str]]:
    paths = sorted(folder.glob("*/*.flac"))
    return {p.stem: load(p, RATE) for p in paths}, {p.stem: read_text(p.with_suffix(".txt")) for p in paths}


def _align(speech: Signals, texts: Mapping[str, str], rate: int, folder: Path) -> tuple[int, float]:
    """The number of notices, and the CPU time in ms for a second of audio."""
    save_all(speech, folder, rate)
    for stem, text in texts.items():
        (folder / f"{stem}.txt").write_text(text)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [installed("lsp-align"), str(folder), "--out-dir", str(folder), "-j", "1"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return said.count("fits poorly"), 1000 * spent * rate / sum(map(len, speech.values()))
