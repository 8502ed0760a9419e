"""`lsp-normalize`."""

from functools import partial
from typing import Unpack

import numpy as np

from pat_tools.api.common import frame_speakers, models, plots
from pat_tools.api.common.choices import LabelInput, as_labels
from pat_tools.api.common.sound import output_format, whole
from pat_tools.arguments import public
from pat_tools.checked import choose_preset
from pat_tools.corpus import batch
from pat_tools.corpus.inputs import segments
from pat_tools.corpus.inputs.recordings import AnyInputs, AudioInput, Inputs, opened_alone
from pat_tools.corpus.notices import Notices
from pat_tools.corpus.outputs.destination import Destination, DestinationOptions
from pat_tools.corpus.sidecars.labels import Labels
from pat_tools.corpus.source import Name, Source
from pat_tools.corpus.tasks import BatchJob, Outcome, Steps, finished
from pat_tools.dsp.signal.stream import Audio, Stream
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.dsp.tracks.timing import TimeMap
from pat_tools.errors import UsageError
from pat_tools.formats.audio import wav
from pat_tools.formats.labels import phones
from pat_tools.lsp.settings import PRESETS
from pat_tools.lsp.voice import Labelling, Speakers, SpeakerSample, Utterance, Voice
from pat_tools.pat.pitch import ranges
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.vocoder.parameters import SpeechParameters

COST = 3.0  # see `parallel.cost`
KNOWN_SHARE = 0.8  # of the labels. Two phone sets share most of their consonants by chance.
UNLABELLED = "found no phone labels with times, so it is normalized without"
FOREIGN = "the labels' phones are not the voice's, so it is normalized without them"
VOICE_UNLABELLED = "the voice was trained without phone labels, so these labels are not used"


