"""pat-analyze beside pyworld, and what pat-synth's edits leave unchanged.

`python -m scripts.bench.parameters FOLDER HOP` prints the CPU seconds that pyworld takes over a folder.
"""

import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import parselmouth
import soundfile

import pat_tools
from scripts.bench.common import RATE, Signals, installed, run, save_all, save_copies, show
from scripts.bench.costs import cost
from scripts.bench.scoring import each, ours, quality, readers, sentences
from scripts.bench.vocoders import pyworld, world  # type: ignore[attr-defined]
from scripts.signals import HOP, Signal

COPIES = 30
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
    speech, rows = sentences(corpora, RATE), []
    seconds = sum(map(len, speech.values())) / RATE
    with tempfile.TemporaryDirectory() as name:
        once = save_all(speech, Path(name, "once"), RATE)
        many = save_copies(speech, Path(name, "many"), RATE, COPIES)
        for hop in str(HOP), "0.005":
            peer = float(cost(sys.executable, "-m", __name__, once, hop).output)
            command = installed("pat-analyze"), many, "-j", "1", "--hop", hop, "--out-dir"
            own = cost(*command, f"{name}/out").cpu / COPIES
            shutil.rmtree(f"{name}/out")
            rows.append([hop, 1000 * peer / seconds, 1000 * own / seconds, peer / own])
    show("CPU in ms per second", ["Hop", "pyworld, DIO", "pat-analyze", "Speed against pyworld"], rows)


if __name__ == "__main__":
    started = time.process_time()
    for path in sorted(Path(sys.argv[1]).glob("*.wav")):
        pyworld.wav2world(*soundfile.read(path), frame_period=1000 * float(sys.argv[2]))
    print(time.process_time() - started)
