"""Live pitch against aubio, and the delay, CPU and memory of both live commands."""

import os
import subprocess
import threading
import time
from pathlib import Path

import aubio
import numpy as np
import soxr

import pat_tools
from pat_tools.dsp.tracks.contour import Contour
from scripts.bench.common import RATE, Signals, edinburgh, installed, live_pitch, show, with_noise
from scripts.bench.conditions import CORPORA, NOISES, Condition, condition, figures
from scripts.signals import HOP, Signal

STEP = round(HOP * RATE)
CONFIDENCES, SHIFTS = np.arange(0, 0.96, 0.05), np.arange(0, 41, 2) / 1000
COMMANDS = {"pat-pitch": (), "pat-synth": ("--mode", "enhance")}
FED_SECONDS, FED_STEP, STARTED = 12, 16, 2  # Delays count from STARTED seconds on, once Python has loaded.


def _yin(samples: Signal) -> Signal:
    """Pitch and confidence after each hop."""
    detector = aubio.pitch("yinfast", 512, STEP, RATE)
    detector.set_tolerance(0.15)
    hops = np.pad(samples, (0, 4 * STEP - len(samples) % STEP)).astype(np.float32).reshape(-1, STEP)
    return np.array([(detector(hop)[0], detector.get_confidence()) for hop in hops]).T


def _aubio_tracks(case: Condition) -> Signals:
    """At the confidence and the shift that give the lowest FFE."""
    found = {stem: _yin(samples) for stem, samples in case.speech.items()}
    for f0, _ in found.values():  # the range that the offline peers search
        f0 *= (f0 > 60) & (f0 < (case.ceiling or 500))

    def read(least: float, shift: float) -> Signals:
        return {
            stem: Contour(np.arange(1, len(f0) + 1) * HOP - shift, f0 * (confidence > least)).at(
                np.arange(len(case.truths[stem])) * HOP
            )
            for stem, (f0, confidence) in found.items()
        }

    def errors(least: float, shift: float) -> float:
        return figures(read(least, shift), case.truths)["FFE"]

    least, shift = 0.0, 0.024
    for _ in range(2):
        least = min(CONFIDENCES, key=lambda each: errors(each, shift))
        shift = min(SHIFTS, key=lambda each: errors(least, each))
    return read(least, shift)


def accuracy(corpora: Path) -> None:
    cases = {name: condition(corpora, name) for name in (*CORPORA, *NOISES)}
    theirs = [figures(_aubio_tracks(case), case.truths)["FFE"] for case in cases.values()]
    own = [
        figures({stem: live_pitch(x) for stem, x in case.speech.items()}, case.truths)["FFE"]
        for case in cases.values()
    ]
    rows = [["aubio", *theirs], ["pat-pitch --live", *own], ["Ratio", *np.divide(own, theirs)]]
    show("Live pitch, FFE", ["Tracker", *cases], rows)


def _talk(corpora: Path, rate: int) -> Signal:
    """Five minutes of sentences in noise, as 16-bit samples."""
    noisy = np.concatenate(list(with_noise(edinburgh(corpora)[0], corpora, "city", 10).values()))
    return np.asarray(soxr.resample(noisy * (20000 / np.abs(noisy).max()), RATE, rate).astype(np.int16))


def _started(command: str) -> subprocess.Popen[bytes]:
    arguments = [installed(command), "-", "--raw", str(RATE), "--live", *COMMANDS[command]]
    return subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def _delays(command: str, samples: Signal) -> Signal:
    """The seconds from when each frame's centre or each sample was fed to when its result was read."""
    process, start, arrivals = _started(command), time.perf_counter(), []
    assert process.stdin and process.stdout
    sink, source = process.stdin, process.stdout.fileno()

    def feed() -> None:
        for at in range(0, len(samples), FED_STEP):
            time.sleep(max(start + (at + FED_STEP) / RATE - time.perf_counter(), 0))
            sink.write(samples[at : at + FED_STEP].tobytes())
        sink.close()

    threading.Thread(target=feed).start()
    is_text, done = command == "pat-pitch", 0
    while found := os.read(source, 2**16):
        arrivals.append((time.perf_counter() - start, (done - 1) * HOP if is_text else done / RATE))
        done += found.count(b"\n") if is_text else len(found) // 2
    process.wait()
    return np.array([read - fed for read, fed in arrivals if fed > STARTED])


def delay(corpora: Path) -> None:
    samples = _talk(corpora, RATE)[: FED_SECONDS * RATE]
    rows = [[each, *(1000 * np.percentile(_delays(each, samples), [50, 99, 100]))] for each in COMMANDS]
    show(
        "The delay of each write's oldest result (ms)",
        ["Command", "Median", "99th percentile", "Longest"],
        rows,
    )


def speed(corpora: Path) -> None:
    rows = []
    for kind in pat_tools.LiveTracker, pat_tools.LiveEnhancer:
        for rate in RATE, 48000:
            samples, step, follower, times = _talk(corpora, rate), round(HOP * rate), kind(rate), []
            for at in range(0, len(samples), step):
                started = time.thread_time()
                follower.push(samples[at : at + step])
                times.append(time.thread_time() - started)
            rows.append([kind.__name__, rate // 1000, 100 * np.mean(times) / HOP, 1000 * max(times)])
    show("Pushes of 10 ms", ["Class", "kHz", "Share of a core (%)", "Longest push (ms)"], rows)


def memory(corpora: Path) -> None:
    samples, rows = _talk(corpora, RATE)[: 300 * RATE].tobytes(), []
    for command in COMMANDS:
        process, sizes = _started(command), []
        assert process.stdin and process.stdout
        threading.Thread(target=process.stdout.read).start()
        for _ in range(12):
            with open(process.stdin.fileno(), "wb", closefd=False) as sink:
                sink.write(samples)
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            sizes.append(pages * os.sysconf("SC_PAGESIZE") / 2**20)
        process.stdin.close()
        process.wait()
        rows.append([command, sizes[0], sizes[-1]])
    show("Resident memory (MB)", ["Command", "After 5 minutes", "After an hour"], rows)
