"""One example for the enhancers: a voice with and without a background."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.random import Generator
from scipy import ndimage, signal

from scripts.recipe import labels, noises, rooms, source_filter, voices
from scripts.recipe.library import Library
from scripts.recipe.rooms import log_uniform
from scripts.signals import Signal, at_snr, rms

FULL_BAND_SHARE, MID_WORD_SHARE, ROUGH_SHARE = 0.22, 0.25, 0.16
LOWER_RATES = {16000: (8000, 8000, 8000, 11025), 48000: (22050, 32000, 44100, 44100)}


def _talk(clips: Sequence[Signal], length: int, rate: int, rng: Generator) -> Signal:
    """One voice's clips with pauses between them, from any point."""
    parts: list[Signal] = []
    while sum(map(len, parts)) < length:
        clip = clips[int(rng.integers(len(clips)))]
        start = 0 if parts else rng.integers(max(len(clip) - length, len(clip) // 2))
        pause = int(rate * rng.uniform(0, 0.6) * (rng.random() < 0.5))
        parts.append(np.pad(clip[start : start + length] * rng.lognormal(0, 0.25), (0, pause)))
    return np.concatenate(parts)[:length]


def _whispered(samples: Signal, rate: int, rng: Generator) -> Signal:
    """Noise with the envelope of this speech, but for its lowest band."""
    hertz, _, spectra = signal.stft(samples, rate, nperseg=rate // 50)
    envelope = np.sqrt(ndimage.gaussian_filter1d(np.abs(spectra) ** 2, 2.5, axis=0))
    envelope *= (np.minimum(hertz / rng.uniform(500, 1500), 1) ** 2)[:, None]
    noise = signal.stft(rng.standard_normal(len(samples)), rate, nperseg=rate // 50)[2]
    return np.asarray(signal.istft(noise * envelope, rate, nperseg=rate // 50)[1][: len(samples)])


def _events(library: Library, length: int, rng: Generator) -> Signal:
    """Recorded sounds at random times and speeds. Often it is one sound, again and again."""
    total, clips = 1e-4 * rng.standard_normal(length), library.effects.group(rng)
    chosen = rng.integers(len(clips), size=rng.choice([1, 2, 8]))
    wanted = length * log_uniform(rng, 0.3, 3)
    for _ in range(24):
        clip = clips[int(rng.choice(chosen))]
        clip = soxr.resample(
            clip[rng.integers(max(len(clip) - length, 1)) :][:length], rng.lognormal(0, 0.25), 1, "LQ"
        )
        start = rng.integers(-len(clip) // 2, length)
        part = clip[max(-start, 0) : length - start]
        total[max(start, 0) :][: len(part)] += part * rng.lognormal(0, 0.5)
        if (wanted := wanted - len(part)) < 0:
            break
    return total


def _louder_stretch(length: int, rate: int, rng: Generator) -> Signal:
    """A gain that is 8 to 40 dB higher at the start, or sometimes at the end."""
    edge = rng.uniform(0.15, 0.4) * length
    gain = np.interp(np.arange(length), [edge, edge + rate / 50], [log_uniform(rng, 2.5, 100), 1])
    return np.asarray(gain[::-1] if rng.random() < 0.2 else gain)


@dataclass(frozen=True)
class Pairs:
    wideband: Library
    full_band: Library
    measured: Sequence[labels.Voice]  # speech of known pitch, from which singing is made

    def draw(self, rng: Generator) -> tuple[Signal, int]:
        """The noisy and the clean recording as two rows, and their rate."""
        library = self.full_band if rng.random() < FULL_BAND_SHARE else self.wideband
        rate, is_speech = library.rate, rng.random() < 0.88
        clean = self._speech(library, rng) if is_speech else self._other_voice(library, rng)
        longest = rate * 4 if rng.random() < 0.05 else rate * 0.8
        clean = np.pad(
            clean, rng.integers(0, int(longest), 2) * (rng.random(2) < (0.6 if is_speech else 0.3))
        )
        if is_speech and rng.random() < MID_WORD_SHARE:
            start = int(np.abs(clean[: len(clean) // 2]).argmax() - rng.uniform(0, 0.15) * rate)
            clean = clean[max(start, 0) :][: int(rng.uniform(0.6, 2) * rate)]
        if library is self.full_band and rng.random() < 0.3:  # A narrow voice lies under wide noise.
            clean = soxr.resample(
                soxr.resample(clean, rate, lower := rng.choice([16000, 20000])), lower, rate
            )
        elif rng.random() < ROUGH_SHARE:  # A hiss that follows each cycle belongs to the voice.
            clean = clean + at_snr(
                np.abs(clean) * noises.coloured(len(clean), rate, rng), clean, rng.uniform(15, 35)
            )
        if rng.random() < 0.12:
            clean = rooms.reflect(clean, rate, rng)
        if rng.random() < 0.06:
            clean = rooms.reverberate(clean, rate, rng, rng.uniform(5, 20))
        if rng.random() < 0.2:
            clean = clean * noises.swell(len(clean), rate, rng, rng.uniform(1, 6))
        clean = rooms.equalize(clean, rate, rng, rng.uniform(0, 5), rng.normal(0, 1.2))

        kind = rng.random() * (1 if is_speech else 0.4)
        if kind < 0.08:
            noise = at_snr(noises.coloured(len(clean), rate, rng), clean, rng.uniform(40, 90))
            clean, noise = (clean + noise, 0 * noise) if kind < 0.05 else (clean, noise)
        else:
            snr_db = rng.uniform(15, 32) if kind < 0.2 else rng.triangular(-6, 7, 24)
            noise = at_snr(self._background(library, len(clean), rng), clean, snr_db)
        if len(clean) > 2.5 * rate and rng.random() < 0.08:
            # Either a louder talker has a turn, or the gain changes.
            gain = _louder_stretch(len(clean), rate, rng)
            clean, noise = clean * gain, noise * (gain if rng.random() < 0.5 else 1)
        both = np.array([clean + noise, clean])
        if rng.random() < 0.05:
            both = rooms.band_limit(both, rate, rng)
        if rng.random() < (0.2 if library is self.wideband else 0.6):
            both = soxr.resample(both.T, rate, rate := int(rng.choice(LOWER_RATES[rate]))).T
        if library is self.full_band and rng.random() < 0.15:  # It was once at a lower rate.
            lower = rng.choice([8000, 16000, 16000])
            both = soxr.resample(soxr.resample(both.T, rate, lower), lower, rate).T
        return both * (0.9 / np.abs(both).max()), rate

    def background(self, length: int, rng: Generator) -> Signal:
        """Noise alone, at 16 kHz."""
        return self._background(self.wideband, length, rng)

    def _speech(self, library: Library, rng: Generator) -> Signal:
        rate, speed = library.rate, log_uniform(rng, *((0.75, 1.45) if rng.random() < 0.2 else (0.88, 1.18)))
        length = int(rng.uniform(1.5, 6) * rate * speed)
        return np.asarray(soxr.resample(_talk(library.speech.group(rng), length, rate, rng), speed, 1), float)

    def _other_voice(self, library: Library, rng: Generator) -> Signal:
        """A whisper, a laugh, a held vowel or a song."""
        rate, kind = library.rate, rng.random()
        if kind < 0.2:
            return _whispered(self._speech(library, rng), rate, rng)
        if kind < 0.35:
            return np.asarray(
                soxr.resample(_talk(library.vocals, 3 * rate, rate, rng), log_uniform(rng, 0.7, 1.4), 1),
                float,
            )
        if kind < 0.6:
            return np.asarray(
                soxr.resample(voices.held(self.wideband.rate, rng)[0], self.wideband.rate, rate)
            )
        if kind < 0.75:
            return self._drawn_out(self._speech(library, rng)[: int(1.2 * rate)], rate, rng)
        speed, voice = log_uniform(rng, 1, 1.5), voices.excerpt(self.measured, int(1.4 * labels.RATE), rng)
        sung, _ = source_filter.resynthesize(voice, log_uniform(rng, 100, 600) / speed, rng, is_sung=True)
        return np.asarray(soxr.resample(sung, labels.RATE * speed, rate))

    @staticmethod
    def _drawn_out(samples: Signal, rate: int, rng: Generator) -> Signal:
        """Several times slower at the same pitch, by Praat, which makes speech much like chanting."""
        import parselmouth

        sound = parselmouth.Sound(np.pad(samples, rate // 10), rate)
        return np.asarray(
            parselmouth.praat.call(sound, "Lengthen (overlap-add)", 75, 600, rng.uniform(2, 3)).values[0]
        )

    def _background(self, library: Library, length: int, rng: Generator) -> Signal:
        """A steady bed, often with events and distant talk over it, in a room."""
        rate = library.rate
        backgrounds = noises.Backgrounds(library.field_recordings, library.speech.all)

        def music(length: int, rate: int, rng: Generator) -> Signal:
            return noises.excerpt(library.music, length, rng, log_uniform(rng, 0.75, 1.4))

        def ambience(length: int, rate: int, rng: Generator) -> Signal:
            bed = noises.excerpt(library.beds, length, rng, log_uniform(rng, 0.5, 1.6))
            return bed + 1e-4 * rng.standard_normal(length)

        def events(length: int, _rate: int, rng: Generator) -> Signal:
            return _events(library, length, rng)

        def distant_talk(length: int, rate: int, rng: Generator) -> Signal:
            total = sum(
                _talk(library.speech.group(rng), length, rate, rng) for _ in range(rng.integers(2, 6))
            )
            return rooms.reverberate(np.asarray(total), rate, rng, rng.uniform(-12, 0))

        beds, shares = zip(
            (backgrounds.draw, 0.28),
            (noises.chirps, 0.04),
            (backgrounds.recorded, 0.12),
            (ambience, 0.13),
            (noises.texture, 0.12),
            (noises.whine, 0.06),
            (noises.drone, 0.06),
            (noises.coloured, 0.04),
            (events, 0.11),
            (music, 0.03),
            (noises.buzz, 0.01),
            strict=True,
        )
        noise = beds[rng.choice(len(beds), p=shares)](length, rate, rng)
        for layer, share, lowest_db in (
            (events, 0.35, -8),
            (noises.whine, 0.06, -5),
            (noises.chirps, 0.05, -5),
            (noises.thumps, 0.1, -10),
            (noises.crockery, 0.1 if library is self.wideband else 0.4, -3),
            (distant_talk, 0.15, -3),
        ):
            if rng.random() < share:
                over = layer(length, rate, rng)
                if layer is events and rng.random() < 0.5:
                    over = rooms.reverberate(over, rate, rng, rng.uniform(-8, 8))
                noise = noise + at_snr(
                    over, noise, rng.uniform(lowest_db, 25 if layer is noises.crockery else 12)
                )
        if rng.random() < 0.6:
            noise = rooms.equalize(noise, rate, rng, rng.uniform(0, 5), rng.triangular(-6, -1.5, 5))
        return np.asarray(noise / rms(noise))
