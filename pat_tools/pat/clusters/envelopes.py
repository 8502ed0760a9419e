"""The envelopes that the default model's clusters are synthesized with (eq. 27)."""

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, between
from pat_tools.dsp.paths import chains
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stft import Transform
from pat_tools.pat.clusters.features import BANDS, DECIBELS, NOISE_BANDS, RATE, centres, loudness
from pat_tools.pat.clusters.hmm import STATES, ClusterHmm
from pat_tools.pat.clusters.track import ClusterTrack
from pat_tools.pat.vocoder import harmonics
from pat_tools.pat.vocoder.harmonics import Envelope


class ClusterEnvelopes:
    """A `Replacement` by the clusters' envelopes, each frame with the given `power`."""

    def __init__(
        self, clusters: ClusterHmm, track: ClusterTrack, power: Floats, channel_offset: Floats
    ) -> None:
        self.clusters, self.power, self.channel_offset = clusters, power, channel_offset.astype(np.float32)
        self.thirds = chains.spread_evenly(track.cluster, STATES)
        self.loudness = loudness(power, track.f0 > 0)

    def __call__(self, transform: Transform, measured: Envelope, pitch: Floats, at: Indices) -> Envelope:
        shapes, noise = self.clusters.envelopes(self.thirds[at], self.loudness[at])
        hertz, voiced = np.arange(measured.power.shape[1]) * measured.spacing * transform.spacing, pitch > 0

        def read(levels: Floats, bands: int) -> Floats:
            places = np.interp(hertz, centres(bands), np.arange(bands)).astype(np.float32)
            powers: Floats = np.exp(between(levels, places) / DECIBELS)
            return powers

        power, aperiodic = read(shapes + self.channel_offset, BANDS), np.minimum(read(noise, NOISE_BANDS), 1)
        power[voiced, 0] *= aperiodic[voiced, 1]  # there is only noise below the first harmonic
        aperiodic[~voiced] = aperiodic[:, 0] = 1
        covered = hertz <= min(RATE, transform.rate) / 2
        total = (power * covered).sum(axis=1, keepdims=True) * measured.spacing / frames.HALF_SPECTRUM
        power = (power * (self.power[at, None] / total) + harmonics.NOTHING).astype(np.float32)
        if transform.rate > RATE:
            power, aperiodic = np.where(covered, [power, aperiodic], [measured.power, measured.aperiodic])
        return Envelope(measured.spacing, power, aperiodic)
