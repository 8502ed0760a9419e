"""From files, folders, pipes and lists to recordings that any process can open."""

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from pathlib import PurePosixPath
from typing import Any, Literal, TypeGuard, cast

import numpy as np

from pat_tools.arguments import public
from pat_tools.corpus.inputs import pipes
from pat_tools.corpus.notices import NAMED
from pat_tools.corpus.sidecars.turns import SpeakerFiles
from pat_tools.corpus.source import Name, Source, is_name
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import HIGHEST_RATE, LOWEST_RATE, Audio, Stream
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError, UsageError, naming, notify
from pat_tools.formats import kinds
from pat_tools.formats.files import STANDARD, files_under
from pat_tools.formats.tables import lists

MOST_LIKELY_CHANNELS = 64

# A file or folder, or samples with their rate.
type Input = Name | tuple[Floats, float]
# The same, or samples whose rate is given apart.
type AudioInput = Input | Floats | Sequence[float] | Sequence[Sequence[float]]


@dataclass(frozen=True)
class Inputs:
    """What to read: files, folders, `-` for standard input, pairs of samples and their rate, and lists.

    `channel` is a number from 1, "each", or None to mix. The commands in a Kaldi wav.scp run only
    with `allow_commands`. `segments` is Kaldi's file, a TextGrid or a folder of them, with a `segment_tier`.
    `speakers` is an utt2spk file, a file or folder of turns, "folders", "folders:N" or "folders:top". `raw`
    is the rate of inputs that are headerless 16-bit little-endian mono.
    """

    paths: Sequence[Input] = ()
    lists: Sequence[Name] = field(default=(), kw_only=True)
    channel: int | Literal["each"] | None = field(default=None, kw_only=True)
    allow_commands: bool = field(default=False, kw_only=True)
    segments: Name | Segments | None = field(default=None, kw_only=True)
    segment_tier: str | None = field(default=None, kw_only=True)
    speakers: Name | SpeakerFiles | None = field(default=None, kw_only=True)
    raw: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for name in "paths", "lists":
            if is_name(value := getattr(self, name)) or is_audio(value):
                object.__setattr__(self, name, [value])
        if self.channel not in (None, "each") and not (
            isinstance(self.channel, Integral) and self.channel > 0
        ):
            raise UsageError(f"channel is a number from 1, or 'each', not {self.channel!r}")
        if self.raw is not None and not LOWEST_RATE <= self.raw <= HIGHEST_RATE:
            raise UsageError(
                f"--raw takes a rate in Hz, from {LOWEST_RATE} to {HIGHEST_RATE}, not {self.raw}"
            )

    @property
    def files(self) -> list[Name]:
        """The files that these inputs name, besides audio."""
        others = self.speakers.files if isinstance(self.speakers, SpeakerFiles) else []
        return [*self.lists, *filter(is_name, [self.segments, self.speakers]), *others]

    @staticmethod
    def of(inputs: AnyInputs) -> Inputs:
        if isinstance(inputs, Inputs):
            return inputs
        return Inputs(
            [inputs] if is_name(inputs) or is_audio(inputs) else list(cast(Iterable[Input], inputs))
        )

    @property
    def is_one_file(self) -> bool:
        return (
            len(self.paths) == 1
            and not self.lists
            and not any(map(os.path.isdir, filter(is_name, self.paths)))
        )

    @contextmanager
    def recordings(self, skip: Container[str] = ()) -> Iterator[list[Source]]:
        """The recordings in order, but for those in folders whose real path is in `skip`.

        Pipes are spooled to temporary files that last as long as the context.
        """
        if not self.paths and not self.lists:
            raise UsageError("name some audio files or folders, or - for standard input")
        if [*filter(is_name, self.paths), *self.lists].count(STANDARD) > 1:
            raise UsageError("standard input can be read only once")
        found = []
        for number, each in enumerate(self.paths, 1):
            found += (
                _named(os.fspath(each), skip, self.raw)
                if is_name(each)
                else [_in_memory(f"array{number}", *each)]
            )
        found += [source for path in self.lists for source in self._listed(os.fspath(path), skip)]
        found = [replace(source, raw=int(self.raw)) for source in found] if self.raw else found
        with ExitStack() as stack:
            found = [pipes.spooled(source, stack) if pipes.is_pipe(source) else source for source in found]
            if self.channel == "each":
                yield [channel for source in found for channel in source.each_channel()]
            else:
                yield [source.one_channel(self.channel) for source in found] if self.channel else found

    def _listed(self, path: str, skip: Container[str]) -> Iterator[Source]:
        with naming(path):
            entries = list(lists.read(path))
            if not entries:
                raise InputError("it lists no audio")
        run = os.urandom(16)
        for entry in entries:
            if entry.is_command and not self.allow_commands:
                raise UsageError(f"{path}: {entry.key} is a command, which runs only with --allow-commands")
            if entry.key is None:
                yield from _named(entry.target, skip, self.raw)
            else:
                yield Source(entry.key, entry.key, entry.target, run * entry.is_command)


