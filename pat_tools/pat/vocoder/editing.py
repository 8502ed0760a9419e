"""Edits of pitch, timing and formants, made on a recording's own waveform so that all else in it stays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded, moving_mean
from pat_tools.dsp.signal import frames, prosody
from pat_tools.dsp.signal.limiter import limited
from pat_tools.dsp.signal.psola import rising
from pat_tools.dsp.signal.spool import spooled
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.signal.window import SlidingWindow
from pat_tools.dsp.tracks.contour import Contour
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.dsp.tracks.timing import DurationTier, TimeMap
from pat_tools.pat.pitch.decoding import PitchDecoding
from pat_tools.pat.vocoder import tuning
from pat_tools.pat.vocoder.generation import LOWEST_HZ
from pat_tools.pat.vocoder.parameters import SpeechParameters

WIDEST_GAIN = 8.0  # by which an edited stretch is brought back to its level
LEAST_NCCF = 0.5  # of two cycles whose lag is believed
FAINT_VOICING = 0.02
WINDOW_DELAY = 0.1  # of a period. The formants ring after a pitch mark, and a window cuts that short.
FADE = 0.005  # seconds at each end of an edited interval, inside it


@dataclass(frozen=True)
class Edit:
    pitch_shift: float = 0.0  # semitones
    pitch_range: float = 1.0  # a factor on the semitones from the median
    tempo: float = 1.0
    formant_shift: float = 1.0
    durations: DurationTier | None = None

    @property
    def ratio(self) -> float:
        return float(2 ** (self.pitch_shift / 12))

    @property
    def without_pitch(self) -> Edit:
        return replace(self, pitch_shift=0.0, pitch_range=1.0)

    def ranged(self, f0: Floats) -> Floats:
        """A track with the edit's range, but not yet its shift."""
        if self.pitch_range == 1 or not f0.any():
            return f0
        median = np.median(f0[f0 > 0])
        return np.where(f0 > 0, median * (np.maximum(f0, 1) / median) ** self.pitch_range, 0)

    def timing(self, duration: float, parts: Segments | None = None) -> TimeMap:
        return TimeMap.of(duration, self.tempo, self.durations, parts)


def edited(
    stream: Stream, decoded: PitchDecoding, wanted: Floats | None, edit: Edit, parts: Segments | None = None
) -> Stream:
    """The stream with any `wanted` pitch in the place of the `decoded` one, and then the `edit`.

    With `parts`, only their timing changes, and only they are fit to keep.
    """
    known = decoded.voiced
    ratios = bounded(
        edit.ranged(decoded.f0 if wanted is None else wanted)[known] * edit.ratio, LOWEST_HZ, stream.rate / 4
    )
    # Weak cycles at the edges of voicing would otherwise keep their old pitch.
    f0 = decoded.pitch * (known | (decoded.voicing_probability > FAINT_VOICING))
    # A shift is relative, but a wanted pitch is reached only from the one that the harmonics really have.
    found = f0 if wanted is None else tuning.tuned(stream, f0)
    return _overlap_added(
        stream, f0, Contour(np.flatnonzero(known) * frames.HOP, ratios / found[known]), edit, parts
    )


def retimed(stream: Stream, f0: Floats, edit: Edit, parts: Segments | None = None) -> Stream:
    """Only the edit's timing and formants, for a stream that already has its pitch, `f0`."""
    if edit.without_pitch == Edit():
        return stream
    return _overlap_added(stream, f0 * (f0 >= LOWEST_HZ), Contour(np.empty(0), np.empty(0)), edit, parts)


def _overlap_added(
    stream: Stream, f0: Floats, factors: Contour, edit: Edit, parts: Segments | None
) -> Stream:
    rate, timing, cycles = (
        stream.rate,
        edit.timing(stream.duration, parts),
        _cycles(SpeechParameters(stream, f0), parts),
    )
    middles = (cycles.marks[1:] + cycles.marks[:-1]) / (2 * rate)
    ratios = np.interp(middles, factors.time, factors.f0) if len(factors.f0) else np.ones(len(middles))
    lower = round(rate / edit.formant_shift)  # Played at the old rate, this has its formants moved.
    schedule = prosody.Schedule.of(cycles, ratios, timing, rate, lower / rate)
    like = replace(stream, length=max(round(timing.duration * rate), 1))
    result = spooled(schedule.render(stream.resampled(lower), like.length, rate), like)
    return spooled(_levelled(result, stream, timing), result)


