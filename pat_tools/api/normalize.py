"""`lsp-normalize`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from pat_tools.api import models, plots
from pat_tools.api.sound import Audio, for_wav, whole
from pat_tools.checked import choose_preset
from pat_tools.corpus import batch
from pat_tools.corpus import speakers as who
from pat_tools.corpus.inputs import AnyInputs, Inputs, Name, Source, opened_alone
from pat_tools.corpus.labelling import Labels
from pat_tools.corpus.remarks import Remarks
from pat_tools.corpus.spool import spooled
from pat_tools.corpus.workers import Workers
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.segments import Segments
from pat_tools.dsp.stream import Stream
from pat_tools.errors import InputError, UsageError
from pat_tools.formats import phones, wav
from pat_tools.formats.pictures import Picture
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


class _Result(NamedTuple):
    stream: Stream
    remarks: Sequence[str]


def _chunks(_name: str, result: _Result) -> Iterator[bytes]:
    return wav.encode(result.stream)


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
        self.voice, self.keep_pitch, self._files = (
            models.load(Voice, model),
            keep_pitch,
            models.files([model]),
        )
        if preset and choose_preset(PRESETS, preset).selection != self.voice.settings.selection:
            raise UsageError(f"this voice is not for that method; train one with lsp-train --preset {preset}")
        self._usual = [UNLABELLED] if labels is None and tier is None else []

    def __call__(self, audio: Name | Floats, rate: int | None = None) -> Audio:
        """From a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        with opened_alone(audio, rate) as (source, stream):
            source = source or Source("the array", "", "", is_spooled=True)
            result = self._spoken(True, source, stream)
        with Remarks(self._usual) as remarks:
            remarks.add(source.name, result.remarks)
        return whole(result.stream)

    def write(self, inputs: AnyInputs, *, speakers: Name | None = None, **destination: Any) -> None:
        """Write WAV to a `batch.Destination`.

        With `speakers`, an utt2spk file or "folders", the median pitch and the statistics are each speaker's.
        """
        inputs, to = Inputs.of(inputs), for_wav(destination)
        with to.sources(inputs) as sources:
            read = [
                *self._files,
                *models.files([speakers]),
                *(self._labels.files_for(sources) if self._labels else ()),
            ]
            alone, layout = inputs.is_one_file, batch.Layout(wav.ENDING, _chunks, binary=True)
            prepare = None if speakers is None else partial(self._with_habits, alone)
            work = batch.Analysis(
                partial(self._from_source, alone), layout, read, attrgetter("remarks"), prepare
            )
            batch.run(work, who.assign(sources, speakers), to, inputs.lists, Remarks(self._usual))

    def _hear(self, alone: bool, source: Source, stream: Stream) -> tuple[Utterance, list[str]]:
        segments = (
            self._labels.find(source, stream.duration, stream.rate, alone=alone) if self._labels else None
        )
        labelling = _in_phones_of(self.voice, segments) if segments else None
        if self.voice.phones:
            remarks = [] if labelling or not self._labels else [FOREIGN if segments else UNLABELLED]
        else:
            remarks = [UNTAUGHT] if segments else []
        f0 = tracking.read(models.load_model(), Take(stream), tracking.USUAL_RANGE).f0
        return Utterance.of(self.voice, stream, f0, labelling), remarks

    def _evidence(self, alone: bool, source: Source) -> Evidence | None:
        with suppress(InputError, OSError), source.open() as stream:
            return self._hear(alone, source, stream)[0].evidence
        return None  # it fails again in its turn, and is named then

    def _with_habits(self, alone: bool, sources: Sequence[Source], pool: Workers) -> list[Source]:
        ordered = [each for _, own in who.groups(sources) for each in own]
        found = zip(ordered, pool.map(partial(self._evidence, alone), ordered, "speakers"), strict=True)
        habits = {
            speaker: Habits.of(self.voice, (evidence for _, evidence in own if evidence))
            for speaker, own in groupby(found, lambda pair: pair[0].speaker)
        }
        return [replace(each, known=habits[each.speaker]) for each in sources]

    def _from_source(self, alone: bool, source: Source, draw: bool) -> tuple[_Result, Picture | None]:
        with source.open() as stream:
            result = self._spoken(alone, source, stream)
            return result, plots.speech(source.name, stream, result.stream) if draw else None

    def _spoken(self, alone: bool, source: Source, stream: Stream) -> _Result:
        heard, remarks = self._hear(alone, source, stream)
        wav.data_size(like := heard.speech.stream)
        habits = source.known or Habits.of(self.voice, [heard.evidence])
        result = spooled(normalization.speak(self.voice, heard, habits, keep_pitch=self.keep_pitch), like)
        # The paper matches each period's energy. Selected frames bring their own.
        return _Result(heard.speech.as_loud(result) if self.voice.bank else result, remarks)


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
