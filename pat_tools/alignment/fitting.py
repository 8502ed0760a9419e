"""Aligning a recording piece by piece, and judging whether the transcript is its own."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from pat_tools.alignment import decoder
from pat_tools.alignment.decoder import Stretch
from pat_tools.alignment.lexicon import Pronunciations
from pat_tools.alignment.speech import FRAME_RATE, Speech, prepare
from pat_tools.alignment.words import Word
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.segments import Alignment, Segments
from pat_tools.errors import InputError

# In frames. The decoder's memory grows with frames times words, so longer speech is cut at pauses.
LONGEST_PIECE, WINDOW, EARLIEST_CUT, LATEST_CUT = 4000, 3000, 1500, 2700
SHORTEST_WORD = 10  # on average: nobody keeps up ten words a second
# A frame's misfit is how far its state scores below the best one, in the decoder's units. It averages 30
# to 60 for the right words, from clean speech to noise at 0 dB, and 100 to 70 for the wrong ones.
WRONG, DOUBTFUL, UNEXPLAINED = 66.0, 80.0, 100.0
DOUBT_FRAMES = 150  # longer than a badly guessed name
MOST_DOUBTFUL = 1 / 3  # of the loud frames
# The decoder times a frame by the start of its 25.6 ms window, so two frames' centres meet 7.8 ms later.
DELAY = 1  # frames


def fit(stream: Stream, words: Sequence[Word], own: Pronunciations) -> Alignment:
    speech = prepare(stream)
    if len(words) * SHORTEST_WORD > len(speech.frames):
        raise InputError(f"the transcript's {len(words)} words are too many for the speech in it")
    stretches = list(_pieces(speech, words, own))
    spoken = [each for each in stretches if each.word is not None]
    groups = [(words[n or 0].label, list(group)) for n, group in groupby(spoken, lambda each: each.word)]
    return Alignment(
        _segments(speech, [(group[0].start, group[-1].end, label) for label, group in groups]),
        _segments(speech, [(each.start, each.end, each.phone) for each in spoken]),
        stream.duration,
        _poor_fit_times(speech, stretches),
    )


def _pieces(speech: Speech, words: Sequence[Word], own: Pronunciations) -> Iterator[Stretch]:
    at = done = 0
    while rest := len(speech.frames) - at:
        length, count = rest, len(words) - done
        if rest > LONGEST_PIECE and count:
            ahead = words[done : done + WINDOW // SHORTEST_WORD]
            length, count = _cut(decoder.opening(speech.samples[at : at + WINDOW], ahead, own))
        if not count:
            yield Stretch(at, at + length, None, score=-UNEXPLAINED * length)
        elif found := _checked(speech.samples[at : at + length], words[done : done + count], own):
            for start, end, word, phone, score in found:
                yield Stretch(at + start, at + end, None if word is None else done + word, phone, score)
        else:
            where = f" after {speech.frames[at] / FRAME_RATE:.0f} s, at {words[done].label!r}" if at else ""
            raise InputError(f"the transcript does not match the speech{where}, or noise drowns it")
        at, done = at + length, done + count


def _cut(stretches: Sequence[Stretch]) -> tuple[int, int]:
    """A frame in the longest pause between words, or else where two meet, and the words before it."""
    cuts, reached, count = [], 0, 0
    for start, end, word, *_ in (*stretches, Stretch(WINDOW, WINDOW, len(stretches))):
        if word is not None:
            if word >= count and reached <= LATEST_CUT and start >= EARLIEST_CUT:
                middle = min(max((reached + start) // 2, EARLIEST_CUT), LATEST_CUT)
                cuts.append((start - reached, middle, count))
            reached, count = end, word + 1
    return max(cuts)[1:] if cuts else (EARLIEST_CUT, 0)


def _checked(samples: Floats, words: Sequence[Word], own: Pronunciations) -> list[Stretch] | None:
    if len(words) * SHORTEST_WORD > 2 * len(samples) or not (found := decoder.phones(samples, words, own)):
        return None
    spoken = [each for each in found if each.word is not None]
    misfit = -sum(each.score for each in spoken) / sum(each.end - each.start for each in spoken)
    return found if misfit < WRONG else None


def _poor_fit_times(speech: Speech, stretches: Sequence[Stretch]) -> list[float]:
    """The times at which the fit is poor, as where speech that the transcript omits is aligned as a pause."""
    misfit = np.zeros(len(speech.frames))
    for start, end, _, _, score in stretches:
        misfit[start:end] = -score / max(end - start, 1)
    reach = min(DOUBT_FRAMES, len(misfit))
    loud = speech.loudness > 0.5
    poor = loud & (np.convolve(misfit, np.full(reach, 1 / reach), "same") > DOUBTFUL)
    times = speech.frames[poor] / FRAME_RATE
    if poor.sum() > MOST_DOUBTFUL * loud.sum():
        raise InputError(f"the transcript does not match much of the speech, first near {times[0]:.1f} s")
    return [float(time) for time in times[np.diff(times, prepend=-np.inf) > 5]]


def _segments(speech: Speech, spans: Sequence[tuple[int, int, str]]) -> Segments:
    starts, ends, labels = zip(*spans, strict=True)
    edges = speech.frames[list(starts)], speech.frames[np.array(ends) - 1] + 1
    first, last = ((edge + DELAY * (edge > 0)) / FRAME_RATE for edge in edges)
    return Segments(first, last, labels)
