"""Pitch tracks and voicing labels as CSV."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.contour import Contour, PitchTrack
from pat_tools.dsp.segments import Segments
from pat_tools.errors import InputError
from pat_tools.formats import table

ENDING = ".f0.csv"
HEADER = table.line(["file", "time", "f0", "voicing", "energy_db"])
# Any of these tells which frames are voiced; the first that a file has is used.
VOICING_COLUMNS = ("voiced", "f0", "voicing")
SPEAKABLE = 20, 4000  # Hz


def rows(name: str, track: PitchTrack, unvoiced: str = "0", parts: Segments | None = None) -> Iterator[bytes]:
    decimals = next((n for n in range(2, 6) if round(track.hop, n) == track.hop), 6)
    for start in range(0, len(track.f0), table.ROWS_AT_ONCE):
        some = np.arange(start, min(start + table.ROWS_AT_ONCE, len(track.f0)))
        some = some[parts.at((some + track.first) * track.hop) >= 0] if parts else some
        f0 = np.where(track.f0[some] > 0, track.f0[some], np.nan)
        columns = [
            ((some + track.first) * track.hop, decimals),
            (f0, 2),
            (track.voicing[some], 3),
            (track.energy_db[some], 1),
        ]
        yield from table.numeric_rows(name, columns, unvoiced)


def read(path: str | Path, columns: Sequence[str] = ("f0",)) -> dict[str, Contour]:
    """The contours in a file, by their `file` column, or under "" if there is none.

    A missing or negative value is unvoiced. In a column other than `f0`, a value over 0.5 is voiced.
    """
    found = table.read(path, "time")
    column = next((name for name in columns if name in found.columns), None)
    if column is None:
        raise InputError(f"it has no column named {' or '.join(columns)}")
    values = pitches(found, column)
    return {name: Contour(time, values[rows]) for name, (time, rows) in recordings(found).items()}


def pitches(found: table.Table, column: str = "f0") -> Floats:
    values = found.numbers(column)
    found.require(column, ~np.isinf(values), "is not a number")
    return np.where(values > (0 if column == "f0" else 0.5), values, 0.0)


def check_speakable(f0: Floats) -> None:
    if len(wild := f0[(f0 > 0) & ((f0 < SPEAKABLE[0]) | (f0 > SPEAKABLE[1]))]):
        raise InputError(
            f"an f0 of {wild[0]:g} is outside {SPEAKABLE[0]} to {SPEAKABLE[1]} Hz; unvoiced is 0"
        )


def recordings(found: table.Table) -> dict[str, tuple[Floats, Indices]]:
    """Each recording's times, in order, and their rows."""
    time = found.numbers("time")
    found.require("time", np.isfinite(time), "is not a number")
    members: dict[str, list[int]] = {}
    for row, name in enumerate(found.texts("file") if "file" in found.columns else [""] * len(time)):
        members.setdefault(name, []).append(row)
    ordered = {}
    for name, own in members.items():
        order = np.array(own)[np.argsort(time[own], kind="stable")]
        if (repeated := np.diff(time[order]) == 0).any():
            raise found.fault("time", order[repeated.argmax() + 1], "occurs twice")
        ordered[name] = time[order], order
    return ordered
