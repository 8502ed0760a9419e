"""The published model: a tube for each cluster, over magnitude spectra."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pat_tools.checked import ModelParts
from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.paths.lattice import Lattice
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.spool import spooled
from pat_tools.dsp.signal.stream import Stream
from pat_tools.pat.clusters.track import ClusterTrack
from pat_tools.pat.model import MeanSpectra, Mode, PatModel, checksum, rendered, shared_fields
from pat_tools.pat.pitch.decoding import PitchDecoding, PitchTracker
from pat_tools.pat.pitch.lattice_tracker import LatticeTracker
from pat_tools.pat.tube import initialization, lattice, reconstruction
from pat_tools.pat.tube.basis import frequencies
from pat_tools.pat.tube.model import TubeModel
from pat_tools.pat.tube.observation import Observation
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.tube.settings import PaperSettings
from pat_tools.pat.vocoder.magnitudes import Magnitudes
from pat_tools.pat.vocoder.parameters import SpeechParameters
from pat_tools.pat.vocoder.synthesis import PitchTarget, Replacement, synthesize


class InitialTracker(LatticeTracker):
    """The untrained tube with a prior on voicing. Its track is where the paper's EM starts."""

    @staticmethod
    def of(settings: PaperSettings) -> InitialTracker:
        untrained = initialization.untrained(settings, initialization.PAPER_START)
        return InitialTracker(untrained.settings, untrained.tube)

    def _lattice(
        self, model: TubeModel, observation: Observation, allowed: range, voiced: Mask | None
    ) -> Lattice:
        states = lattice.full_lattice(model, observation, allowed, voiced, width=np.inf)
        odds = initialization.voicing_prior(observation, self.settings.hertz(np.array(allowed)))
        # Silence lies beyond both ends, so a click in the first frames must pay for its onset too.
        odds[0] += states.switch[-1, 0]
        odds[-1] += states.switch[0, -1]
        return replace(states, voiced=states.voiced + odds[:, :, None])


@dataclass(frozen=True)
class PaperModel(PatModel):
    settings: PaperSettings

    @staticmethod
    def from_parts(parts: ModelParts) -> PaperModel:
        return PaperModel(**shared_fields(parts))

    @cached_property
    def tracker(self) -> PitchTracker:
        return LatticeTracker(self.settings, self.tube)

    @property
    def fingerprint(self) -> str:
        return checksum([self.tube.envelope])

    @property
    def used_clusters(self) -> Indices:
        return np.arange(self.settings.clusters)

    def analyse(self, recording: Recording, decoded: PitchDecoding) -> SpeechParameters:
        """Low-frequency drift is not removed, as the paper models all bins from 0 Hz."""
        return SpeechParameters(recording.stream, decoded.f0)

    def cluster(self, recording: Recording, decoded: PitchDecoding) -> ClusterTrack:
        power = reconstruction.infer(self, recording, decoded.tubes, decoded.f0).power
        # A cluster's mean explains only some of the power.
        power = power * (recording.power.mean() / (power.mean() + 1e-30))
        gain_db = frames.decibels(power, recording.stream.level)
        return self._cluster_track(recording.stream, decoded.tubes, decoded.f0, gain_db)

    def resynthesize(
        self, recording: Recording, decoded: PitchDecoding, mode: Mode, target: PitchTarget | None
    ) -> Stream:
        """By eq. 27 for `mu`, and otherwise by eq. 26, which `enhance` leaves without the noise of eq. 28."""
        parameters, f0 = self.analyse(recording, decoded), decoded.f0
        if mode == "mu":
            track = self.cluster(recording, decoded)
            return rendered(
                parameters, target, self._cluster_means(track, track.power(recording.stream.level))
            )
        inferred = reconstruction.infer(self, recording, decoded.tubes, f0)
        background = inferred.background * (mode == "z")
        spectra = Magnitudes(
            lambda at: reconstruction.render(self, inferred.envelopes[at], f0[at]) + background,
            frequencies(self.settings),
            alone=mode == "enhance",
        )
        if mode == "enhance":  # What is left is quieter than the recording.
            return spooled(synthesize(parameters, target, spectra), recording.stream)
        return rendered(parameters, target, spectra)

    def mean_spectra(self) -> MeanSpectra:
        shares = np.array(self.summary.get("cluster_shares", [1] * self.settings.clusters))
        return MeanSpectra(frequencies(self.settings), reconstruction.mean_envelopes(self), shares)

    def _cluster_means(self, track: ClusterTrack, power: Floats) -> Replacement:
        return Magnitudes(
            lambda at: reconstruction.render_means(self, track.cluster[at], track.f0[at], power[at]),
            frequencies(self.settings),
        )
