"""`pat-train`."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pat_tools.api import models, training
from pat_tools.api.choices import choose_settings, on_frames
from pat_tools.corpus import outputs, references
from pat_tools.corpus.inputs import Inputs, Name, Source
from pat_tools.corpus.workers import Progress, workers
from pat_tools.errors import UsageError, naming
from pat_tools.formats import tracks
from pat_tools.pat.model import Model, can_calibrate
from pat_tools.pat.settings import DEFAULT
from pat_tools.pat.take import Take
from pat_tools.pat.tracking import with_first_track

Result = TypeVar("Result")


def train(
    inputs: Inputs | Name | Iterable[Name],
    *,
    output: Name | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    init: Model | Name | None = None,
    from_scratch: bool = False,
    reference_pitch: bool = False,
    seed: int = 0,
    note: str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Train a PAT model, and save it to `output` if that is given.

    `settings` override those of `init`, or else of `preset`. Where the built-in model fits them, the
    tube and calibration start from it, unless `from_scratch`. `reference_pitch` takes pitch and voicing
    from the `.f0.csv` beside each input. `note` is kept in the model, for credits.
    """
    if init is not None and from_scratch:
        raise UsageError("--init and --from-scratch exclude each other")
    parent = None if init is None else models.load_model(init)
    chosen = choose_settings(preset, settings, parent)
    origin = "a given model" if parent else "nothing"
    if not parent and not from_scratch and chosen.analysis == DEFAULT.analysis:
        parent, origin = models.load_model(), "the built-in model"
    inputs = Inputs.of(inputs)
    with ExitStack() as stack:
        sources = stack.enter_context(inputs.sources())
        pool = stack.enter_context(workers(jobs, len(sources), progress))
        if output is not None:
            read = [source.target for source in sources] + [_reference(s) for s in sources if reference_pitch]
            outputs.refuse_overwriting(
                [output], [*read, *inputs.lists, None if isinstance(init, Model) else init]
            )
            file = stack.enter_context(outputs.single(output, binary=True))  # fails now, not after the work

        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="pat-"))
        reader = _Reader(reference_pitch, training.guide(chosen, parent), Path(folder))

        def gather(function: Callable[[Take], Result], stage: str) -> Iterator[Result]:
            return pool.map(partial(reader.apply, function), list(enumerate(sources)), stage)

        if init is not None and parent and parent.settings.same_clusters(chosen):
            model = replace(parent, settings=chosen)
        else:
            model = training.begin(gather, chosen, parent, seed, fewest_voiced=chosen.voiced_clusters)
        model = training.iterate(gather, model)
        if can_calibrate(chosen) and chosen.calibration_epochs and (reference_pitch or not model.calibration):
            model = training.with_calibration(gather, model, seed)
        facts = {"started_from": origin, "reference_pitch": reference_pitch, "seed": seed}
        notes = [*(parent.summary.get("notes", []) if parent else []), *([note] if note else [])]
        model = replace(model, summary=model.summary | facts | {"notes": notes})
        if output is not None:
            file.write(models.encode(model))
    return model


def _reference(source: Source) -> str:
    if source.is_command or source.is_spooled:
        raise UsageError(
            f"--reference-pitch needs files with a track beside them, and {source.name} is a pipe"
        )
    return os.path.splitext(source.target)[0] + tracks.ENDING


@dataclass(frozen=True)
class _Reader:
    """Opens recordings with their reference or first track, which is made once and kept in `folder`."""

    reference_pitch: bool
    guide: Model | None
    folder: Path

    def apply(self, function: Callable[[Take], Result], task: tuple[int, Source]) -> Result:
        number, source = task
        kept = self.folder / f"{number}.npy"
        with naming(source.name), source.open() as stream:
            if kept.exists():
                return function(Take(stream, np.load(kept)))
            take = Take(stream)
            if self.reference_pitch:
                take = Take(stream, on_frames(references.read_one(_reference(source)), stream))
            elif self.guide:
                take = with_first_track(self.guide, take)
            if take.f0 is not None:
                np.save(kept, take.f0)
            return function(take)
