"""Lists of recordings: a path per line, Kaldi's wav.scp, and its utt2spk and segments."""

import csv
import math
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pat_tools.errors import InputError
from pat_tools.formats.files import read_plain
from pat_tools.formats.kinds import AUDIO_ENDINGS
from pat_tools.formats.labels.spans import number

LONGEST_LINE, TITLE_LINES = 10_000, 30
R_ROW = re.compile(r'"\d+"([ \t,;])"')  # a row name, and then text


@dataclass(frozen=True)
class Entry:
    target: str  # a path, or a shell command that writes audio
    key: str | None = None
    is_command: bool = False


def read(path: str | Path) -> Iterator[Entry]:
    lines = list(read_lines(path))
    if not lines[1:] or not all(map(R_ROW.match, lines[1:])):
        return map(_entry, lines)
    rows = (split(line, match[1])[1:] for line in lines if (match := R_ROW.match(line)))
    return (_entry(" ".join(cells)) for cells in rows)


def speakers(text: str) -> Iterator[tuple[str, str]]:
    """Each recording's name and its speaker. A line that is not two cells names no recording, as a title."""
    lines = list(_lines(text))
    # write.csv leaves the header's first cell empty, and write.table leaves it out.
    has_row_names = any(map(_is_header_after_row_names, lines[:TITLE_LINES]))
    has_row_names |= [line.count('"') for line in lines[:2]] == [4, 6]
    for line in lines:
        for separator in "\t;, ":
            cells = split(line, separator)
            if len(cells) == 3 and (has_row_names or cells[0].isdecimal()):
                cells = cells[1:]
            if len(cells) == 2 and all(cells):
                yield cells[0], cells[1]
                break


def _is_header_after_row_names(line: str) -> bool:
    return line.startswith(('""', ",", ";"))


class Segment(NamedTuple):
    utterance: str
    recording: str
    start: float
    end: float
    channel: int | None  # from 1


def segments(text: str, is_recording: Callable[[str], bool] = lambda _: False) -> list[Segment]:
    """Kaldi's `utterance recording start end`, where -1 is the very end. A channel from 0 may follow.

    Titles and a header may come first. A line there that names a recording, or is one word, is
    a row that lacks its times.
    """
    found: dict[str, Segment] = {}
    above: list[tuple[int, str]] = []
    for place, line in enumerate(text.split("\n"), 1):
        if not (line := line.strip()).strip(",;") or line.startswith("#"):
            continue
        if not found and _is_header_after_row_names(line):
            above.append((place, line))
            continue
        if (cells := _segment_cells(line, any(_has_row_names(text) for _, text in above))) is None:
            if found or re.search(r"\d", re.sub(r"\bV\d\b", "", line)):  # R names columns V1, V2 and so on.
                raise _not_a_segment(place, line)
            above.append((place, line))
            continue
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
    named = {each.recording for each in found.values()}
    for place, line in above:
        seconds = [cell.strip('"') for cell in re.split(r"\s*[;,]\s*|\s+", line)[1:2]]
        is_header = re.search(r"(?i)(start|begin).*\W.*(end|stop)|^\W*segment", line)
        is_row = not seconds or any(cell in named or is_recording(cell) for cell in filter(None, seconds))
        if is_row and not is_header:
            raise _not_a_segment(place, line)
    return list(found.values())


def _has_row_names(header: str) -> bool:
    """R's header has an empty first cell, or else four quoted ones."""
    return _is_header_after_row_names(header) or header.count('"') == 8


def _segment_cells(line: str, has_row_names: bool) -> list[str] | None:
    """Without any row name. Where a line can be read both ways, R's quotes tell."""
    for separator in "\t; ,":
        cells = split(line, separator)
        is_named = line.startswith('"') or "".join(cells[:1]).isdecimal()
        for row in (
            (cells[1:], cells)
            if R_ROW.match(line) or (has_row_names and len(cells) > 4)
            else (cells, cells[1:])
        ):
            if (
                len(row) in (4, 5)
                and all(row)
                and (row is cells or is_named)
                and None not in map(number, row[2:])
            ):
                return row
    return None


def _not_a_segment(place: int, line: str) -> InputError:
    return InputError(f"line {place}: {line!r:.60} is not an utterance, a recording, a start and an end")


def split(line: str, separator: str) -> list[str]:
    """Without the empty cells at either end."""
    text = " ".join(line.split()) if separator == " " else line.strip(separator + " ")
    text = re.sub(r"\t\s+", "\t", text)
    cells = next(csv.reader([text[:LONGEST_LINE]], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def read_lines(path: str | Path) -> Iterator[str]:
    return _lines(read_plain(path))


def _lines(text: str) -> Iterator[str]:
    for line in map(str.strip, text.splitlines()):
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
