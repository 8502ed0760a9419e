"""How well scores tell targets from nontargets, by the measures of NIST's speaker evaluations."""

from typing import NamedTuple

import numpy as np

from pat_tools.dsp.arrays import Floats

TARGET_PRIOR = 0.01  # of minDCF, with equal costs, as in Kaldi's VoxCeleb recipe


class Detection(NamedTuple):
    eer: float  # a share, from 0 to 1
    min_dcf: float  # over the cost of rejecting every trial
    cllr: float  # bits


def error_rates(targets: Floats, nontargets: Floats) -> tuple[Floats, Floats]:
    """The shares of misses and of false alarms at every threshold, from the lowest."""
    thresholds = np.append(np.unique(np.concatenate([targets, nontargets])), np.inf)
    misses, rejected = (
        np.searchsorted(np.sort(each), thresholds) / len(each) for each in (targets, nontargets)
    )
    return misses, 1 - rejected


def detection(targets: Floats, nontargets: Floats) -> Detection:
    """The scores are natural log likelihood ratios."""
    misses, false_alarms = error_rates(targets, nontargets)
    costs = misses + false_alarms * (1 - TARGET_PRIOR) / TARGET_PRIOR
    nats = np.logaddexp(0, -targets).mean() + np.logaddexp(0, nontargets).mean()
    return Detection(
        float(np.interp(0, misses - false_alarms, misses)), float(costs.min()), float(nats / np.log(4))
    )
