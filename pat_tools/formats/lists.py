"""Lists of recordings: a path per line, or Kaldi's wav.scp."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pat_tools.errors import InputError
from pat_tools.formats.audio import ENDINGS
from pat_tools.formats.files import read_text


@dataclass(frozen=True)
class Entry:
    target: str  # a path, or a shell command that writes audio
    key: str | None = None
    is_command: bool = False


def read(path: str | Path) -> Iterator[Entry]:
    text = read_text(path)
    if "\0" in text:
        raise InputError("it is not a list in text")
    for line in text.splitlines():
        line = line.strip()
        if line and (not line.startswith("#") or os.path.lexists(line)):
            yield _entry(line)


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
