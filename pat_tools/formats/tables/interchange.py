"""Pitch for other programs: Praat's PitchTier, Kaldi's archives, and summaries for R."""

import os
import re
import struct
from collections.abc import Iterator

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.tracks.contour import PitchTrack
from pat_tools.dsp.tracks.segments import Segments, Stretches
from pat_tools.formats.tables import table

SUMMARY_HEADER = table.line(
    ["file", "label", "start", "end", "median", "q1", "q3", "voiced_share", "speaker"]
)
KALDI_WINDOW_MS = 25


def pitch_tier(track: PitchTrack, parts: Segments | None) -> Iterator[bytes]:
    """The long text form, with a point for each voiced frame."""
    kept = (track.f0 > 0) & (parts.at(track.time) >= 0 if parts else True)
    head = 'File type = "ooTextFile"\nObject class = "PitchTier"\n\nxmin = 0\n'
    yield f"{head}xmax = {track.duration:.7f}\npoints: size = {kept.sum()}\n".encode()
    time, f0 = track.time[kept], track.f0[kept]
    for start in range(0, len(time), table.ROWS_AT_ONCE):
        points = zip(*(each[start : start + table.ROWS_AT_ONCE].tolist() for each in (time, f0)), strict=True)
        yield "".join(
            f"points [{n}]:\n    number = {at:.6f}\n    value = {hertz:.2f}\n"
            for n, (at, hertz) in enumerate(points, start + 1)
        ).encode()


def kaldi_key(stem: str) -> str:
    return re.sub(r"[\s\x00-\x1f]", "_", stem)


def kaldi_times(start: float, end: float, rate: int, hop: float) -> Floats:
    """The centres of Kaldi's frames. Its windows and shifts are whole samples, and never pass the ends."""
    window, shift = rate * KALDI_WINDOW_MS // 1000, max(int(rate * hop + 1e-6), 1)
    first, last = int(start * rate + 0.5), int(end * rate + 0.5)
    return (np.arange(first, last - window + 1, shift) + window / 2) / rate


def kaldi_entry(key: str, track: PitchTrack, times: Floats) -> bytes:
    """A binary matrix of f0, voicing and energy."""
    rows = np.column_stack(track.at(times)).astype("<f4")
    shape = rows.shape if len(rows) else (0, 0)
    return os.fsencode(key) + b" \0BFM " + struct.pack("<bibi", 4, shape[0], 4, shape[1]) + rows.tobytes()


def scp_line(entry: bytes, path: str, offset: int) -> bytes:
    key = entry[: entry.index(b" ")]
    return b"%s %s:%d\n" % (key, os.fsencode(os.path.abspath(path)), offset + len(key) + 1)


def summary(track: PitchTrack, stretches: Stretches) -> Iterator[bytes]:
    """A part that is shorter than a frame takes the nearest."""
    parts, shown, time = stretches.parts, stretches.shown, track.time
    for at, (start, end) in enumerate(zip(parts.starts, parts.ends, strict=True)):
        first, last = np.searchsorted(time, [start - 1e-9, end + (1e-9 if end == track.duration else -1e-9)])
        f0 = track.f0[first:last] if first < last else track.f0[[np.abs(time - (start + end) / 2).argmin()]]
        voiced = f0[f0 > 0]
        hertz = [f"{each:.2f}" for each in np.percentile(voiced, [50, 25, 75])] if len(voiced) else ["NA"] * 3
        texts, times = (
            map(table.text_cell, (stretches.name, parts.labels[at])),
            (shown.starts[at], shown.ends[at]),
        )
        last_cells = f"{len(voiced) / len(f0):.3f}", table.text_cell(stretches.speakers[at] or "NA")
        yield table.line([*texts, *(f"{each:z.4f}" for each in times), *hertz, *last_cells])
