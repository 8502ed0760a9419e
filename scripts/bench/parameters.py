"""pat-analyze beside pyworld, and what pat-synth's edits leave unchanged.

`python -m scripts.bench.parameters ANALYSER FOLDER HOP` prints the CPU seconds that one takes over a folder.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import parselmouth
import soundfile

import pat_tools
from scripts.bench.common import RATE, Signals, installed, run, save_all, save_copies, show
from scripts.bench.costs import ROUNDS, cost
from scripts.bench.scoring import each, ours, quality, readers, sentences
from scripts.bench.vocoders import pyworld, world  # type: ignore[attr-defined]
from scripts.signals import HOP, Signal

COPIES, WORLD_HOP = 30, 0.005  # pyworld's default
ANALYSERS: dict[str, Callable[[float, Path], object]] = {
    "pyworld": lambda hop, path: pyworld.wav2world(*soundfile.read(path), frame_period=1000 * hop),
    "pat-tools": lambda hop, path: pat_tools.analyze(path, hop=hop),
}
EDITS = (
    "--pitch-shift 2",
    "--pitch-shift -2",
    "--tempo 0.8",
    "--formant-shift 1.1",
    "--pitch-shift 2 --phase generated",
)


def _through_files(speech: Signals, rate: int) -> Signals:
    with tempfile.TemporaryDirectory() as name:
        run("pat-analyze", save_all(speech, Path(name, "in"), rate), "--out-dir", f"{name}/params")
        run("pat-synth", "--params", f"{name}/params", "--out-dir", name)
        return {stem: soundfile.read(f"{name}/{stem}.wav")[0] for stem in speech}


def _world_speaks_ours(samples: Signal, rate: int) -> Signal:
    found = pat_tools.analyze(samples, rate, hop=0.005)
    return np.asarray(pyworld.synthesize(found.f0, found.envelope, found.aperiodicity, rate))


def _we_speak_worlds(samples: Signal, rate: int) -> Signal:
    f0, times = pyworld.harvest(samples, rate)
    envelope, aperiodicity = (part(samples, f0, times, rate) for part in (pyworld.cheaptrick, pyworld.d4c))
    return pat_tools.synthesize(pat_tools.VocoderParameters(times, f0, envelope, aperiodicity, rate)).samples


def round_trip(corpora: Path) -> None:
    systems = {
        "WORLD, Harvest": each(partial(world, harvest=True)),
        "pat-analyze, then pat-synth": _through_files,
        "pat-analyze, then pyworld": each(_world_speaks_ours),
        "pyworld, then pat-synth": each(_we_speak_worlds),
    }
    speech = sentences(corpora, RATE)
    rows = [[name, *quality(speech, system(speech, RATE), RATE)] for name, system in systems.items()]
    show("Through the parameters, at 16 kHz", ["System", "PESQ", "STOI"], rows)


def mean_hnr(samples: Signal) -> float:
    return float(
        parselmouth.praat.call(parselmouth.Sound(samples, RATE).to_harmonicity_cc(), "Get mean", 0, 0)
    )


def editing(corpora: Path) -> None:
    speech, rows = {**sentences(corpora, RATE), **readers(corpora)}, []
    before = np.array(list(map(mean_hnr, speech.values())))
    for flags in EDITS:
        changes = np.array(list(map(mean_hnr, ours(*flags.split())(speech, RATE).values()))) - before
        rows.append([flags, changes.mean(), np.abs(changes).mean()])
    show("Change of Praat's HNR (dB)", ["Edit", "Mean", "Mean size"], rows)


def speed(corpora: Path) -> None:
    """pyworld only reads and analyses. The command also starts, and writes 0.4 MB a second at 10 ms."""
    speech, hops = sentences(corpora, RATE), (HOP, WORLD_HOP)
    seconds = sum(map(len, speech.values())) / RATE
    with tempfile.TemporaryDirectory() as name:
        once = save_all(speech, Path(name, "once"), RATE)
        many = save_copies(speech, Path(name, "many"), RATE, COPIES)

        def times(hop: str) -> list[float]:
            alone = [cost(sys.executable, "-m", __name__, each, once, hop) for each in ANALYSERS]
            own = cost(installed("pat-analyze"), many, "-j", "1", "--hop", hop, "--out-dir", f"{name}/out")
            shutil.rmtree(f"{name}/out")
            return [*(float(each.output) for each in alone), own.cpu / COPIES]

        rounds = [[times(str(hop)) for hop in hops] for _ in range(ROUNDS)]
    rows = [
        [str(hop), peer, function, command, peer / function, peer / command]
        for hop, (peer, function, command) in zip(
            hops, 1000 * np.median(rounds, axis=0) / seconds, strict=True
        )
    ]
    header = [
        "Hop",
        "pyworld, DIO",
        "analyze()",
        "pat-analyze",
        "Speed of the function",
        "Speed of the command",
    ]
    show("CPU in ms per second", header, rows)


if __name__ == "__main__":
    analyse, paths = (
        partial(ANALYSERS[sys.argv[1]], float(sys.argv[3])),
        sorted(Path(sys.argv[2]).glob("*.wav")),
    )
    analyse(paths[0])
    started = time.process_time()
    for path in paths:
        analyse(path)
    print(time.process_time() - started)
