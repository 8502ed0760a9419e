"""Rebuild the network behind pat-measure's formants and creak.

It learns from synthetic speech of known formants, and from real adults' speech, model-labelled where
Praat's analysis agrees with itself at three ceilings. The real speech is also given the pitch and the
formants of smaller speakers.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np
import parselmouth
import soxr
from numpy.random import Generator
from scipy import ndimage, signal

import pat_tools
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.network import Batch, Network, thinned
from pat_tools.dsp.learning.optimizers import Muon
from pat_tools.dsp.signal.stream import from_array
from pat_tools.pat.measures import formants
from pat_tools.pat.measures.formants import COUNT, FEATURES, OUTPUTS, RATE, STEPS
from pat_tools.pat.measures.model import MeasuresModel
from pat_tools.pat.pitch.ranges import DEFAULT_RANGE
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.vocoder.parameters import SpeechParameters
from scripts.recipe import forks, noises, rooms, vowels
from scripts.recipe.rooms import log_uniform
from scripts.recipe.vowels import Labelled
from scripts.signals import HOP, at_snr, load

EXAMPLES, REAL_SHARE, EPOCHS = 14_000, 0.5, 6
WIDTH, TAPS, RUNS, RUN, LEARNING_RATE = 128, (1, 3, 3, 3, 3, 1), 24, 64, 3e-3
LOW_PASSED_SHARE, KNOCKED_SHARE, TONE_SHARE = 0.04, 0.08, 0.01
AGREEMENT = 0.05
BANDWIDTH_WEIGHT, CREAK_WEIGHT = 0.5, 1.0
CREDIT = (
    "Trained on synthetic speech, and on CMU ARCTIC (Kominek & Black 2003; copyright Carnegie Mellon "
    "University) and LibriSpeech (Panayotov et al. 2015, CC BY 4.0), both model-labelled."
)


def model_labelled(path: Path) -> Labelled:
    samples = load(path, RATE)[: 6 * RATE]
    f0, sound = pat_tools.pitch(samples, RATE).f0, parselmouth.Sound(samples, RATE)
    ceiling, time, tracks = 5000 if np.median(f0[f0 > 0]) < 160 else 5600, np.arange(len(f0)) * HOP, []
    for factor in 0.92, 1, 1.08:
        found = sound.to_formant_burg(HOP, maximum_formant=ceiling * factor)
        rows = [parselmouth.praat.call(found, "To Matrix", n + 1).values[0] for n in range(COUNT)]
        tracks.append([np.interp(time, found.xs(), row) for row in rows])
    logs = np.log(np.maximum(tracks, 1)).T
    middle = np.median(logs, axis=2)
    is_sure = np.ptp(logs, axis=2) < AGREEMENT * np.array([1.6, 1, 1, 1])
    is_sure &= np.abs(middle - ndimage.median_filter(middle, (5, 1))) < AGREEMENT
    is_sure = np.logical_and.accumulate(is_sure & (f0 > 0)[:, None], axis=1)
    # A steady pitch is not creak, and nor is a pause. The edges of voicing may be.
    is_steady = ndimage.maximum_filter1d(f0, 7) <= 1.15 * ndimage.minimum_filter1d(f0, 7)
    is_modal = is_steady & ((f0 > 0.8 * np.median(f0[f0 > 0])) | (ndimage.maximum_filter1d(f0, 15) == 0))
    labels = np.where(is_sure, np.exp(middle), np.nan)
    return Labelled(samples, labels, labels * np.nan, np.where(is_modal, 0, np.nan), ceiling)


def _resized(speech: Labelled, rng: Generator) -> Labelled:
    """An excerpt as a speaker of another size and pitch might say it."""
    first = int(rng.integers(max(len(speech.creak) - 200, 1)))
    samples = speech.samples[first * RATE // 100 :][: 2 * RATE]
    size = log_uniform(rng, 0.92, 7000 / speech.ceiling)
    if rng.random() < 0.35:
        shift = rng.uniform(-2, 10 if speech.ceiling < 5500 else 4)
        samples = pat_tools.synthesize(samples, RATE, pitch_shift=shift).samples.astype(float)
    samples = soxr.resample(samples, size, 1)
    at = np.minimum(
        first + np.rint(np.arange(len(samples) * 100 // RATE) * size), len(speech.creak) - 1
    ).astype(int)
    return Labelled(
        samples, speech.formants[at] * size, speech.bandwidths[at], speech.creak[at], speech.ceiling * size
    )


def _recorded(speech: Labelled, rng: Generator) -> Labelled:
    """In a room, through a microphone and perhaps a narrow line. A formant past its band is infinite."""
    samples, top = speech.samples, 7600.0
    if rng.random() < 0.25:
        samples = rooms.reflect(samples, RATE, rng)
    if rng.random() < 0.15:
        samples = rooms.reverberate(samples, RATE, rng, rng.uniform(3, 20))
    if rng.random() < 0.75:
        samples = rooms.microphone(samples, RATE, rng)
    if rng.random() < LOW_PASSED_SHARE:
        top = log_uniform(rng, 700, 3400)
        samples = signal.oaconvolve(samples, signal.firwin(301, top, window=("kaiser", 10), fs=RATE), "same")
    elif rng.random() < KNOCKED_SHARE:  # A knock is not creak.
        samples = samples + at_snr(noises.clatter(len(samples), RATE, rng), samples, rng.uniform(5, 25))
    noise = (noises.coloured if rng.random() < 0.7 else noises.texture)(len(samples), RATE, rng)
    samples = samples + at_snr(noise, samples, rng.triangular(8, 35, 75))
    if rng.random() < 0.06:
        samples, top = rooms.band_limit(samples, RATE, rng), min(top, 3500)
    if rng.random() < 0.15:
        lower = rng.choice([8000, 8000, 10000, 11025])
        samples, top = soxr.resample(soxr.resample(samples, RATE, lower), lower, RATE), min(top, 0.47 * lower)
    return replace(speech, samples=samples, formants=np.where(speech.formants > top, np.inf, speech.formants))


def _tone(rng: Generator) -> Labelled:
    """It has a pitch, and no formants."""
    samples = np.sin(2 * np.pi * log_uniform(rng, 60, 1000) * np.arange(RATE) / RATE)
    return Labelled(
        samples, np.full((100, COUNT), np.inf), np.full((100, COUNT), np.nan), np.zeros(100), 5500
    )


def example(real: Sequence[Labelled], rng: Generator) -> Floats:
    """Rows of features, of formants and bandwidths, and of creak."""
    speech = (
        _resized(real[int(rng.integers(len(real)))], rng) if rng.random() < REAL_SHARE else vowels.draw(rng)
    )
    speech = _recorded(_tone(rng) if rng.random() < TONE_SHARE else speech, rng)
    stream = from_array(speech.samples, RATE)
    decoded = pat_tools.load_model().tracker.decode(Recording(stream), DEFAULT_RANGE)
    f0 = formants.harmonics_f0(decoded.pitch, decoded.voicing_probability)
    (found,) = SpeechParameters(stream, f0).envelopes(formants.TRANSFORM, aperiodicity=False)
    ceiling = speech.ceiling * rng.lognormal(0, 0.06) if rng.random() < 0.15 else None
    rows = formants.features(found, decoded.pitch, decoded.voicing_probability, ceiling)
    parts = rows, speech.formants, speech.bandwidths, speech.creak[:, None]
    return np.hstack([each[: min(map(len, parts))] for each in parts]).astype(np.float16)


def gradient(labels: Floats, outputs: Floats) -> Floats:
    """Of the cross-entropies of the formants and of creak, and the absolute error in log bandwidth."""
    hertz, widths, creak = labels[:, :COUNT], labels[:, COUNT:-1], labels[:, -1:]
    places = ((np.log(hertz) - formants.LIMITS[:, 0]) / formants.LOG_STEPS).clip(0, STEPS - 1)
    places[np.isinf(hertz)] = STEPS
    wanted = np.maximum(
        1 - np.abs(np.arange(STEPS + 1, dtype=np.float32) - places[..., None].astype(np.float32)), 0
    )
    errors = outputs[:, OUTPUTS["bandwidths"]] - np.log(widths / formants.USUAL_BANDWIDTH)
    parts = (
        (formants.probabilities(outputs) - wanted).reshape(len(outputs), -1),
        BANDWIDTH_WEIGHT * np.sign(errors) * np.isfinite(hertz),
        CREAK_WEIGHT * ((1 + np.tanh(outputs[:, OUTPUTS["creak"]] / 2)) / 2 - creak),
    )
    return np.nan_to_num(np.hstack(parts)) / len(outputs)


def fit(examples: Floats, epochs: float, seed: int) -> Network:
    rng = np.random.default_rng(seed)

    def batch() -> Batch:
        places = (rng.integers(len(examples) - RUN, size=(RUNS, 1)) + np.arange(RUN)).ravel()
        rows = examples[places].astype(np.float32)
        return rows[:, : FEATURES.width], partial(gradient, rows[:, FEATURES.width :])

    inputs, widths = thinned(examples)[:, : FEATURES.width].astype(np.float32), [WIDTH] * (len(TAPS) - 1)
    network = Network.untrained(inputs, [*widths, OUTPUTS.width], TAPS, rng, FEATURES.names)
    network = replace(network, weights=[each * np.float32(0.4) for each in network.weights], residual=True)
    network = network.trained(batch, int(epochs * len(examples) / (RUNS * RUN)), LEARNING_RATE, Muon)
    return replace(network, weights=[each.astype(np.float16) for each in network.weights])


def real_speech(corpora: Path) -> list[Labelled]:
    folders = "arctic", "voices/train", "women"
    paths = sorted(
        path for each in folders for path in (corpora / each).glob("*/*.flac") if path.parent.name != "ksp"
    )
    return list(forks.each(lambda number: model_labelled(paths[number]), len(paths)))


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
@click.option("--seed", default=0, show_default=True)
def main(corpora: Path, output: Path, seed: int) -> None:
    examples = np.concatenate(list(forks.drawn(partial(example, real_speech(corpora)), EXAMPLES, seed)))
    pat_tools.save_model(MeasuresModel(fit(examples, EPOCHS, seed), {"notes": [CREDIT]}), output)


if __name__ == "__main__":
    main()