Inputs.__init__ = public()(Inputs.__init__)  # type: ignore[method-assign]
type AnyInputs = Inputs | Input | Iterable[Input]


def is_audio(value: object) -> TypeGuard[tuple[Floats, float]]:
    return (
        isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], Real) and np.ndim(value[0]) > 0
    )


@contextmanager
def opened_alone(
    audio: AudioInput,
    rate: float | None,
    refusal: str = "this takes one recording; use `write` for many",
) -> Iterator[tuple[Source, Stream]]:
    """One file, which any failure names; or samples, paired with their rate or else at `rate`."""
    if not is_name(audio):
        source = _in_memory("the array", *(audio if is_audio(audio) else (audio, rate)))
        with source.open() as stream:
            yield source, stream
        return
    with Inputs([audio]).recordings() as sources:
        if len(sources) > 1:
            raise UsageError(refusal)
        with naming(audio), sources[0].open() as stream:
            if rate is not None and rate != stream.rate:
                notify(f"{audio}: it is read at its own rate of {stream.rate} Hz, as `rate` is for arrays")
            yield sources[0], stream


def _in_memory(name: str, samples: Any, rate: float | None) -> Source:
    rate = whole_rate(rate)
    return Source(name, name, name, samples=Audio(as_samples(samples), rate))


def whole_rate(rate: float | None) -> int:
    if rate is None or not rate > 0 or rate % 1:
        raise UsageError("an array needs its rate, as a whole number of Hz")
    return int(rate)


def as_samples(samples: Any) -> Floats:
    if isinstance(samples, bytes | bytearray):
        raise UsageError(
            "bytes do not say how they are coded; for 16-bit PCM, give np.frombuffer(data, '<i2')"
        )
    try:
        array = np.asarray(samples)
    except ValueError as error:
        raise UsageError(f"the samples are not an array: {error}") from error
    if array.dtype.kind not in "fiu" or not array.ndim:
        raise UsageError(f"audio is a path or an array of real numbers, not {samples!r:.60}")
    # A short block with its channels first would pass for a sample or two of very many channels.
    if array.ndim == 2 and len(array) in (1, 2) and array.shape[1] > MOST_LIKELY_CHANNELS:
        raise InputError(
            f"audio must have the shape (samples,) or (samples, channels), not {array.shape}; transpose it"
        )
    return array


def _named(path: str, skip: Container[str], raw: int | None) -> list[Source]:
    if path == STANDARD:
        return [Source(path, "stdin", path)]
    if not os.path.isdir(path):
        return [Source(path, PurePosixPath(path).stem, path)]
    real, names, doubtful = os.path.realpath(path), [], []
    for name in files_under(path, ("",)):
        if (ending := kinds.ending(name)) in kinds.AUDIO_ENDINGS or (raw and ending in kinds.RAW_ENDINGS):
            names.append(name)
        elif kinds.could_be_recording(os.path.join(path, name)):
            doubtful.append(name)
    if doubtful:
        more = f" and {len(doubtful) - NAMED} more" if doubtful[NAMED:] else ""
        notify(
            f"{path}: passed over {', '.join(doubtful[:NAMED])}{more}, for lack of an audio ending; "
            "name or list any that are recordings"
        )
    found = [
        Source(at := os.path.join(path, name), name.rpartition(".")[0], at)
        for name in names
        if f"{real}/{name}" not in skip
    ]
    if not found:
        raise InputError(f"{path}: found no audio in this folder")
    return found
