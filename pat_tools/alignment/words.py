"""From written English to the words that a reader may have said."""

import re
import unicodedata
from collections.abc import Container, Iterator
from dataclasses import dataclass

from pat_tools.alignment import numerals
from pat_tools.errors import InputError

LONGEST_WORD = 100  # letters
# Notes on the recording. Round brackets usually hold speech.
NOTE = re.compile(
    r"\[[^\[\]]*\]|<[^<>\s][^<>\n]*>|\{[^{}]*\}|\+\+\w+\+\+|[(*](?:laugh|cough|sigh|applause|music|noise"
    r"|pause|silence|inaudible|unintelligible|crosstalk|breath)(?:s|ing|ter)?[)*]",
    re.IGNORECASE,
)
BREAK = re.compile(r"[\s\u200b\u2012-\u2015…;!?()\"“”„«»|]+|--+|\.\.+|(?<!\d)[,:]|[,:](?!\d)")
CORE = re.compile(r"(?:[$£€#&@+=§]|(?<![\w.])[-\u2212.](?=\d)|[^\W_])(?:.*(?:[^\W_]|[%°$£€¢&+]))?")
PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc\u00b4`\u2032", "'")
    | {"\u2010": "-", "\u2011": "-", "\u2212": "-", "\u2044": "/", "æ": "ae", "œ": "oe", "ø": "o"}
    | {"ł": "l", "đ": "d", "ð": "th", "þ": "th", "\u0131": "i", "\u03bc": "micro-"}
)
PART = re.compile(rf"{numerals.NUMERAL.pattern}|(?P<letters>[a-z]+(?:'[a-z]+)*)|(?P<sign>^-|[^-'])")
INITIALS = re.compile(r"(?:[a-z]{1,2}\.)+[a-z]")
SIGNS = {
    "&": "and", "%": "percent", "+": "plus", "=": "equals", "@": "at", "#": "number|hash|", "§": "section",
    "°": "degrees|degree", "$": "dollars|dollar", "£": "pounds|pound", "€": "euros|euro", "¢": "cents",
    "-": "minus|negative|", "/": "|slash|or|per", ".": "|dot|point",
}  # fmt: skip
ABBREVIATIONS = {
    "mr": "mister", "mrs": "missus", "ms": "mizz|milliseconds", "dr": "doctor|drive", "st": "saint|street",
    "prof": "professor", "jr": "junior", "sr": "senior", "capt": "captain", "lt": "lieutenant",
    "sgt": "sergeant", "col": "colonel", "gen": "general", "gov": "governor", "sen": "senator",
    "rep": "representative", "rev": "reverend", "hon": "honorable", "mt": "mount", "ave": "avenue",
    "rd": "road", "blvd": "boulevard", "co": "company", "corp": "corporation", "inc": "incorporated",
    "ltd": "limited", "dept": "department", "vs": "versus", "etc": "et cetera", "e.g": "for example",
    "i.e": "that is", "vol": "volume", "fig": "figure", "approx": "approximately", "jan": "january",
    "feb": "february", "mar": "march", "apr": "april", "aug": "august", "sep": "september",
    "sept": "september", "oct": "october", "nov": "november", "dec": "december", "ft": "feet|foot|fort",
    "lb": "pounds|pound", "lbs": "pounds", "oz": "ounces|ounce", "kg": "kilograms|kilos", "km": "kilometers",
    "cm": "centimeters", "mm": "millimeters", "mg": "milligrams", "ml": "milliliters", "hz": "hertz",
    "khz": "kilohertz", "mph": "miles per hour", "min": "minutes", "sec": "seconds", "hrs": "hours",
}  # fmt: skip
BEFORE_NUMBER = {"no": "number", "p": "page", "pp": "pages"}
AFTER_NUMBER = {
    "m": "million|meters", "k": "thousand", "bn": "billion", "g": "grams", "c": "celsius", "f": "fahrenheit",
}  # fmt: skip

type Pronunciation = tuple[str, ...]  # dictionary spellings in turn; a letter with a full stop is its name
type Part = tuple[Pronunciation, ...]  # one of which was said


@dataclass(frozen=True)
class Word:
    label: str  # as written, without the punctuation around it
    parts: tuple[Part, ...]


def split(text: str, known: Container[str], own: Container[str] = ()) -> list[Word]:
    """`known` spellings are in the dictionary, and those of the user's `own` are read in no other way."""
    text = "".join(each for each in text if each == "\u200b" or unicodedata.category(each) != "Cf")
    tokens = BREAK.split(NOTE.sub(" ", unicodedata.normalize("NFC", text)))
    cores = [core for token in tokens if (core := CORE.search(token))]
    names = ["", *(spelling(core[0]) for core in cores), ""]
    words = []
    for core, before, name, after in zip(cores, names, names[1:], names[2:], strict=False):
        if len(name) > LONGEST_WORD:
            raise InputError(f"the transcript's {core[0]!r:.40} is too long to be a word")
        stop = core.string.startswith(".", core.end()) and (name in ABBREVIATIONS or INITIALS.fullmatch(name))
        parts = [[name]] if name in own else _parts(core[0], before, name, after, known)
        said = tuple(tuple(dict.fromkeys(tuple(each.split()) for each in part)) for part in parts)
        if any(all(part) for part in said):  # else it is a sign that may go unsaid, such as a bullet
            words.append(Word(core[0] + "." * bool(stop), said))
    if not words:
        raise InputError("the transcript has no words")
    return words


def spelling(written: str) -> str:
    """As the dictionary has it: in lower case and without accents."""
    written = re.sub(r"(?<=\d)(?=[¼-¾])", "-", written.casefold().translate(PLAIN))
    letters = unicodedata.normalize("NFKD", written).casefold().translate(PLAIN)
    return "".join(each for each in letters if not unicodedata.combining(each))


def _parts(label: str, before: str, name: str, after: str, known: Container[str]) -> list[list[str]]:
    if INITIALS.fullmatch(name):
        return [[_spelled(name), *_listed(ABBREVIATIONS, name)]]
    parts = list(_pieces(label, name, known, before[-1:].isdigit()))
    if parts and after[:1].isdigit():
        parts[-1] += _listed(BEFORE_NUMBER, name)
    if before[:1] in numerals.CURRENCIES and name in numerals.SCALES:
        parts.append([f"{numerals.CURRENCIES[before[0]][0]}s", ""])
    return parts


def _pieces(label: str, name: str, known: Container[str], counted: bool) -> Iterator[list[str]]:
    for piece in PART.finditer(name):
        if letters := piece["letters"]:
            said = [letters, *_listed(ABBREVIATIONS, letters), *numerals.roman(label)]
            said += _listed(AFTER_NUMBER, letters) if counted else []
            capitals = letters.upper() in label and len(letters.removesuffix("'s")) <= 5
            if len(letters) == 1 or (letters not in known and (capitals or len(letters) <= 3)):
                said.append(_spelled(letters))
            yield said
            if counted and name[0] in numerals.CURRENCIES:  # $5m
                yield [f"{numerals.CURRENCIES[name[0]][0]}s", ""]
        elif not (sign := piece["sign"]):
            if name[: piece.start()].endswith("-") and name[: piece.start() - 1].isdigit():
                yield ["", "to"]
            yield numerals.readings(piece)
            counted = True
        elif sign.isalnum():
            raise InputError(
                f"the transcript's {label!r:.40} is not in English letters; only English is aligned"
            )
        elif sign in SIGNS:
            yield _listed(SIGNS, sign)


def _listed(table: dict[str, str], name: str) -> list[str]:
    return table[name].split("|") if name in table else []


def _spelled(letters: str) -> str:
    return " ".join(f"{letter}." for letter in letters.removesuffix("'s") if letter.isalpha())
