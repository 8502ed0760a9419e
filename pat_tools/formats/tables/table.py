"""CSV: the one writer, and a reader for tables as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError
from pat_tools.formats.files import read_text
from pat_tools.formats.tables import digits
from pat_tools.formats.tables.digits import BLANK, GAP, NAME

# Spreadsheets run a cell that starts so as a formula, unless an apostrophe comes first.
# A lone "-", the name of standard input, is harmless.
FORMULA = re.compile(r"'*(?:[=+@\t\r]|-.)", re.DOTALL)
MISSING = frozenset({"", "-", ".", "na", "n/a", "#n/a", "nan", "null", "none", "--undefined--"})
SEPARATORS = ",;\t| "
# R writes the brackets and spaces of a column's name as dots.
UNIT = re.compile(r"[ _.]*[(\[]?(?<![a-z])(m?s|m?secs?|(milli)?seconds|hz)[.)\]]?$")
MILLISECONDS = re.compile(r"(?<![a-z])(ms|msecs?|milliseconds)[.)\]]?\s*$", re.IGNORECASE)
TITLE_LINES = 30
ROWS_AT_ONCE = 8192


def text_cell(text: str) -> str:
    if FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(r'^ |[",;\t\r\n]', text) else text


def plain_text(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def line(cells: Iterable[str]) -> bytes:
    """One row, of cells that are numbers or came from `text_cell`."""
    return _encoded(",".join(cells) + "\n")


def time_decimals(hop: float) -> int:
    return next((n for n in range(2, 6) if round(hop, n) == hop), 6)


def numeric_rows(
    name: str,
    columns: Sequence[tuple[Floats, int]],
    missing: str = "NA",
    texts: Sequence[Sequence[str]] = ((),),
    choices: Indices | None = None,
) -> Iterator[bytes]:
    """Rows of `name`, of columns given with their decimals, and of the `texts` that `choices` picks.

    NaN is written as `missing`.
    """
    tails = [line(["", *map(text_cell, cells)]) for cells in texts]
    ends = digits.words(tails, -(-max(map(len, tails)) // 4))
    decimals, count = tuple(places for _, places in columns), len(columns[0][0])
    for start in range(0, count, ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        cells = digits.cells(np.array([column[rows] for column, _ in columns], np.float64), decimals)
        text = np.empty((cells.shape[1], 1 + len(cells) + ends.shape[1]), np.uint32)
        text[:, 0], text[:, 1 : 1 + len(cells)] = digits.words([NAME]), cells.T
        text[:, 1 + len(cells) :] = ends[0] if choices is None else ends[choices[rows]]
        joined = text.tobytes().translate(None, BLANK)
        yield joined.replace(GAP, _encoded(missing)).replace(NAME, _encoded(text_cell(name)))


def speaker_cells(turns: Segments | None, time: Floats) -> tuple[list[list[str]], Indices | None]:
    """The `texts` and `choices` of `numeric_rows` for a last column of speakers, if there are turns."""
    return ([[each] for each in (*turns.labels, "NA")], turns.at(time)) if turns else ([[]], None)


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


@dataclass(frozen=True)
class Table:
    columns: dict[str, Sequence[str]]
    lines: Sequence[int]  # where each row stands in the file
    milliseconds: Container[str]  # the columns whose header names that unit

    def texts(self, name: str) -> list[str]:
        """A column as it was before `text_cell`."""
        cells = self.columns[name]
        plain = {cell: plain_text(cell) for cell in set(cells)}
        return [plain[cell] for cell in cells]

    def numbers(self, name: str) -> Floats:
        """A column with decimal points or commas; NaN where a value is missing. Times are in seconds."""
        try:
            values = np.array(self.columns[name], np.float64)
        except ValueError:
            values = np.array([self._number(name, row) for row in range(len(self.lines))])
        return values / 1000 if name in self.milliseconds else values

    def require(self, name: str, good: Mask, problem: str) -> None:
        if not good.all():
            raise self.fault(name, int(good.argmin()), problem)

    def fault(self, name: str, row: int, problem: str) -> InputError:
        return InputError(f"line {self.lines[row]}: {name} {self.columns[name][row]!r} {problem}")

    def _number(self, name: str, row: int) -> float:
        cell = self.columns[name][row].strip().lower()
        if cell in MISSING:
            return np.nan
        try:
            return float(
                {"true": "1", "false": "0"}.get(cell, cell).replace(",", ".").replace("\N{MINUS SIGN}", "-")
            )
        except ValueError:
            raise self.fault(name, row, "is not a number") from None


def read(path: str | Path, key: str) -> Table:
    return decode(read_text(path), key)


def decode(text: str, key: str) -> Table:
    """The table whose header has a column `key`. Titles, blank rows and row names are passed over."""
    lines = io.StringIO(text, newline="").readlines()
    try:
        start, separator, header = _find_header(lines, key)
        names, width = _names(header), len(header)
        reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True)
        rows, numbers = [], []
        for cells in reader:
            if not "".join(cells).strip() or (header[-1] == cells[-1] and _names(cells) == names):
                continue  # a blank row, or the header again where files were joined
            rows.append(cells)
            numbers.append(start + 1 + reader.line_num)
    except csv.Error as error:
        raise InputError(f"it is not CSV ({error})") from error
    if not rows:
        raise InputError("it has a header and no rows")
    if _has_row_names(rows, width, lines[numbers[0] - 1]):
        rows = [cells[1:] for cells in rows]
    for place, cells in enumerate(rows):
        if len(cells) != width:
            if any(names[len(cells) :]) or "".join(cells[width:]).strip():
                raise InputError(f"line {numbers[place]} has {len(cells)} cells, and the header {width}")
            rows[place] = (cells + [""] * width)[:width]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"it has two columns named {repeated[0]!r}")
    milliseconds = {name for name, cell in zip(names, header, strict=True) if MILLISECONDS.search(cell)}
    return Table(dict(zip(names, zip(*rows, strict=True), strict=True)), numbers, milliseconds)


def _has_row_names(rows: list[list[str]], width: int, first_line: str) -> bool:
    """R's write.table gives them no place in the header. They are quoted, or else they count upward."""
    if any(len(cells) != width + 1 for cells in rows) or not any(cells[-1].strip() for cells in rows):
        return False
    if len(names := list(dict.fromkeys(cells[0] for cells in rows))) < len(rows):
        return False
    return first_line.startswith('"') or (all(map(str.isdecimal, names)) and names[0] != "0")


def _names(cells: list[str]) -> list[str]:
    """Column names in lower case, without the usual units of time and pitch. `Gain (dB)` is `gain_db`."""
    bare = (UNIT.sub("", cell.strip().lower()) for cell in cells)
    return [re.sub(r"[ .(\[]+db[.)\]]?$", "_db", name) for name in bare]


def _find_header(lines: list[str], key: str) -> tuple[int, str, list[str]]:
    # Spaces come last, so that a title with the key among its words is not taken for the header.
    for separator in SEPARATORS:
        for number, text in enumerate(lines[:TITLE_LINES]):
            # A unit in brackets belongs to the name before it.
            text = re.sub(r" +(?=[(\[])", "", text) if separator == " " else text
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            if key in _names(cells) and len(cells) > 1:
                return number, separator, cells
    if like := re.search(
        rf'(?i)(?<![^,;\t|"\r\n]){key}[^,;\t|"\r\n]{{1,20}}(?=[,;\t|"\r\n])', "".join(lines[:TITLE_LINES])
    ):
        raise InputError(f"found no header with a {key!r} column, only {like[0]!r}; times are in s or ms")
    raise InputError(f"found no header with a {key!r} column; the file must be CSV")
