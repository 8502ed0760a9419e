"""Opening training recordings with all that is known of them."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from pat_tools.api.choices import on_frames
from pat_tools.corpus import references
from pat_tools.corpus.inputs import Source
from pat_tools.corpus.labelling import Labels
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats import tracks
from pat_tools.pat.model import Model
from pat_tools.pat.supervision import Inventory
from pat_tools.pat.take import Take
from pat_tools.pat.tracking import with_first_track

Result = TypeVar("Result")


@dataclass(frozen=True)
class Lesson:
    """One recording to learn from."""

    source: Source
    kept: Path  # for its first track, which is made once
    reference: str | None = None  # its pitch
    clean: Source | None = None


@dataclass(frozen=True)
class Reader:
    guide: Model
    labels: Labels | None
    alone: bool
    inventory: Inventory | None = None

    def apply(self, function: Callable[[Take], Result], lesson: Lesson) -> Result:
        with naming(lesson.source.name), ExitStack() as stack:
            take = Take(stream := stack.enter_context(lesson.source.open()))
            if self.labels:
                found = self.labels.find(lesson.source, stream.duration, stream.rate, alone=self.alone)
                if found is None:
                    raise InputError("found no phone labels with times for it; see --labels")
                take = replace(take, labels=found)
            if self.inventory:
                take = replace(take, clusters=self.inventory.on_frames(take))
            if lesson.clean:
                with naming(lesson.clean.name):
                    take = replace(take, clean=(clean := stack.enter_context(lesson.clean.open())))
                    if (clean.rate, clean.length) != (stream.rate, stream.length):
                        raise InputError("a clean recording must have its noisy one's rate and length")
            if lesson.kept.exists():
                return function(replace(take, f0=np.load(lesson.kept)))
            if lesson.reference:
                take = replace(take, f0=on_frames(references.read_one(lesson.reference), stream))
            take = with_first_track(self.guide, take)
            np.save(lesson.kept, np.asarray(take.f0))
            return function(take)


def reference_of(source: Source) -> str:
    if not source.is_file:
        raise UsageError(
            f"--reference-pitch needs files with a track beside them, and {source.name} is a pipe"
        )
    return os.path.splitext(source.target)[0] + tracks.ENDING
