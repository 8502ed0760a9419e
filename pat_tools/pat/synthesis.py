"""Speech from a model's parameters (section 3.2), a piece at a time and at the recording's own rate.

Every frame starts as the refitted tube. The decoded model then takes its place in the band that it covers.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream, silence
from pat_tools.dsp.tracks.contour import Contour
from pat_tools.pat import coding, description, excitation, harmonics, linear, tuning, vocoder
from pat_tools.pat.coding import ClusterTrack
from pat_tools.pat.decoded import Decoded, Magnitudes, Shapes
from pat_tools.pat.description import BANDS
from pat_tools.pat.harmonics import Envelope
from pat_tools.pat.model import Model
from pat_tools.pat.reading import Reading
from pat_tools.pat.take import Take

type Mode = Literal["z", "mu", "enhance"]
# The refit measures how much of each harmonic is noise, so it may try a comb on doubtful frames too.
FAINT_VOICING = 0.001
MEASURABLE_HZ = harmonics.RESOLVING[1] / (harmonics.OVERLAP * frames.HOP)


@dataclass(frozen=True)
class Voice:
    """The pitch of generated speech: `f0` for each frame, or else the recording's, times `ratio`."""

    ratio: float = 1.0
    f0: Floats | None = None


def rebuild(model: Model, take: Take, reading: Reading, mode: Mode, voice: Voice | None) -> Iterator[Floats]:
    """Samples in the units of the take's `audible` stream. Without a `voice`, they have its phase.

    `enhance` is the paper's, for a tube that is not whitened.
    """
    stream, f0 = coding.audible(model, take), reading.f0
    decoded: Decoded | None
    if mode == "mu":
        track, seen = coding.encode(model, take, reading)
        tint = seen.tint(model.clusters.usual) if seen and model.clusters else np.zeros(BANDS)
        decoded = _means(model, track, stream, tint)
    elif model.settings.whiten:
        faint = (reading.chance > FAINT_VOICING) & (reading.pitch > MEASURABLE_HZ)
        decoded, f0 = None, reading.pitch * (reading.voiced | faint)
    else:
        inferred = linear.infer(model, take, reading)
        background = inferred.background * (mode == "z")
        decoded = Magnitudes(
            lambda at: linear.render(model, inferred.envelopes[at], reading.f0[at]) + background,
            excitation.frequencies(model.settings),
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


def _means(model: Model, track: ClusterTrack, stream: Stream, tint: Floats) -> Decoded:
    power = 10 ** (track.gain_db / 10) / max(stream.level, 1e-15) ** 2 * (track.gain_db > frames.SILENCE_DB)
    if model.clusters:
        return Shapes(model.clusters, track, power, tint)
    return Magnitudes(
        lambda at: linear.render_means(model, track.cluster[at], track.f0[at], power[at]),
        excitation.frequencies(model.settings),
    )


def _render(
    stream: Stream, f0: Floats, sure_f0: Floats, decoded: Decoded | None, voice: Voice | None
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
        refit = harmonics.fit(np.square(np.abs(spectra)), pitch)
        found = decoded(transform, refit, pitch, at) if decoded else refit
        if not voice:
            magnitudes = vocoder.magnitudes(found, pitch, bins) if isinstance(found, Envelope) else found
            yield transform.synthesize(vocoder.with_phase(magnitudes, spectra), piece).own_samples
            continue
        envelope = found if isinstance(found, Envelope) else harmonics.fit(np.square(found), pitch)
        if voice.f0 is not None:
            envelope = _revoiced(envelope, wanted[rows] > 0, unheard[rows])
        yield vocoder.generate(envelope, glottis, transform, piece).own_samples


def _revoiced(envelope: Envelope, voiced: Floats, unheard: Floats) -> Envelope:
    """With voicing where it is asked for, and nowhere else."""
    usual = harmonics.usual_noise(np.arange(envelope.power.shape[1], dtype=np.float32) * envelope.spacing)
    usual[:, 0] = 1
    shares = np.where(unheard[:, None], np.minimum(envelope.aperiodic, usual), envelope.aperiodic)
    return replace(envelope, aperiodic=np.where(voiced[:, None], shares, 1))
