"""Lists of recordings: a path per line, Kaldi's wav.scp, and its utt2spk and segments."""

import csv
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pat_tools.errors import InputError
from pat_tools.formats.files import read_plain
from pat_tools.formats.kinds import AUDIO_ENDINGS
from pat_tools.formats.spans import number

LONGEST_LINE = 10_000


@dataclass(frozen=True)
class Entry:
    target: str  # a path, or a shell command that writes audio
    key: str | None = None
    is_command: bool = False


def read(path: str | Path) -> Iterator[Entry]:
    return (_entry(line) for line in _lines(path))


def speakers(path: str | Path) -> Iterator[tuple[str, str]]:
    """Each recording's name and its speaker. A line that is not two cells names no recording, as a title."""
    for line in _lines(path):
        for separator in "\t;, ":
            if len(cells := _cells(line.rstrip(",;"), separator)) == 2:
                yield cells[0], cells[1]
                break


class Segment(NamedTuple):
    utterance: str
    recording: str
    start: float
    end: float
    channel: int | None  # from 1


def segments(text: str) -> list[Segment]:
    """Kaldi's `utterance recording start end`, where -1 is the very end. A channel from 0 may follow."""
    found: dict[str, Segment] = {}
    for place, line in enumerate(text.split("\n"), 1):
        if not (line := line.strip()).strip(",;") or line.startswith("#"):
            continue
        rows = (_cells(line, separator) for separator in "\t; ,")
        cells = next((row for row in rows if len(row) in (4, 5) and None not in map(number, row[2:])), None)
        if cells is None:
            if not found and not re.search(r"\d", line):
                continue  # a title or a header
            raise InputError(
                f"line {place}: {line!r:.60} is not an utterance, a recording, a start and an end"
            )
        start, end, *channel = (number(cell) or 0.0 for cell in cells[2:])
        if not 0 <= start < (end := math.inf if end == -1 else end) or any(n < 0 or n % 1 for n in channel):
            raise InputError(
                f"line {place}: {line!r:.60} must start at 0 or later, before its end, on a channel from 0"
            )
        if cells[0] in found:
            raise InputError(f"line {place}: {cells[0]} occurs twice")
        found[cells[0]] = Segment(cells[0], cells[1], start, end, int(channel[0]) + 1 if channel else None)
    if not found:
        raise InputError("it is neither a TextGrid nor Kaldi's segments: UTTERANCE RECORDING START END")
    return list(found.values())


def _cells(line: str, separator: str) -> list[str]:
    text = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([text[:LONGEST_LINE]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells if cell.strip()]


def _lines(path: str | Path) -> Iterator[str]:
    for line in map(str.strip, read_plain(path).splitlines()):
        if line and (not line.startswith("#") or os.path.lexists(line)):
            yield line


def _entry(line: str) -> Entry:
    """A path may hold spaces, so a line has a key only if it cannot be taken whole as a path."""
    words = line.split(maxsplit=1)
    if len(words) == 1 or os.path.lexists(_unquoted(line)):
        return Entry(_unquoted(line))
    key, rest = words
    if rest.endswith("|"):
        return Entry(rest[:-1].strip(), key, is_command=True)
    if re.search(r"\.ark:\d+$", rest) and not os.path.lexists(rest):
        raise InputError(f"{key} lies in a Kaldi archive; list audio files, or commands that write them")
    if not os.path.lexists(_unquoted(rest)) and ("/" in key or Path(key).suffix.lower() in AUDIO_ENDINGS):
        return Entry(_unquoted(line))  # missing either way, and likelier a path than a key
    return Entry(_unquoted(rest), key)


def _unquoted(path: str) -> str:
    """Without the quotes that file managers and spreadsheets put around a path."""
    return path[1:-1] if len(path) > 2 and path[0] == path[-1] and path[0] in "\"'" else path
