"""The paper's method (section 2): voiced phones pass through their HMM states' mean LSPs and residuals."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.learning import hmm
from pat_tools.dsp.paths import chains
from pat_tools.dsp.signal import lpc
from pat_tools.lsp import analysis
from pat_tools.lsp.analysis import LONGEST_PERIOD, LpcAnalysis
from pat_tools.lsp.settings import VoiceSettings

GAP_HZ = 10
STATES_AT_ONCE = 50
# Thresholds on the share of a phone's training frames that are voiced. Above the first it is voiced
# throughout, like /z/ or a creaky vowel. Between the two, it is voiced only where the tracker says so.
THROUGHOUT, VOICED = 0.25, 0.15


@dataclass(frozen=True)
class Waveforms:
    """Two periods around each voiced pitch mark."""

    frames: Indices  # in which each lies
    lsps: Floats
    residuals: Floats  # upright, of energy 1, with the mark in the middle


def width(settings: VoiceSettings) -> int:
    """The length of a residual, in samples."""
    return 2 * round(LONGEST_PERIOD * settings.rate) + 2 * settings.order + 3


def _size(settings: VoiceSettings) -> int:
    """The FFT size for filtering a grain, with room for the filter's ringing."""
    return 1 << (3 * width(settings) // 2).bit_length()


def waveforms(speech: LpcAnalysis) -> Iterator[Waveforms]:
    """Section 2.1's pitch-synchronous analysis, a piece at a time."""
    settings, plan, size = speech.settings, speech.plan(), _size(speech.settings)
    for piece in speech.pieces():
        grains = plan.grains(piece)
        marks = plan.targets[grains.numbers]
        at = np.rint(marks / piece.step).astype(np.intp).clip(0, len(speech.active) - 1)
        own = (
            (at >= piece.span.start) & (at < piece.span.stop) & speech.cycles.voiced(marks / settings.rate, 0)
        )
        rows, middle = grains.rows[own], grains.rows.shape[1] // 2
        rows = np.pad(
            rows * np.copysign(np.float32(1), rows[:, middle : middle + 1]),
            ((0, 0), (width(settings) // 2 - middle, 0)),
        )
        spectra = np.fft.rfft(rows, size, norm="forward")
        predictors, reflections = analysis.prediction(analysis.power_of(spectra), settings)
        residuals = np.fft.irfft(spectra * lpc.response(predictors.astype(np.float32), size))[
            :, : width(settings)
        ]
        residuals /= np.linalg.norm(residuals, axis=1, keepdims=True) + 1e-20
        yield Waveforms(at[own], lpc.to_lsp(reflections).astype(np.float32), residuals.astype(np.float32))


def choose(models: hmm.Models, lsps: Floats, residuals: Floats) -> Floats:
    """For each state, the residual of the waveform that is nearest to its mean."""
    states = models.means.reshape(-1, lsps.shape[1])
    groups = np.array_split(states, len(states) // STATES_AT_ONCE + 1)
    nearest = np.concatenate([lpc.inverse_harmonic_mean(lsps, own).argmin(axis=0) for own in groups])
    chosen: Floats = residuals[nearest.reshape(models.stays.shape)]
    return chosen


@dataclass(frozen=True)
class _Trajectory:
    """For each grain: its LSPs, and the two states that it lies between."""

    replaced: Mask
    lsps: Floats
    states: Indices  # (grains, 2)
    shares: Floats  # of the second


def _trajectory(
    positions: Floats, tokens: Indices, phones: Indices, voiced: Mask, models: hmm.Models
) -> _Trajectory:
    """Figure 1, at `positions` in frames. Voiced phones that follow each other share one spline."""
    from scipy.interpolate import CubicSpline

    count, (_, places, order) = len(positions), models.means.shape
    trajectory = _Trajectory(
        np.zeros(count, np.bool_),
        np.zeros((count, order), np.float32),
        np.zeros((count, 2), np.intp),
        np.zeros(count),
    )
    starts, lengths = chains.runs(tokens)
    knots = starts[:, None] - 0.5 + lengths[:, None] * (np.arange(places) + 0.5) / places
    states = phones[starts, None] * places + np.arange(places)
    for first, many in zip(*chains.runs(voiced[phones[starts]]), strict=True):
        run, last = slice(first, first + many), first + many - 1
        some = slice(*np.searchsorted(positions, [starts[first] - 0.5, starts[last] + lengths[last] - 0.5]))
        if voiced[phones[starts[first]]] and some.start < some.stop:
            times, own = knots[run].ravel(), states[run].ravel()
            means, at = models.means.reshape(-1, order)[own], positions[some].clip(times[0], times[-1])
            trajectory.lsps[some] = (
                CubicSpline(times, means, bc_type="natural")(at) if len(times) > 1 else means
            )
            trajectory.shares[some], before = np.modf(np.interp(at, times, np.arange(len(times))))
            trajectory.states[some] = own.take(before.astype(np.intp)[:, None] + [0, 1], mode="clip")
            trajectory.replaced[some] = True
    return trajectory


def convert(
    speech: LpcAnalysis,
    models: hmm.Models,
    residuals: Floats,
    voicing: Floats,
    tokens: Indices,
    phones: Indices,
    ratios: Floats,
) -> Iterator[Floats]:
    """Section 2.2, in the units of `speech.stream`. Each frame has a phone, and the number of its token.

    Tokens that were recognized, and not labelled, have negative numbers and do not affect voicing.
    """
    settings, size = speech.settings, _size(speech.settings)
    plan = speech.plan(ratios, (voicing[phones] > THROUGHOUT) & (tokens >= 0))
    trajectory = _trajectory(plan.targets / settings.transform.step, tokens, phones, voicing > VOICED, models)
    prototypes = np.fft.rfft(residuals.reshape(-1, width(settings)), size)
    bins = np.arange(size // 2 + 1)
    for piece in speech.pieces():
        grains = plan.grains(piece)
        replaced = trajectory.replaced[grains.numbers]
        own = grains.numbers[replaced]
        pairs, shares = prototypes[trajectory.states[own]], trajectory.shares[own, None]
        predictors = lpc.from_lsp(lpc.spaced(trajectory.lsps[own], 2 * np.pi * GAP_HZ / settings.rate))
        spectra = (pairs[:, 0] + shares * (pairs[:, 1] - pairs[:, 0])) / lpc.response(predictors, size)
        late = plan.targets[own] - np.rint(plan.targets[own])
        rows = np.fft.irfft(spectra * np.exp(-2j * np.pi * late[:, None] * bins / size)).astype(np.float32)
        # A grain's energy is in proportion to its window's length, which is two of the new periods.
        wanted = (
            np.square(grains.rows[replaced]).sum(axis=1)
            * plan.periods[own]
            * 2
            / (plan.before + plan.after)[own]
        )
        rows *= np.sqrt(wanted / (np.square(rows).sum(axis=1) + 1e-20)).astype(np.float32)[:, None]
        starts = grains.starts[replaced] + grains.rows.shape[1] // 2 - width(settings) // 2
        grains.rows[replaced] = 0
        samples = replace(grains, rows=rows, starts=starts).add_to(grains.add_to(plan.unvoiced(piece)))
        yield piece.holding(samples).own_samples
