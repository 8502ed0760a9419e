"""The default tracker on a live stream, where each row is decided from what has come so far.

The tube's window ends 30 ms after its centre. A row gives that frame and the one before it, so frames are
final after 30 and 40 ms in turn. The networks learn the resampler's 2 ms of delay with the rest.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, bounded
from pat_tools.dsp.blocks import History
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.live import GAIN, Hops, Resampler
from pat_tools.dsp.tracks.contour import HopConverter, PitchTrack
from pat_tools.pat.pitch import ranges
from pat_tools.pat.pitch.candidates import CANDIDATES, NEIGHBOURS, CandidateScorer
from pat_tools.pat.pitch.features import current, cycles
from pat_tools.pat.pitch.features.feature_set import STRIDE, FeatureSet
from pat_tools.pat.pitch.path import PathFinder, step_scores
from pat_tools.pat.pitch.ranges import Limits
from pat_tools.pat.pitch.tracker import TrackerNetworks, pitch_and_voicing
from pat_tools.pat.tube.live import LiveObservation, Past
from pat_tools.pat.tube.observation import PIECE, WhitenedObservation
from pat_tools.pat.tube.recording import Background, Recording
from pat_tools.pat.tube.settings import TubeSettings


def _framer(settings: TubeSettings, size: int) -> frames.Framer:
    """Its pieces end with the tube's window, or with that of the next frame's cycles."""
    step = settings.rate // frames.FRAME_RATE
    return frames.Framer(step, size, 0, 0, reach=max(settings.window // 2 - step, 2 * step))


def _whole_rows(count: int) -> int:
    """The frames that must be cut for rows to give `count`."""
    return STRIDE * (count // STRIDE + 1)


class LivePathFinder(PathFinder):
    """Its pieces must come in order. Each row's candidate is the end of the best path so far."""

    LAG = 1

    def __init__(self, scorer: CandidateScorer, feature_set: FeatureSet) -> None:
        super().__init__(scorer, feature_set)
        self._past_salience, self._past_rows = History(len(NEIGHBOURS) - 1), History(2)
        self._past_cycles = History(current.CUE_REACH + self.LAG)
        self._pitches, self._totals = np.zeros(CANDIDATES, np.intp), np.zeros(CANDIDATES)

    def observe(self, recording: Recording) -> Iterator[WhitenedObservation]:
        """A whole recording as it would be seen live, but in long pieces."""
        stream, past, framer = (
            recording.stream,
            Past(self.settings, None, STRIDE),
            _framer(self.settings, PIECE),
        )
        resampler = Resampler(stream.rate, self.settings.rate)
        for block in stream.blocks():
            for start in range(0, len(block), stream.rate):
                for piece in framer.push(resampler.push(block[start : start + stream.rate])):
                    yield LiveObservation(piece, past)
        for piece in framer.finish(_whole_rows(frames.frame_count(stream.duration))):
            yield LiveObservation(piece, past)

    def _slots(self, pitches: Indices, scores: Floats) -> Indices:
        steps, chosen = step_scores(self.settings), np.empty(pitches.shape[1], np.intp)
        for row, own in enumerate(pitches.T):
            totals = (
                np.maximum.reduce(steps[own[:, None], self._pitches] + self._totals, axis=1) + scores[:, row]
            )
            chosen[row] = best = totals.argmax()
            self._pitches, self._totals = own, totals - totals[best]
        return chosen

    def _along(
        self, observation: WhitenedObservation, own: Floats, likelihood: Floats, features: Floats
    ) -> tuple[Floats, Floats]:
        """Cycles are compared in the scored frame and the next, at the same rough pitch."""
        settings, held = self.settings, own.repeat(STRIDE)
        found = cycles.measure(observation.piece, settings.rate, settings.hertz(held))
        own, likelihood = self._past_rows(np.array([own, likelihood]).T).T
        positions = self._glide(own[1:], likelihood[1:])[1:]
        pitches = self._past_cycles((found.offsets + held * settings.midi_step).T).T
        pitches = np.concatenate(
            [pitches, pitches[:, -1:]], axis=1, out=np.empty((len(pitches), pitches.shape[1] + 1), np.float32)
        )
        semitones, rows = positions * settings.midi_step, own * settings.midi_step
        cues = current.fill_path(observation, found, pitches, semitones, rows, features)
        cues[current.TWO_AHEAD, self.LAG :: STRIDE] = 0  # That frame has not come yet.
        return positions, cues


class LiveTracking:
    """From blocks of samples at any `rate` to the frames that they make final, `hop` seconds apart."""

    def __init__(
        self,
        scorer: CandidateScorer,
        networks: TrackerNetworks,
        rate: int,
        hop: float,
        limits: Limits,
        background: Background | None,
    ) -> None:
        self._networks, self._rate, self._limits, settings = networks, rate, limits, scorer.settings
        self._hops, self._meter = Hops(Fraction(rate, frames.FRAME_RATE)), frames.PowerMeter(rate)
        self._resampler, self._framer = Resampler(rate, settings.rate), _framer(settings, STRIDE)
        self._past = Past(settings, background and background.scaled(GAIN), STRIDE)
        self._finder, self._network = LivePathFinder(scorer, networks.feature_set), networks.frames.stream()
        self._prior, self._converted = ranges.log_prior(settings, limits), HopConverter(hop)
        self._waiting: list[Floats] = []
        self._count, self._next, self._powers = (
            0,
            -LivePathFinder.LAG,
            np.zeros(LivePathFinder.LAG, np.float32),
        )

    def push(self, samples: Floats) -> PitchTrack:
        pieces = []
        for hop in self._hops.push(samples):
            self._waiting.append(hop)
            self._count += 1
            if self._count % STRIDE:  # Only every second hop completes a row.
                pieces += self._pieces()
        return self._converted(self._track(pieces, None))

    def finish(self) -> PitchTrack:
        self._waiting += self._hops.finish()
        count = frames.frame_count(self._hops.length / self._rate) if self._hops.length else 0
        pieces = self._pieces() if self._waiting else []
        self._powers = np.concatenate([self._powers, self._meter.finish(), np.zeros(STRIDE, np.float32)])
        pieces += self._framer.finish(_whole_rows(count)) if count else []
        return self._converted(self._track(pieces, count), is_last=True)

    def _pieces(self) -> list[frames.Piece]:
        samples, self._waiting = np.concatenate(self._waiting), []
        self._powers = np.concatenate([self._powers, self._meter.push(samples)])
        return self._framer.push(self._resampler.push(samples))

    def _track(self, pieces: list[frames.Piece], stop: int | None) -> PitchTrack:
        """The pieces' frames, but for those before the stream's first and from any `stop` on."""
        found = np.empty((3, len(pieces), STRIDE), np.float32)
        for number, piece in enumerate(pieces):
            observation = LiveObservation(piece, self._past)
            path = self._finder.path(self._networks.candidates, observation, None, self._prior)
            output = self._network(self._networks.inputs(path))
            f0, voicing = pitch_and_voicing(observation, path, output, self._limits)
            powers, self._powers = self._powers[:STRIDE], self._powers[STRIDE:]
            found[:, number] = (
                bounded(f0, *self._limits) * (voicing > 0.5),
                voicing,
                frames.decibels(powers, 1 / GAIN),
            )
        start, self._next = self._next, self._next + STRIDE * len(pieces)
        f0, voicing, energy = found.reshape(3, -1)[:, max(-start, 0) : None if stop is None else stop - start]
        return PitchTrack(
            frames.HOP, f0, voicing, energy, self._hops.length / self._rate, self._rate, max(start, 0)
        )
