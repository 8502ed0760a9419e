"""Speech from its parameters (section 3.2), a piece at a time and at the recording's own rate."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.signal.stft import Transform
from pat_tools.pat.vocoder import generation, harmonics, tuning
from pat_tools.pat.vocoder.harmonics import Envelope
from pat_tools.pat.vocoder.parameters import SpeechParameters

# What a model puts in the place of the measured envelope. It gets that envelope, its frames' pitch in bins
# and their numbers in the 10 ms tracks, and gives another envelope or magnitude spectra.
type Replacement = Callable[[Transform, Envelope, Floats, Indices], Envelope | Floats]


@dataclass(frozen=True)
class PitchTarget:
    """The pitch of generated speech: `f0` for each frame, or else the recording's, times `ratio`."""

    ratio: float = 1.0
    f0: Floats | None = None


def synthesize(
    parameters: SpeechParameters, target: PitchTarget | None, replacement: Replacement | None = None
) -> Iterator[Floats]:
    """Samples in the units of the parameters' stream. Without a `target`, they have its phase."""
    transform = harmonics.transform(parameters.stream.rate)
    bins = len(transform.frequencies)
    if target:
        f0 = tuning.sharpened(parameters.measured_f0) if target.f0 is None else target.f0
        wanted = parameters.on_frames(f0, transform)
        was_unvoiced = parameters.on_frames(parameters.f0, transform) == 0
        excitation = generation.Excitation.of(wanted * target.ratio, transform)
    for piece, pitch, measured, spectra, _ in parameters.envelopes(transform, generation.CONTEXT):
        rows, at = slice(piece.first, piece.first + piece.count), transform.nearest(piece, len(parameters.f0))
        found = replacement(transform, measured, pitch, at) if replacement else measured
        if not target:
            magnitudes = generation.magnitudes(found, pitch, bins) if isinstance(found, Envelope) else found
            yield transform.synthesize(generation.with_phase(magnitudes, spectra), piece).own_samples
            continue
        envelope = found if isinstance(found, Envelope) else harmonics.fit(np.square(found), pitch)
        if target.f0 is not None:
            envelope = _revoiced(envelope, wanted[rows] > 0, was_unvoiced[rows])
        yield generation.generate(envelope, excitation, transform, piece).own_samples


def _revoiced(envelope: Envelope, voiced: Floats, was_unvoiced: Floats) -> Envelope:
    """With voicing where it is asked for, and nowhere else."""
    typical = harmonics.typical_aperiodicity(
        np.arange(envelope.power.shape[1], dtype=np.float32) * envelope.spacing
    )
    typical[:, 0] = 1
    shares = np.where(was_unvoiced[:, None], np.minimum(envelope.aperiodic, typical), envelope.aperiodic)
    return replace(envelope, aperiodic=np.where(voiced[:, None], shares, 1))
