"""CSV: the one writer, and a reader for tables as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.errors import InputError
from pat_tools.formats.files import read_text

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
COMMA, MINUS, POINT, ZERO = np.frombuffer(b",-.0", np.uint8)
BLANK, NAME = b"\xfe", b"\xff"  # stand-ins, which no UTF-8 holds
POWERS = 10 ** np.arange(18, -1, -1)


def text_cell(text: str) -> str:
    if FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(r'^ |[",;\t\r\n]', text) else text


def line(cells: Iterable[str]) -> bytes:
    """One row, of cells that are numbers or came from `text_cell`."""
    return _encoded(",".join(cells) + "\n")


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
    width, prefix = max(map(len, tails)), _encoded(text_cell(name))
    ends = np.frombuffer(b"".join(tail.ljust(width, BLANK) for tail in tails), np.uint8).reshape(-1, width).T
    decimals = [places for _, places in columns]
    choices = np.zeros(len(columns[0][0]), np.intp) if choices is None else choices
    for start in range(0, len(choices), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        values = np.array([column[rows] for column, _ in columns], np.float64)
        text = np.concatenate([_characters(values, decimals, missing), ends.take(choices[rows], axis=1)])
        yield text.T.tobytes().translate(None, BLANK).replace(NAME, prefix)


def _characters(values: Floats, decimals: Sequence[int], missing: str) -> Floats:
    """Values of shape (columns, rows) as bytes of shape (places, rows): NAME, and cells padded with BLANK.

    `%` formatting would take a tenth of a corpus run.
    """
    scaled = np.rint(values * np.array([[10.0**places] for places in decimals]))
    absent = ~(np.abs(scaled) < POWERS[0])
    scaled[absent] = 0
    whole = np.abs(scaled).astype(np.int64)
    width = max(len(str(whole.max())), max(decimals) + 1)
    leading = whole[:, None] // POWERS[-width:, None]
    digits = leading.astype(np.uint8)  # what wraps around here cancels below
    digits[:, 1:] -= 10 * digits[:, :-1]
    digits += ZERO

    word = np.frombuffer(_encoded(missing), np.uint8)[:, None]
    text = np.empty((1 + len(values) * (width + 3 + len(word)), values.shape[1]), np.uint8)
    cells, text[0] = text[1:].reshape(len(values), -1, text.shape[1]), ord(NAME)
    numbers = cells[:, 1 : width + 3]
    cells[:, 0], numbers[:, 0] = COMMA, np.where(scaled < 0, MINUS, ord(BLANK))
    for number, own, before, places in zip(numbers, digits, leading, decimals, strict=True):
        point = width - places
        own[: point - 1][before[: point - 1] == 0] = ord(BLANK)
        number[1 : point + 1], number[point + 2 :] = own[:point], own[point:]
        number[point + 1] = POINT if places else ord(BLANK)
    np.copyto(numbers, ord(BLANK), where=absent[:, None])
    cells[:, width + 3 :] = np.where(absent[:, None], word, ord(BLANK))
    return text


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
        plain = {cell: cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in set(cells)}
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
