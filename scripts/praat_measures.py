"""Praat's measures of a recording, with its default settings but for the pitch range and the ceiling.

`python -m scripts.praat_measures FOLDER` measures every frame there, and prints the CPU seconds taken.
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import parselmouth
from parselmouth.praat import call

from pat_tools.pat.measures.spectral import tract_gain
from scripts.signals import HOP, Signal

LOWEST_HZ, HIGHEST_HZ = 60, 600


def formants(sound: Any, times: Signal, ceiling: float, count: int = 3) -> Signal:
    """Of shape (2, times, count): frequencies and bandwidths."""
    found = sound.to_formant_burg(maximum_formant=ceiling)
    readers = found.get_value_at_time, found.get_bandwidth_at_time
    return np.array([[[read(n + 1, at) for n in range(count)] for at in times] for read in readers])


def perturbation(sound: Any, start: float = 0, end: float = 0) -> dict[str, float]:
    """Between two times, or else in the whole recording."""
    pulses = call(sound, "To PointProcess (periodic, cc)", LOWEST_HZ, HIGHEST_HZ)
    return {
        "jitter": call(pulses, "Get jitter (local)", start, end, 0.0001, 0.02, 1.3),
        "shimmer": call([sound, pulses], "Get shimmer (local)", start, end, 0.0001, 0.02, 1.3, 1.6),
        "hnr_db": call(sound.to_harmonicity_cc(), "Get mean", start, end),
    }


def _cepstra(sound: Any) -> Any:
    return call(sound, "To PowerCepstrogram", LOWEST_HZ, HOP, 5000, 50)


def spectral(sound: Any, ceiling: float) -> dict[str, float]:
    """The medians of CPP and of H1-H2 in a held vowel. The correction is from Praat's own formants."""
    times, cepstra = np.linspace(0.2, 0.8, 13) * sound.duration, _cepstra(sound)
    settings = LOWEST_HZ, HIGHEST_HZ, "parabolic", 0.001, 0, "Straight", "Least squares"
    cpp = [
        call(call(cepstra, "To PowerCepstrum (slice)", at), "Get peak prominence", *settings) for at in times
    ]
    f0 = call(
        sound.to_pitch_ac(None, LOWEST_HZ, pitch_ceiling=HIGHEST_HZ), "Get quantile", 0, 0, 0.5, "Hertz"
    )
    spectrum = sound.extract_part(0, 0, parselmouth.WindowShape.HANNING).to_spectrum()
    first, second = (spectrum.get_band_energy((n - 0.2) * f0, (n + 0.2) * f0) for n in (1, 2))
    hertz, widths = formants(sound, times, ceiling, 4)
    gains = [tract_gain(np.full(len(times), n * f0), hertz, widths) for n in (1, 2)]
    return {
        "cpp_db": float(np.median(cpp)),
        "h1h2_db": 10 * np.log10(first / second) + np.median(gains[1] - gains[0]),
    }


def every_frame(sound: Any) -> None:
    """The work of `pat-measure`, to be timed."""
    sound.to_pitch_ac(HOP)
    sound.to_intensity(time_step=HOP)
    sound.to_formant_burg(HOP)
    sound.to_harmonicity_cc()
    fit = 0.05, "parabolic", 0.001, 0, "Straight", "Least squares"
    call(_cepstra(sound), "Get CPPS", False, 0, 0, 60, 330, *fit)


if __name__ == "__main__":
    started = time.process_time()
    for path in sorted(Path(sys.argv[1]).glob("*.wav")):
        every_frame(parselmouth.Sound(str(path)))
    print(time.process_time() - started)
