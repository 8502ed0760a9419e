"""Putting a recording into a voice, by the method that the voice was trained for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.learning import reservoir
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks import contour
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.lsp import adaptation, analysis, prototypes, selection
from pat_tools.lsp.adaptation import Adaptation, Excerpt
from pat_tools.lsp.analysis import Speech
from pat_tools.lsp.voice import Voice

type Evidence = tuple[Floats, list[Excerpt]]  # of a speaker's habits: a histogram of pitch, and some frames


@dataclass(frozen=True)
class Labelling:
    segments: Segments
    phones: Indices  # the voice's for each segment and then for a gap, or -1


@dataclass(frozen=True)
class Utterance:
    speech: Speech
    tokens: Indices  # each frame's segment
    phones: Indices  # each frame's among the voice's, or -1

    @staticmethod
    def of(voice: Voice, stream: Stream, f0: Floats, labelling: Labelling | None) -> Utterance:
        phones = labelling.phones if labelling else np.array([-1])
        speech = analysis.analyse(stream, f0, voice.settings, with_lsps=not voice.bank and -1 in phones)
        time = voice.settings.transform.times(speech.stream)
        tokens = labelling.segments.at(time) if labelling else np.full(len(time), -1)
        return Utterance(speech, tokens, phones[tokens])

    @property
    def evidence(self) -> Evidence:
        sample = adaptation.excerpts(self.speech, self.phones) if self.speech.settings.selection else []
        return contour.histogram(self.speech.cycles.f0), sample


@dataclass(frozen=True)
class Habits:
    """What is known of a source speaker."""

    pitch: float  # the median; 0 if nothing is voiced
    adaptation: Adaptation | None

    @staticmethod
    def of(voice: Voice, evidence: Iterable[Evidence]) -> Habits:
        pitches = contour.histogram(np.empty(0))

        def excerpts() -> Iterator[list[Excerpt]]:
            for counts, sample in evidence:
                np.add(pitches, counts, out=pitches)
                yield sample

        sample = reservoir.choose(excerpts(), lambda each: len(each.levels), adaptation.SAMPLE_FRAMES, 0)
        return Habits(
            contour.quantile(pitches),
            adaptation.fit(sample, voice.bank, voice.settings) if voice.bank else None,
        )


def speak(voice: Voice, heard: Utterance, habits: Habits, *, keep_pitch: bool) -> Iterator[Floats]:
    """In the units of the utterance's stream."""
    speech, tokens, phones = heard.speech, heard.tokens, heard.phones
    ratio = 1.0 if keep_pitch or not habits.pitch else voice.pitch / habits.pitch
    if voice.bank and habits.adaptation:
        return selection.speak(speech, voice.bank, habits.adaptation, phones, ratio)
    if (unknown := phones < 0).any():
        states, guessed = voice.recognize(speech.lsps, speech.active)
        tokens = np.where(unknown, -2 - guessed, tokens)
        phones = np.where(unknown, states // voice.settings.states, phones)
    assert voice.residuals is not None
    return prototypes.speak(speech, voice.models, voice.residuals, voice.voicing, tokens, phones, ratio)
