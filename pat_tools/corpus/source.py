"""A recording, or a part of one, that any process can open."""

import math
import os
import re
import signal
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, BinaryIO, TypeIs, cast

from pat_tools.dsp.signal.stream import Audio, Stream, from_array, only
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError, NotAudio, notify
from pat_tools.formats import kinds
from pat_tools.formats.audio import reading
from pat_tools.formats.audio.sndfile import Header, Pcm
from pat_tools.formats.files import sampled_checksum, stamp

type Name = str | os.PathLike[str]
MEDIA = kinds.AUDIO_ENDINGS | kinds.HEADERLESS_ENDINGS  # what the commands in a wav.scp convert
LOADED_ENDINGS, LOADED_BYTES = (".wav", ".flac"), 2**19
OVERSHOOT = 0.5  # seconds by which a segment may pass the end, as in Kaldi
# The options that take the files which are most often given as audio by mistake.
OPTIONS_BY_ENDING = {".textgrid": "--segments", ".rttm": "--speakers", ".scp": "--list"}
SAME_LENGTH, ROUNDED_LENGTH, DECODERS_DIFFER = 0.001, 0.011, 0.3  # seconds


def is_name(value: object) -> TypeIs[Name]:
    return isinstance(value, str | os.PathLike)


@dataclass(frozen=True)
class Source:
    name: str  # in messages and in the `file` column
    stem: str  # of its outputs, relative to the output folder
    target: str  # the path to read, or the command to run
    run: bytes = b""  # for a command: no other run shares this
    channel: int | None = None
    raw: int | None = None  # its rate, if it has no header
    is_spooled: bool = False  # then `target` is a temporary copy
    window: tuple[float, float] | None = None  # the seconds that are read
    whole: Source | None = None  # the recording that it is cut from
    parts: Segments | None = None  # what the user asked for, in the recording's time
    grid: str | None = None  # the TextGrid that says so
    tier: str | None = None  # as the user named it
    grid_text: str | None = None  # its content, if it cannot be read again
    variant: int = 0  # which of several outputs of one recording this is
    fault: str | None = None  # an error found in advance, which is raised when the source is opened
    samples: Audio | None = None  # of a recording that was given as an array
    speaker: str | None = None
    shown: tuple[float, float] | None = None  # the seconds that its picture shows, if not all
    # These three are left out of comparisons, which ask only what side files a recording has.
    turns: Segments | None = field(default=None, compare=False)  # who speaks when, without one `speaker`
    kept: Segments | None = field(default=None, compare=False)  # the only stretches read, end to end
    summaries: Mapping[str, Any] = field(default_factory=dict, compare=False)  # of speakers, by a first pass
    stream: Stream | None = None  # of a source that is `loaded`

    def __str__(self) -> str:
        return self.name

    @property
    def speakers(self) -> list[str]:
        return list(dict.fromkeys(self.turns.labels if self.turns else filter(None, [self.speaker])))

    @property
    def speaker_summary(self) -> Any:
        return self.summaries.get(self.speaker or "")

    @property
    def spliced_parts(self) -> Segments | None:
        """The `parts`, if the recording is read whole."""
        return None if self.window else self.parts

    def knowing(self, summaries: Mapping[Any, Any]) -> Source:
        return replace(self, summaries={name: summaries.get(name) for name in self.speakers})

    def each_speaker(self) -> list[Source]:
        """A source of each speaker's turns, or else this one."""
        if not self.turns:
            return [self]
        return [
            replace(
                self,
                name=f"{self.name}:{name}",
                stem=f"{self.stem}.{name.replace('/', '-')}",
                whole=self,
                parts=None,
                speaker=name,
                turns=None,
                kept=self.turns.matching(re.compile(rf"\A{re.escape(name)}\Z")),
            )
            for name in self.speakers
        ]

    @property
    def is_command(self) -> bool:
        return bool(self.run)

    @property
    def is_file(self) -> bool:
        return not (self.is_command or self.is_spooled or self.samples)

    @property
    def files(self) -> list[str]:
        """The files that this source reads. For a command, only those that it names are known."""
        named = filter(os.path.isfile, self._words) if self.is_command else [self.target] * (not self.samples)
        return [*named, *filter(None, [self.grid])]

    @property
    def _words(self) -> list[str]:
        import shlex

        with suppress(ValueError):
            return shlex.split(self.target)
        return []

    @property
    def location(self) -> str:
        """The recording's path, whatever the current folder. A pipe has only its name."""
        if self.is_spooled or self.samples:
            return "-"
        if not (path := self._audio_file):
            return self.target
        folder, name = os.path.split(path)
        return os.path.join(os.path.realpath(folder), name)

    def checksum(self) -> str:
        """A checksum that identifies the recording after a move. It is empty if the file cannot be read."""
        return sampled_checksum(path) if (path := self._audio_file) and not self.is_spooled else ""

    @property
    def _audio_file(self) -> str | None:
        if not self.is_command:
            return self.target
        return next(
            (each for each in self._words if kinds.ending(each) in MEDIA and os.path.isfile(each)), None
        )

    def version(self) -> object:
        """What changes whenever its audio does; None if that cannot be known."""
        content: object = None
        if self.samples:
            content = self.samples
        elif self.is_spooled:
            import hashlib

            with open(self.target, "rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
        elif not self.is_command:
            content = stamp(self.target)
        else:
            files = list(filter(os.path.isfile, self._words))
            # A word with a space in it may be a command of its own.
            is_plain = not set(self.target) & set("$`*?") and all(
                " " not in word or word in files for word in self._words
            )
            if is_plain and self._audio_file:
                content = self.target, list(map(stamp, files))
        if self.fault or content is None:
            return None
        return (
            self.name,
            content,
            self.channel,
            self.window,
            self.parts,
            self.speaker,
            self.raw,
            self.variant,
            self.tier,
            self.grid_text,
            self.turns,
            self.kept,
            self.shown,
        )

    def loaded(self) -> Source | None:
        """This source with its audio in memory, if it is a small file that is quick to read."""
        with suppress(OSError):
            is_whole_file = type(self) is Source and self.is_file and not self.window
            if (
                not is_whole_file
                or kinds.ending(self.target) not in LOADED_ENDINGS
                or os.path.getsize(self.target) > LOADED_BYTES
            ):
                return None
        with self.open() as stream:
            return replace(self, stream=stream) if stream.is_in_memory else None

    @contextmanager
    def open(self) -> Iterator[Stream]:
        if self.stream:
            yield self.stream
            return
        with ExitStack() as stack:
            if self.samples and not self.fault:
                stream = from_array(*self.samples, self.channel, self.window)
            else:
                stream = self._read(stack)
            for what, own in ("segment", self.parts), ("turn", (self.whole or self).turns):
                for start, end in zip(own.starts, own.ends, strict=True) if own else ():
                    if start >= stream.total or stream.total + OVERSHOOT < end < math.inf:
                        raise InputError(
                            f"the {what} at {start:g} s passes the recording's end, at {stream.total:g} s"
                        )
            if self.kept:
                own = self.kept.within(stream.start, stream.duration)
                stream = only(stream, own.starts, own.ends)
            yield stream

    def _read(self, stack: ExitStack) -> Stream:
        file = stack.enter_context(self._bytes())
        if self.window:
            pcm = _seekable(_Scratch(file, (self.target, self.run or stamp(file.fileno()))), self.raw)
        else:
            pcm = stack.enter_context(closing(reading.load(file, self.raw)))
        stream = pcm.stream(self.channel, self.window)
        for notice in pcm.notices:
            notify(f"{(self.whole or self).name}: {notice}")
        return stream

    def header(self) -> Header:
        """Quicker than `open`, but blind to faults in the samples."""
        if audio := self.samples:
            return Header(math.prod(audio.samples.shape[1:]), len(audio.samples) / audio.rate)
        with self._bytes() as file:
            return reading.header(file, self.raw)

    def praat_delay(self, duration: float, path: str) -> float:
        """How much later than ours the times are in a Praat file that lasts `duration`.

        Praat decodes an MP3 to another length than we do, so the length shows who made the file.
        """
        timing = None
        with suppress(InputError, OSError):  # The recording fails in its turn, and is named then.
            if not (self.is_command or self.samples or self.raw):
                with self._bytes() as file:
                    timing = reading.praat_timing(file)
        if timing and abs(duration - timing.duration) < SAME_LENGTH:
            return timing.delay
        if timing and ROUNDED_LENGTH < abs(difference := duration - timing.own_duration) < DECODERS_DIFFER:
            notify(
                f"{path} is {abs(1000 * difference):.0f} ms {'longer' if difference > 0 else 'shorter'} than "
                f"{(self.whole or self).name}; MP3 decoders differ, so its times may be off by about as much"
            )
        return 0.0

    def part_stem(self, number: int) -> str:
        """The output stem for a TextGrid's interval, numbered from 1."""
        return f"{self.stem}.{number:04}"

    def one_channel(self, n: int) -> Source:
        return replace(self, name=f"{self.name}:ch{n}", stem=f"{self.stem}.ch{n}", channel=n)

    def each_channel(self) -> list[Source]:
        with suppress(InputError, OSError):
            return [self.one_channel(n) for n in range(1, self.header().channels + 1)]
        return [self]  # it fails again in its turn, and is named then

    @contextmanager
    def _bytes(self) -> Iterator[BinaryIO]:
        if self.fault:
            raise InputError(self.fault)
        if self.is_command:
            yield _output(self.target, self.run).file
        else:
            with open(self.target, "rb", buffering=0) as file:
                try:
                    yield file
                except NotAudio:
                    if option := OPTIONS_BY_ENDING.get(kinds.ending(self.target)):
                        raise NotAudio(f"it is not audio; give it with {option}") from None
                    raise


@dataclass(frozen=True)
class _Scratch:
    """A file that is known by what it holds. The last of each kind is kept, for the next segment."""

    file: BinaryIO = field(compare=False)
    content: object = None

    @staticmethod
    def new() -> _Scratch:
        import tempfile

        scratch = _Scratch(cast(BinaryIO, tempfile.TemporaryFile(buffering=0)))  # noqa: SIM115
        weakref.finalize(scratch, scratch.file.close)
        return scratch


@lru_cache(maxsize=1)
def _seekable(original: _Scratch, raw: int | None) -> Pcm:
    """A recording's segments come in a row, and would each decode all of it."""
    return reading.load(original.file, raw, seekable=True)


@lru_cache(maxsize=1)
def _output(command: str, _run: bytes) -> _Scratch:
    import subprocess

    output = _Scratch.new()
    streams: Any = {"stdin": subprocess.PIPE, "stdout": output.file, "stderr": subprocess.PIPE}
    # It waits for a line, so that a signal cannot come between its start and our readiness to end it.
    with subprocess.Popen(f"read _ || exit; {command}", shell=True, process_group=0, **streams) as process:
        try:
            stderr = process.communicate(b"\n")[1].decode(errors="replace")
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)  # the whole pipeline, and not only its shell
            raise
    if process.returncode:
        complaint = "".join(stderr.strip().splitlines()[-1:])
        raise InputError(f"its command exited with {process.returncode} {complaint}".strip())
    return output


for _cache in _seekable, _output:  # two processes would share the file's position
    os.register_at_fork(after_in_child=_cache.cache_clear)

FOLDERS, TOP, ANYONE = "folders", "top", "unknown"


@dataclass(frozen=True)
class Group(Source):
    """Recordings that make one output together."""

    members: Sequence[Source] = ()

    @property
    def files(self) -> list[str]:
        return [file for each in self.members for file in each.files]

    @property
    def location(self) -> str:
        paths = [each.location for each in self.members]
        if self.members[0].kept and len(set(paths)) == 1:  # The next interview has another speaker1.
            return paths[0]
        folders = [os.path.dirname(path) for path in paths if path.startswith("/")]
        return os.path.join(os.path.commonpath(folders), "") if folders else paths[0]

    def checksum(self) -> str:
        return self.members[0].checksum()

    def version(self) -> object:
        versions = [each.version() for each in self.members]
        return versions if all(versions) else None


def by_speaker(sources: Sequence[Source]) -> list[Group]:
    found: dict[str | None, list[Source]] = {}
    for source in sources:
        found.setdefault(source.speaker, []).append(source)
    return [Group(who or ANYONE, who or ANYONE, "", speaker=who, members=own) for who, own in found.items()]
