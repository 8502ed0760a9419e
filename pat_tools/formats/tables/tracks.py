"""Pitch tracks and voicing labels as CSV."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.tracks.contour import Contour, PitchTrack
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError
from pat_tools.formats.files import read_text
from pat_tools.formats.labels import textgrid
from pat_tools.formats.tables import table

ENDING, TIER_ENDING = ".f0.csv", ".PitchTier"
COLUMNS = "file", "time", "f0", "voicing", "energy_db"
HEADER = table.line(COLUMNS)
# Any of these tells which frames are voiced; the first that a file has is used.
VOICING_COLUMNS = ("voiced", "f0", "voicing")


def rows(
    name: str,
    track: PitchTrack,
    unvoiced: str = "0",
    parts: Segments | None = None,
    turns: Segments | None = None,
) -> Iterator[bytes]:
    decimals = table.time_decimals(track.hop)
    for start in range(0, len(track.f0), table.ROWS_AT_ONCE):
        some = slice(start, min(start + table.ROWS_AT_ONCE, len(track.f0)))
        time, f0 = np.arange(track.first + start, track.first + some.stop) * track.hop, track.f0[some]
        columns = [
            (time, decimals),
            (np.where(f0 > 0, f0, np.nan), 2),
            (track.voicing[some], 3),
            (track.energy_db[some], 1),
        ]
        if parts:
            is_inside = parts.at(time) >= 0
            columns = [(values[is_inside], places) for values, places in columns]
        yield from table.numeric_rows(name, columns, unvoiced, *table.speaker_cells(turns, columns[0][0]))


def read(
    path: str | Path, columns: Sequence[str] = ("f0",), *, estimated: bool = False
) -> dict[str, Contour]:
    return decode(read_text(path), columns, estimated=estimated)


def decode(
    text: str, columns: Sequence[str], *, tiers: bool = False, estimated: bool = False
) -> dict[str, Contour]:
    """The contours in a file, by their `file` column, or under "" if there is none.

    A missing or negative value is unvoiced. In a column other than `f0`, a value over 0.5 is voiced. With
    `tiers`, a PitchTier will do. Only a tracker's `estimated` pitch may be missing throughout.
    """
    if textgrid.HEADER.match(text):
        if not tiers:
            raise InputError("it is a Praat file, which does not say which frames are voiced; CSV is needed")
        return {"": textgrid.pitch_tier(text.replace("\r", "\n"))}
    if text.startswith("ooBinaryFile"):
        raise InputError("it is a binary Praat file; save it as a text file")
    found = table.decode(text, "time")
    column = next((name for name in columns if name in found.columns), None)
    if column is None:
        others = ", ".join(filter(None, found.columns))
        raise InputError(f"it has no column named {' or '.join(columns)}, only {others:.200}")
    values = pitches(found, column, may_be_missing=estimated)
    return {name: Contour(time, values[rows]) for name, (time, rows) in recordings(found).items()}


def pitches(found: table.Table, column: str = "f0", *, may_be_missing: bool = False) -> Floats:
    values = found.numbers(column)
    found.require(column, ~np.isinf(values), "is not a number")
    # With --unvoiced NA our own track of a pause has no number either, but its voicing agrees.
    if np.isnan(values).all() and not may_be_missing and not _says_unvoiced(found):
        raise InputError(f"its {column} column has no number in it; for no voicing at all, fill it with 0")
    return np.where(values > (0 if column == "f0" else 0.5), values, 0.0)


def _says_unvoiced(found: table.Table) -> bool:
    return "voicing" in found.columns and bool((found.numbers("voicing") <= 0.5).all())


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
