"""Pronunciations: the user's own, then PocketSphinx's, then guesses."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

from pat_tools.alignment.guessing import Guesser

type Pronunciations = Mapping[str, Sequence[str]]  # each is phones with spaces between


@cache
def bundled() -> dict[str, str]:
    """A word's second pronunciation is under `word(2)`."""
    from pocketsphinx import Config

    lines = Path(Config()["dict"]).read_text("utf-8").splitlines()
    return dict(line.split(" ", 1) for line in lines)


def pronounce(word: str, own: Pronunciations) -> Sequence[str]:
    if found := own.get(word) or _listed(word):
        return found
    if word.endswith("'s"):
        return [f"{stem} {_possessive(stem.rpartition(' ')[2])}" for stem in pronounce(word[:-2], own)]
    return _guessed(word)


def _listed(word: str) -> list[str]:
    found: list[str] = []
    while phones := bundled().get(f"{word}({len(found) + 1})" if found else word):
        found.append(phones)
    return found


def _possessive(last: str) -> str:
    if last in ("S", "Z", "SH", "ZH", "CH", "JH"):
        return "IH Z"
    return "S" if last in ("P", "T", "K", "F", "TH") else "Z"


@lru_cache(2**12)
def _guessed(word: str) -> list[str]:
    return _guesser()(word) or _listed(f"{word[0]}.")  # some letters, such as a lone h, are mostly silent


@cache
def _guesser() -> Guesser:
    return Guesser(bundled())
