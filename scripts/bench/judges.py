"""Judges of who speaks and of what is said, none of which shares code with the product."""

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any
from unittest import mock

import librosa
import numpy as np
from sklearn.mixture import GaussianMixture

from scripts.bench.common import RATE
from scripts.signals import Signal

RECOGNIZER = "facebook/wav2vec2-base-960h"


def cepstra(samples: Signal, rate: int, cms: bool = False) -> Signal:
    """c1 to c20 of the frames within 30 dB of the 95th percentile."""
    layout: dict[str, Any] = {"n_fft": 512, "win_length": rate // 40, "hop_length": rate // 100}
    power = librosa.feature.melspectrogram(
        y=samples, sr=rate, n_mels=40 if rate > 8000 else 26, htk=True, **layout
    )
    rows, level = (
        librosa.feature.mfcc(S=np.asarray(librosa.power_to_db(power)), n_mfcc=21).T,
        power.sum(axis=0),
    )
    kept = rows[level > np.percentile(level, 95) / 1000, 1:]
    return np.asarray(kept - kept.mean(axis=0) if cms else kept)


def mixture(rows: Signal) -> Any:
    with warnings.catch_warnings(action="ignore"):  # ten iterations do not converge
        return GaussianMixture(32, covariance_type="diag", max_iter=10, random_state=0).fit(rows)


class Mixtures:
    """Each speaker's log likelihood per frame."""

    def __init__(self, speech: Mapping[str, Sequence[Signal]], rate: int, *, cms: bool) -> None:
        self.rate, self.cms = rate, cms
        self.models = {
            name: mixture(np.concatenate([cepstra(x, rate, cms) for x in own]))
            for name, own in speech.items()
        }

    def __call__(self, samples: Signal) -> dict[str, float]:
        rows = cepstra(samples, self.rate, self.cms)
        return {name: float(model.score(rows)) for name, model in self.models.items()}


@cache
def _encoder() -> Any:
    with warnings.catch_warnings(action="ignore"):
        import resemblyzer

    # Its weights are in a format older than any that torch.load reads by default.
    with (
        mock.patch.dict(os.environ, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1"),
        warnings.catch_warnings(action="ignore"),
    ):
        return resemblyzer.VoiceEncoder("cpu", verbose=False)


def embedding(samples: Signal) -> Signal:
    encoder = _encoder()
    from resemblyzer import normalize_volume

    return np.asarray(encoder.embed_utterance(normalize_volume(np.float32(samples), -30, increase_only=True)))


def windows(samples: Signal) -> tuple[Signal, Signal]:
    """The embeddings of four windows a second, and their middles in samples."""
    _, vectors, spans = _encoder().embed_utterance(np.float32(samples), return_partials=True, rate=4)
    return vectors, np.array([(each.start + each.stop) / 2 for each in spans])


class Neural:
    """The cosine between Resemblyzer's embedding and each speaker's centroid."""

    def __init__(self, speech: Mapping[str, Sequence[Signal]]) -> None:
        sums = {name: np.sum([embedding(x) for x in own], axis=0) for name, own in speech.items()}
        self.centroids = {name: total / np.linalg.norm(total) for name, total in sums.items()}

    def __call__(self, samples: Signal) -> dict[str, float]:
        own = embedding(samples)
        return {name: float(own @ centroid) for name, centroid in self.centroids.items()}


@cache
def _recognizer() -> tuple[Any, Any]:
    import torch
    import transformers

    torch.set_num_threads(1)  # Each core has a process.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    parts = transformers.Wav2Vec2Processor, transformers.Wav2Vec2ForCTC
    processor, network = (part.from_pretrained(RECOGNIZER) for part in parts)
    return processor, network.requires_grad_(False)


def transcript(samples: Signal) -> str:
    processor, network = _recognizer()
    inputs = processor(samples, sampling_rate=RATE, return_tensors="pt").input_values
    return str(processor.batch_decode(network(inputs).logits.argmax(-1))[0])