def _cycles(parameters: SpeechParameters, parts: Segments | None) -> prosody.Cycles:
    rate = parameters.stream.rate
    rows = np.hstack(
        [[own, *parameters.match_cycles(piece, own)] for piece, own in parameters.marked_pieces()]
    )
    found, lags, nccf = rows[:, np.unique(rows[0], return_index=True)[1]]
    periods = np.where(nccf[:-1] > LEAST_NCCF, lags[:-1], np.diff(found))
    voiced = parameters.cycles.voiced(found / rate) & (len(found) > 1)
    runs = prosody.runs(voiced, np.searchsorted(found, parts.starts * rate if parts else []))
    found[:-1] += WINDOW_DELAY * np.diff(found)
    return prosody.Cycles(found, periods, *runs)


def _levelled(result: Stream, original: Stream, timing: TimeMap) -> Iterator[Floats]:
    """The result with each moment as loud as it was. Grains that are spaced anew add up differently."""
    found, wanted = frames.power(result), frames.power(original)
    at = timing.backward(np.arange(len(found)) * frames.HOP) / frames.HOP
    wanted = np.interp(at, np.arange(len(wanted)), wanted) * (original.level / max(result.level, 1e-30)) ** 2
    ratios = (moving_mean(wanted, 1) + 1e-9) / (moving_mean(found.astype(np.float64), 1) + 1e-9)
    gains, done = np.sqrt(bounded(ratios, WIDEST_GAIN**-2, WIDEST_GAIN**2)), 0
    for block in result.blocks():
        at = np.arange(done, done := done + len(block)) / (result.rate * frames.HOP)
        yield block * np.interp(at, np.arange(len(gains)), gains)


def spliced(original: Stream, changed: Stream, parts: Segments, timing: TimeMap) -> Stream:
    """The `changed` stream within the parts, and elsewhere the original's samples exactly as they were."""
    rate, is_apart = original.rate, np.r_[True, parts.starts[1:] > parts.ends[:-1], True]
    count = len(parts.labels)
    times = np.column_stack([parts.starts[is_apart[:count]], parts.ends[is_apart[1:][:count]]])
    edges = np.rint(times.clip(0, original.duration) * rate).astype(np.intp)
    moved = np.rint(timing.forward(edges / rate) * rate).astype(np.intp)

    def blocks() -> Iterator[Floats]:
        old = SlidingWindow((each * np.float32(original.level) for each in original.blocks()), rate)
        new, done = SlidingWindow(limited(changed)), 0
        for (start, stop), (first, last) in zip(
            [*edges.tolist(), [original.length] * 2], [*moved.tolist(), [0, 0]], strict=True
        ):
            for at in range(done, start, prosody.BLOCK):
                yield old(at, min(at + prosody.BLOCK, start))
            fade, done = min(round(FADE * rate), (last - first) // 2, (stop - start) // 2), stop
            ramp = rising((np.arange(fade, dtype=np.float32) + 0.5) / max(fade, 1))
            if fade:
                yield ramp * new(first, first + fade) + ramp[::-1] * old(start, start + fade)
            for at in range(first + fade, last - fade, prosody.BLOCK):
                yield new(at, min(at + prosody.BLOCK, last - fade))
            if fade:
                yield ramp[::-1] * new(last - fade, last) + ramp * old(stop - fade, stop)

    like = replace(original, level=1.0, length=original.length + int((np.diff(moved) - np.diff(edges)).sum()))
    whole = spooled((each + np.float32(original.offset) for each in blocks()), like)
    return replace(whole, is_verbatim=True)
