"""The space in which one speaker's frames are matched with another's, and the search in it."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, extend
from pat_tools.dsp.levels.bandwidth import in_bands
from pat_tools.dsp.paths import chains
from pat_tools.dsp.signal import mel
from pat_tools.dsp.signal.frames import HOP
from pat_tools.lsp.analysis import BANDS

CEPSTRA = 13
WEIGHTS = np.append(1.5, np.linspace(1.5, 0.6, CEPSTRA - 1)).astype(np.float32)
DELTA = 0.35
STEPS = np.array([-4, -2, -1, 0, 1, 2, 4])  # of HOP: the inner ones give a slope, and the outer ones context
CONTEXT_CEPSTRA, CONTEXT_WEIGHT = 8, 0.6
FEATURES = 2 * (CEPSTRA + CONTEXT_CEPSTRA)
NEIGHBOURS = 4
# The cost of matching a phone other than the label's, and of one that is labelled BOUNDARY frames away.
OTHER_PHONE, NEAR_PHONE, BOUNDARY = 40.0, 3.0, 1
SCORES_AT_ONCE = 2**18
MISSING_DB = 75  # under the strongest band


@cache
def cosines(bandwidth: int) -> Floats:
    """Shape (BANDS, CEPSTRA): a basis for the first `bandwidth` bands, and zero above."""
    basis = mel.dct(bandwidth, CEPSTRA)
    return np.pad(basis, ((0, BANDS - bandwidth), (0, 0))).astype(np.float32)


@cache
def detail(bandwidth: int) -> Floats:
    """The matrix that leaves of the first `bandwidth` levels what their cepstra do not hold."""
    basis = cosines(bandwidth)
    return np.asarray(np.diag(np.arange(BANDS) < bandwidth) - basis @ basis.T / bandwidth, np.float32)


def bandwidth(levels: Floats) -> int:
    """How many bands these frames reach."""
    power = np.square(10 ** (levels / 20)).sum(axis=0)
    return max(in_bands(power, MISSING_DB), CEPSTRA)


def features(cepstra: Floats, at: Indices, hop: float = HOP) -> Floats:
    """The features of the frames `at`, from normalized cepstra of shape (..., frames, CEPSTRA)."""
    steps, mixing = _mixing(hop)
    around = cepstra.take(at[:, None] + steps, axis=-2, mode="clip")
    rows: Floats = around.reshape(*around.shape[:-2], -1) @ mixing
    return rows


@cache
def _mixing(hop: float) -> tuple[Indices, Floats]:
    """The frames around one that give its features, and the matrix. STEPS are read between the frames."""
    reach = math.ceil(STEPS[-1] * HOP / hop)
    steps = np.arange(-reach, reach + 1)
    shares = np.array([np.interp(STEPS * HOP / hop, steps, own) for own in np.eye(len(steps))])
    own, context = np.diag(WEIGHTS), CONTEXT_WEIGHT * np.diag(WEIGHTS)[:, :CONTEXT_CEPSTRA]
    parts = (
        (STEPS == 0, own),
        (np.sign(STEPS) * (abs(STEPS) <= 2), DELTA * own),
        (STEPS < -2, context),
        (STEPS > 2, context),
    )
    return steps, np.hstack(
        [np.kron((shares @ used)[:, None], part) for used, part in parts], dtype=np.float32
    )


def _queries(rows: Floats) -> Floats:
    return np.concatenate([rows, np.ones_like(rows[..., :1])], axis=-1)


def _keys(rows: Floats) -> Floats:
    """Keys whose product with a query is minus the squared distance, up to a constant."""
    return np.ascontiguousarray(np.column_stack([2 * rows, -np.vecdot(rows, rows)]).T)


@dataclass(frozen=True)
class FrameBank:
    """A voice's frames, in shapes (NEIGHBOURS, columns, ...).

    Each HMM state fills some columns. Each row is from another part of the training speech, so that the
    nearest frames in the rows are not those of one token.
    """

    features: Floats
    levels: Floats
    states: Indices  # of the columns, in order, as phone x states + place
    places: int  # states for each phone
    bandwidth: int  # how many bands the training speech had
    centre: Floats  # of its cepstra
    spread: Floats

    @cached_property
    def _keys(self) -> Floats:
        return _keys(self.features.reshape(-1, FEATURES))

    @cached_property
    def _centroids(self) -> tuple[Floats, Indices]:
        """The keys of each state's mean frame, and its phone."""
        starts, lengths = chains.runs(self.states)
        means = np.add.reduceat(self.features.mean(axis=0), starts) / lengths[:, None].astype(np.float32)
        return _keys(means), self.states[starts] // self.places

    @cached_property
    def _cepstra(self) -> Floats:
        return self.features[..., :CEPSTRA] / WEIGHTS

    def cepstra(self, found: Indices) -> Floats:
        return self.mean(self._cepstra, found)

    def to_cepstra(self, bandwidth: int) -> Floats:
        """The matrix from band levels to cepstra. Bands that a source lacks are predicted from the rest."""
        matrix = cosines(self.bandwidth) / np.float32(self.bandwidth)
        if bandwidth < self.bandwidth:
            known, missing = (
                self._covariance[:bandwidth, :bandwidth],
                self._covariance[:bandwidth, bandwidth:],
            )
            matrix[:bandwidth] += (
                np.linalg.solve(known + 10 * np.eye(bandwidth), missing) @ matrix[bandwidth:]
            )
            matrix[bandwidth:] = 0
        return matrix

    @cached_property
    def _covariance(self) -> Floats:
        return np.cov(self.levels.reshape(-1, BANDS).T)

    def costs(self, phones: Indices) -> Floats | None:
        """The cost of each phone in each of a run of frames. A frame of phone -1 may match any."""
        if phones.max() < 0:
            return None
        rows, padded = np.arange(len(phones)), extend(phones, BOUNDARY)
        table = np.full(
            (len(rows), max(self.states.max() // self.places, phones.max()) + 2), OTHER_PHONE, np.float32
        )
        table[rows, padded[: len(rows)]] = table[rows, padded[-len(rows) :]] = NEAR_PHONE
        table[rows, phones], table[phones < 0] = 0, 0
        return table

    def misfit(self, rows: Floats, costs: Floats | None) -> Floats:
        """For rows of any shape, the squared distance to the nearest state, with its phone's cost."""
        keys, phones = self._centroids
        scores = _queries(rows) @ keys
        if costs is not None:
            scores -= costs[:, phones]
        distances: Floats = np.vecdot(rows, rows) - scores.max(axis=-1)
        return distances

    def nearest(self, rows: Floats, costs: Floats | None, count: int) -> Indices:
        """For each row, the nearest frame in each of the bank's first `count` rows."""
        columns, phones, queries = len(self.states), self.states // self.places, _queries(rows)
        found, step = np.empty((len(rows), count), np.intp), max(SCORES_AT_ONCE // (count * columns), 1)
        repeats = np.bincount(phones, minlength=0 if costs is None else costs.shape[1])
        for some in (slice(start, start + step) for start in range(0, len(rows), step)):
            scores = (queries[some] @ self._keys[:, : count * columns]).reshape(-1, count, columns)
            if costs is not None:
                scores -= costs[some].repeat(repeats, axis=1)[:, None]
            found[some] = scores.argmax(axis=2)
        return found + np.arange(count) * columns

    def mean(self, values: Floats, found: Indices) -> Floats:
        """The mean of one of the bank's arrays over the frames that `nearest` found."""
        mean: Floats = values.reshape(-1, values.shape[2]).take(found.T, axis=0).mean(axis=0)
        return mean
