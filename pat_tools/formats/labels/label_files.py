"""Telling label formats apart, and taking an MLF or a CTM apart by recording."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError
from pat_tools.formats.files import read_plain
from pat_tools.formats.kinds import ending
from pat_tools.formats.labels import label_rows, textgrid
from pat_tools.formats.labels.spans import AudioInfo, Span, fit, number

ENDINGS = ".textgrid", ".phn", ".lab", ".rec", ".ctm", ".mlf", ".txt"  # the likeliest to hold phones first
# A day of speech is a TextGrid of about 150 MB, and a thousand hours a CTM of 1500 MB.
RECORDING_MEGABYTES, CORPUS_MEGABYTES = 256, 4096
MLF_HEADER = "#!MLF!#"
MLF_END = re.compile(r"^[ \t]*\.[ \t]*$", re.MULTILINE)
MLF_NAME = re.compile(rf'(?:\s|{MLF_HEADER})*+(?:"([^"\n]*)"|([^\s"]+))[ \t]*(?:\n|\Z)')
NON_ASCII = re.compile(
    r"(?:\\3[0-7]{2}(?:\\2[0-7]{2})+)+"
)  # UTF-8 in octal, which no Windows path looks like
CTM_START = re.compile(r"(?:\s|;;.*)*+[^\s\d.,]\S*[ \t]+\w+(?:[ \t]+\d*[.,]\d+){2}[ \t]+\S")
CTM_RUN = re.compile(r"^[ \t]*(?!;;|#)(\S+).*(?:\n\1[ \t].*)*+", re.MULTILINE)  # rows of one recording
CTM_CHANNEL = re.compile(r"^[ \t]*+(?!;;|#)\S++[ \t]+(\S+)", re.MULTILINE)

# One recording's labels, parsed when they are asked for, so that a fault fails that recording only.
type Reader = Callable[[AudioInfo], Segments | None]


def load(path: str) -> str:
    text = read_plain(path, CORPUS_MEGABYTES if ending(path) in (".ctm", ".mlf") else RECORDING_MEGABYTES)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def readers(text: str, path: str, tier: str | None = None) -> list[tuple[str, Reader]]:
    """The recordings in the text of `path`, named "" in a format that has no names."""
    kind = ending(path)
    if kind == ".textgrid" or textgrid.HEADER.match(text):
        return [("", partial(textgrid.phones, textgrid.decode(text), tier))]
    if kind == ".mlf" or text.lstrip().startswith(MLF_HEADER):
        return list(_mlf(text))
    if kind == ".ctm" or CTM_START.match(text):
        return _ctm(text)
    return [("", partial(label_rows.decode, text, in_samples=kind == ".phn"))]


def _mlf(text: str) -> Iterator[tuple[str, Reader]]:
    line = 1
    for entry in MLF_END.split(text):
        if entry.strip() not in ("", MLF_HEADER):
            if not (match := MLF_NAME.match(entry)):
                raise InputError(f'from line {line}: an MLF entry must start with a name such as "*/a.lab"')
            # Folders before a wildcard say nothing, and HTK on Windows writes backslashes.
            name = NON_ASCII.sub(label_rows.from_octal, match[1] or match[2] or "")
            name = re.sub(r"\\+", "/", name).rpartition("*")[2].lstrip("/")
            first = line + match[0].count("\n")
            yield os.path.splitext(name)[0], partial(label_rows.decode, entry[match.end() :], line=first)
        line += entry.count("\n")


def _ctm(text: str) -> list[tuple[str, Reader]]:
    runs: dict[str, list[tuple[int, str]]] = {}
    channels: set[str] = set()
    line, counted = 1, 0
    for run in CTM_RUN.finditer(text):
        line, counted = line + text.count("\n", counted, run.start()), run.start()
        if not runs:  # else a file of another kind would pass for one about other recordings
            _ctm_row(line, run[0].partition("\n")[0])
        runs.setdefault(run[1], []).append((line, run[0]))
        channels.update(CTM_CHANNEL.findall(run[0]))
    return [(name, partial(_ctm_recording, own, channels)) for name, own in runs.items()]


def _ctm_row(line: int, row: str) -> tuple[str, Span]:
    _, channel, start, length, label = [*row.split(), "", "", "", ""][:5]
    if not label or (first := number(start)) is None or (seconds := number(length)) is None:
        raise InputError(f"line {line}: {row!r:.60} is not a recording, channel, start, length and label")
    return channel, Span(first, first + seconds, label)


def _ctm_recording(runs: Sequence[tuple[int, str]], channels: set[str], recording: AudioInfo) -> Segments:
    rows = [_ctm_row(line, row) for first, run in runs for line, row in enumerate(run.split("\n"), first)]
    reach = max(span.end for _, span in rows)
    # One channel throughout a file is a placeholder: Kaldi writes 1 whichever was aligned.
    if recording.channel and len(channels) > 1:
        if odd := sorted(each for each in channels if not re.fullmatch(r"\d+|[A-Za-z]", each)):
            raise InputError(f"the channel {odd[0]!r:.40} is neither a number nor a letter")
        wanted = str(recording.channel - ("0" in channels)), chr(ord("A") + min(recording.channel - 1, 26))
        rows = [(channel, span) for channel, span in rows if channel.upper() in wanted]
    elif len(own := {channel for channel, _ in rows}) > 1:
        raise InputError(f"it labels the channels {', '.join(sorted(own)):.80} apart; use --channel")
    return fit([span for _, span in rows], recording.duration, reach=reach, complete=False)
