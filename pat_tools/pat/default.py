"""The default model: a whitened tube with small neural networks, a cluster HMM and a vocoder around it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pat_tools.checked import ModelParts
from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.spool import spooled
from pat_tools.dsp.signal.stream import Stream
from pat_tools.pat import storage
from pat_tools.pat.clusters.envelopes import ClusterEnvelopes
from pat_tools.pat.clusters.features import BANDS, EnvelopeFeatures, centres, envelope_features
from pat_tools.pat.clusters.hmm import STATES, ClusterHmm
from pat_tools.pat.clusters.track import ClusterTrack
from pat_tools.pat.enhance.enhancer import Enhancer
from pat_tools.pat.model import MeanSpectra, Mode, PatModel, checksum, rendered, shared_fields
from pat_tools.pat.pitch.decoding import PitchDecoding, PitchTracker
from pat_tools.pat.pitch.lattice_tracker import LatticeTracker
from pat_tools.pat.pitch.tracker import CandidateTracker, TrackerNetworks
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.tube.settings import DefaultSettings
from pat_tools.pat.vocoder import harmonics, tuning
from pat_tools.pat.vocoder.parameters import SpeechParameters
from pat_tools.pat.vocoder.synthesis import PitchTarget, Replacement

# Analysis measures the noise in each harmonic, so it may look for harmonics in barely voiced frames too.
FAINT_VOICING = 0.001
MEASURABLE_HZ = harmonics.RESOLVING[1] / (harmonics.OVERLAP * frames.HOP)


@dataclass(frozen=True)
class DefaultModel(PatModel):
    settings: DefaultSettings
    clusters: ClusterHmm
    networks: TrackerNetworks | None = None  # Until they are trained, the lattice tracks the pitch.
    enhancer: Enhancer | None = None
    live_networks: TrackerNetworks | None = None
    live_enhancer: Network | None = None

    @staticmethod
    def from_parts(parts: ModelParts) -> DefaultModel:
        shared = shared_fields(parts)
        return DefaultModel(
            **shared,
            clusters=storage.read_clusters(parts, shared["settings"].clusters),
            networks=storage.read_tracker(parts),
            enhancer=storage.read_enhancer(parts),
            live_networks=storage.read_tracker(parts, live=True),
            live_enhancer=storage.read_live_enhancer(parts),
        )

    def parts(self) -> ModelParts:
        trackers = self.networks, self.live_networks
        return storage.with_parts(super().parts(), self.clusters, trackers, self.enhancer, self.live_enhancer)

    @cached_property
    def tracker(self) -> PitchTracker:
        if self.networks:
            return CandidateTracker(self.settings, self.tube, self.networks)
        return LatticeTracker(self.settings, self.tube)

    @property
    def has_networks(self) -> bool:
        return self.networks is not None

    @cached_property
    def fingerprint(self) -> str:
        return checksum(vars(self.clusters).values())

    @property
    def used_clusters(self) -> Indices:
        return np.flatnonzero(self.clusters.shares)

    def with_enhancer(self, other: PatModel) -> PatModel:
        if self.enhancer or not isinstance(other, DefaultModel):
            return self
        return replace(self, enhancer=other.enhancer)

    def analyse(self, recording: Recording, decoded: PitchDecoding) -> SpeechParameters:
        return SpeechParameters(recording.steady, decoded.f0)

    def cluster(self, recording: Recording, decoded: PitchDecoding) -> ClusterTrack:
        return self._decode_clusters(recording, envelope_features(self.analyse(recording, decoded)))

    def resynthesize(
        self, recording: Recording, decoded: PitchDecoding, mode: Mode, target: PitchTarget | None
    ) -> Stream:
        parameters, means = self.analyse(recording, decoded), None
        stream = parameters.stream
        if mode == "enhance":
            assert self.enhancer
            cleaned = spooled(self.enhancer(stream, decoded, recording.noise_floor), stream)
            return self.resynthesize(Recording(cleaned), decoded, "z", target) if target else cleaned
        if mode == "mu":
            track = self._decode_clusters(recording, features := envelope_features(parameters))
            offset = features.channel_offset(self.clusters.corpus_mean)
            f0, means = decoded.f0, ClusterEnvelopes(self.clusters, track, track.power(stream.level), offset)
        else:
            faint = (decoded.voicing_probability > FAINT_VOICING) & (decoded.pitch > MEASURABLE_HZ)
            f0 = decoded.pitch * (decoded.voiced | faint)
        return rendered(replace(parameters, harmonics_f0=tuning.tuned(stream, f0)), target, means)

    def mean_spectra(self) -> MeanSpectra:
        bands, middle_states = self.clusters.corpus_mean.occupied, self.clusters.shapes[STATES // 2 :: STATES]
        return MeanSpectra(centres(BANDS)[bands], middle_states[:, bands], self.clusters.shares)

    def _decode_clusters(self, recording: Recording, features: EnvelopeFeatures) -> ClusterTrack:
        clusters = self.clusters.decode(features) // STATES
        gain_db = frames.decibels(10 ** (features.gain / 10), recording.steady.level)
        return self._cluster_track(recording.stream, clusters, features.f0, gain_db)

    def _cluster_means(self, track: ClusterTrack, power: Floats) -> Replacement:
        return ClusterEnvelopes(self.clusters, track, power, np.zeros(BANDS))
