"""Transcripts, for one recording or by key for many, and pronouncing dictionaries."""

import re
from collections.abc import Iterator

from pat_tools.errors import InputError
from pat_tools.formats.files import read_plain
from pat_tools.formats.labels import label_files
from pat_tools.formats.labels.spans import UNDECODED, AudioInfo

ENDINGS = ".txt", ".lab"
KEYED_ENDING = ".trans.txt"  # LibriSpeech's
MEGABYTES = 1024  # for a corpus
LONGEST = 500_000  # characters for one recording, which is many hours
TIMIT_RANGE = re.compile(r"\A\s*0 +\d{4,6} +(?=[^\n]+\s*\Z)")
ANSI_ESCAPE = re.compile(r"\x1b\[[\d;]*[mK]")  # from a recognizer's terminal output, or grep's
SUBTITLE = re.compile(r"\d:\d\d[.,]\d+ *--> *\d")
KEYED_LINE = re.compile(r'"?([^\s|,;"]+)"?[\s|,;]*(.*)')
ARPABET = frozenset(
    "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH".split()  # noqa: E501, SIM905
)
DICTIONARY_COMMENT = re.compile(r"^\s*(?:;;|#).*|\s#.*")


class TimedLabels(InputError):
    """What should be a transcript has times."""


def load(path: str) -> str:
    text = read_plain(path, MEGABYTES)
    return "\n".join(ANSI_ESCAPE.sub("", text).removesuffix("\x1a").splitlines())


def spoken(text: str) -> str:
    """One recording's words, without the range of samples that TIMIT puts first."""
    if len(text) > LONGEST:
        raise InputError(f"the transcript is longer than the limit of {LONGEST} characters")
    if UNDECODED.search(text):
        raise InputError("the transcript is not UTF-8 or UTF-16; save it as either")
    if not text.strip():
        raise InputError("the transcript is empty")
    text = TIMIT_RANGE.sub("", text)
    if _is_timed(text):
        raise TimedLabels("it holds timed labels, where a transcript of plain words is needed")
    return text


def _is_timed(text: str) -> bool:
    """By the label readers' own rule, so that no file is both a transcript and labels."""
    if not re.search(r"[^\d\s]", text):  # digits that were read out
        return False
    try:
        timed = any(read(AudioInfo(0.0, 1)) is not None for _, read in label_files.readers(text, ""))
    except InputError:  # labels, though not of a recording without length
        return True
    return timed or bool(SUBTITLE.search(text))


def keyed(text: str) -> Iterator[tuple[str, str]]:
    """The key and the words of each line, as in Kaldi's `text` or LJSpeech's `key|written|spoken`."""
    for line in text.split("\n"):
        if match := KEYED_LINE.match(line.strip()):
            yield match[1], match[2].rpartition("|")[2]


def dictionary(path: str) -> Iterator[tuple[str, str]]:
    """Each word and its phones without stress, from lines such as `TOMATO(2)  T AH0 M AA1 T OW2`."""
    if not (text := load(path)).strip():
        raise InputError("it is empty")
    for place, line in enumerate(text.split("\n"), 1):
        if fields := re.findall(r'[^\s,;"]+', DICTIONARY_COMMENT.sub("", line)):
            phones = [field.upper().rstrip("012") for field in fields[1:]]
            if UNDECODED.search(fields[0]):
                raise InputError(f"line {place}: it is not UTF-8 or UTF-16; save the file as either")
            if not phones or not ARPABET.issuperset(phones):
                raise InputError(f"line {place}: {line!r:.60} is not a word and its ARPAbet phones")
            yield re.sub(r"\(\d+\)$", "", fields[0]), " ".join(phones)
