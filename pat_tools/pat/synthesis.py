"""Speech from a model's parameters (section 3.2), a piece at a time and at the recording's own rate.

Every frame starts as the refitted tube. The decoded model then takes its place in the band that it covers.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pat_tools.dsp import chains, frames
from pat_tools.dsp.arrays import Floats, Indices, between
from pat_tools.dsp.contour import Contour
from pat_tools.dsp.stream import Stream, silence
from pat_tools.pat import coding, description, excitation, harmonics, linear, tuning, vocoder
from pat_tools.pat.clusters import STATES, Clusters
from pat_tools.pat.coding import ClusterTrack
from pat_tools.pat.description import BANDS, DECIBELS, NOISE_BANDS
from pat_tools.pat.harmonics import Envelope
from pat_tools.pat.model import Model
from pat_tools.pat.reading import Reading
from pat_tools.pat.take import Take

Mode = Literal["z", "mu", "enhance"]
# The refit measures how much of each harmonic is noise, so it may try a comb on doubtful frames too.
FAINT_VOICING = 0.004
MEASURABLE_HZ = harmonics.RESOLVING[1] / (harmonics.OVERLAP * frames.HOP)


@dataclass(frozen=True)
class Voice:
    """The pitch of generated speech: `f0` for each frame, or else the recording's, times `ratio`."""

    ratio: float = 1.0
    f0: Floats | None = None


@dataclass(frozen=True)
class _Decoded:
    """What a model puts in the refit's place, given the numbers of the frames: an envelope or magnitudes."""

    envelope: Callable[[Envelope, Indices], Envelope] | None = None
    magnitudes: Callable[[Indices], Floats] | None = None
    frequencies: Floats | None = None  # of the magnitudes
    alone: bool = False  # nothing of the recording is wanted beside them


def rebuild(model: Model, take: Take, reading: Reading, mode: Mode, voice: Voice | None) -> Iterator[Floats]:
    """Samples in the units of the take's stream. Without a `voice`, they have its phase.

    `enhance` is the paper's, for a tube that is not whitened.
    """
    stream, f0 = take.stream, reading.f0
    if mode == "mu":
        track, seen = coding.encode(model, take, reading)
        tint = seen.tint(model.clusters.usual) if seen and model.clusters else np.zeros(BANDS)
        decoded = _means(model, track, stream, tint)
    elif model.settings.whiten:
        faint = (reading.chance > FAINT_VOICING) & (reading.pitch > MEASURABLE_HZ)
        decoded, f0 = _Decoded(), reading.pitch * (reading.voiced | faint)
    else:
        inferred = linear.infer(model, take, reading)
        background = inferred.background * (mode == "z")
        decoded = _Decoded(
            magnitudes=lambda at: linear.render(model, inferred.envelopes[at], reading.f0[at]) + background,
            frequencies=excitation.frequencies(model.settings),
            alone=mode == "enhance",
        )
    f0 = tuning.tuned(stream, f0) if model.settings.whiten else f0
    return _render(stream, f0, reading.f0, decoded, voice)


def speak(model: Model, track: ClusterTrack, ratio: float) -> tuple[Stream, Iterator[Floats]]:
    """Eq. 27 with no recording: a silent stream of the speech's length and level, and the samples."""
    level = float(np.sqrt(np.mean(10 ** (track.gain_db / 10)))) * (track.gain_db.max() > frames.SILENCE_DB)
    stream = replace(silence(description.RATE, round(track.duration * description.RATE)), level=level)
    return stream, _render(
        stream, track.f0, track.f0, _means(model, track, stream, np.zeros(BANDS)), Voice(ratio)
    )


def _means(model: Model, track: ClusterTrack, stream: Stream, tint: Floats) -> _Decoded:
    power = 10 ** (track.gain_db / 10) / max(stream.level, 1e-15) ** 2 * (track.gain_db > frames.SILENCE_DB)
    if model.clusters:
        return _Decoded(envelope=_Shapes(model.clusters, track, power, tint, stream.rate))
    return _Decoded(
        magnitudes=lambda at: linear.render_means(model, track.cluster[at], track.f0[at], power[at]),
        frequencies=excitation.frequencies(model.settings),
    )


