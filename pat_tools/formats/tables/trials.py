"""Lists of verification trials: Kaldi's `enrolment test target`, and VoxCeleb's `1 enrolment test`."""

import re
from typing import NamedTuple

from pat_tools.errors import InputError
from pat_tools.formats.tables import lists

LABELS = dict.fromkeys(["target", "tgt", "1", "true"], True)
LABELS |= dict.fromkeys(["nontarget", "non-target", "imp", "impostor", "0", "false"], False)
COLUMN = re.compile(
    r"(?i)|v\d|(?:enrol+(?:ment)?|model|speaker|spk|test|utt(?:erance)?|file|segment|label|key|target|truth)"
    r"(?:[ _.-]?(?:id|name|type))?"
)


class Trial(NamedTuple):
    enrolment: str  # a model's name, or a recording's
    test: str
    is_target: bool | None


def read(path: str) -> list[Trial]:
    """Titles and a header may come first, and each row may have R's name for it."""
    rows = [(line, _cells(line)) for line in lists.read_lines(path) if line.strip(",;")]
    top = [cells for _, cells in rows[: lists.TITLE_LINES]]
    start = next((place + 1 for place, cells in enumerate(top) if _is_header(cells)), 0)
    if not any(_labelled(cells) for _, cells in rows[start : start + lists.TITLE_LINES]):
        found = [_unlabelled(*row) for row in rows[start:]]
    else:
        trials = [_labelled(cells) for _, cells in rows[start:]]
        found, first = list(filter(None, trials)), trials.index(next(filter(None, trials)))
        names = {name for each in found for name in each[:2]}
        for place, ((line, cells), trial) in enumerate(zip(rows[start:], trials, strict=True)):
            if not trial and (place > first or names & set(cells) or "/" in "".join(cells[:2])):
                raise InputError(
                    f"{line!r:.60} is not an enrolment, a test and target or nontarget, like the others"
                )
    if not found:
        raise InputError(
            "it has no trials; its lines must be ENROLMENT TEST, and may end in target or nontarget"
        )
    return found


def _cells(line: str) -> list[str]:
    cells = next((own for separator in "\t;, " if len(own := lists.split(line, separator)) > 1), [line])
    return cells[1:] if lists.R_ROW.match(line) and len(cells) == 4 else cells


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and all(map(COLUMN.fullmatch, cells))


def _labelled(cells: list[str]) -> Trial | None:
    if len(cells) == 3 and cells[2].lower() in LABELS:
        return Trial(cells[0], cells[1], LABELS[cells[2].lower()])
    if len(cells) == 3 and cells[0].lower() in LABELS:
        return Trial(cells[1], cells[2], LABELS[cells[0].lower()])
    return None


def _unlabelled(line: str, cells: list[str]) -> Trial:
    if len(cells) != 2:
        raise InputError(f"{line!r:.60} is not an enrolment and a test, with or without target or nontarget")
    return Trial(cells[0], cells[1], None)
