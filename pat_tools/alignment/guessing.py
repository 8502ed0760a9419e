"""Pronouncing unknown words by analogy with those in a dictionary."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate

# What each letter may stand for, if anything. This only lines a known word up with its phones.
VOWELS = "AH|IH|IY|EH|AE|AA|EY|AO|OW|UW|AY|ER|UH|AW|OY"
SOUNDS = {
    letter: [tuple(sound.split()) for sound in sounds.split("|")]
    for letter, sounds in {
        "a": f"{VOWELS}|", "e": f"{VOWELS}||Y|Y UW", "i": f"{VOWELS}||Y|AY AH", "o": f"{VOWELS}||W|W AH|W AA",
        "u": f"{VOWELS}||W|Y UW|Y AH|Y UH|Y ER", "y": f"{VOWELS}|Y|", "b": "B|", "c": "K|S|CH|SH||T S",
        "d": "D|T|JH|", "f": "F|V|", "g": "G|JH|ZH|F||K", "h": "HH|", "j": "JH|Y|HH|ZH|", "k": "K|",
        "l": "L|AH L||Y", "m": "M|AH M|M AH|", "n": "N|NG|AH N||N Y", "p": "P|F|", "q": "K|", "r": "R|ER|",
        "s": "S|Z|SH|ZH||IH Z|AH Z", "t": "T|TH|DH|SH|CH||D", "v": "V|F|", "w": "W|V|F|",
        "x": "K S|G Z|K SH|Z|", "z": "Z|S|ZH|T S|", "'": "|IH|AH",
    }.items()
}  # fmt: skip
for _vowel in "aeiouy":  # the r of "er" has the phone, however the vowel is spelled
    SOUNDS[_vowel] = [sound for sound in SOUNDS[_vowel] if sound != ("ER",)]
EXAMPLES = 40  # of each run of letters, spread over the dictionary
LONGEST_RUN = 10
BEAM = 12
JOINT, LOOSE_JOINT = 0.3, 1e-4  # the weights of runs that agree on a shared letter, and that merely touch
RIVAL = 0.1  # of the best guess's weight, for another to be offered

type Sounds = tuple[tuple[str, ...], ...]  # for each letter


class Guesser:
    """Covers a word with overlapping runs of letters, each said as in the known words that have it."""

    def __init__(self, dictionary: Mapping[str, str]) -> None:
        self._known = [entry for entry in dictionary.items() if re.fullmatch("[a-z']+", entry[0])]
        self._text = "".join(f"#{word}#" for word, _ in self._known)
        self._starts = [0, *accumulate(len(word) + 2 for word, _ in self._known)]
        self._run = lru_cache(2**14)(self._count)

    def __call__(self, word: str, most: int = 3) -> list[str]:
        """Phones with spaces between, the likeliest first."""
        text = f"#{word}#"
        paths: list[dict[Sounds, float]] = [{(): 1.0}, *({} for _ in text)]  # by the letters covered
        for done in range(len(text)):
            best = sorted(paths[done].items(), key=lambda path: -path[1])[:BEAM]
            for shared in range(2 if done else 1):
                for end in range(done + 1, min(done + LONGEST_RUN, len(text)) + 1):
                    if not (run := self._run(text[done - shared : end])):
                        break
                    for before, weight in best:
                        for sounds, share in run:
                            if not shared or sounds[0] == before[-1]:
                                path, joint = before + sounds[shared:], JOINT if shared else LOOSE_JOINT
                                paths[end][path] = paths[end].get(path, 0) + weight * share * joint
        guesses: dict[str, float] = {}
        for path, weight in paths[-1].items():
            if phones := " ".join(phone for sound in path for phone in sound):
                guesses[phones] = guesses.get(phones, 0) + weight
        ranked = sorted(guesses, key=lambda phones: -guesses[phones])[:most]
        return [phones for phones in ranked if guesses[phones] >= RIVAL * guesses[ranked[0]]]

    def _count(self, letters: str) -> list[tuple[Sounds, float]]:
        """The ways in which known words say these letters, and each one's share."""
        places = [match.start() for match in re.finditer(letters, self._text)]
        found: Counter[Sounds] = Counter()
        for place in places[:: len(places) // EXAMPLES + 1]:
            entry = bisect(self._starts, place) - 1
            word, phones = self._known[entry]
            if sounds := _align_letters(word, tuple(phones.split())):
                found[((), *sounds, ())[place - self._starts[entry] :][: len(letters)]] += 1
        return [(sounds, count / (found.total() + 1)) for sounds, count in found.items()]


@lru_cache(2**14)
def _align_letters(word: str, phones: tuple[str, ...]) -> Sounds | None:
    if not word:
        return None if phones else ()
    for sound in SOUNDS[word[0]]:
        if (
            phones[: len(sound)] == sound
            and (rest := _align_letters(word[1:], phones[len(sound) :])) is not None
        ):
            return sound, *rest
    return None
