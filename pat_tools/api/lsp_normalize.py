"""`lsp-normalize`."""

from functools import partial
from typing import Any

import numpy as np

from pat_tools.api.common import models, plots
from pat_tools.api.common.sound import WAV, whole
from pat_tools.checked import choose_preset
from pat_tools.corpus import batch
from pat_tools.corpus.inputs.recordings import AnyInputs, Inputs, opened_alone
from pat_tools.corpus.notices import Remarks
from pat_tools.corpus.outputs.destination import Destination
from pat_tools.corpus.outputs.spool import spooled
from pat_tools.corpus.sidecars.labels import Labels
from pat_tools.corpus.source import Name, Source
from pat_tools.corpus.tasks import Analysis, Outcome
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import Audio, Stream
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import UsageError
from pat_tools.formats.audio import wav
from pat_tools.formats.labels import phones
from pat_tools.lsp import normalization
from pat_tools.lsp.normalization import Evidence, Habits, Labelling, Utterance
from pat_tools.lsp.settings import PRESETS
from pat_tools.lsp.voice import Voice
from pat_tools.pat import tracking
from pat_tools.pat.take import Take

KNOWN_SHARE = 0.8  # of the labels. Two phone sets share most of their consonants by chance.
UNLABELLED = "found no phone labels with times, so it is normalized without"
FOREIGN = "the labels' phones are not the voice's, so it is normalized without them"
UNTAUGHT = "the voice was trained without phone labels, so these labels are not used"


class Normalizer:
    """Puts speech into a voice: one from `train_voice`, or its file.

    Phone labels are those beside each input or in `labels`, if there are any and unless `no_labels`. The
    voice decides the method, and a `preset` of the other one is refused.
    """

    def __init__(
        self,
        model: Voice | Name,
        *,
        labels: Name | None = None,
        tier: str | None = None,
        no_labels: bool = False,
        keep_pitch: bool = False,
        preset: str | None = None,
    ) -> None:
        self._labels = Labels.unless(no_labels, labels, tier)
        self.voice = models.load(Voice, model)
        self.keep_pitch = keep_pitch
        self._files = models.files([model])
        if preset and choose_preset(PRESETS, preset).selection != self.voice.settings.selection:
            raise UsageError(f"this voice is not for that method; train one with lsp-train --preset {preset}")
        self._usual = [UNLABELLED] if labels is None and tier is None else []

    def __call__(self, audio: Name | Floats, rate: int | None = None) -> Audio:
        """From a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        with opened_alone(audio, rate) as (source, stream):
            result, _, said = self._spoken(True, source, stream)
        (remarks := Remarks(self._usual)).add(source.name, said)
        remarks.say()
        return whole(result)

    def write(self, inputs: AnyInputs, **destination: Any) -> None:
        """Write WAV to a `Destination`. Pitch and statistics are those of any speakers in `Inputs`."""
        inputs = Inputs.of(inputs)
        analyse = partial(self._from_source, inputs.is_one_file)
        evidence = partial(self._evidence, inputs.is_one_file)
        reads = self._labels.files_for if self._labels else None
        survey = (evidence, partial(Habits.of, self.voice))
        batch.write(
            Analysis(analyse, WAV, self._files, reads, survey, usual_remarks=self._usual),
            inputs,
            Destination(**destination),
        )

    def _hear(self, alone: bool, source: Source, stream: Stream) -> tuple[Utterance, list[str]]:
        segments = self._labels.of(source, stream, alone=alone) if self._labels else None
        labelling = _in_phones_of(self.voice, segments) if segments else None
        if self.voice.phones:
            remarks = [] if labelling or not self._labels else [FOREIGN if segments else UNLABELLED]
        else:
            remarks = [UNTAUGHT] if segments else []
        f0 = tracking.read(models.load_model(), Take(stream), tracking.USUAL_RANGE).f0
        return Utterance.of(self.voice, stream, f0, labelling), remarks

    def _evidence(self, alone: bool, source: Source) -> Evidence:
        with source.open() as stream:
            return self._hear(alone, source, stream)[0].evidence

    def _from_source(self, alone: bool, source: Source, draw: bool) -> Outcome[Stream]:
        with source.open() as stream:
            found = self._spoken(alone, source, stream)
            return found._replace(picture=plots.speech(source.name, stream, found.result)) if draw else found

    def _spoken(self, alone: bool, source: Source, stream: Stream) -> Outcome[Stream]:
        heard, remarks = self._hear(alone, source, stream)
        wav.data_size(like := heard.speech.stream)
        habits = source.known or Habits.of(self.voice, [heard.evidence])
        result = spooled(normalization.speak(self.voice, heard, habits, keep_pitch=self.keep_pitch), like)
        # The paper matches each period's energy. Selected frames bring their own.
        return Outcome(heard.speech.as_loud(result) if self.voice.bank else result, None, remarks)


def _in_phones_of(voice: Voice, segments: Segments) -> Labelling | None:
    """None if the labels are of another phone set."""
    spellings = [*segments.labels, ""]
    names = phones.unify({*spellings, *voice.phones})
    known = {names[phone]: number for number, phone in enumerate(voice.phones)}
    spoken = [names[spelling] in known for spelling in spellings if names[spelling] != phones.SILENCE]
    if not known or sum(spoken) < KNOWN_SHARE * len(spoken):
        return None
    return Labelling(segments, np.array([known.get(names[spelling], -1) for spelling in spellings]))


def normalize(audio: Name | Floats, model: Voice | Name, rate: int | None = None, **options: Any) -> Audio:
    """One file or array in a voice. The options are those of `Normalizer`."""
    return Normalizer(model, **options)(audio, rate)
