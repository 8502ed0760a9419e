"""Other vocoders and enhancers.

`python -m scripts.bench.vocoders NAME FOLDER OUT` processes a folder, and prints the CPU seconds taken.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import noisereduce
import numpy as np
import soundfile
import soxr
from scipy import linalg, signal

from scripts.signals import HOP, Signal

with warnings.catch_warnings(action="ignore"), np.errstate():  # logmmse changes how NumPy treats errors
    import logmmse
    import pysptk
    import pyworld

LPC_ORDER = 60
WORLD_RATE = 16000


def world(samples: Signal, rate: int, *, harvest: bool, semitones: float = 0) -> Signal:
    if rate < WORLD_RATE:  # below that, D4C calls every frame unvoiced
        wide = world(
            soxr.resample(samples, rate, WORLD_RATE), WORLD_RATE, harvest=harvest, semitones=semitones
        )
        return np.asarray(soxr.resample(wide, WORLD_RATE, rate))
    f0, times = (pyworld.harvest if harvest else pyworld.dio)(samples, rate)
    if not harvest:
        f0 = pyworld.stonemask(samples, f0, times, rate)
    envelope, aperiodicity = (part(samples, f0, times, rate) for part in (pyworld.cheaptrick, pyworld.d4c))
    return np.asarray(pyworld.synthesize(f0 * 2 ** (semitones / 12), envelope, aperiodicity, rate))


def lpc_comb(samples: Signal, rate: int) -> Signal:
    """The paper's baseline: RAPT's comb under an LPC envelope. Phase and unvoiced frames are kept."""
    step = round(HOP * rate)
    window = signal.get_window("hann", 3 * step)
    transform = signal.ShortTimeFFT(window, step, rate)
    spectra, padded = transform.stft(samples), np.pad(samples, len(window))
    f0 = pysptk.rapt(np.asarray(samples * 32768, np.float32), rate, step, min=60, max=500)
    for frame in np.flatnonzero(f0):  # RAPT's frames are centred one step late
        excerpt = padded[(frame + 1) * step + len(window) // 2 :][: len(window)] * window
        lags = np.correlate(excerpt, excerpt, "full")[len(window) - 1 :][: LPC_ORDER + 1]
        lags[0] *= 1 + 1e-9
        predictor = np.append(1, -linalg.solve_toeplitz(lags[:-1], lags[1:]))
        harmonics = np.arange(f0[frame], rate / 2, f0[frame])
        heights = np.abs(signal.freqz(1, predictor, harmonics, fs=rate)[1])
        distance = (transform.f[:, None] - harmonics) / transform.delta_f
        comb = np.abs(np.sinc(distance) + (np.sinc(distance - 1) + np.sinc(distance + 1)) / 2) @ heights
        own = spectra[:, frame + 1 - transform.p_min]
        own[:] = comb * np.linalg.norm(own) / np.linalg.norm(comb) * np.exp(1j * np.angle(own))
    return np.asarray(transform.istft(spectra, k1=len(samples)))


PEERS: dict[str, Callable[[Signal, int], Signal]] = {
    "LPC comb": lpc_comb,
    "WORLD, DIO": partial(world, harvest=False),
    "WORLD, Harvest": partial(world, harvest=True),
    "logmmse": lambda samples, rate: logmmse.logmmse(samples.astype(np.float32), rate),
    "noisereduce": noisereduce.reduce_noise,
}

if __name__ == "__main__":
    started = time.process_time()
    for path in sorted(Path(sys.argv[2]).glob("*.wav")):
        samples, rate = soundfile.read(path)
        soundfile.write(Path(sys.argv[3], path.name), PEERS[sys.argv[1]](samples, rate), rate)
    print(time.process_time() - started)
