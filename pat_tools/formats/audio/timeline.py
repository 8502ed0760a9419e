"""Decoding a sound track so that every sample keeps its time, whatever is missing."""

from collections.abc import Iterator
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from pat_tools.dsp.arrays import Floats
from pat_tools.errors import InputError
from pat_tools.formats.audio import truncation
from pat_tools.formats.audio.containers import sound_tracks, videos

UNTIMED_FORMATS = "mp3", "aac", "amr"  # Their frames hold no times, so a hole is timed by its size.
GAP, LONGEST_GAP = 0.03, 3600  # seconds. Browsers' and phones' clocks jitter by less than the first.
SHORTFALL = 0.25  # seconds by which a stated duration may be wrong

type Frame = tuple[int, Floats]  # a rate, and samples of shape (channels, samples)


class Decoder:
    """Gives a track's frames with silence in its holes, and keeps count of what was wrong."""

    def __init__(self, container: InputContainer, track: Any) -> None:
        self._container, self._track = container, track
        self._untimed = container.format.name in UNTIMED_FORMATS
        self._holes: list[tuple[float, float]] = []  # starts and lengths, in seconds
        self._done = 0.0  # the seconds given so far
        self._reach = 0.0  # the latest time in any stream
        self.last_packet = 0  # its offset in the file

    def frames(self) -> Iterator[Frame]:
        origin = previous = None  # the file's time at our time 0, and at the end of the previous frame
        for frame, lost in self._decoded():
            rate, samples = frame.sample_rate, frame.to_ndarray()
            if not frame.format.is_planar:
                samples = samples.reshape(frame.samples, -1).T
            time = frame.time if frame.time is not None else previous or 0.0
            if origin is None or previous is None:
                start = time if lost is None else float((self._track.start_time or 0) * self._track.time_base)
                origin = self._origin(start - self._dropped_seconds())
                yield from self._silence(start - origin, rate, len(samples))
            elif time < previous - GAP:  # Another file was joined to it.
                # Matroska's second header is passed over, and only Opus can do without it.
                if "matroska" in self._container.format.name and self._track.cctx.name != "opus":
                    raise truncation.joined()
                origin = time - self._done
            behind = time - origin - self._done
            jumped = not self._untimed and previous is not None and min(time - previous, behind) > GAP
            if lost is not None or jumped:
                hole = (lost or 0.0) if self._untimed else max(behind, 0)
                self._holes.append((self._done, hole))
                yield from self._silence(hole, rate, len(samples))
            yield rate, samples
            self._done += frame.samples / rate
            previous = time + frame.samples / rate

    def _decoded(self) -> Iterator[tuple[av.AudioFrame, float | None]]:
        """Each frame, and the seconds, going by their size, of any damaged bytes before it."""
        track, is_first = self._track, True
        seconds_per_byte = 8 / track.cctx.bit_rate if track.cctx.bit_rate else 0.0
        damage: int | None = None  # its offset in the file
        tag_end = 0
        for packet in self._packets():
            offset = packet.pos or self.last_packet
            if self._untimed and offset >= tag_end:
                tag_end = offset + _tag_length(bytes(packet))
            if packet.size and offset + packet.size <= tag_end:
                continue
            try:
                frames = track.decode(packet)
            except av.FFmpegError:
                # An MP3 that was cut from a longer one starts in the middle of a frame.
                is_padding = not bytes(packet).strip(b"\0\r\n") and self._is_last(packet)
                if (
                    damage is None
                    and offset >= tag_end
                    and not (is_first and self._untimed)
                    and not is_padding
                ):
                    damage = offset
                continue
            if self._untimed and damage is None and not is_first and bytes(packet).startswith(b"\0"):
                damage, offset = offset, offset + packet.size - len(bytes(packet).lstrip(b"\0"))
            # FFmpeg's AAC encoder signs the silent frame that it puts first, which not every container marks.
            if not (is_first and track.cctx.name == "aac" and b"Lavc" in bytes(packet)[:16]):
                for frame in frames:
                    yield frame, None if damage is None else (offset - damage) * seconds_per_byte
                    damage = None
            is_first = False
        if damage is not None:
            self._holes.append((self._done, 0.0))

    def _is_last(self, packet: Any) -> bool:
        return bool(self._untimed and (packet.pos or 0) + packet.size >= (self._container.size or 0))

    def _packets(self) -> Iterator[Any]:
        """The track's packets. If it states no duration, the other streams are read to find the file's."""
        index, is_alone = self._track.index, self._track.duration is not None
        for packet in self._container.demux(*[self._track] * is_alone):
            if not is_alone and packet.pts is not None:
                end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                self._reach = max(self._reach, end)
            if packet.stream is not None and packet.stream.index == index:
                self.last_packet = packet.pos or self.last_packet
                yield packet

    def _origin(self, first: float) -> float:
        """A video's sound may start after its picture, and keeps the times that a player shows."""
        pictures = [each for each in videos(self._container) if each.start_time is not None]
        return min([first, *(float(each.start_time * each.time_base) for each in pictures)])

    def _dropped_seconds(self) -> float:
        """FFmpeg's WMA decoder drops two frames at the start, but its encoder adds only one."""
        context, maker = self._track.cctx, self._container.metadata.get("encoder", "")
        is_own = context.name in ("wmav1", "wmav2") and maker.startswith("Lavf")
        return float(context.delay / 2 / context.rate) if is_own else 0.0

    def _silence(self, seconds: float, rate: int, channels: int) -> Iterator[Frame]:
        if seconds > LONGEST_GAP:
            raise InputError(f"it is damaged: its clock jumps by {seconds:.0f} s at {self._done:.2f} s")
        count = round(seconds * rate)
        for start in range(0, count, 4096):
            yield rate, np.zeros((channels, min(4096, count - start)), np.float32)
        self._done += count / rate

    def notices(self) -> Iterator[str]:
        """What a user should know once all is decoded. Raises if the file has certainly lost its end."""
        container, track = self._container, self._track
        last = (
            track.index_entries[-1] if "mp4" in container.format.name and len(track.index_entries) else None
        )
        if last and last.pos + last.size > (size := container.size or 0):
            raise truncation.truncated(last.pos + last.size, size, "bytes")
        if container.duration_estimation_method == "stream" and container.format.name != "asf":
            stated, held = (container.duration or 0) / av.time_base, self._reach
            if track.duration is not None:
                stated, held = float(track.duration * track.time_base), self._done
            if container.format.name == "avi":  # FFmpeg scales its duration to the size of the file.
                stated = float(track.frames * track.time_base)
            if container.format.name == "mp3" and stated - held > GAP and not self._holes:
                raise truncation.truncated(round(stated, 2), round(held, 2), "s")
            if stated - held > SHORTFALL:
                yield f"it may be truncated: its header states {stated:.2f} s, and it holds {held:.2f}"
        if self._holes:
            more = f" and in {len(self._holes) - 1} more places" if self._holes[1:] else ""
            lost = sum(length for _, length in self._holes)
            filled = f"; {lost:.2f} s are read as silence" if lost >= 0.005 else ""
            guessed = ", and later times may be off" if filled and self._untimed else ""
            yield f"its sound is damaged or missing at {self._holes[0][0]:.2f} s{more}{filled}{guessed}"
        if len(tracks := sound_tracks(container)) > 1:
            number = [each.index for each in tracks].index(track.index) + 1
            yield f"it has {len(tracks)} sound tracks, and only track {number} is read"


def _tag_length(start: bytes) -> int:
    """FFmpeg takes a tag that is not at the file's start for frames. A picture in it would become noise."""
    if start.startswith(b"ID3"):
        return truncation.id3_length(start)
    if start.startswith(b"APETAGEX"):
        return 32 + int.from_bytes(start[12:16], "little")
    return 128 * start.startswith((b"TAG", b"LYRICS"))
