"""Opening training recordings with all that is known of them."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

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


@dataclass(frozen=True)
class TrainingItem:
    """One recording to learn from."""

    source: Source
    kept: Path  # for its first track, which is made once

    def __str__(self) -> str:
        return self.source.name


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
            f0 = None
            with suppress(OSError, ValueError, EOFError):
                f0 = np.load(item.kept)
            recording = self._recording(item.source, stack.enter_context(item.source.open()), stack, f0)
            if f0 is None:
                recording = self.tracker.with_pitch(recording)
                # A run that overlaps this one may have finished, and removed the folder.
                with suppress(FileNotFoundError), atomic(item.kept) as file:
                    np.save(file, np.asarray(recording.f0))
            return function(recording)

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