class Normalizer:
    """Puts speech into a voice: one from `train_voice`, or its file.

    Phone labels are those beside each input or in `labels`, if there are any and unless `no_labels`. The
    voice decides the method, and a `preset` of the other one is refused.
    """

    @public()
    def __init__(
        self,
        model: Voice | Name,
        *,
        labels: LabelInput | None = None,
        tier: str | None = None,
        no_labels: bool = False,
        keep_pitch: bool = False,
        preset: str | None = None,
    ) -> None:
        self._labels = Labels.unless(no_labels, as_labels(labels), tier)
        self.voice: Voice = models.load(Voice.KIND, model)
        self.keep_pitch = keep_pitch
        self._files = models.files([model])
        if preset and type(choose_preset(PRESETS, preset)) is not type(self.voice.settings):
            raise UsageError(f"this voice is not for that method; train one with lsp-train --preset {preset}")
        self._routine = [UNLABELLED] if labels is None and tier is None else []

    @public()
    def __call__(self, audio: AudioInput, rate: float | None = None) -> Audio:
        """From a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        with opened_alone(audio, rate) as (source, stream):
            result, _, said = finished(self._convert(True, source, stream))
        (notices := Notices(self._routine)).add(source.name, said)
        notices.say()
        return whole(result)

    @public(Destination)
    def write(
        self,
        inputs: AnyInputs,
        *,
        splice: bool = False,
        match: str | None = None,
        **destination: Unpack[DestinationOptions],
    ) -> None:
        """Write WAV to a `Destination`. Pitch and statistics are those of any speakers in `Inputs`.

        `splice` and `match` are as for `Synthesizer.write`.
        """
        inputs, to = Inputs.of(inputs), Destination(**destination)
        analyse = partial(self._from_source, inputs.is_one_file)
        sample = partial(self._sample, inputs.is_one_file)
        reads = self._labels.files_for if self._labels else None
        survey = sample, self.voice.statistics
        job = BatchJob(
            analyse,
            output_format(inputs, to),
            self._files,
            reads,
            survey,
            in_context=splice,
            regroup=segments.chooser(inputs.segments, match, splice=splice),
            routine_notices=self._routine,
            cost=COST,
        )
        batch.write(job, inputs, to)

    def _analyse(self, alone: bool, source: Source, stream: Stream) -> Steps[tuple[Utterance, list[str]]]:
        # A speaker's turns, joined end to end, no longer fit the recording's labels.
        labels = self._labels.of(source, stream, alone=alone) if self._labels and not source.kept else None
        labelling = _in_phones_of(self.voice, labels) if labels else None
        if self.voice.phones:
            notices = [] if labelling or not self._labels else [FOREIGN if labels else UNLABELLED]
        else:
            notices = [VOICE_UNLABELLED] if labels else []
        yield
        f0 = models.built_in().tracker.decode(Recording(stream), ranges.DEFAULT_RANGE).f0
        yield
        parameters = SpeechParameters.of(stream, f0, self.voice.settings.rate)
        return self.voice.analyse(parameters, labelling), notices

    def _sample(self, alone: bool, source: Source) -> SpeakerSample:
        with source.open() as stream:
            utterance = finished(self._analyse(alone, source, stream))[0]
            return self.voice.sample(utterance, frame_speakers.chosen(source, utterance.speech))

    def _from_source(self, alone: bool, source: Source, draw: bool) -> Steps[Outcome[Stream]]:
        with source.open() as stream:
            found = yield from self._convert(alone, source, stream)
            return found._replace(picture=plots.speech(source, stream, found.result)) if draw else found

    def _convert(self, alone: bool, source: Source, stream: Stream) -> Steps[Outcome[Stream]]:
        utterance, notices = yield from self._analyse(alone, source, stream)
        wav.data_size(utterance.speech.stream)
        yield
        speakers = self._speakers(source, stream, utterance)
        yield
        result = self.voice.convert(utterance, speakers)
        if parts := source.spliced_parts:
            from pat_tools.pat.vocoder import editing

            timing = TimeMap.of(stream.duration, 1, None, None)
            result = editing.spliced(stream.at_rate(result.rate), result, parts, timing)
        return Outcome(result, None, notices)

    def _speakers(self, source: Source, stream: Stream, utterance: Utterance) -> Speakers:
        """A speaker whom no first pass has surveyed is known by this recording alone."""
        names, numbers = frame_speakers.find(source, stream, utterance.speech)
        chosen, voice = frame_speakers.chosen(source, utterance.speech), self.voice
        statistics = [
            source.summaries.get(name)
            or voice.statistics([voice.sample(utterance, chosen & (numbers == number))])
            for number, name in enumerate(names)
        ]
        ratios = [
            1.0 if self.keep_pitch or not each.pitch else voice.pitch / each.pitch for each in statistics
        ]
        return Speakers(statistics, numbers, np.array(ratios)[numbers])


def _in_phones_of(voice: Voice, labels: Segments) -> Labelling | None:
    """None if the labels are of another phone set."""
    spellings = [*labels.labels, ""]
    names = phones.unify({*spellings, *voice.phones})
    known = {names[phone]: number for number, phone in enumerate(voice.phones)}
    spoken = [names[spelling] in known for spelling in spellings if names[spelling] != phones.SILENCE]
    if not known or sum(spoken) < KNOWN_SHARE * len(spoken):
        return None
    return Labelling(labels, np.array([known.get(names[spelling], -1) for spelling in spellings]))


@public()
def normalize(
    audio: AudioInput,
    model: Voice | Name,
    rate: float | None = None,
    *,
    labels: LabelInput | None = None,
    tier: str | None = None,
    no_labels: bool = False,
    keep_pitch: bool = False,
    preset: str | None = None,
) -> Audio:
    """One file or array in a voice. The options are those of `Normalizer`."""
    normalizer = Normalizer(
        model, labels=labels, tier=tier, no_labels=no_labels, keep_pitch=keep_pitch, preset=preset
    )
    return normalizer(audio, rate)
