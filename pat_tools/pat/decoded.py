"""What a decoded model puts in the place of the refitted tube, in the band that it covers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, between
from pat_tools.dsp.paths import chains
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stft import Transform
from pat_tools.pat import description, harmonics, vocoder
from pat_tools.pat.clusters import STATES, Clusters
from pat_tools.pat.coding import ClusterTrack
from pat_tools.pat.description import BANDS, DECIBELS, NOISE_BANDS
from pat_tools.pat.harmonics import Envelope

# From the refit, its frames' pitch in bins and their numbers in the tracks, to an envelope or to magnitudes.
type Decoded = Callable[[Transform, Envelope, Floats, Indices], Envelope | Floats]


class Shapes:
    """The envelopes of a whitened model's clusters, each frame with the given `power`."""

    def __init__(self, clusters: Clusters, track: ClusterTrack, power: Floats, tint: Floats) -> None:
        self.clusters, self.power, self.tint = clusters, power, tint.astype(np.float32)
        self.thirds = chains.spread_evenly(track.cluster, STATES)
        self.loudness = description.loudness(power, track.f0 > 0)

    def __call__(self, transform: Transform, refit: Envelope, pitch: Floats, at: Indices) -> Envelope:
        shapes, noise = self.clusters.speak(self.thirds[at], self.loudness[at])
        hertz, voiced = np.arange(refit.power.shape[1]) * refit.spacing * transform.spacing, pitch > 0

        def read(levels: Floats, bands: int) -> Floats:
            places = np.interp(hertz, description.centres(bands), np.arange(bands)).astype(np.float32)
            powers: Floats = np.exp(between(levels, places) / DECIBELS)
            return powers

        power, aperiodic = read(shapes + self.tint, BANDS), np.minimum(read(noise, NOISE_BANDS), 1)
        power[voiced, 0] *= aperiodic[voiced, 1]  # there is only noise below the first harmonic
        aperiodic[~voiced] = aperiodic[:, 0] = 1
        covered = hertz <= min(description.RATE, transform.rate) / 2
        total = (power * covered).sum(axis=1, keepdims=True) * refit.spacing / frames.HALF_SPECTRUM
        power = (power * (self.power[at, None] / total) + harmonics.NOTHING).astype(np.float32)
        if transform.rate > description.RATE:
            power, aperiodic = np.where(covered, [power, aperiodic], [refit.power, refit.aperiodic])
        return Envelope(refit.spacing, power, aperiodic)


@dataclass(frozen=True)
class Magnitudes:
    """The spectra of a tube that is not whitened."""

    of_frames: Callable[[Indices], Floats]
    frequencies: Floats
    alone: bool = False  # nothing of the recording is wanted outside their band

    def __call__(self, transform: Transform, refit: Envelope, pitch: Floats, at: Indices) -> Floats:
        own, hertz = self.frequencies, transform.frequencies
        modelled = between(self.of_frames(at), np.interp(hertz, own, np.arange(len(own)))[None])
        rest = 0 if self.alone else vocoder.magnitudes(refit, pitch, len(hertz))
        return np.where((hertz >= own[0]) & (hertz <= own[-1] + 1), modelled, rest).astype(np.float32)
