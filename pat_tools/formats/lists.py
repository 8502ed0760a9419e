"""Lists of recordings: a path per line, Kaldi's wav.scp, and its utt2spk."""

import csv
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pat_tools.errors import InputError
from pat_tools.formats.audio import ENDINGS
from pat_tools.formats.files import read_text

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
        for separator in "\t;,":
            cells = [
                cell.strip()
                for cell in next(
                    csv.reader([line[:LONGEST_LINE]], delimiter=separator, skipinitialspace=True)
                )
            ]
            if len(cells := list(filter(None, cells))) == 2:
                yield cells[0], cells[1]
                break
        if "\t" not in line and len(words := line.rstrip(",;").split()) == 2 and words[0][-1] not in ",;":
            yield _unquoted(words[0]), _unquoted(words[1])


def _lines(path: str | Path) -> Iterator[str]:
    text = read_text(path)
    if "\0" in text:
        raise InputError("it is not a list in text")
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
    if not os.path.lexists(_unquoted(rest)) and ("/" in key or Path(key).suffix.lower() in ENDINGS):
        return Entry(_unquoted(line))  # missing either way, and likelier a path than a key
    return Entry(_unquoted(rest), key)


def _unquoted(path: str) -> str:
    """Without the quotes that file managers and spreadsheets put around a path."""
    return path[1:-1] if len(path) > 2 and path[0] == path[-1] and path[0] in "\"'" else path
