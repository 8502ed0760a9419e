"""One name for each phone, however a corpus spells it."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

SILENCE = "sil"
SILENCES = frozenset(
    {"", "sil", "sp", "pau", "h#", "epi", "silb", "sile", "ssil", "silence", "pause", "#", "_", "!sil"}
    | {"<p:>", "<p>", "<sil>", "[sil]", "<eps>", "<s>", "</s>", "{sl}"}
)
# ARPAbet, with TIMIT's additions, in lower case.
VOWEL = re.compile(r"a[aehowxy]|axr|ax-h|e[hry]|i[hxy]|o[wy]|u[hwx]")
CONSONANT = re.compile(r"[bdfgklmnpqrstvwyz]|[cdhjstwz]h|[bdgkpt]cl|[dn]x|e?ng|e[lmn]|hv")
WORD_POSITION = re.compile(r"(?<=.)_[BIES]$")  # Kaldi's
HIGH_TONE = re.compile(r"([aeiouv][a-z]*)[3-9]", re.IGNORECASE)  # a number that stress never has
PINYIN = frozenset({"ao", "er"})  # finals that are ARPAbet vowels too


def is_silence(spelling: str) -> bool:
    return _plain(spelling).lower() in SILENCES


def unify(spellings: Iterable[str]) -> dict[str, str]:
    """The phone that each spelling stands for. Give a whole corpus's, as they reveal its phone set.

    A phone that is met in both letter cases is named in upper case.
    """
    plain = {spelling: SILENCE if is_silence(spelling) else _plain(spelling) for spelling in spellings}
    toned = {match[1] for name in plain.values() if (match := HIGH_TONE.fullmatch(name))}
    toned |= PINYIN if toned else set()
    bare = {spelling: _unstressed(name, toned) for spelling, name in plain.items()}
    names = set(bare.values())
    shortest = 1 if _is_arpabet_in_both_cases(names) else 2
    upper = {name.lower(): name for name in names if name.isupper() and len(name) >= shortest}
    return {spelling: upper.get(name, name) if _is_arpabet(name) else name for spelling, name in bare.items()}


@lru_cache(maxsize=4096)
def _plain(spelling: str) -> str:
    return WORD_POSITION.sub("", unicodedata.normalize("NFC", spelling).strip())


def _unstressed(name: str, toned: set[str]) -> str:
    vowel = name[:-1]
    stressed = name.endswith(("0", "1", "2")) and VOWEL.fullmatch(vowel.lower()) and vowel not in toned
    return vowel if stressed else name


@lru_cache(maxsize=4096)
def _is_arpabet(name: str) -> bool:
    return bool(VOWEL.fullmatch(name) or CONSONANT.fullmatch(name))


def _is_arpabet_in_both_cases(names: set[str]) -> bool:
    """Then `S` is `s`. SAMPA, where it is not, gives itself away by vowels of one character."""
    vowels = {name for name in names if VOWEL.fullmatch(name.lower())}
    foreign = [name for name in names if len(name) == 1 and not _is_arpabet(name.lower())]
    return any(map(str.isupper, vowels)) and any(map(str.islower, vowels)) and len(vowels) > len(foreign)
