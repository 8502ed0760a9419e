"""What the commands can ask of a voice. `default.py` and `paper.py` each have one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pat_tools.checked import ModelParts, damaged
from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.learning import hmm
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks import contour
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.lsp.adaptation import Adaptation, Excerpt
from pat_tools.lsp.analysis import LpcAnalysis, Parameters
from pat_tools.lsp.settings import KINDS, VoiceSettings

MOST_PHONES = 1000


@dataclass(frozen=True)
class Labelling:
    segments: Segments
    phones: Indices  # the voice's for each segment and then for a gap, or -1


@dataclass(frozen=True)
class Utterance:
    """A recording that is to be converted."""

    speech: LpcAnalysis
    tokens: Indices  # each frame's segment
    phones: Indices  # each frame's among the voice's, or -1

    @staticmethod
    def of(speech: LpcAnalysis, labelling: Labelling | None) -> Utterance:
        if not labelling:
            return Utterance(speech, *np.full((2, len(speech.times)), -1))
        return Utterance(speech, tokens := labelling.segments.at(speech.times), labelling.phones[tokens])


class SpeakerSample(NamedTuple):
    """What one recording shows of its speaker."""

    pitches: Floats  # a histogram
    excerpts: list[Excerpt]


@dataclass(frozen=True)
class SpeakerStatistics:
    """A source speaker's median pitch and spectral adaptation."""

    pitch: float  # the median; 0 if nothing is voiced
    adaptation: Adaptation | None = None


@dataclass(frozen=True)
class Speakers:
    """Those who speak in a recording."""

    statistics: Sequence[SpeakerStatistics]
    numbers: Indices  # whose each frame is
    ratios: Floats  # by which each frame's pitch is multiplied


@dataclass(frozen=True, kw_only=True)
class Voice(ABC):
    KIND: ClassVar = "voice"
    settings: VoiceSettings
    pitch: float  # the median, in Hz
    phones: tuple[str, ...]  # none if it was trained without labels; then its units are PAT's clusters
    voicing: Floats  # the share of each unit's frames that are voiced
    models: hmm.Models
    moments: Floats  # the mean and the deviation of its LSPs
    summary: dict[str, Any] = field(default_factory=dict)
    unused_settings: dict[str, Any] = field(default_factory=dict)  # the other method's, as its file had them

    @abstractmethod
    def analyse(self, parameters: Parameters, labelling: Labelling | None) -> Utterance: ...

    @abstractmethod
    def convert(self, utterance: Utterance, speakers: Speakers) -> Stream:
        """The utterance in this voice."""

    def sample(self, utterance: Utterance, own: Mask) -> SpeakerSample:
        """Of the speaker whose frames are the `own` ones."""
        speech = utterance.speech
        f0 = speech.cycles.f0.take(np.rint(speech.times[own] / frames.HOP).astype(np.intp), mode="clip")
        return SpeakerSample(contour.histogram(f0), [])

    def statistics(self, samples: Iterable[SpeakerSample]) -> SpeakerStatistics:
        """Estimate a speaker's statistics from the samples of all their recordings."""
        pitches = sum((each.pitches for each in samples), contour.histogram(np.empty(0)))
        return SpeakerStatistics(contour.quantile(pitches))

    def parts(self) -> ModelParts:
        summary = self.summary | {"median_pitch_hz": round(self.pitch, 1), "phones": list(self.phones)}
        arrays = {"pitch": np.array([self.pitch]), "voicing": self.voicing, "moments": self.moments}
        arrays |= {f"hmm.{name}": array for name, array in vars(self.models).items()}
        return ModelParts(KINDS.joined(self.settings, self.unused_settings), summary, arrays)


def shared_fields(parts: ModelParts) -> dict[str, Any]:
    """Read the fields of `Voice` from a model file's parts."""
    settings, unused = KINDS.split(parts.settings)
    units, phones = parts.length("voicing"), parts.summary.get("phones", [])
    if units > MOST_PHONES or not isinstance(phones, list) or len(phones) not in (0, units):
        raise damaged(f"it does not have a phone for each of its HMMs, or has over {MOST_PHONES}")
    shape = units, settings.states, settings.order
    return {
        "settings": settings,
        "pitch": float(parts.between(20, 2600, "pitch", 1)[0]),
        "phones": tuple(map(str, phones)),
        "voicing": parts.between(0, 1, "voicing", units),
        "models": hmm.Models(
            parts.between(0, np.pi, "hmm.means", *shape),
            parts.between(1e-9, 10, "hmm.variances", *shape),
            parts.between(1e-9, 1 - 1e-9, "hmm.stays", *shape[:2]),
        ),
        "moments": parts.between(1e-9, np.pi, "moments", 2, settings.order),
        "summary": parts.summary,
        "unused_settings": unused,
    }
