"""Who speaks when: NIST's RTTM, a TextGrid, or CSV."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError
from pat_tools.formats.labels import textgrid
from pat_tools.formats.labels.phones import is_silence
from pat_tools.formats.labels.spans import NUMBER, UNDECODED, Delay, Span, number
from pat_tools.formats.tables import lists, table
from pat_tools.formats.tables.interchange import kaldi_key

RTTM_ENDING, TEXTGRID_ENDING, CSV_ENDING = ".rttm", ".turns.TextGrid", ".turns.csv"
CSV_HEADER = table.line(["file", "start", "end", "speaker"])
TIER = "speakers"
SPEAKER_TIER = re.compile(r"(?i)\s*(speakers?|spk|turns?|speaker.turns|diari[sz]ation|talkers?|who)\s*")
RTTM_START = re.compile(r'(?m)^[ \t]*(?:"?\d+"?[ \t,;])?"?SPEAKER"?(?:[ \t,;]++[^ \t,;\n]++){4}')
# A row's type, its file, channel, start and length, two fields that a turn lacks, the speaker, and two more.
# NIST's tools allow an asterisk after a time.
RTTM_ROW = re.compile(
    rf"SPEAKER\t(.+?)\t(\S+)\t({NUMBER.pattern})\*?\t({NUMBER.pattern})\*?\t[^\d\s]\S*\t\S+\t(.+?)"
    rf"(?:\t(?:<NA>|<na>|NA|{NUMBER.pattern})){{0,2}}"
)
CSV_START = re.compile(r"(?im)^(?=.*\bstart\b)(?=.*\bend\b)(?=.*\bspeaker\b)")
# NIST's other types of row, which may name a speaker too.
OTHER_TYPES = {"SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"}
OTHER_TYPES |= {"FILLER", "EDIT", "SU", "IP", "CB", "A/P"}
# Labels that a diarizer or a transcriber gives afresh in each recording.
ANONYMOUS = re.compile(r"(?i)(?:ch\d+-)?(?:speaker|spkr?|sp?|talker)?[ _-]?(?:\d{1,2}|(?<![a-z])[a-z])")
REMARKS = re.compile(r"(?i)(?<![a-z])(comment|remark|note|silence|noise|event)")  # in a tier's name
NAME = re.compile(r"\S+|(?:[^\sa-z]\S*\s*){2,4}|(?i:speaker \S+)")
MOST_SPEAKERS = 100  # in one tier; one with more labels holds words
type Turns = dict[tuple[str, int], list[Span]]  # by recording and channel


def has_turns(text: str) -> bool:
    return bool(textgrid.HEADER.match(text) or RTTM_START.search(text) or CSV_START.search(text[:2000]))


def decode(text: str) -> Turns:
    """From RTTM or CSV. A recording that has no name is under ""."""
    found: Turns = {}
    for recording, channel, span in (
        _rttm(text) if RTTM_START.search(text) or not CSV_START.search(text[:2000]) else _csv(text)
    ):
        if not 0 <= span.start <= span.end:
            raise InputError(
                f"the turn of {span.label} at {span.start:g} s ends before it starts, or starts before 0"
            )
        if UNDECODED.search(span.label):
            raise InputError(
                f"the speaker {span.label!r:.40} is not UTF-8 or UTF-16; save the file as either"
            )
        found.setdefault((recording, channel), []).append(span)
    return found


def _rttm(text: str) -> Iterator[tuple[str, int, Span]]:
    """Rows of other types, comments and titles are passed over."""
    for place, line in enumerate(text.split("\n"), 1):
        if not (start := re.search(r'SPEAKER"?([ \t,;])', line := line.strip())):
            continue
        # One semicolon starts a comment too, unless it ends a spreadsheet's empty cell.
        if line.startswith(("#", ";;" if start[1] == ";" else ";")):
            continue
        cells = lists.split(line, start[1])
        if cells[0] in OTHER_TYPES:
            continue
        own = cells[1:] if cells[0].isdecimal() else cells
        if not (row := RTTM_ROW.fullmatch("\t".join(own))) or "<NA>" in row[5].upper():
            raise InputError(
                f"line {place}: {line!r:.60} is not SPEAKER FILE CHANNEL START LENGTH <NA> <NA> NAME"
            )
        first, length = (number(each) or 0.0 for each in (row[3], row[4]))
        recording, speaker = (each.replace("\t", " ") for each in (row[1], row[5]))
        yield (
            recording,
            int(row[2]) if row[2].isdecimal() else 1 + (row[2].upper() == "B"),
            Span(first, round(first + length, 9), speaker),
        )


def _csv(text: str) -> Iterator[tuple[str, int, Span]]:
    if CSV_START.match(text) and "\n" not in text.strip():  # Nobody speaks.
        return
    found = table.decode(text, "start")
    if not {"end", "speaker"} <= set(found.columns):
        raise InputError("it is not RTTM or a TextGrid, nor CSV with the columns start, end and speaker")
    starts, ends, speakers = found.numbers("start"), found.numbers("end"), found.texts("speaker")
    found.require("start", np.isfinite(starts), "is not a number")
    found.require("end", np.isfinite(ends), "is not a number")
    files = found.texts("file") if "file" in found.columns else [""] * len(starts)
    for file, start, end, speaker in zip(files, starts.tolist(), ends.tolist(), speakers, strict=True):
        if speaker.strip() not in ("", "NA"):
            yield file, 1, Span(start, end, speaker.strip())


def of_textgrid(text: str, praat_delay: Delay) -> list[Span]:
    """A tier whose labels are the speakers, or else a tier for each speaker, which is named after them."""
    tiers = [each.earlier(praat_delay(each.end)) for each in textgrid.decode(text) if each.spans is not None]
    usable = [each for each in tiers if not REMARKS.search(each.name)]
    said = [
        [
            span._replace(label=span.label.strip())
            for span in each.spans or ()
            if not is_silence(span.label.strip())
        ]
        for each in usable
    ]
    names = [textgrid.PHONES.sub("", textgrid.WORDS.sub("", each.name)).strip(" -_") for each in usable]
    if named := [own for tier, own in zip(usable, said, strict=True) if SPEAKER_TIER.fullmatch(tier.name)]:
        return named[0]
    if names and all(name and not textgrid.OTHERS.match(name) for name in names):
        labels = {span.label for span in said[0]}
        if len(usable) == 1 and len(labels) <= MOST_SPEAKERS and all(map(NAME.fullmatch, labels)):
            return said[0]
        return [span._replace(label=name) for name, own in zip(names, said, strict=True) for span in own]
    raise InputError(
        f"it is not clear who speaks in its tiers ({', '.join(each.name for each in tiers):.200}); "
        f"it needs one named {TIER}, or one for each speaker"
    )


def exclusive(spans: Sequence[Span]) -> Segments:
    """The stretches in which only one speaker speaks."""
    changes = sorted(
        (time, label, step) for start, end, label in spans for time, step in ((start, 1), (end, -1))
    )
    speaking, kept, since = Counter[str](), list[Span](), 0.0
    for time, own in groupby(changes, itemgetter(0)):
        if len(active := list(+speaking)) == 1:
            goes_on = kept and kept[-1][1:] == (since, active[0])
            kept.append(Span(kept.pop().start if goes_on else since, time, active[0]))
        for _, label, step in own:
            speaking[label] += step
        since = time
    starts, ends = np.array([span[:2] for span in kept], np.float64).reshape(-1, 2).T
    return Segments(starts, ends, [span.label for span in kept])


def rttm_rows(recording: str, channel: int, turns: Segments) -> Iterator[bytes]:
    for start, end, label in zip(turns.starts.round(3), turns.ends.round(3), turns.labels, strict=True):
        turn = f"{kaldi_key(recording)} {channel} {start:.3f} {end - start:.3f}"
        yield f"SPEAKER {turn} <NA> <NA> {kaldi_key(label)} <NA> <NA>\n".encode("utf-8", "surrogateescape")


def csv_rows(name: str, turns: Segments) -> Iterator[bytes]:
    for start, end, label in zip(turns.starts, turns.ends, turns.labels, strict=True):
        yield table.line([table.text_cell(name), f"{start:.3f}", f"{end:.3f}", table.text_cell(label)])
