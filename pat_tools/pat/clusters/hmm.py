"""The default model's clusters: chains of Gaussian states, and their envelopes for synthesis."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, bounded, extend, smoothed
from pat_tools.dsp.learning import gaussians
from pat_tools.dsp.paths import chains, decoder
from pat_tools.pat.clusters.features import (
    BANDS,
    CEPSTRA,
    FEATURES,
    NOISE_BANDS,
    SURROUNDINGS,
    EnvelopeFeatures,
    MeanEnvelope,
    to_cepstra,
)

STATES = 3  # so no cluster is shorter than 30 ms
# Neighbouring frames are far from independent, so each counts for this much against the transitions.
FRAME_WEIGHT = 0.5
LEAST_VARIANCE = 0.2  # a few steady vowels would otherwise make the model too sure
UNSEEN = 0.1  # the prior count of every transition
IDLE = 1e-9  # the share of a cluster that this speech did not need, and other speech may
FORBIDDEN = -1e4
MISSING_BAND_VARIANCE = 1e3
PIECE, CONTEXT = 6000, 100
# A state's shape follows the gain, up to so many standard deviations from its mean in training.
GAIN_REACH = 2.5
GAIN_RIDGE, QUIETEST_DB = 1.0, -50.0
# Means over bands and frames blunt the formants. Each band moves so much further from its neighbours.
SHARPENING, SHARPEST_DB = 0.7, 4.0
SMOOTHING = 0.15  # the weight of each neighbouring frame in a synthesized envelope


@dataclass(frozen=True)
class Statistics:
    objective: float
    features: Floats  # (states, FEATURES + 1): sums, and the count
    squares: Floats  # (FEATURES, FEATURES)
    stays: Floats  # (states, 2): frames that stay, and that leave
    moves: Floats  # (clusters, clusters)
    shapes: Floats  # (states, 2 x (BANDS + 1) + 1): sums of v = (shape, gain) and of v x gain, and the count
    aperiodic: Floats  # (states, NOISE_BANDS + 1): sums over the voiced frames, and their count

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class ClusterHmm:
    """`sizes` gives the shapes. The first five fields describe the training speech as a whole."""

    mean_cepstra: Floats
    mean_shape: Floats
    occupied: Floats
    mean_pitch: Floats
    pitch_slope: Floats  # of the cepstra, per octave
    shares: Floats  # of the training frames. A cluster with none is never chosen.
    voicing: Floats  # the log probability of an unvoiced and of a voiced frame
    means: Floats
    covariance: Floats
    stays: Floats
    moves: Floats
    shapes: Floats
    gains: Floats  # the mean and the standard deviation, in dB from the speech level
    gain_slopes: Floats  # of the shapes
    aperiodic: Floats

    @staticmethod
    def sizes(count: int) -> dict[str, tuple[int, ...]]:
        """The shape of each field."""
        whole = {"mean_cepstra": (CEPSTRA,), "mean_shape": (BANDS,), "occupied": (BANDS,), "mean_pitch": (1,)}
        whole |= {"pitch_slope": (CEPSTRA,)}
        widths = {
            "means": FEATURES,
            "shapes": BANDS,
            "gains": 2,
            "gain_slopes": BANDS,
            "aperiodic": NOISE_BANDS,
        }
        each = {"shares": (count,), "voicing": (count, 2), "stays": (count, STATES), "moves": (count, count)}
        states = {name: (count * STATES, width) for name, width in widths.items()}
        return {"covariance": (FEATURES, FEATURES), **whole, **each, **states}

    @property
    def corpus_mean(self) -> MeanEnvelope:
        return MeanEnvelope(
            self.mean_cepstra, self.mean_shape, float(np.log2(self.mean_pitch[0])), self.occupied > 0
        )

    def features(self, envelopes: EnvelopeFeatures) -> Floats:
        return envelopes.features(self.corpus_mean, self.pitch_slope)

    def decode(self, envelopes: EnvelopeFeatures) -> Indices:
        """Each frame's state on the best path."""

        def scores(start: int) -> Floats:
            first = max(start - SURROUNDINGS, 0)
            part = envelopes.part(slice(first, start + PIECE + SURROUNDINGS))
            return self._scores(part, self.features(part))[start - first :][:PIECE]

        search = partial(chains.best_path, stays=self.stays, moves=self.moves)
        return decoder.decode(search, map(scores, range(0, len(envelopes.f0), PIECE)), PIECE, CONTEXT)

    def _scores(self, envelopes: EnvelopeFeatures, features: Floats) -> Floats:
        covariance = self.covariance
        if (missing := envelopes.mean.occupied != self.corpus_mean.occupied).any():  # as in telephone speech
            missing_rows = to_cepstra()[missing]
            extra_variance = MISSING_BAND_VARIANCE * missing_rows.T @ missing_rows
            covariance = covariance.copy()
            covariance[:CEPSTRA, :CEPSTRA] += extra_variance
            covariance[-CEPSTRA:, -CEPSTRA:] += extra_variance
        scores = gaussians.log_likelihood(features, self.means, covariance).reshape(len(features), -1, STATES)
        scores *= FRAME_WEIGHT
        prior = self.voicing.T + 10 * FORBIDDEN * (self.shares == 0)
        scores += prior[(envelopes.f0 > 0).astype(np.intp), :, None]
        return scores

    def expect(
        self, envelopes: EnvelopeFeatures, given: Indices | None, *, skip_unvoiced: bool = False
    ) -> Statistics:
        """The E-step, along the best path or through the `given` clusters, where -1 leaves a frame out."""
        parts = []
        for start in range(0, len(envelopes.f0), PIECE):
            part = envelopes.part(span := slice(start, start + PIECE))
            scores = self._scores(part, features := self.features(part))
            if given is None:
                path = chains.best_path(scores, self.stays, self.moves)
            else:
                path = chains.spread_evenly(given[span], STATES)
            path[(part.f0 == 0) & skip_unvoiced] = -1
            parts.append(self._accumulate(part, features, scores, path))
        return sum(parts[1:], parts[0])

    def _accumulate(
        self, envelopes: EnvelopeFeatures, features: Floats, scores: Floats, path: Indices
    ) -> Statistics:
        count, rows, ones = len(self.means), np.flatnonzero(path >= 0), np.ones((len(path), 1), np.float32)
        linked = (path[:-1] >= 0) & (path[1:] >= 0)
        before, after = path[:-1][linked], path[1:][linked]
        stays = np.bincount(2 * before + (before != after), minlength=2 * count).reshape(-1, 2)
        moves, crossing = np.zeros_like(self.moves), (before // STATES != after // STATES) | (after < before)
        np.add.at(moves, (before[crossing] // STATES, after[crossing] // STATES), 1)
        objective = scores.reshape(len(path), -1)[rows, path[rows]].sum() + self._transitions(stays, moves)
        # Speech is made from the clusters alone, so the shapes are those of the thirds of each run.
        thirds, gain = chains.spread_evenly(path // STATES, STATES), _relative(envelopes.loudness)
        shapes = np.hstack([envelopes.shapes - envelopes.channel_offset(self.corpus_mean), gain])
        return Statistics(
            float(objective),
            chains.sums(np.hstack([features, ones]), path, count),
            features[rows].T.astype(np.float64) @ features[rows],
            stays,
            moves,
            chains.sums(np.hstack([shapes, shapes * gain, ones]), thirds, count),
            chains.sums(
                np.hstack([envelopes.aperiodic, ones]), np.where(envelopes.f0 > 0, thirds, -1), count
            ),
        )

    def _transitions(self, stays: Floats, moves: Floats) -> float:
        """The log probability of these counts of transitions."""
        probabilities = np.column_stack([self.stays.ravel(), 1 - self.stays.ravel()])
        return float((stays * np.log(probabilities)).sum() + (moves * np.log(self.moves)).sum())

    @property
    def log_prior(self) -> float:
        """The log prior of the transitions. With it added, the objective never falls."""
        return self._transitions(np.array(UNSEEN), np.array(UNSEEN))

    def updated(self, total: Statistics, *, learn_voicing: bool = False) -> ClusterHmm:
        """The M-step. A state that got no frames stays as it was."""
        frames = total.features[:, -1].reshape(-1, STATES).sum(axis=1)
        if not frames.any():
            return self
        means = _means(total.features, self.means)
        scatter = (total.squares - total.features[:, :-1].T @ means) / frames.sum()
        stays, moves = total.stays + UNSEEN, total.moves + UNSEEN

        counts, moments = total.shapes[:, -1:], _means(total.shapes, np.zeros_like(total.shapes[:, 1:]))
        shapes, gain, with_gain, gain_square = np.split(moments, [BANDS, BANDS + 1, 2 * BANDS + 1], axis=1)
        variance = np.maximum(gain_square - gain**2, 0)
        slopes = counts * (with_gain - shapes * gain) / (counts * variance + GAIN_RIDGE)
        voiced = (total.aperiodic[:, -1].reshape(-1, STATES).sum(axis=1) + 1) / (frames + 2)
        return replace(
            self,
            shares=np.maximum(frames / frames.sum(), IDLE * (self.shares > 0)),
            voicing=np.where(learn_voicing & (frames > 0), np.log([1 - voiced, voiced]), self.voicing.T).T,
            means=means,
            covariance=gaussians.floored(scatter, LEAST_VARIANCE),
            stays=(stays[:, 0] / stays.sum(axis=1)).reshape(-1, STATES),
            moves=moves / moves.sum(axis=1, keepdims=True),
            shapes=np.where(counts > 0, shapes, self.shapes),
            gains=np.where(counts > 0, np.hstack([gain, np.sqrt(variance)]), self.gains),
            gain_slopes=np.where(counts > 0, slopes, self.gain_slopes),
            aperiodic=_means(total.aperiodic, self.aperiodic),
        )

    def envelopes(self, thirds: Indices, loudness: Floats) -> tuple[Floats, Floats]:
        """mu of eq. 27 for each frame: band levels, and the noise's share, in dB."""
        mean, reach = self.gains[thirds, :1], GAIN_REACH * self.gains[thirds, 1:]
        shapes = self.shapes[thirds] + self.gain_slopes[thirds] * np.clip(
            _relative(loudness) - mean, -reach, reach
        )
        shapes -= bounded(SHARPENING * _second_difference(shapes.T).T, -SHARPEST_DB, SHARPEST_DB)
        return _smoothed(shapes), _smoothed(self.aperiodic[thirds])


def _relative(loudness: Floats) -> Floats:
    return bounded(loudness, QUIETEST_DB, 10)[:, None]


def _means(sums: Floats, otherwise: Floats) -> Floats:
    """The means, from sums whose last column is their count."""
    counts = sums[:, -1:]
    return np.where(counts > 0, sums[:, :-1] / np.maximum(counts, 1), otherwise)


def _second_difference(rows: Floats) -> Floats:
    wide = extend(rows, 1)
    difference: Floats = wide[2:] + wide[:-2] - 2 * rows
    return difference


def _smoothed(rows: Floats) -> Floats:
    return smoothed(rows, SMOOTHING).astype(np.float32)
