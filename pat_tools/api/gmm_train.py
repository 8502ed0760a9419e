"""`gmm-train`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pat_tools.api.common import models, speech
from pat_tools.checked import choose_preset, refuse_unused
from pat_tools.corpus import batch, training_run
from pat_tools.corpus.inputs.recordings import AnyInputs, Inputs
from pat_tools.corpus.notices import Remarks
from pat_tools.corpus.outputs.destination import Destination
from pat_tools.corpus.outputs.output_format import Layout
from pat_tools.corpus.parallel.machines import Machines
from pat_tools.corpus.parallel.workers import Progress
from pat_tools.corpus.source import Group, Name, Source, by_speaker
from pat_tools.corpus.tasks import Analysis, Outcome
from pat_tools.corpus.training_run import Course, Harvest
from pat_tools.dsp.arrays import Floats
from pat_tools.errors import InputError, InputsFailed, UsageError, collected_notices, naming, notify
from pat_tools.gmm import speaker
from pat_tools.gmm.settings import PRESETS, Settings
from pat_tools.gmm.speaker import Speaker

EXCERPT = 200  # frames that are kept or left together, once there are too many
ENDING = ".h5"
REACH_STEP = 100  # Hz
NO_SPEECH = "found no speech, so it is left out"
NARROW = "it is narrowband, unlike the rest, so the model covers only its band"


@dataclass(frozen=True)
class _Method:
    """How each model is trained."""

    settings: Settings
    background: Speaker | None
    seed: int
    note: str | None
    skip_bad: bool

    @staticmethod
    def of(
        *,
        preset: str | None = None,
        settings: Mapping[str, Any] | None = None,
        init: Speaker | Name | None = None,
        seed: int = 0,
        note: str | None = None,
        skip_bad: bool = False,
    ) -> _Method:
        background = None if init is None else models.load(Speaker, init)
        base = background.settings if background and preset is None else choose_preset(PRESETS, preset)
        chosen = base.changed(settings or {})
        refuse_unused(
            settings,
            ["variance_floor" if background else "relevance"],
            f"{'with' if background else 'without'} --init",
        )
        if background:
            counts = f"{background.settings.components} and {chosen.components} components"
            same = background.settings.components == chosen.components
            if clash := background.settings.difference(chosen) or (not same and counts):
                raise UsageError(f"an adapted model must be like its --init model, and these have {clash}")
        return _Method(chosen, background, seed, note, skip_bad)

    def learn(self, begun: Course) -> Speaker:
        ready = begun.checked(None, skip_bad=self.skip_bad)
        sample, reaches = ready.sample(self._measure, len, self.settings.frames, self.seed)
        if not sample:
            raise InputError("found no speech to train on")
        high_hz = min(self.settings.high_hz, float(np.flatnonzero(reaches)[0] * REACH_STEP))
        levels = np.concatenate(sample)
        sample.clear()
        model = speaker.train(
            replace(self.settings, high_hz=high_hz), levels, self.background, self.seed, ready.checkpoint
        )
        summary = {"recordings": ready.recordings} | model.summary | models.notes(self.background, self.note)
        return replace(model, summary=summary)

    def _measure(self, source: Source) -> Harvest[Floats]:
        """Its tally counts the recordings by how far up they reach."""
        with naming(source.name), source.open() as stream:
            found = speech.spectra(stream, self.settings)
        excerpts = [found.levels[at : at + EXCERPT].copy() for at in range(0, len(found.levels), EXCERPT)]
        tally = np.zeros(self.settings.rate // 2 // REACH_STEP + 1)
        tally[round(found.high_hz / REACH_STEP)] = bool(excerpts)
        narrow = found.high_hz < min(self.settings.high_hz, self.settings.rate / 2)
        return Harvest(excerpts, tally, [NARROW] * narrow if excerpts else [NO_SPEECH])


def train_speaker(
    inputs: AnyInputs,
    *,
    output: Name | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Speaker:
    """Train one model on all the inputs, and save it to `output` if that is given.

    `settings` override those of `init`, a background model to adapt, or else of `preset`. `note` is kept in
    the model, and `skip_bad` leaves out recordings that cannot be used. There is also a `seed`.
    """
    method, read = _Method.of(**options), models.files([options.get("init")])
    machines = Machines(jobs, scheduler, progress)
    with training_run.begin(
        Inputs.of(inputs), Speaker.KIND, method, output, machines, also_reads=read, usual_remarks=[NARROW]
    ) as begun:
        return models.written(method.learn(begun), begun.file)


def train_speakers(
    inputs: Inputs,
    out_dir: Name,
    *,
    force: bool = False,
    prune: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> None:
    """As `train_speaker` for each speaker in the `Inputs`, into SPEAKER.h5."""
    if Inputs.of(inputs).speakers is None:
        raise UsageError("a model for each speaker needs --speakers")
    method, read = _Method.of(**options), models.files([options.get("init")])
    analysis = Analysis(
        partial(_of_group, method),
        Layout(ENDING, _chunks, binary=True),
        read,
        regroup=partial(_groups, method),
    )
    batch.write(
        analysis, inputs, Destination(jobs, scheduler, progress, out_dir=out_dir, force=force, prune=prune)
    )


def _groups(method: _Method, sources: Sequence[Source]) -> list[Group]:
    faults = [f"{each.name}: {each.fault}" for each in sources if each.speaker is None]
    if faults and not method.skip_bad:
        raise InputsFailed(faults)  # any model might lack that recording
    for fault in faults:
        notify(f"{fault}; it is left out")
    groups = [each for each in by_speaker(sources) if each.speaker]
    if odd := [each.name for each in groups if "/" in each.name or each.name.startswith(".")]:
        raise UsageError(
            f"the speaker {odd[0]} cannot be a model's name, because of its / or its leading dot"
        )
    return groups


def _of_group(method: _Method, group: Source, _draw: bool) -> Outcome[Speaker]:
    assert isinstance(group, Group)
    begun = Course(group.members, remarks=Remarks([NARROW]))
    with collected_notices() as notices:
        model = method.learn(begun)
    return Outcome(model, None, [*notices, *begun.remarks.lines])


def _chunks(_group: Source, model: Speaker) -> Iterable[bytes]:
    return [models.encode(model)]
