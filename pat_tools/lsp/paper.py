"""The published voice: each HMM state has mean LSPs and a residual."""

from dataclasses import dataclass, replace

import numpy as np

from pat_tools.checked import ModelParts
from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.signal.drift import without_drift
from pat_tools.dsp.signal.spool import spooled
from pat_tools.dsp.signal.stream import Stream
from pat_tools.lsp import prototypes
from pat_tools.lsp.analysis import LpcAnalysis, Parameters, analyse
from pat_tools.lsp.voice import Labelling, Speakers, Utterance, Voice, shared_fields


@dataclass(frozen=True, kw_only=True)
class PaperVoice(Voice):
    residuals: Floats

    @staticmethod
    def from_parts(parts: ModelParts) -> PaperVoice:
        shared = shared_fields(parts)
        shape = *shared["models"].stays.shape, prototypes.width(shared["settings"])
        return PaperVoice(**shared, residuals=parts.between(-1, 1, "residuals", *shape))

    def parts(self) -> ModelParts:
        parts = super().parts()
        return replace(parts, arrays=parts.arrays | {"residuals": self.residuals})

    def analyse(self, parameters: Parameters, labelling: Labelling | None) -> Utterance:
        """LSPs are needed only to recognize the phones that no label gives."""
        with_lsps = not labelling or -1 in labelling.phones
        return Utterance.of(
            analyse(parameters, self.settings, with_levels=False, with_lsps=with_lsps), labelling
        )

    def convert(self, utterance: Utterance, speakers: Speakers) -> Stream:
        """Each period keeps its energy."""
        speech, tokens, phones = utterance.speech, utterance.tokens, utterance.phones
        if (unknown := phones < 0).any():
            recognized, numbers = self._recognize(speech)
            tokens, phones = np.where(unknown, -2 - numbers, tokens), np.where(unknown, recognized, phones)
        blocks = prototypes.convert(
            speech, self.models, self.residuals, self.voicing, tokens, phones, speakers.ratios
        )
        # The residuals bring DC, and taking their mean out of everything would put it into the pauses.
        return without_drift(spooled(blocks, speech.stream))

    def _recognize(self, speech: LpcAnalysis) -> tuple[Indices, Indices]:
        """Each frame's phone and token number, once the LSPs have the voice's mean and deviation."""
        lsps, (mean, deviation) = speech.lsps, self.moments
        own = lsps[speech.active] if speech.active.any() else lsps
        scaled = (lsps - own.mean(axis=0)) * (deviation / np.maximum(own.std(axis=0), deviation / 2)) + mean
        phones, places = np.divmod(self.models.decode(scaled), self.settings.states)
        return phones, np.cumsum((np.diff(phones, prepend=-1) != 0) | (np.diff(places, prepend=0) < 0))
