"""Scores among several enrolled speakers, who are each other's cohort (Rosenberg et al. 1992)."""

from collections.abc import Sequence

import numpy as np

from pat_tools.dsp.arrays import Floats, Mask
from pat_tools.gmm.background.model import Background, Statistics

SAME_SPEAKER = 10.0  # Two models whose score is over this may be one speaker's, and are not rivals.
LIKELY = -2.0  # A model that scores less than this is too weak a rival to be worth that check.


class Cohort:
    """Without `rivals`, each speaker is scored as if there were no others."""

    def __init__(
        self, background: Background, speakers: Sequence[Statistics], *, rivals: bool = True
    ) -> None:
        self._background, self._speakers, self._has_rivals = (
            background,
            speakers,
            rivals and len(speakers) > 1,
        )
        self._enrolments = background.enrolments(speakers)
        self._others: dict[int, Mask] = {}

    @property
    def cache_key(self) -> object:
        return self._background.calibration, self._speakers, self._has_rivals

    def scores(self, test: Statistics) -> Floats:
        """The log odds that it is each speaker, and neither a stranger nor another of these."""
        alone = self._alone(test)
        if not self._has_rivals:
            return alone
        odds = np.exp(np.minimum(alone, 300))
        weak = odds * (alone <= LIKELY)
        rivals = weak.sum() - weak
        for each in np.flatnonzero(alone > LIKELY).tolist():
            rivals += odds[each] * self._is_other(each)
        found: Floats = alone - np.log1p(rivals)
        return found

    def _alone(self, test: Statistics) -> Floats:
        return self._background.scores(self._enrolments, self._background.prepared(test)).astype(np.float64)

    def _is_other(self, number: int) -> Mask:
        if number not in self._others:
            self._others[number] = self._alone(self._speakers[number]) <= SAME_SPEAKER
            self._others[number][number] = False
        return self._others[number]
