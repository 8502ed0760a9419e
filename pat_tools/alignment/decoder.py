"""PocketSphinx's two passes, over a stretch of speech that is short enough for them."""

from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from pat_tools.alignment.lexicon import Pronunciations, pronounce
from pat_tools.alignment.words import Word
from pat_tools.dsp.arrays import Floats
from pat_tools.errors import require_extra

# PocketSphinx's default beams lose the only path in noise, or at a badly guessed word.
BEAM = 1e-250
MOST_UNPRUNED = 150  # words; without a beam, memory grows with every word in every frame


class Stretch(NamedTuple):
    """Frames from `start` to before `end`, of the transcript's word of that number or of a pause."""

    start: int
    end: int
    word: int | None
    phone: str = ""
    score: float = 0.0  # the log likelihood, less that of the best state in each frame


class _Arc(NamedTuple):
    start: int
    end: int
    name: str
    word: int


def check() -> None:
    """Raise an error, before any work, if the extra `align` is not installed."""
    for module in "pocketsphinx", "num2words":
        require_extra(module, "align", "aligning")


def opening(samples: Floats, words: Sequence[Word], own: Pronunciations) -> list[Stretch]:
    """The first of `words` and the pauses among them, as far as the samples go."""
    arcs = _search(samples, words, own)
    found = [(each.word, each.start_frame, each.end_frame + 1) for each in _decoder().seg() or ()]
    _decoder().end_utt()
    numbers = _trace(arcs, [name for name, *_ in found])
    return [Stretch(start, end, number) for (_, start, end), number in zip(found, numbers, strict=True)]


def phones(samples: Floats, words: Sequence[Word], own: Pronunciations) -> list[Stretch] | None:
    """The phones of all `words` and the pauses among them, or None if they cannot be fitted."""
    arcs, decoder = _search(samples, words, own), _decoder()
    decoder.end_utt()
    # In strong noise, one long pause outscores the words.
    if not decoder.hyp() and len(words) <= MOST_UNPRUNED:
        _search(samples, words, own, beam=0.0)
        decoder.end_utt()
    if not decoder.hyp():
        return None
    try:
        decoder.set_alignment()
        _process_utterance(samples)
        decoder.end_utt()
    except RuntimeError:
        return None
    found = [
        (word.name, [(each.start, each.start + each.duration, each.name, each.score) for each in word])
        for word in decoder.get_alignment()
    ]
    numbers = _trace(arcs, [name for name, _ in found])
    if len(set(numbers) - {None}) < len(words):
        return None
    return [
        Stretch(start, end, number, phone, score)
        for (_, within), number in zip(found, numbers, strict=True)
        for start, end, phone, score in within
    ]


@cache
def _decoder() -> Any:
    """A decoder with no dictionary. Words are named by their phones, so no transcript affects another."""
    from pocketsphinx import Decoder

    # With every state scored, a path's score says how far it falls short of the best in each frame.
    return Decoder(lm=None, dict=None, loglevel="FATAL", bestpath=False, compallsen=True)


def _process_utterance(samples: Floats) -> None:
    _decoder().reinit_feat()  # forgets the last recording's noise; the cepstral mean is each utterance's own
    _decoder().start_utt()
    _decoder().process_raw(samples.tobytes(), full_utt=True)


def _search(samples: Floats, words: Sequence[Word], own: Pronunciations, beam: float = BEAM) -> list[_Arc]:
    decoder, arcs = _decoder(), _graph(words, own)
    for name in "beam", "pbeam", "wbeam":
        decoder.config[name] = beam
    for arc in arcs:
        if decoder.lookup_word(arc.name) is None:
            decoder.add_word(arc.name, arc.name[1:].replace("_", " "), False)
    transitions = [(arc.start, arc.end, 1.0, arc.name) for arc in arcs]
    decoder.add_fsg("transcript", decoder.create_fsg("transcript", 0, len(words), transitions))
    decoder.activate_search("transcript")
    _process_utterance(samples)
    return arcs


def _graph(words: Sequence[Word], own: Pronunciations) -> list[_Arc]:
    """Word n leads from state n to n + 1. The second pass cannot follow arcs without a word."""
    arcs, states = [], count(len(words) + 1)
    for number, word in enumerate(words):
        starts = [number]
        for place, part in enumerate(word.parts, 1):
            ends = [next(states)] if place < len(word.parts) else []
            ends += [number + 1] if all(() in later for later in word.parts[place:]) else []
            for reading in filter(None, part):
                stops = [starts, *([next(states)] for _ in reading[1:]), ends]
                for spelling, froms, tos in zip(reading, stops, stops[1:], strict=False):
                    names = ["_" + each.replace(" ", "_") for each in pronounce(spelling, own)]
                    arcs += [
                        _Arc(start, end, name, number) for start in froms for end in tos for name in names
                    ]
            starts = ends[:1] + (starts if () in part else [])
    return arcs


def _trace(arcs: Sequence[_Arc], names: Sequence[str]) -> list[int | None]:
    """The number of the word that each name belongs to, or None for the decoder's own pauses and noises."""
    leaving: dict[tuple[int, str], list[_Arc]] = {}
    for arc in arcs:
        leaving.setdefault((arc.start, arc.name), []).append(arc)
    paths: dict[int, list[int]] = {0: []}
    for name in names:
        if name.startswith("_"):
            paths = {
                arc.end: [*path, arc.word]
                for at, path in paths.items()
                for arc in leaving.get((at, name), ())
            }
    # Of paths that sound alike, the one that gets furthest, and that ends with a whole word.
    numbers = iter(paths[max(paths, key=lambda at: (paths[at][-1:], -at))])
    return [next(numbers) if name.startswith("_") else None for name in names]
