"""`lsp-train`."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pat_tools.api import models
from pat_tools.checked import choose_preset
from pat_tools.corpus.inputs import AnyInputs, Inputs, Name, Source
from pat_tools.corpus.labelling import Labels
from pat_tools.corpus.remarks import Remarks
from pat_tools.corpus.workers import Progress, workers
from pat_tools.dsp import contour, reservoir
from pat_tools.dsp.arrays import Floats
from pat_tools.errors import InputError, naming, notify
from pat_tools.formats import phones
from pat_tools.lsp import analysis, training
from pat_tools.lsp.settings import PRESETS, Settings
from pat_tools.lsp.training import Excerpt
from pat_tools.lsp.voice import Voice
from pat_tools.pat import coding, tracking
from pat_tools.pat.take import Take

UNLABELLED = "found no phone labels with times, so the labelled recordings' HMMs stand in for them"


@dataclass(frozen=True)
class _Heard:
    name: str
    duration: float
    labelled: bool
    pitches: Floats  # a histogram
    excerpts: list[Excerpt]


def train_voice(
    inputs: AnyInputs,
    *,
    output: Name | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    labels: Name | None = None,
    tier: str | None = None,
    no_labels: bool = False,
    seed: int = 0,
    note: str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Voice:
    """Train a voice on one speaker's recordings, and save it to `output` if that is given.

    Phone labels are those beside each input or in `labels`, if there are any and unless `no_labels`. `seed`
    chooses the sample of a long corpus. `note` is kept in the model, for credits.
    """
    chosen, inputs = choose_preset(PRESETS, preset).changed(settings or {}), Inputs.of(inputs)
    found = Labels.unless(no_labels, labels, tier)
    with inputs.sources() as sources, ExitStack() as stack:
        read = [*inputs.lists, *(found.files_for(sources) if found else ())]
        save = stack.enter_context(models.saving(output, sources, read))
        pool, remarks = stack.enter_context(workers(jobs, len(sources), progress)), Remarks([UNLABELLED])
        pitches, durations = contour.histogram(np.empty(0)), {True: 0.0, False: 0.0}

        def excerpts() -> Iterator[list[Excerpt]]:
            for each in pool.map(partial(_hear, chosen, found, inputs.is_one_file), sources, "files"):
                remarks.add(each.name, [] if each.labelled else [UNLABELLED])
                durations[each.labelled] += each.duration
                np.add(pitches, each.pitches, out=pitches)
                yield each.excerpts

        room = round(1000 * chosen.seconds / chosen.hop_ms)
        sample = reservoir.choose(
            excerpts(), lambda each: len(each.lsps), room, seed, first=lambda each: each.labelled
        )
        if (labels is not None or tier is not None) and not durations[True]:
            raise InputError("found no phone labels with times for any recording; see --labels and --tier")
        if len(kept := training.of_one_bandwidth(sample)) < len(sample):
            notify(
                f"{1 - len(kept) / len(sample):.0%} of the speech has a narrower band than the rest, and is left out"
            )
        names = phones.unify({name for each in kept if each.labelled for name in each.names})
        voice = training.train(
            chosen,
            kept,
            names or {name: name for each in kept for name in each.names},
            contour.quantile(pitches),
        )
        facts = {
            "recordings": len(sources),
            "seconds": round(sum(durations.values()), 2),
            "labelled_seconds": round(durations[True], 2),
            "seed": seed,
        }
        with remarks:
            return save(replace(voice, summary=facts | voice.summary | models.notes(None, note)))


def _hear(settings: Settings, labels: Labels | None, alone: bool, source: Source) -> _Heard:
    with naming(source.name), source.open() as stream:
        model, take = models.load_model(), Take(stream)
        segments = labels.find(source, stream.duration, stream.rate, alone=alone) if labels else None
        reading = tracking.read(model, take, tracking.USUAL_RANGE)
        speech = analysis.analyse(stream, reading.f0, settings, with_lsps=True)
        units = segments or coding.encode(model, take, reading)[0].segments
        tokens = units.at(settings.transform.times(speech.stream))
        found = training.excerpts(speech, tokens, [*units.labels, ""], labelled=bool(segments))
        return _Heard(
            source.name, stream.duration, bool(segments), contour.histogram(reading.f0), list(found)
        )
