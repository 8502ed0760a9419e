"""Lists of verification trials.

Kaldi's rows are `enrolment test target`, VoxCeleb's are `1 enrolment test`, and those of NIST's speaker
recognition evaluations are `enrolment test side target`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pat_tools.errors import InputError
from pat_tools.formats.tables import lists

LABELS = dict.fromkeys(["target", "tgt", "1", "true"], True)
LABELS |= dict.fromkeys(["nontarget", "non-target", "imp", "impostor", "0", "false"], False)
SIDES = {"a": 1, "b": 2}  # the channels of a telephone call
COLUMN = re.compile(
    r"(?i)|v\d|(?:enrol+(?:ment)?|model|speaker|spk|test|utt(?:erance)?|file|segment|label|key|target|truth)"
    r"(?:[ _.-]?(?:id|name|type))?"
)


type _Row = tuple[str, list[str]]  # a line and its cells


class Trial(NamedTuple):
    enrolment: str  # a model's name, or a recording's
    test: str
    is_target: bool | None


def read(path: str) -> list[Trial]:
    """Titles and a header may come first, and each row may have R's name for it."""
    rows = [(line, _cells(line)) for line in lists.read_lines(path) if line.strip(",;")]
    rows = _without_sides(rows) if rows and _has_side(rows[0][1]) else rows
    top = [cells for _, cells in rows[: lists.TITLE_LINES]]
    start = next((place + 1 for place, cells in enumerate(top) if _is_header(cells)), 0)
    if not any(_labelled(cells) for _, cells in rows[start : start + lists.TITLE_LINES]):
        found = [_unlabelled(*row) for row in rows[start:]]
    else:
        # A name may be 0 or 1, so the whole list decides which column holds the labels.
        last, leading = ([_labelled(cells, [column]) for _, cells in rows[start:]] for column in (2, 0))
        trials = leading if leading.count(None) < last.count(None) else last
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
    # Kaldi splits at any white space, and its names may hold commas.
    if len(cells) == 2 and line.split()[2:] in (["target"], ["nontarget"]):
        return line.split()
    return cells[1:] if lists.R_ROW.match(line) and len(cells) == 4 else cells


def _has_side(cells: list[str]) -> bool:
    """Whether this is NIST's header, or a row of one of its keys."""
    side, label, *_ = *(cell.lower() for cell in cells[2:4]), "", ""
    return side == "side" or (side in SIDES and label in ("target", "nontarget"))


def _without_sides(rows: list[_Row]) -> list[_Row]:
    """NIST's rows in Kaldi's layout. If both sides occur, a test is named with its channel."""
    rows = rows[1:] if rows[0][1][2].lower() == "side" else rows
    for line, cells in rows:
        if len(cells) < 3 or cells[2].lower() not in SIDES:
            raise InputError(f"{line!r:.60} is not an enrolment, a test and side a or b, like the others")
    has_second = any(cells[2].lower() == "b" for _, cells in rows)
    return [
        (line, [enrolment, f"{test}:ch{SIDES[side.lower()]}" if has_second else test, *rest[:1]])
        for line, (enrolment, test, side, *rest) in rows
    ]


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and all(map(COLUMN.fullmatch, cells))


def _labelled(cells: list[str], columns: Sequence[int] = (2, 0)) -> Trial | None:
    """The trial, if one of these `columns` holds its label."""
    for column in columns:
        if len(cells) == 3 and cells[column].lower() in LABELS:
            enrolment, test = cells[:column] + cells[column + 1 :]
            return Trial(enrolment, test, LABELS[cells[column].lower()])
    return None


def _unlabelled(line: str, cells: list[str]) -> Trial:
    if len(cells) != 2:
        raise InputError(f"{line!r:.60} is not an enrolment and a test, with or without target or nontarget")
    return Trial(cells[0], cells[1], None)
