"""Reading raw PCM or WAV from a pipe as it comes.

libsndfile waits for whole blocks, stops at the length that a streaming writer had to guess, and cannot be
interrupted. So it is given only the header, and then each run of samples that has arrived.
"""

import io
from collections.abc import Callable, Iterator

import numpy as np
import soundfile

from pat_tools.dsp.arrays import Floats
from pat_tools.errors import InputError
from pat_tools.formats.audio import reading, sndfile, truncation
from pat_tools.formats.kinds import HEADER_START

LONGEST_HEADER = 2**24  # bytes, which leaves room for cover art
START_BYTES, CHUNK_HEADER_BYTES = 12, 8


class PipedAudio:
    """`read` waits for some bytes, and gives none at the end. `raw` is the rate if there is no header."""

    def __init__(self, read: Callable[[], bytes], raw: int | None) -> None:
        self._read, self._held, self._stated = read, b"", 0
        if not (start := self._peek(START_BYTES)):
            raise InputError("it is empty")
        if raw and not HEADER_START.match(start):
            self.rate, self.channels, self._subtype = raw, 1, "PCM_16"
        elif start[:4] in (b"RIFF", b"RF64") and start[8:] == b"WAVE":
            self.rate, self.channels, self._subtype = self._header()
            reading.check_rate(self.rate, raw)
        else:
            raise InputError("from a pipe, --live reads WAV, or headerless PCM with --raw RATE")
        self.precise = sndfile.WIDTHS[self._subtype] > 2
        self.shortfall: InputError | None = None  # if it ended before the length that its header states

    def blocks(self) -> Iterator[Floats]:
        """Samples of shape (samples, channels)."""
        size, done = sndfile.WIDTHS[self._subtype] * self.channels, 0
        while len(self._peek(size)) == size:
            left = self._stated - done
            if self._stated and 0 <= left < size and self._has_ended(left):
                while self._read():  # so that the writer's last chunks do not meet a closed pipe
                    pass
                return
            count = (min(len(self._held), left) if left >= size else len(self._held)) // size * size
            run, self._held, done = self._held[:count], self._held[count:], done + count
            yield self._decoded(run)
        if self._stated - done > max(*truncation.USUAL_HEADERS, size):
            self.shortfall = truncation.truncated(self._stated, done, "bytes")

    def _peek(self, count: int) -> bytes:
        while len(self._held) < count and (more := self._read()):
            self._held += more
        return self._held[:count]

    def _header(self) -> tuple[int, int, str]:
        end, name = START_BYTES, b""
        while name != b"data":
            chunk = self._peek(end + CHUNK_HEADER_BYTES)[end:]
            name, size = chunk[:4], int.from_bytes(chunk[4:], "little")
            end += CHUNK_HEADER_BYTES + (name != b"data") * truncation.RIFF.aligned(size)
            if (
                len(chunk) < CHUNK_HEADER_BYTES
                or not truncation.CHUNK_NAME.match(name)
                or end > LONGEST_HEADER
            ):
                raise InputError("its WAV header is damaged or cut short")
        header, self._held = self._held[:end], self._held[end:]
        self._stated = 0 if any(size in sizes for sizes in truncation.OPEN_SIZES) else size
        try:
            found = soundfile.info(io.BytesIO(header + bytes(truncation.PADDING)))
        except soundfile.LibsndfileError as error:
            raise InputError(f"its WAV header is damaged ({error.error_string.rstrip('.')})") from error
        if found.subtype not in sndfile.WIDTHS:
            raise InputError(f"--live reads PCM, floats, A-law and mu-law from a pipe, not {found.subtype}")
        return found.samplerate, found.channels, found.subtype

    def _has_ended(self, spare: int) -> bool:
        """Whether chunks follow the stated samples. If more samples do, the header's length was stale."""
        after = self._peek(spare + 1 + START_BYTES)[spare + self._stated % 2 :]
        if after.startswith(b"RIFF"):
            raise truncation.joined()
        is_chunk = truncation.CHUNK_NAME.match(after) and after[7:8] == b"\0"
        return bool(len(after) < START_BYTES or is_chunk or truncation.TAG.match(after))

    def _decoded(self, run: bytes) -> Floats:
        if self._subtype == "PCM_16":  # libsndfile's set-up would add a fifth to the work on 10 ms.
            return np.frombuffer(run, "<i2").reshape(-1, self.channels)
        layout = {
            "samplerate": self.rate,
            "channels": self.channels,
            "subtype": self._subtype,
            "endian": "LITTLE",
        }
        samples: Floats = soundfile.read(
            io.BytesIO(run), dtype="float32", always_2d=True, format="RAW", **layout
        )[0]
        return samples
