"""Opening training recordings with all that is known of them."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pat_tools.api.common.choices import on_frames
from pat_tools.corpus.inputs.counterparts import Counterparts
from pat_tools.corpus.sidecars.labels import Labels
from pat_tools.corpus.sidecars.tracks import Tracks
from pat_tools.corpus.source import Source
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import Stream
from pat_tools.errors import InputError, naming
from pat_tools.formats.files import atomic
from pat_tools.pat.clusters.supervision import PhoneInventory
from pat_tools.pat.pitch.decoding import PitchTracker
from pat_tools.pat.tube.recording import Recording

ROOM = 2**30  # bytes on disk, for the features of all the recordings


@dataclass(frozen=True)
class TrainingItem:
    """One recording to learn from."""

    source: Source
    kept: Path  # for its first track and its features, which are made once
    room: int  # bytes; larger features are computed again each time

    def __str__(self) -> str:
        return self.source.name


def _read(path: Path) -> list[Any]:
    """The file has a count, and then so many arrays. Without it, the track is None."""
    with suppress(OSError, ValueError, EOFError, TypeError), open(path, "rb") as file:
        return [np.load(file) for _ in range(np.load(file))]
    return [None]


@dataclass(frozen=True)
class ItemReader:
    tracker: PitchTracker  # for the first pitch track
    labels: Labels | None
    alone: bool
    references: Tracks | None  # of the pitch
    cleans: Counterparts | None
    inventory: PhoneInventory | None = None

    def files_for(self, source: Source) -> list[str]:
        """The files that it reads for a source, besides the audio."""
        files = self.labels.files_for(source) if self.labels else []
        files += (
            [each.target for each in self.cleans.closest(source, alone=self.alone)] if self.cleans else []
        )
        return files + (self.references.files_for(source) if self.references else [])

    def check(self, source: Source, stream: Stream) -> None:
        with ExitStack() as stack:
            self._recording(source, stream, stack, None)

    def apply[Result](self, function: Callable[[Recording], Result], item: TrainingItem) -> Result:
        with naming(item.source.name), ExitStack() as stack:
            f0, *derived = stored = _read(item.kept)
            recording = self._recording(item.source, stack.enter_context(item.source.open()), stack, f0)
            recording = self.tracker.with_pitch(recording) if f0 is None else recording
            recording.derived.extend(derived)
            result, fits = function(recording), sum(each.nbytes for each in recording.derived) <= item.room
            arrays = [np.asarray(recording.f0), *(recording.derived if fits else ())]
            if f0 is None or len(arrays) > len(stored):
                # A run that overlaps this one may have finished, and removed the folder.
                with suppress(FileNotFoundError), atomic(item.kept) as file:
                    for each in np.array(len(arrays)), *arrays:
                        np.save(file, each)
            return result

    def _recording(self, source: Source, stream: Stream, stack: ExitStack, f0: Floats | None) -> Recording:
        if f0 is None and self.references:
            f0 = on_frames(self.references.of(source, alone=self.alone), stream)
        recording = Recording(stream, f0)
        if self.labels:
            if (found := self.labels.of(source, stream, alone=self.alone)) is None:
                raise InputError("found no phone labels with times for it; see --labels")
            recording = replace(recording, labels=found)
        if self.inventory:
            recording = replace(recording, clusters=self.inventory.on_frames(recording))
        if self.cleans:
            with naming((other := self.cleans.find(source, alone=self.alone)).name):
                recording = replace(recording, clean=(clean := stack.enter_context(other.open())))
                if (clean.rate, clean.length) != (stream.rate, stream.length):
                    raise InputError("a clean recording must have its noisy one's rate and length")
        return recording
