"""The default voice: a bank of frames, of which the nearest lend their envelopes to the source's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from pat_tools.checked import ModelParts
from pat_tools.dsp.arrays import Floats, Mask
from pat_tools.dsp.learning import reservoir
from pat_tools.dsp.signal.spool import spooled
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks import contour
from pat_tools.lsp import adaptation, selection
from pat_tools.lsp.adaptation import Excerpt
from pat_tools.lsp.analysis import BANDS, Parameters, analyse
from pat_tools.lsp.matching import CEPSTRA, FEATURES, NEIGHBOURS, FrameBank
from pat_tools.lsp.settings import DefaultVoiceSettings, VoiceSettings
from pat_tools.lsp.voice import (
    Labelling,
    Speakers,
    SpeakerSample,
    SpeakerStatistics,
    Utterance,
    Voice,
    shared_fields,
)


@dataclass(frozen=True, kw_only=True)
class DefaultVoice(Voice):
    settings: DefaultVoiceSettings
    bank: FrameBank
    unused_arrays: dict[str, Floats] = field(default_factory=dict)  # An older file has its frames' LSPs too.

    @staticmethod
    def from_parts(parts: ModelParts) -> DefaultVoice:
        shared = shared_fields(parts)
        bank = _stored_bank(parts, shared["settings"], len(shared["voicing"]))
        unused = {name: array for name, array in parts.arrays.items() if name == "bank.lsps"}
        return DefaultVoice(**shared, bank=bank, unused_arrays=unused)

    def parts(self) -> ModelParts:
        parts, names = super().parts(), ("features", "levels", "states", "centre", "spread")
        arrays = {f"bank.{name}": getattr(self.bank, name) for name in names} | self.unused_arrays
        return replace(parts, arrays=parts.arrays | arrays | {"bank.heard": np.array([self.bank.bandwidth])})

    def analyse(self, parameters: Parameters, labelling: Labelling | None) -> Utterance:
        settings = self.settings
        speech = analyse(
            parameters, settings, with_levels=True, with_lsps=False, transform=settings.conversion
        )
        return Utterance.of(speech, labelling)

    def sample(self, utterance: Utterance, own: Mask) -> SpeakerSample:
        excerpts = adaptation.excerpts(utterance.speech, utterance.phones, np.flatnonzero(own))
        return super().sample(utterance, own)._replace(excerpts=excerpts)

    def statistics(self, samples: Iterable[SpeakerSample]) -> SpeakerStatistics:
        pitches = contour.histogram(np.empty(0))

        def excerpts() -> Iterator[list[Excerpt]]:
            for each in samples:
                np.add(pitches, each.pitches, out=pitches)
                yield each.excerpts

        kept = reservoir.choose(excerpts(), lambda each: len(each.levels), adaptation.SAMPLE_FRAMES, 0)
        return SpeakerStatistics(contour.quantile(pitches), adaptation.fit(kept, self.bank, self.settings))

    def convert(self, utterance: Utterance, speakers: Speakers) -> Stream:
        return spooled(selection.convert(utterance, self.bank, speakers), utterance.speech.stream)


def _stored_bank(stored: ModelParts, settings: VoiceSettings, units: int) -> FrameBank:
    def get(name: str, low: float, high: float, *shape: int) -> Floats:
        return stored.between(low, high, f"bank.{name}", *shape).astype(np.float32)

    shape = NEIGHBOURS, stored.length("bank.states")
    return FrameBank(
        get("features", -1000, 1000, *shape, FEATURES),
        get("levels", -200, 200, *shape, BANDS),
        get("states", 0, units * settings.states - 1, shape[1]).astype(np.intp),
        settings.states,
        int(get("heard", CEPSTRA, BANDS, 1)[0]),
        get("centre", -200, 200, CEPSTRA),
        get("spread", 0.01, 200, CEPSTRA),
    )
