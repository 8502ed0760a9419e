"""Models that a release saved. Each must open whole, and go on giving what is in the JSON file beside it."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

import pat_tools
from pat_tools.api.common import models
from pat_tools.formats import store

MODELS = sorted(Path(__file__).parent.glob("format*/*.h5"))
# The mean difference that another machine's arithmetic may make, or for voices a new built-in tracker.
TOLERANCES = {"f0": 0.5, "voicing": 0.005, "cluster": 0.05, "decibels": 0.7, "enhanced": 0.05, "score": 0.01}
TOLERANCES["odds"] = 0.05


def decibels(audio):
    """In 8 bands, every 0.2 s."""
    power = signal.spectrogram(audio.samples, nperseg=audio.rate // 5, noverlap=0, window="hann")[2][1:]
    return 10 * np.log10(power.reshape(8, -1, power.shape[1]).mean(axis=1) + 1e-7).ravel()


def results(path, audio):
    kind = store.read(path).kind
    if kind == "gmm":
        (found,) = pat_tools.score(audio, path)
        return {"score": [found.log_likelihood], "odds": [found.score]}
    if kind == "voice":
        return {"decibels": decibels(pat_tools.normalize(audio, path, no_labels=True))}
    track, clusters = pat_tools.pitch(audio, model=path), pat_tools.cluster(audio, model=path)
    spoken = decibels(pat_tools.synthesize(audio, model=path, mode="mu"))
    found = {"f0": track.f0, "voicing": track.voicing, "cluster": clusters.cluster, "decibels": spoken}
    if "enhancer.centre" in store.read(path).parts.arrays:
        samples, rate = soundfile.read(audio)
        noisy = samples + np.random.RandomState(0).normal(0, 0.02, len(samples))  # NumPy keeps this sequence.
        found["enhanced"] = decibels(pat_tools.synthesize(noisy, rate, model=path, mode="enhance"))
    if "live_enhancer.centre" in store.read(path).parts.arrays:
        found["live_voicing"] = pat_tools.LiveTracker(rate, path).push(noisy).voicing
        found["live_enhanced"] = decibels(
            pat_tools.Audio(pat_tools.LiveEnhancer(rate, path).push(noisy), rate)
        )
    return found


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_opens_whole_and_gives_the_same(path, example, tmp_path):
    pat_tools.save_model(models.decode(store.read(path)), tmp_path / "again.h5")
    stored, again = store.read(path).parts, store.read(tmp_path / "again.h5").parts
    assert (
        stored.settings.items() <= again.settings.items() and stored.summary.items() <= again.summary.items()
    )
    assert all(np.array_equal(array, again.arrays[name]) for name, array in stored.arrays.items())
    found = results(path, example)
    for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
        assert np.abs(np.subtract(found[name], expected)).mean() < TOLERANCES[name.removeprefix("live_")], (
            name
        )


def test_this_format_has_a_model_of_every_kind():
    own = [path for path in MODELS if path.parent.name == f"format{store.FORMAT_VERSION}"]
    assert {store.read(path).kind for path in own} == set(models.MAKERS)
