"""The ways in which a number may be read aloud. The audio decides among them."""

import re
from functools import cache

SCALES = "trillion", "billion", "million", "thousand", "hundred"
MOST_DIGITS = 15
CURRENCIES = {"$": ("dollar", "cents"), "£": ("pound", "pence"), "€": ("euro", "cents")}
ROMAN = re.compile("(X{0,3})(IX|IV|V?I{0,3})")
ROMAN_UNITS = "", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"
NUMERAL = re.compile(
    r"(?P<currency>[$£€])?(?P<whole>\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))"
    r"(?:\.(?P<decimals>\d+)|:(?P<minutes>[0-5]\d)(?!\d)|/(?P<under>\d\d?)(?![\d/]))?"
    r"(?:(?P<ending>st|nd|rd|th|'?s)(?![a-z]))?"
)


def readings(numeral: re.Match[str]) -> list[str]:
    """The ways to read a numeral aloud, the likeliest first. Each is words separated by spaces."""
    digits, decimals, ending = numeral["whole"].replace(",", ""), numeral["decimals"], numeral["ending"]
    wholes = said = _whole(digits) if digits else [""]
    if decimals:
        wholes = [*wholes, "", "nought"] if digits == "0" else wholes
        said = [f"{whole} point {rest}" for whole in wholes for rest in _whole(decimals)]
    elif minutes := numeral["minutes"]:
        rests = ["", "o'clock", "hundred"] if minutes == "00" else [_pair(int(minutes))]
        said = [f"{whole} {rest}" for whole in wholes for rest in rests]
    elif under := numeral["under"]:
        said = _fraction(wholes[0], int(under))
    elif ending:
        said = [_ending(each, "s") if ending.endswith("s") else _ordinal(each) for each in wholes]
    elif 0 < len(digits) <= 2 and 1 <= int(digits) <= 31 and not numeral["currency"]:  # May 5
        said = [*wholes, _ordinal(wholes[0]), f"the {_ordinal(wholes[0])}"]
    if numeral["currency"]:
        unit, cents = CURRENCIES[numeral["currency"]]
        units = f"{unit}s", unit, ""  # a $5 bill; or the unit comes later, as in $5 million
        said = [f"{each} {name}" for each in said for name in units]
        if decimals and len(decimals) == 2:
            sums, rest = [f"{whole} {name}" for whole in wholes for name in units], _cardinal(int(decimals))
            tails = [""] if decimals == "00" else [f"and {rest} {cents}", f"{rest} {cents}", rest]
            said = [f"{each} {tail}" for each in sums for tail in tails] + said
    return said


def roman(word: str) -> list[str]:
    """As in Chapter IV and Henry VIII; none if the word is no such numeral."""
    if len(word) < 2 or not (match := ROMAN.fullmatch(word)):
        return []
    said = _cardinal(10 * len(match[1]) + ROMAN_UNITS.index(match[2]))
    return [said, f"the {_ordinal(said)}", _ordinal(said)]


def _whole(digits: str) -> list[str]:
    said = [" ".join(_cardinal(int(digit)) for digit in digits)]
    said.append(said[0].replace("zero", "oh"))
    if len(digits) <= MOST_DIGITS:
        number = int(digits)
        counted = [_cardinal(number), _cardinal(number, with_and=True)]
        counted += [re.sub("^one ", "a ", each) for each in counted]
        if 100 < number < 10_000 and number % 1000:  # years, rooms and sums
            counted.append(f"{_cardinal(number // 100)} {_pair(number % 100)}")
            counted.append(f"{_cardinal(number // 100)} hundred and {_cardinal(number % 100)}")
        said = said + counted if digits[0] == "0" else counted + said
    return list(dict.fromkeys(said))


def _cardinal(number: int, *, with_and: bool = False) -> str:
    """British English says "one hundred and five", and American English leaves the "and" out."""
    from num2words import num2words  # It comes with the extra `align`.

    said = re.sub(",? |-", " ", num2words(number))
    return said if with_and else said.replace(" and ", " ")


def _pair(number: int) -> str:
    """The last two digits of a year or a time."""
    return "hundred" if not number else f"oh {_cardinal(number)}" if number < 10 else _cardinal(number)


def _fraction(over: str, under: int) -> list[str]:
    name = _cardinal(under)
    parts = [{2: "half", 4: "quarter"}.get(under, _ordinal(name)), _ordinal(name)]
    counts, plural = (["one", "a", "and a", ""], "") if over == "one" else ([over, f"and {over}"], "s")
    said = [f"{count} {part}{plural}" for count in counts for part in parts]
    return [*said, *(f"{over} {joint} {name}" for joint in ("", "over", "out of"))]


def _ordinal(said: str) -> str:
    """The ordinal of a number in words, however it was read. Only its last word changes."""
    head, space, last = said.rpartition(" ")
    return head + space + _small_ordinals().get(last, _ending(last, "th"))


@cache
def _small_ordinals() -> dict[str, str]:
    from num2words import num2words

    return {num2words(number): num2words(number, to="ordinal") for number in range(20)}


def _ending(said: str, ending: str) -> str:
    return re.sub("y$", "ie", said) + ("es" if said.endswith("x") and ending == "s" else ending)
