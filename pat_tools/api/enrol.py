"""`gmm-train`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pat_tools.api import models, speech
from pat_tools.checked import choose_preset
from pat_tools.corpus import batch
from pat_tools.corpus import speakers as who
from pat_tools.corpus.inputs import AnyInputs, Inputs, Name, Source
from pat_tools.corpus.remarks import Remarks
from pat_tools.corpus.workers import Progress, Workers, workers
from pat_tools.dsp import reservoir
from pat_tools.dsp.arrays import Floats
from pat_tools.errors import InputError, InputsFailed, UsageError, naming
from pat_tools.gmm import speaker
from pat_tools.gmm.features import Spectra
from pat_tools.gmm.settings import PRESETS, Settings
from pat_tools.gmm.speaker import Speaker

EXCERPT = 200  # frames that are kept or left together, once there are too many
ENDING = ".h5"


@dataclass(frozen=True)
class _Course:
    """How each model is trained."""

    settings: Settings
    background: Speaker | None
    seed: int
    note: str | None

    @staticmethod
    def of(
        *,
        preset: str | None = None,
        settings: Mapping[str, Any] | None = None,
        init: Speaker | Name | None = None,
        seed: int = 0,
        note: str | None = None,
    ) -> "_Course":
        background = None if init is None else models.load(Speaker, init)
        base = background.settings if background and preset is None else choose_preset(PRESETS, preset)
        chosen = base.changed(settings or {})
        if background:
            counts = f"{background.settings.components} and {chosen.components} components"
            same = background.settings.components == chosen.components
            if clash := background.settings.difference(chosen) or (not same and counts):
                raise UsageError(f"an adapted model must be like its --init model, and these have {clash}")
        return _Course(chosen, background, seed, note)

    def learn(self, sources: Sequence[Source], pool: Workers, remarks: Remarks) -> Speaker:
        reaches: list[float] = []

        def excerpts() -> Iterator[list[Floats]]:
            for name, found in pool.map(partial(_measure, self.settings), sources, "files"):
                remarks.add(name, [] if len(found.levels) else ["found no speech, so it is left out"])
                reaches.extend([found.high_hz] * bool(len(found.levels)))
                yield [found.levels[at : at + EXCERPT].copy() for at in range(0, len(found.levels), EXCERPT)]

        if not (sample := reservoir.choose(excerpts(), len, self.settings.frames, self.seed)):
            raise InputError("found no speech to train on")
        settings = replace(self.settings, high_hz=min(self.settings.high_hz, *reaches))
        model = speaker.train(settings, np.concatenate(sample), self.background, self.seed)
        return replace(
            model,
            summary={"recordings": len(reaches)} | model.summary | models.notes(self.background, self.note),
        )


def _measure(settings: Settings, source: Source) -> tuple[str, Spectra]:
    with naming(source.name), source.open() as stream:
        return source.name, speech.spectra(stream, settings)


def train_speaker(
    inputs: AnyInputs,
    *,
    output: Name | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Speaker:
    """Train one model on all the inputs, and save it to `output` if that is given.

    `settings` override those of `init`, a background model to adapt, or else of `preset`. The other options
    are `seed`, and `note`, which is kept in the model.
    """
    course, inputs = _Course.of(**options), Inputs.of(inputs)
    with inputs.sources() as sources, ExitStack() as stack:
        save = stack.enter_context(models.saving(output, sources, [*inputs.lists, options.get("init")]))
        pool = stack.enter_context(workers(jobs, len(sources), progress))
        return save(course.learn(sources, pool, stack.enter_context(Remarks())))


@dataclass(frozen=True)
class _Group(Source):
    members: Sequence[Source] = ()


def train_speakers(
    inputs: AnyInputs,
    speakers: Name,
    out_dir: Name,
    *,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> None:
    """As `train_speaker` for each of the `speakers` (an utt2spk file, or "folders"), into SPEAKER.h5."""
    course, inputs = _Course.of(**options), Inputs.of(inputs)
    to = batch.Destination(out_dir=out_dir, force=force, jobs=jobs, progress=progress)
    with inputs.sources() as sources:
        sources = who.assign(sources, speakers)
        if faults := [f"{each.name}: {each.fault}" for each in sources if each.fault]:
            raise InputsFailed(faults)  # any model might lack that recording
        groups = [_Group(name, name, "", members=own) for name, own in who.groups(sources)]
        read = [*(each.target for each in sources), speakers, *models.files([options.get("init")])]
        layout = batch.Layout(ENDING, _chunks, binary=True)
        batch.run(
            batch.Analysis(partial(_of_group, course), layout, read, _remarks), groups, to, inputs.lists
        )


def _of_group(course: _Course, group: Source, _draw: bool) -> tuple[tuple[Speaker, int], None]:
    assert isinstance(group, _Group)
    model = course.learn(group.members, Workers(), Remarks())
    return (model, len(group.members) - model.summary["recordings"]), None


def _remarks(result: tuple[Speaker, int]) -> list[str]:
    return [f"found no speech in {result[1]} of the recordings"] * bool(result[1])


def _chunks(_name: str, result: tuple[Speaker, int]) -> Iterable[bytes]:
    return [models.encode(result[0])]
