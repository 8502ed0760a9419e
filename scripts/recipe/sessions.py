"""What the background speaker model learns from: each voice at three speeds, through random channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator
from scipy import signal

from pat_tools.dsp.arrays import Floats, Mask
from pat_tools.dsp.levels.activity import Activity
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import from_array
from pat_tools.gmm import features
from pat_tools.gmm.background import bands
from scripts.recipe import noises, rooms, voices
from scripts.recipe.library import RATE, Clips
from scripts.recipe.pairs import Pairs
from scripts.recipe.rooms import log_uniform
from scripts.signals import Signal, at_snr, rms

TELEPHONE_RATE = 8000
SPEEDS, GROUP, TESTS = (0.89, 1.0, 1.12), 8, 2
NOISE_SECONDS, LONG_SHARE = 5, 0.35  # the share of the groups in which half of the tests are long
MARGIN_DB = 3  # by which a frame's speech may lie under its noise, and still count


class Session(NamedTuple):
    voice: int  # One speaker at another speed has a longer or shorter vocal tract, and is another voice.
    powers: Floats  # normalized bands
    speech: Mask


class Group(NamedTuple):
    """Speakers of one corpus who are tried against each other."""

    corpus: int
    enrolments: list[Session]
    tests: list[Session]


def _talk(clips: Sequence[Signal], seconds: float, speed: float, rng: Generator) -> Signal:
    """At most so much speech, with no clip twice."""
    parts, left = [], int(seconds * RATE * speed)
    for number in rng.permutation(len(clips)):
        start = rng.integers(max(len(clips[number]) - left, 1))
        parts.append(clips[number][start : start + left])
        if (left := left - len(parts[-1])) < RATE // 2:
            break
    return np.asarray(soxr.resample(np.concatenate(parts), speed, 1), np.float64)


def session(voice: int, heard: Signal, clean: Signal) -> Session:
    """Its speech is where the `clean` part is loud, and is not buried in the rest."""
    stream, reference = from_array(heard, RATE), from_array(clean, RATE)
    noisy, own = (bands.paired(frames.power(each)) * each.level**2 for each in (stream, reference))
    speech = Activity.of(own).within(32) & (own * (1 + 10 ** (MARGIN_DB / 10)) > noisy)
    return Session(voice, features.fine_bands(stream), speech)


@dataclass(frozen=True)
class Channel:
    """A microphone, a room, a background and a line. The same `seed` gives the same ones."""

    pairs: Pairs
    seed: int
    harshness: float = 1.0  # scales how often there is a room, a noise or a line
    has_microphone: bool = True  # other than the speaker's own

    def __call__(self, samples: Signal, rng: Generator) -> tuple[Signal, Signal]:
        """The speech with all of these, and with the microphone alone."""
        own = np.random.default_rng(self.seed)
        has_room, has_noise, has_codec, has_line, is_thin = own.random(5) < self.harshness * np.array(
            [0.27, 0.45, 0.07, 0.22, 0.05]
        )
        seeds = own.spawn(4)
        clean = heard = rooms.microphone(samples, RATE, seeds[0]) if self.has_microphone else samples
        if is_thin:
            kind, hertz = (
                ("highpass", own.uniform(200, 450))
                if own.random() < 0.5
                else ("lowpass", own.uniform(2500, 6000))
            )
            clean = heard = signal.sosfiltfilt(signal.butter(8, hertz, kind, fs=RATE, output="sos"), heard)
        if has_room or own.random() < 0.2 * self.harshness:
            heard = rooms.reflect(heard, RATE, seeds[1])
        if has_room:
            heard = rooms.reverberate(heard, RATE, seeds[1], own.uniform(-6, 12))
        clean = clean * (rms(heard) / rms(clean))
        if has_noise:
            length = int(NOISE_SECONDS * RATE)
            noise = (
                seeds[2].standard_normal(length)
                if own.random() < 0.15
                else self.pairs.background(length, seeds[2])
            )
            noise = noise.take(rng.integers(length) + np.arange(len(heard)), mode="wrap")
            heard = heard + at_snr(noise, heard, own.triangular(2, 12, 35))
        if has_line:
            narrow = rooms.band_limit(heard, RATE, seeds[3]) if own.random() < 0.75 else heard
            narrow = soxr.resample(narrow, RATE, TELEPHONE_RATE)
            narrow = rooms.encode(narrow, TELEPHONE_RATE, seeds[3]) if own.random() < 0.5 else narrow
            heard = np.resize(soxr.resample(narrow, TELEPHONE_RATE, RATE), len(clean))
        elif has_codec:
            heard = np.resize(rooms.encode(heard, RATE, seeds[3]), len(clean))
        return heard, clean


@dataclass(frozen=True)
class Sessions:
    pairs: Pairs  # for its noises
    corpora: Sequence[Clips]  # each with its speakers in order of pitch
    shares: Sequence[float]

    def group(self, rng: Generator) -> Group:
        """Speakers of a like pitch. Often all share a channel, which must not make them one speaker."""
        corpus, speed = (
            rng.choice(len(self.shares), p=self.shares),
            rng.choice(len(SPEEDS), p=[0.3, 0.4, 0.3]),
        )
        speakers, kind = self.corpora[corpus].groups, rng.random()
        shared = Channel(self.pairs, int(rng.integers(2**32)), int(rng.choice([0, 1])))
        found, is_long = Group(corpus, [], []), rng.random() < LONG_SHARE

        def recorded(samples: Signal, plain_share: float) -> tuple[Signal, Signal]:
            if kind < 0.3:
                return shared(samples, rng)
            if rng.random() < plain_share:
                return samples, samples
            return Channel(self.pairs, int(rng.integers(2**32)), 1.2, rng.random() < 0.4)(samples, rng)

        among = min(max(len(speakers) // 3, GROUP), len(speakers))
        first = np.clip(rng.integers(len(speakers)) - among // 2, 0, len(speakers) - among)
        for number in first + rng.permutation(among)[:GROUP]:
            clips = [speakers[number][each] for each in rng.permutation(len(speakers[number]))]
            voice, cut = (
                (1000 * corpus + number) * len(SPEEDS) + speed,
                len(clips) * (2 if is_long else 3) // 4,
            )
            enrolment = _talk(clips[:cut], 2 * 20 ** rng.random() ** 0.5, SPEEDS[speed], rng)
            found.enrolments.append(session(voice, *recorded(enrolment, 0.65)))
            for own in range(TESTS):
                chosen, seconds = (
                    (clips[cut:], (6, 30)) if is_long and own else (clips[cut + own :: TESTS], (1.2, 8))
                )
                test = _talk(chosen, log_uniform(rng, *seconds), SPEEDS[speed], rng)
                found.tests.append(session(voice, *recorded(test, 0.3)))
        return found

    def other_sound(self, rng: Generator) -> Session:
        """For the speech detector: noise alone, a held vowel, or speech beside a long stretch of noise."""
        kind, length = rng.random(), int(rng.uniform(1, 5) * RATE)
        if kind < 0.2:
            return session(
                -1, *Channel(self.pairs, int(rng.integers(2**32)), 0.5)(voices.held(RATE, rng)[0], rng)
            )
        makers = noises.beeps, noises.crackle
        noise = (
            makers[rng.integers(2)](length, RATE, rng)
            if rng.random() < 0.15
            else self.pairs.background(length, rng)
        )
        if rng.random() < 0.15:
            noise = rooms.band_limit(noise, RATE, rng)
        if kind < 0.72:
            noise = np.pad(noise, rng.integers(RATE, size=2) * (kind < 0.35))
            return session(-1, noise, 0 * noise)
        talk = _talk(self.corpora[0].group(rng), rng.uniform(0.5, 3), 1, rng)
        talk = np.pad(talk / rms(talk), rng.integers(2 * RATE, size=2))
        return session(-1, talk + np.resize(noise, len(talk)) * log_uniform(rng, 0.003, 0.7), talk)
