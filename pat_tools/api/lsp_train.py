"""`lsp-train`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from pat_tools.api.common import models
from pat_tools.api.common.choices import LabelInput, as_labels, check_seed
from pat_tools.arguments import public
from pat_tools.checked import choose_preset
from pat_tools.corpus import training_run
from pat_tools.corpus.inputs.recordings import AnyInputs, Inputs
from pat_tools.corpus.parallel.machines import MachineOptions, Machines
from pat_tools.corpus.sidecars.labels import Labels
from pat_tools.corpus.source import Name, Source
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks import contour
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError, naming, notify
from pat_tools.formats.labels import phones
from pat_tools.lsp import training
from pat_tools.lsp.settings import KINDS, PRESETS
from pat_tools.lsp.training import Excerpt, VoiceTrainer
from pat_tools.lsp.voice import Voice
from pat_tools.pat.pitch import ranges
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.vocoder.parameters import SpeechParameters

COST = 3.0  # see `parallel.cost`
UNLABELLED = "found no phone labels with times, so the labelled recordings' HMMs stand in for them"


@public(Machines)
def train_voice(
    inputs: AnyInputs,
    *,
    output: Name | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    labels: LabelInput | None = None,
    tier: str | None = None,
    no_labels: bool = False,
    seed: int = 0,
    note: str | None = None,
    skip_bad: bool = False,
    **machines: Unpack[MachineOptions],
) -> Voice:
    """Train a voice on one speaker's recordings, and save it to `output` if that is given.

    Phone labels are those beside each input or in `labels`, if there are any and unless `no_labels`. `seed`
    chooses the sample of a long corpus. `note` is kept in the model, for credits. `skip_bad` leaves out
    recordings that cannot be used. The other options are those of `Machines`.
    """
    chosen, inputs = KINDS.changed(choose_preset(PRESETS, preset), settings), Inputs.of(inputs)
    check_seed(seed)
    trainer = training.TRAINERS[type(chosen)](chosen)
    found = Labels.unless(no_labels, as_labels(labels), tier)
    reader, reads = _Reader(trainer, found, inputs.is_one_file), found.files_for if found else None
    cache_key = "voice", reader, seed, skip_bad
    with training_run.begin(
        inputs,
        Voice.KIND,
        cache_key,
        output,
        Machines(**machines),
        reads=reads,
        routine_notices=[UNLABELLED],
        cost=COST,
    ) as begun:
        if len(speakers := {name for each in begun.sources for name in each.speakers}) > 1:
            notify(f"these are {len(speakers)} speakers, so the voice is a mixture of them")
        ready = begun.checked(reader.labels_of, skip_bad=skip_bad)
        room = round(1000 * chosen.seconds / chosen.hop_ms)
        sample, tally = ready.sample(
            reader.measure, lambda each: len(each.lsps), room, seed, lambda each: each.labelled
        )
        (seconds, labelled), pitch = tally[:2].round(2).tolist(), contour.quantile(tally[2:])
        if (labels is not None or tier is not None) and not labelled:
            raise InputError("found no phone labels with times for any recording; see --labels and --tier")
        if len(kept := training.of_one_bandwidth(sample)) < len(sample):
            notify(f"{1 - len(kept) / len(sample):.0%} of the speech is narrowband, and is left out")
        names = phones.unify({name for each in kept if each.labelled for name in each.names})
        names = names or {name: name for each in kept for name in each.names}
        voice = trainer.train(kept, names, pitch, ready.checkpoint)
        facts = {
            "recordings": ready.recordings,
            "seconds": seconds,
            "labelled_seconds": labelled,
            "seed": seed,
        }
        return models.written(
            replace(voice, summary=facts | voice.summary | models.notes(None, note)), ready.file
        )


@dataclass(frozen=True)
class _Reader:
    trainer: VoiceTrainer[Any]
    labels: Labels | None
    alone: bool

    def labels_of(self, source: Source, stream: Stream) -> Segments | None:
        return self.labels.of(source, stream, alone=self.alone) if self.labels else None

    def measure(self, source: Source) -> training_run.FileStatistics[Excerpt]:
        """Its tally is the seconds, those with labels, and a histogram of pitch."""
        with naming(source.name), source.open() as stream:
            model, recording, segments = models.built_in(), Recording(stream), self.labels_of(source, stream)
            decoded = model.tracker.decode(recording, ranges.DEFAULT_RANGE)
            parameters = SpeechParameters.of(stream, decoded.f0, self.trainer.settings.rate)
            units = segments or replace(model.cluster(recording, decoded), place=None).segments
            found = list(self.trainer.excerpts(parameters, units, labelled=bool(segments)))
        tally = np.append([stream.duration, stream.duration * bool(segments)], contour.histogram(decoded.f0))
        return training_run.FileStatistics(found, tally, [] if segments else [UNLABELLED])
