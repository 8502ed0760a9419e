"""Preparing audio that arrives in blocks, with nothing known of the whole recording."""

import math
from fractions import Fraction

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.blocks import History
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import as_channels, refuse_infinite, to_full_scale
from pat_tools.errors import InputError

# Samples are scaled up by this, so that very faint speech stays well above what counts as digital silence.
GAIN = 1024.0
MEMORY = 100  # hops over which the DC offset and the channels' correlation are measured
FIRST_HOPS = 3  # from which the DC offset is first measured. No result is due any sooner.
OPPOSED = -0.5  # the correlation with the loudest channel at which another is inverted


class Hops:
    """Cuts any blocks into mono hops of `step` samples, without DC and times GAIN.

    All later work is done hop by hop, so that not even its rounding depends on the blocks.
    """

    def __init__(self, step: Fraction) -> None:
        self._step, self._count, self.length = step.as_integer_ratio(), 0, 0
        self._held = self._offsets = self._products = self._signs = np.empty(0)

    def push(self, samples: Floats) -> list[Floats]:
        """The shape is (samples,) or (samples, channels). Integers are at their type's full scale."""
        block = as_channels(samples)
        if not len(block):
            return []
        if self.length and block.shape[1] != len(self._signs):
            raise InputError(
                f"a block has {block.shape[1]} channels, and those before it had {len(self._signs)}"
            )
        refuse_infinite(block)
        block = np.multiply(block, GAIN * to_full_scale(block), dtype=np.float64, order="C")
        if not self.length:
            self._signs, self._products = np.ones(block.shape[1]), np.zeros(2 * block.shape[1:])
        self._held = np.concatenate([self._held, block]) if len(self._held) else block
        self.length += len(block)
        return self._whole_hops() if self.length >= self._edge(FIRST_HOPS) else []

    def finish(self) -> list[Floats]:
        """The rest, of which the last hop may be shorter."""
        hops = self._whole_hops() if self.length else []
        return [*hops, self._mixed(self._held)] if len(self._held) else hops

    def _whole_hops(self) -> list[Floats]:
        if not self._count:
            start, window = self._held[0], np.hanning(len(self._held[: self._edge(FIRST_HOPS)]) + 2)[1:-1]
            # Taking the first sample out makes a constant exactly zero.
            self._offsets = start + window @ (self._held[: len(window)] - start) / window.sum()
        hops = []
        while len(self._held) >= (size := self._edge(self._count + 1) - self._edge(self._count)):
            hops.append(self._mixed(self._held[:size]))
            self._held = self._held[size:]
        return hops

    def _edge(self, number: int) -> int:
        return -(-number * self._step[0] // self._step[1])

    def _mixed(self, hop: Floats) -> Floats:
        self._count += 1
        hop = hop - self._offsets
        change = np.add.reduce(hop) / (len(hop) * MEMORY)
        hop -= np.arange(len(hop))[:, None] * (change / len(hop))
        self._offsets = self._offsets + change
        if len(self._signs) == 1:
            return hop[:, 0].astype(np.float32)
        self._products += hop.T @ hop - self._products / MEMORY
        powers = self._products.diagonal()
        loudest = powers.argmax()
        agreement = self._products[loudest] * self._signs * self._signs[loudest]
        self._signs[agreement < OPPOSED * np.sqrt(powers * powers[loudest])] *= -1
        return np.asarray(hop @ self._signs * (self._signs[0] / len(self._signs)), np.float32)


class Resampler:
    """A short polyphase filter whose output is DELAY seconds late. soxr holds samples back far longer.

    It is flat to 700 Hz under the lower rate's Nyquist frequency, and aliases only above that.
    """

    DELAY = 0.002

    def __init__(self, rate: int, new_rate: int) -> None:
        self._down, self._up = Fraction(rate, new_rate).as_integer_ratio()
        taps, lower = math.ceil(2 * self.DELAY * rate) + 1, min(rate, new_rate)
        time = (np.arange(taps)[::-1] + np.arange(self._up)[:, None] / self._up) / rate - self.DELAY
        window = np.i0(6 * np.sqrt(np.maximum(1 - (time / self.DELAY) ** 2, 0))) - 1
        filters = np.sinc(time * lower) * window
        self._filters = (filters / filters.sum(axis=1, keepdims=True)).astype(np.float32)
        self._history, self._taken, self._given = History(taps - 1), 0, 0

    def push(self, samples: Floats) -> Floats:
        start, self._taken = self._taken, self._taken + len(samples)
        first, self._given = self._given, -(-self._taken * self._up // self._down)
        places, phases = np.divmod(np.arange(first, self._given) * self._down - start * self._up, self._up)
        excerpts = frames.excerpts(self._history(samples), self._filters.shape[1])
        resampled: Floats = np.vecdot(excerpts[places], self._filters[phases])
        return resampled