class _Shapes:
    """The clusters' envelopes, at the frequencies of a refitted one."""

    def __init__(
        self, clusters: Clusters, track: ClusterTrack, power: Floats, tint: Floats, rate: int
    ) -> None:
        self.clusters, self.track, self.power, self.tint = clusters, track, power, tint.astype(np.float32)
        self.thirds, self.loud = (
            chains.spread_evenly(track.cluster, STATES),
            description.loud_level(track.gain_db),
        )
        self.transform = harmonics.transform(rate)

    def __call__(self, refit: Envelope, at: Indices) -> Envelope:
        shapes, noise = self.clusters.speak(self.thirds[at], self.track.gain_db[at], self.loud)
        hertz = np.arange(refit.power.shape[1]) * refit.spacing * self.transform.spacing

        def read(levels: Floats, bands: int) -> Floats:
            places = np.interp(hertz, description.centres(bands), np.arange(bands)).astype(np.float32)
            powers: Floats = np.exp(between(levels, places) / DECIBELS)
            return powers

        power, aperiodic = read(shapes + self.tint, BANDS), np.minimum(read(noise, NOISE_BANDS), 1)
        voiced = refit.aperiodic.min(axis=1) < 1
        power[voiced, 0] *= aperiodic[voiced, 1]
        aperiodic[~voiced] = aperiodic[:, 0] = 1
        covered = hertz <= min(description.RATE, self.transform.rate) / 2
        total = (power * covered).sum(axis=1, keepdims=True) * refit.spacing / frames.HALF_SPECTRUM
        power = (power * (self.power[at, None] / total) + harmonics.NOTHING).astype(np.float32)
        beyond = (hertz > description.RATE / 2) & (self.transform.rate > description.RATE)
        return Envelope(
            refit.spacing, np.where(beyond, refit.power, power), np.where(beyond, refit.aperiodic, aperiodic)
        )


def _render(
    stream: Stream, f0: Floats, sure_f0: Floats, decoded: _Decoded, voice: Voice | None
) -> Iterator[Floats]:
    transform = harmonics.transform(stream.rate)
    bins, times = len(transform.frequencies), transform.times(stream)

    def on_frames(track: Floats) -> Floats:
        return Contour(np.arange(len(track)) * frames.HOP, track).at(times).astype(np.float32)

    pitches = np.minimum(on_frames(f0), stream.rate / 8) / np.float32(transform.spacing)
    if voice:
        wanted = on_frames(tuning.sharpened(f0) if voice.f0 is None else voice.f0)
        glottis, unheard = vocoder.Glottis.of(wanted * voice.ratio, transform), on_frames(sure_f0) == 0
    for piece in transform.pieces(stream, vocoder.CONTEXT):
        rows, at = slice(piece.first, piece.first + piece.count), transform.nearest(piece, len(f0))
        spectra, pitch = transform.analyse(piece), pitches[rows]
        envelope = harmonics.fit(np.square(np.abs(spectra)), pitch)
        if decoded.envelope:
            envelope = decoded.envelope(envelope, at)
        if decoded.magnitudes or not voice:
            magnitudes = vocoder.magnitudes(envelope, pitch, bins)
        if decoded.magnitudes and decoded.frequencies is not None:
            own, hertz = decoded.frequencies, transform.frequencies
            modelled = between(decoded.magnitudes(at), np.interp(hertz, own, np.arange(len(own)))[None])
            covered = (hertz >= own[0]) & (hertz <= own[-1] + 1)
            magnitudes = np.where(covered, modelled, magnitudes * (not decoded.alone)).astype(np.float32)
            envelope = harmonics.fit(np.square(magnitudes), pitch)
        if not voice:
            yield transform.synthesize(vocoder.with_phase(magnitudes, spectra), piece).own_samples
            continue
        if voice.f0 is not None:
            envelope = _revoiced(envelope, wanted[rows] > 0, unheard[rows])
        yield vocoder.generate(envelope, glottis, transform, piece).own_samples


def _revoiced(envelope: Envelope, voiced: Floats, unheard: Floats) -> Envelope:
    """With voicing where it is asked for, and nowhere else."""
    usual = harmonics.usual_noise(np.arange(envelope.power.shape[1], dtype=np.float32) * envelope.spacing)
    usual[:, 0] = 1
    shares = np.where(unheard[:, None], np.minimum(envelope.aperiodic, usual), envelope.aperiodic)
    return replace(envelope, aperiodic=np.where(voiced[:, None], shares, 1))
