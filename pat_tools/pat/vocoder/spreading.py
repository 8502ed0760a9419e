"""From the envelope at each harmonic to the bins and the frames that pyworld's arrays have."""

from collections.abc import Iterator

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded
from pat_tools.dsp.signal import frames
from pat_tools.pat.vocoder import harmonics
from pat_tools.pat.vocoder.arrays import NO_POWER, bin_count, density
from pat_tools.pat.vocoder.parameters import SpeechParameters

ROWS_AT_ONCE = 1000


def spectra(parameters: SpeechParameters, time: Floats, f0: Floats) -> Iterator[tuple[Floats, Floats]]:
    """The envelope and the aperiodicity at these times, which have this pitch, in blocks of rows."""
    stream = parameters.stream
    transform, count = harmonics.transform(stream.rate), bin_count(stream.rate)
    finer, scale = 2 * (count - 1) / transform.window, np.float32(stream.level**2 * density(transform))
    places = time * (stream.rate / transform.step)
    last = frames.frame_count(stream.duration, transform.step / stream.rate) - 1
    places = np.minimum(np.where(np.abs(places - np.rint(places)) < 1e-6, np.rint(places), places), last)
    for piece, pitch, _, power in parameters.spectra(transform, 1):
        voiced, unvoiced = np.flatnonzero(pitch), np.flatnonzero(pitch == 0)
        rows = np.argsort(np.concatenate([voiced, unvoiced]))  # The voiced frames come first in `levels`.
        levels = np.empty((piece.count, count), np.float32)
        noise = np.empty((len(voiced) + 1, count), np.float32)  # Its last row is for all unvoiced frames.
        noise[-1] = 1
        if len(unvoiced):
            logs = np.log(harmonics.fit_unvoiced(power[unvoiced]) * scale + np.float32(NO_POWER))
            _spread(logs, np.array([[harmonics.UNVOICED_SPACING * finer]]), levels[len(voiced) :])
        if len(voiced):
            envelope = harmonics.fit_voiced(power[voiced], pitch[voiced])
            logs, shares = (
                np.log(envelope.power * scale + np.float32(NO_POWER)),
                np.log(envelope.aperiodic) / 2,
            )
            # Below the first harmonic, where a lowered pitch will look, the envelope is level.
            shares[:, 0], logs[:, 0] = bounded(logs[:, 0] - logs[:, 1], -14, -1) / 2, logs[:, 1]
            _spread(logs, envelope.spacing * finer, levels[: len(voiced)])
            np.exp(_spread(shares, envelope.spacing * finer, noise[:-1]), out=noise[:-1])
            np.minimum(noise, 1, out=noise)

        first, stop = np.searchsorted(places, [piece.span.start, piece.span.stop])
        for start in range(first, stop, ROWS_AT_ONCE):
            some = slice(start, min(start + ROWS_AT_ONCE, stop))
            whole, parts = np.divmod(places[some] - piece.first, 1)
            left, right = rows.take(whole.astype(np.intp) + np.arange(2)[:, None], mode="clip")
            found = levels[left]
            if len(inner := np.flatnonzero(parts)):
                before, mixed = found[inner], levels[right[inner]]
                mixed -= before
                mixed *= parts[inner, None].astype(np.float32)
                found[inner] = np.add(mixed, before, out=mixed)
            nearer, other = np.where(parts < 0.5, [left, right], [right, left])
            chosen = np.where(f0[some] == 0, len(voiced), np.where(nearer < len(voiced), nearer, other))
            yield np.exp(found, out=found), noise.take(chosen, axis=0, mode="clip")


def _spread(columns: Floats, spacing: Floats, out: Floats) -> Floats:
    """Join each row's `columns`, which are its `spacing` apart, by straight lines. One spacing may serve all.

    Repeating each line's slope and intercept is several times quicker than `between`.
    """
    numbers, count = np.arange(columns.shape[1] + 1, dtype=np.float32), out.shape[1]
    starts = np.minimum(np.ceil(numbers * spacing), count).astype(np.intp)
    starts[:, -1] = count
    lengths, rises = starts[:, 1:] - starts[:, :-1], np.zeros_like(columns)
    np.subtract(columns[:, 1:], columns[:, :-1], out=rises[:, :-1])
    slopes, intercepts = (
        each.reshape(-1, lengths.size).repeat(lengths.ravel(), axis=1).reshape(out.shape)
        for each in (rises / spacing.astype(np.float32), columns - rises * numbers[:-1])
    )
    slopes *= np.arange(count, dtype=np.float32)
    return np.add(slopes, intercepts, out=out)
