"""`gmm-train`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypedDict, Unpack

import numpy as np

from pat_tools.api.common import models, speech
from pat_tools.api.common.choices import check_seed
from pat_tools.arguments import public
from pat_tools.checked import choose_preset, refuse_unused
from pat_tools.corpus import batch, training_run
from pat_tools.corpus.inputs.recordings import AnyInputs, Inputs
from pat_tools.corpus.notices import Notices
from pat_tools.corpus.outputs.destination import Destination
from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.parallel.machines import Machines
from pat_tools.corpus.parallel.workers import Progress
from pat_tools.corpus.source import Group, Name, Source, by_speaker
from pat_tools.corpus.tasks import BatchJob, Outcome
from pat_tools.corpus.training_run import FileStatistics, TrainingRun
from pat_tools.dsp.arrays import Floats
from pat_tools.errors import InputError, InputsFailed, UsageError, collected_notices, naming, notify
from pat_tools.gmm import speaker
from pat_tools.gmm.features import TELEPHONE_HZ
from pat_tools.gmm.settings import PRESETS, Settings
from pat_tools.gmm.speaker import Speaker

EXCERPT = 200  # frames that are kept or left together, once there are too many
COST = 0.5  # see `parallel.cost`
ENDING = ".h5"
BANDWIDTH_STEP = 100  # Hz
NO_SPEECH = "found no speech, so it is left out"
NARROW = "it is narrowband, unlike the rest, so the model covers only its band"


class SpeakerOptions(TypedDict, total=False):
    """The keywords of `_Training.of`."""

    preset: str | None
    settings: Mapping[str, Any] | None
    init: Speaker | Name | None
    seed: int
    note: str | None
    skip_bad: bool


@dataclass(frozen=True)
class _Training:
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
    ) -> _Training:
        check_seed(seed)
        background: Speaker | None = None if init is None else models.load(Speaker.KIND, init)
        base = choose_preset(PRESETS, preset)
        if background and preset is None:
            base = replace(background.settings, calibrated=base.calibrated)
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
        return _Training(chosen, background, seed, note, skip_bad)

    def train(self, begun: TrainingRun) -> Speaker:
        ready = begun.checked(None, skip_bad=self.skip_bad)
        sample, tally = ready.sample(self._measure, len, self.settings.frames, self.seed)
        if not sample:
            raise InputError("found no speech to train on")
        (telephone,), bandwidths, enrolment = np.split(tally, [1, 1 + self._bandwidths])
        settings = replace(
            self.settings,
            low_hz=max(self.settings.low_hz, TELEPHONE_HZ * bool(telephone)),
            high_hz=min(self.settings.high_hz, float(np.flatnonzero(bandwidths)[0] * BANDWIDTH_STEP)),
        )
        levels = np.concatenate(sample)
        sample.clear()
        model = speaker.train(settings, levels, self.background, self.seed, ready.checkpoint)
        summary = {"recordings": ready.recordings} | model.summary | models.notes(self.background, self.note)
        if not settings.calibrated:
            return replace(model, summary=summary)
        summary["background"] = speech.background().fingerprint
        return replace(model, summary=summary, enrolment=enrolment.astype(np.float32))

    @property
    def _bandwidths(self) -> int:
        return self.settings.rate // 2 // BANDWIDTH_STEP + 1

    def _measure(self, source: Source) -> FileStatistics[Floats]:
        """Its tally counts the recordings without bass and those of each bandwidth, and has the enrolment."""
        with naming(source.name), source.open() as stream:
            found, statistics = speech.measure(stream, self.settings, enrol=self.settings.calibrated)
        excerpts = [found.levels[at : at + EXCERPT].copy() for at in range(0, len(found.levels), EXCERPT)]
        is_its_bandwidth = np.arange(self._bandwidths) == round(found.band.high_hz / BANDWIDTH_STEP)
        tally = np.concatenate([[found.band.low_hz > 0], is_its_bandwidth, statistics.flat]) * bool(excerpts)
        narrow = found.band.high_hz < min(self.settings.high_hz, self.settings.rate / 2)
        return FileStatistics(excerpts, tally, [NARROW] * narrow if excerpts else [NO_SPEECH])


@public(_Training.of)
def train_speaker(
    inputs: AnyInputs,
    *,
    output: Name | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Unpack[SpeakerOptions],
) -> Speaker:
    """Train one model on all the inputs, and save it to `output` if that is given.

    `settings` override those of `init`, a background model to adapt, or else of `preset`. `note` is kept in
    the model, and `skip_bad` leaves out recordings that cannot be used. There is also a `seed`.
    """
    method, read = _Training.of(**options), models.files([options.get("init")])
    machines = Machines(jobs, scheduler, progress)
    with training_run.begin(
        Inputs.of(inputs),
        Speaker.KIND,
        method,
        output,
        machines,
        also_reads=read,
        routine_notices=[NARROW],
        cost=COST,
    ) as begun:
        return models.written(method.train(begun), begun.file)


@public(_Training.of)
def train_speakers(
    inputs: AnyInputs,
    out_dir: Name,
    *,
    force: bool = False,
    prune: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Unpack[SpeakerOptions],
) -> None:
    """As `train_speaker` for each speaker in the `Inputs`, into SPEAKER.h5."""
    if Inputs.of(inputs).speakers is None:
        raise UsageError("a model for each speaker needs --speakers")
    method, read = _Training.of(**options), models.files([options.get("init")])
    job = BatchJob(
        partial(_of_group, method),
        OutputFormat(ENDING, _chunks, binary=True),
        read,
        regroup=partial(_groups, method),
        speakers_apart=True,
        cost=COST,
    )
    batch.write(
        job,
        Inputs.of(inputs),
        Destination(jobs, scheduler, progress, out_dir=out_dir, force=force, prune=prune),
    )


def _groups(method: _Training, sources: Sequence[Source]) -> list[Group]:
    faults = [f"{each.name}: {each.fault}" for each in sources if each.speaker is None and each.fault]
    if faults and not method.skip_bad:
        raise InputsFailed(faults)  # any model might lack that recording
    for fault in faults:
        notify(f"{fault}; it is left out")
    groups = [each for each in by_speaker(sources) if each.speaker]
    if not groups:
        raise InputError("found no speaker's speech to train on")
    if odd := [each.name for each in groups if "/" in each.name or each.name.startswith(".")]:
        raise UsageError(
            f"the speaker {odd[0]} cannot be a model's name, because of its / or its leading dot"
        )
    return groups


def _of_group(method: _Training, group: Source, _draw: bool) -> Outcome[Speaker]:
    assert isinstance(group, Group)
    begun = TrainingRun(group.members, notices=Notices([NARROW]))
    notices: list[str] = []
    with collected_notices(notices):
        model = method.train(begun)
    return Outcome(model, None, [*notices, *begun.notices.lines])


def _chunks(_group: Source, model: Speaker) -> Iterable[bytes]:
    return [models.encode(model)]
