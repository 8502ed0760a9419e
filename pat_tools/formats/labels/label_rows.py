"""One recording's labels, a row for each: HTK, HTS, xlabel, TIMIT and Audacity."""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError
from pat_tools.formats.labels.phones import is_silence
from pat_tools.formats.labels.spans import AudioInfo, Span, fit, number

HTK_RATE = 10**7
# Whole numbers that stay below these are seconds: no recording is as short as so many units.
FEWEST_SAMPLES, FEWEST_HTK_UNITS = 100, 10**5
CONTEXT = re.compile(r"[^-+]+-[^+]+\+.+")  # a triphone, or the start of an HTS full-context label
# A comment, but not a spreadsheet's #REF! in place of a time; or Audacity's frequency range.
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?\t)|\\")
CSV_ROW = re.compile(r'(?:"?[\d.]+(?:,\d+)?"?[,;\t]){2}')
WORD = re.compile(r'"[^"\t]+"(?!\S)|\S+')
SCORED = re.compile(r"\S+ +(?:-\d|\d+\.\d)")  # a label and its log likelihood
OCTAL = re.compile(r"(?:\\[0-3][0-7]{2})+")  # HTK writes each byte outside ASCII so
ROW_NAME = re.compile(r'^"\d+"[ \t](?=\d)', re.MULTILINE)  # from R's write.table
STATE = re.compile(r"(.+)\[(\d{1,3})\]|s(\d)")


class Row(NamedTuple):
    line: int
    text: str
    first: float | None
    second: float | None
    words: list[str]  # after the times


def decode(text: str, recording: AudioInfo, *, in_samples: bool = False, line: int = 1) -> Segments | None:
    """None for a transcript. Whole numbers are in 100 ns, or `in_samples`. The text starts on `line`."""
    text = ROW_NAME.sub("", text)
    lines = takewhile(lambda each: each != "///", map(str.strip, text.split("\n")))  # HTK's runners-up follow
    rows = [_row(place, each) for place, each in enumerate(lines, line) if each]
    marker = next((n for n, row in enumerate(rows) if row.text == "#"), -1)  # it ends xlabel's header
    rows = [row for row in rows[marker + 1 :] if not COMMENT.match(row.text)]
    if _is_transcript(rows, marker >= 0):
        if 2 * sum(bool(CSV_ROW.match(row.text)) for row in rows) > max(2, len(rows)):
            raise InputError("it is CSV; save it with tabs between start, end and label, and without quotes")
        return None
    rows = list(dropwhile(_is_title, rows))
    spans = [_span(row) for row in rows]
    # xlabel's second column is a colour, so it repeats.
    if marker >= 0 and len({span.end for span in spans}) <= max(1, len(spans) // 2):
        ends = [span.start for span in spans]
        names = [" ".join(row.words).partition(";")[0].strip() for row in rows]
        spans, per_second, unit = list(map(Span, [0.0, *ends[:-1]], ends, names, strict=True)), 1, "seconds"
    else:
        per_second, unit = _unit(spans, recording.rate if in_samples else None)
    spans = [Span(start / per_second, end / per_second, label) for start, end, label in _phones(spans, rows)]
    _, reach, last = max(spans, key=lambda span: span.end)
    return fit(spans, recording.duration, reach=reach, complete=bool(last) and is_silence(last), unit=unit)


def _row(line: int, text: str) -> Row:
    first, second, rest = [*text.split(maxsplit=2), "", ""][:3]
    # Audacity's labels may hold spaces. Elsewhere, scores and words follow the label.
    words = [word.strip() for word in rest.split("\t")]
    is_htk = first.isdecimal() and second.isdecimal() and len(second) >= len(str(FEWEST_HTK_UNITS))
    if text.count("\t") < 2 or is_htk or SCORED.match(words[0]):
        words = WORD.findall(rest) or [""]
    return Row(line, text, number(first), number(second), [htk_string(word) for word in words])


def htk_string(word: str) -> str:
    """Without HTK's quotes and escapes. A lone quote or backslash belongs to a SAMPA phone, and stays."""
    if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'":
        word = word[1:-1]
    return re.sub(r"""\\(["'\\])""", r"\1", OCTAL.sub(from_octal, word)) if "\\" in word else word


def from_octal(match: re.Match[str]) -> str:
    return bytes(int(code, 8) for code in match[0].split("\\")[1:]).decode(errors="surrogateescape")


def _is_transcript(rows: Sequence[Row], has_header: bool) -> bool:
    """A sentence may start with numbers too: spoken digits, or the sample range in TIMIT's .txt."""
    timed = [row for row in rows if row.first is not None and row.second is not None]
    if len(rows) == len(timed) == 1 and not has_header and "\t" not in rows[0].text:
        label, *more = rows[0].words
        return not label or label.isdigit() or (bool(more) and number(more[0]) is None)
    return not timed or 3 * len(timed) < len(rows)


def _is_title(row: Row) -> bool:
    return row.first is None and (row.second is None or not row.words[0])


def _span(row: Row) -> Span:
    if row.first is None or row.second is None:
        raise InputError(f"line {row.line}: {row.text!r:.60} is not a start, an end and a label")
    return Span(row.first, row.second, row.words[0])


def _unit(spans: Sequence[Span], rate: int | None) -> tuple[int, str]:
    """By convention, not by what would fit: that would hide labels of another recording or rate."""
    times = [time for span in spans for time in span[:2]]
    if max(times) < (FEWEST_SAMPLES if rate else FEWEST_HTK_UNITS) or not all(map(float.is_integer, times)):
        return 1, "seconds"
    return (rate, f"samples at {rate} Hz") if rate else (HTK_RATE, "units of 100 ns")


def _phones(spans: list[Span], rows: Sequence[Row]) -> list[Span]:
    """Without contexts, and with each phone's states joined."""
    states = [match for span in spans if (match := STATE.fullmatch(span.label))]
    if len(states) == len(spans):
        joined: list[Span] = []
        previous = 0
        for span, row, match in zip(spans, rows, states, strict=True):
            # HVite names a state `s2`, and the phone on its first state's row, after any score.
            name = match[1] or next((word for word in row.words[1:] if "." not in word), "")
            state = int(match[2] or match[3])
            if joined and state > previous and name in ("", joined[-1].label):
                joined[-1] = joined[-1]._replace(end=span.end)
            else:
                joined.append(span._replace(label=name or span.label))
            previous = state
        spans = joined
    if any(CONTEXT.fullmatch(span.label) for span in spans):
        return [span._replace(label=span.label.partition("+")[0].split("-", 1)[-1]) for span in spans]
    return spans
