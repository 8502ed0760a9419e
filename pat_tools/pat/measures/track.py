"""All the measures of a recording, frame by frame, and their summary over any stretch."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pat_tools.dsp.arrays import Floats, running
from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.signal import frames
from pat_tools.dsp.tracks.contour import GROSS, frames_at
from pat_tools.dsp.tracks.segments import ROUNDING
from pat_tools.errors import UsageError
from pat_tools.pat.measures import formants, perturbation, spectral
from pat_tools.pat.measures.formants import COUNT, FEATURES
from pat_tools.pat.measures.perturbation import GlottalCycles
from pat_tools.pat.measures.screening import Screening
from pat_tools.pat.pitch.decoding import PitchDecoding
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.vocoder.parameters import SpeechParameters

NAMES = tuple("f0 intensity_db f1 f2 f3 f4 b1 b2 b3 b4 hnr_db cpp_db h1h2_db creak".split())  # noqa: SIM905
EDGE_FRAMES = 5  # Faint voicing is believed this near to a voiced frame.
_IS_FREQUENCY = np.array([name[0] == "f" for name in NAMES])[:, None]


@dataclass(frozen=True)
class Measures:
    """A value of each measure at each `time`, in seconds, Hz and dB. NaN is what cannot be measured."""

    time: Floats
    f0: Floats
    intensity_db: Floats
    f1: Floats
    f2: Floats
    f3: Floats
    f4: Floats
    b1: Floats
    b2: Floats
    b3: Floats
    b4: Floats
    hnr_db: Floats
    cpp_db: Floats
    h1h2_db: Floats
    creak: Floats  # a probability
    duration: float = field(kw_only=True)  # of the recording
    cycles: GlottalCycles | None = field(default=None, kw_only=True, repr=False)
    screening: Screening | None = field(default=None, kw_only=True)

    def at(self, time: Floats) -> Measures:
        """Linear between two frames. Across a gap, or a jump in frequency, the nearer one counts.

        A time outside the recording has no values.
        """
        time = np.atleast_1d(time)
        position = np.interp(time, self.time, np.arange(len(self.time)))
        left = position.astype(np.intp)
        before, after = (
            np.array([getattr(self, name).take(at, mode="clip") for name in NAMES]) for at in (left, left + 1)
        )
        glides = np.abs(after - before) < np.where(_IS_FREQUENCY, GROSS * np.minimum(before, after), np.inf)
        share = position - left
        values = np.where(glides, before + share * (after - before), np.where(share < 0.5, before, after))
        values[:, (time < self.time[0] - ROUNDING) | (time > self.duration + ROUNDING)] = np.nan
        return replace(self, time=time, **dict(zip(NAMES, values, strict=True)))

    def with_hop(self, hop: float) -> Measures:
        if hop == frames.HOP:
            return self
        return self.at(frames_at(hop, self.time[0], min(self.time[-1] + frames.HOP, self.duration)) * hop)

    def summary(self, start: float = 0, end: float = np.inf) -> dict[str, float]:
        """Between two times: the medians, the voiced share, and jitter and shimmer.

        A stretch that holds no frame takes the nearest.
        """
        if not 0 <= start <= min(end, self.duration):
            raise UsageError(f"{start:g} to {end:g} s is not a stretch of this {self.duration:g} s recording")
        first, last = np.searchsorted(
            self.time, [start - ROUNDING, np.inf if end >= self.duration else end - ROUNDING]
        )
        if first == last:
            last = 1 + (first := np.abs(self.time - (start + min(end, self.duration)) / 2).argmin())
        values = np.sort([getattr(self, name)[first:last] for name in NAMES])  # NaN comes last.
        counts = np.isfinite(values).sum(axis=1, keepdims=True)
        medians = np.take_along_axis(values, np.hstack([counts - 1, counts]) // 2, axis=1).mean(axis=1)
        jitter, shimmer = self.cycles.jitter_and_shimmer(start, end) if self.cycles else (np.nan, np.nan)
        others = {"voiced_share": float(counts[0, 0] / (last - first)), "jitter": jitter, "shimmer": shimmer}
        return dict(zip(NAMES, medians.tolist(), strict=True)) | others


def measure(
    recording: Recording, decoded: PitchDecoding, network: Network, ceiling: float | None
) -> Measures:
    stream, f0 = recording.stream, decoded.f0
    hertz, widths = np.empty((2, len(f0), COUNT), np.float32)
    creak, cpp, h1h2 = np.full((3, len(f0)), np.nan, np.float32)
    parameters = SpeechParameters(stream, formants.harmonics_f0(decoded.pitch, decoded.voicing_probability))
    for found in parameters.envelopes(formants.TRANSFORM, formants.CONTEXT, aperiodicity=False):
        piece, span = found.piece, found.piece.span
        own = slice(piece.first, piece.first + piece.count)
        rows = formants.features(found, decoded.pitch[own], decoded.voicing_probability[own], ceiling)
        outputs = network(FEATURES.select(rows, network.inputs))[piece.core]
        hertz[span], widths[span], creak[span] = formants.decode(outputs)
        if len(voiced := span.start + np.flatnonzero(f0[span])):
            powers = spectral.powers(piece, voiced - piece.first, stream.rate)
            cpp[voiced], h1h2[voiced] = spectral.cpp(powers, f0[voiced]), spectral.h1_h2(powers, f0[voiced])

    if stream.duration < formants.TRANSFORM.window / formants.RATE:
        creak[:] = np.nan
    is_edge = (parameters.f0 > 0) & running(np.maximum, decoded.voiced, EDGE_FRAMES)
    has_voice = decoded.voiced | is_edge | (creak > 0.5)
    is_absent = ~has_voice[:, None] | ~(hertz < min(ceiling or np.inf, 0.47 * stream.rate))
    hertz[is_absent] = widths[is_absent] = np.nan
    voiced = np.flatnonzero(decoded.voiced & np.isfinite(hertz[:, 0]))
    first, second = (spectral.tract_gain(n * f0[voiced], hertz[voiced], widths[voiced]) for n in (1, 2))
    corrected = np.full_like(h1h2, np.nan)
    corrected[voiced] = h1h2[voiced] - first + second
    time = (round(stream.start / frames.HOP) + np.arange(len(f0))) * frames.HOP
    pitch, intensity = np.where(decoded.voiced, f0, np.nan), frames.decibels(recording.power, stream.level)
    columns = (
        pitch,
        intensity,
        *hertz.T,
        *widths.T,
        perturbation.hnr(recording.steady, f0),
        cpp,
        corrected,
        creak,
    )
    named: dict[str, Any] = dict(zip(NAMES, columns, strict=True))
    return Measures(time, **named, duration=stream.total)


def with_cycles(measures: Measures, recording: Recording) -> Measures:
    stream = replace(recording.steady, place=recording.stream.place)
    return replace(measures, cycles=GlottalCycles.of(stream, np.nan_to_num(measures.f0)))


def with_screening(measures: Measures, recording: Recording) -> Measures:
    return replace(
        measures, screening=Screening.of(recording.stream, recording.power, np.isfinite(measures.f0))
    )
