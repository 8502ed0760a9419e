"""The recordings that the enhancers learn from: clean speech by many voices, and many kinds of noise."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import soxr
from numpy.random import Generator
from scipy import ndimage, signal

from scripts import packages
from scripts.recipe import forks
from scripts.signals import Signal, rms

RATE, FULL_RATE = 16000, 48000
# For each package: its files, a pattern whose match in a path names the voice, and the clips kept of each.
SPEECH = {
    "tuxpaint-stamps-default": ("*_desc_*.ogg", r"_[a-z]+\.ogg", 160),
    "klettres-data": ("*.ogg", r"klettres/\w+", 60),
    "ktuberling-data": ("*.ogg", r"sounds/[^/]+", 70),
    "fillets-ng-data-cs": ("cs/*-[mv]-*.ogg", r"-[mv]-", 120),
    "fillets-ng-data-nl": ("nl/*-[mv]-*.ogg", r"-[mv]-", 120),
    "festvox-ru": ("*.wav", "", 210),
} | {f"asterisk-core-sounds-{each}-g722": ("[cdpqv]*-*.g722", "", 200) for each in ("en", "es", "ru")}
FULL_BAND = "tuxpaint-stamps-default", "klettres-data", "ktuberling-data"
LEAST_RANGE_DB = 36  # between a clean clip's loud frames and its quietest
VOCALS = "scratch", "Human/Laugh*", "Vocals/[DGHOS]*"
# For each package: its files, and a pattern for the paths of voices, and of kinds kept for evaluation.
EFFECTS = {
    "tuxpaint-stamps-default": ("*.ogg", r"_desc|symbols|space|seasonal|flight|mammals"),
    "widelands-data": ("sound/**/*.ogg", r"coyote|wolf|military"),
    "lincity-ng-data": ("sounds/*.wav", r"Sports|WindMill"),
    "colobot-common-sounds": ("sounds/*.wav", r"^$"),
    "sonic-pi-samples": ("samples/*.flac", r"choir"),
    "scratch": ("E*/*", r"^$"),
    "qabcs-data": (
        "noises/*.ogg",
        r"plane|copter|ball\.|hockey|excavator|tractor|flag|cheburashka|clown|dunno|emelya|ivasyk|joker|kinder"
        r"|lukoje|prince|pupil|quiz|sailor|schooler|talkie|umka|ursula|yaga|doll\.|ode\.",
    ),
    "redeclipse-data": ("ambience/**/*.ogg", r"water|creek|river|electr|hum|machine"),
}
BED_SECONDS = 4  # A sound this long may also be a steady background.
MUSIC = "asterisk-moh-opsound-g722", "*.g722"


@dataclass(frozen=True)
class Clips:
    """Groups of recordings. A group is drawn in proportion to the root of its length."""

    groups: Sequence[Sequence[Signal]]

    @property
    def all(self) -> list[Signal]:
        return [clip for group in self.groups for clip in group]

    def group(self, rng: Generator) -> Sequence[Signal]:
        weights = np.sqrt([sum(map(len, group)) for group in self.groups])
        return self.groups[rng.choice(len(weights), p=weights / weights.sum())]


@dataclass(frozen=True)
class Library:
    rate: int
    speech: Clips  # by voice
    vocals: Sequence[Signal]  # laughter and singing
    effects: Clips  # by package
    music: Sequence[Signal]
    field_recordings: Sequence[Signal]

    @cached_property
    def beds(self) -> list[Signal]:
        return [clip for clip in self.effects.all if len(clip) > BED_SECONDS * self.rate]


def _loaded(paths: Sequence[Path], rate: int) -> list[Signal]:
    def load(number: int) -> Signal:
        samples = np.append(packages.sound(paths[number], rate), 0)  # A few files are empty.
        return np.asarray((samples - samples.mean()) / rms(samples), np.float32)

    return list(forks.each(load, len(paths)))


def _is_clean(samples: Signal, rate: int) -> bool:
    step = rate // 50
    powers = np.square(np.diff(samples[: len(samples) // step * step].reshape(-1, step))).mean(axis=1)
    if len(powers := powers[powers > 1e-12]) < 20:
        return False
    quiet, loud = np.percentile(powers, [4, 95])
    return bool(loud > quiet * 10 ** (LEAST_RANGE_DB / 10))


def _purified(samples: Signal, rate: int) -> Signal:
    """Without its own room's noise and rumble, which an enhancer would otherwise learn to leave in."""
    size = rate // 32
    hertz, _, spectra = signal.stft(samples, rate, nperseg=size, noverlap=3 * size // 4)
    powers = np.abs(spectra) ** 2
    totals = powers.sum(axis=0)
    is_quiet = totals <= np.percentile(totals[totals > 1e-10], 8)
    noise = ndimage.uniform_filter1d(powers[:, is_quiet & (totals > 1e-10)].mean(axis=1), 3)[:, None]
    smoothed = ndimage.uniform_filter(powers, 3) + 1e-20
    gains = np.maximum(1 - 2.5 * noise / smoothed, 0.05) * (hertz > 50)[:, None]
    cleaned = signal.istft(spectra * gains, rate, nperseg=size, noverlap=3 * size // 4)[1]
    return np.asarray(cleaned[: len(samples)], np.float32)


def _voices(paths: Sequence[Path], names: Sequence[str], rate: int) -> list[list[Signal]]:
    voices = defaultdict(list)
    for name, clip in zip(names, _loaded(paths, rate), strict=True):
        if _is_clean(clip, rate):
            voices[name].append(_purified(clip, rate))
    return list(voices.values())


def _packaged_voices(package: str, rate: int) -> list[list[Signal]]:
    pattern, voice, most = SPEECH[package]
    found = defaultdict(list)
    for path in packages.files(package, pattern):
        found[re.findall(voice, str(path))[-1]].append(path)
    kept = {path: name for name, own in found.items() for path in own[:: -(-len(own) // most)]}
    return _voices(list(kept), list(kept.values()), rate)


def libraries(speech: Sequence[Path], noises: Sequence[Path]) -> tuple[Library, Library]:
    """All the recordings at 16 kHz, and the full-band ones at 48 kHz. Each folder of `speech` is a voice."""

    def lowered(clips: Sequence[Signal]) -> list[Signal]:
        return [soxr.resample(clip, FULL_RATE, RATE) for clip in clips]

    def effects(package: str) -> list[Signal]:
        pattern, unwanted = EFFECTS[package]
        paths = [path for path in packages.files(package, pattern) if not re.search(unwanted, str(path))]
        return [clip for clip in _loaded(paths, FULL_RATE) if len(clip) > FULL_RATE // 20]

    full = Library(
        FULL_RATE,
        Clips([voice for package in FULL_BAND for voice in _packaged_voices(package, FULL_RATE)]),
        _loaded([path for each in VOCALS[1:] for path in packages.files(VOCALS[0], each)], FULL_RATE),
        Clips(list(map(effects, EFFECTS))),
        _loaded(packages.files(*MUSIC), FULL_RATE),
        _loaded(noises, FULL_RATE),
    )
    voices = _voices(speech, [str(path.parent) for path in speech], RATE)
    voices += [voice for each in SPEECH if each not in FULL_BAND for voice in _packaged_voices(each, RATE)]
    return Library(
        RATE,
        Clips([*voices, *map(lowered, full.speech.groups)]),
        lowered(full.vocals),
        Clips(list(map(lowered, full.effects.groups))),
        lowered(full.music),
        lowered(full.field_recordings),
    ), full
