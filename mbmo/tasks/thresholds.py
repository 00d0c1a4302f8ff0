"""Decision thresholds for two classes. A row is called positive if its score is at least the threshold."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mbmo.arrays import Array, Mask

PARTS = 5  # parts of the rows, each of which is decided by a threshold from the others


class Roc(NamedTuple):
    """The ROC curve. Point k calls the k highest distinct scores positive, so the first point calls none."""

    scores: Array  # (k,), descending
    true_positives: Array  # (k + 1,), as sums of weights
    false_positives: Array

    @classmethod
    def of(cls, scores: Array, is_positive: Mask, weights: Array) -> "Roc":
        negated, place = np.unique(-scores, return_inverse=True)
        found = [np.bincount(place + 1, weights * side).cumsum() for side in (is_positive, ~is_positive)]
        return cls(-negated, *found)


Merit = Callable[[Roc], Array]  # of each point of the curve, 1 at best


def f1_merit(roc: Roc) -> Array:
    called, positives = roc.true_positives + roc.false_positives, roc.true_positives[-1]
    return np.asarray(2 * roc.true_positives / (called + (positives or 1)))


def balanced_merit(roc: Roc) -> Array:
    true_positive_rate, false_positive_rate = rates(roc)
    return true_positive_rate - false_positive_rate


def rates(roc: Roc) -> list[Array]:
    """The true and the false positive rates."""
    return [found / (found[-1] or 1) for found in (roc.true_positives, roc.false_positives)]


def best_threshold(merit: Merit, scores: Array, is_positive: Mask, weights: Array) -> float:
    """The middle one of the thresholds within a standard error of the best merit, since the best leads by luck."""
    roc = Roc.of(scores, is_positive, weights)
    between = roc.scores[:-1] / 2 + roc.scores[1:] / 2
    thresholds = np.r_[np.nextafter(roc.scores[0], np.inf), between, roc.scores[-1]]
    best = (merits := merit(roc)).max()
    near = thresholds[merits >= best - np.sqrt(max(best * (1 - best), 0) / max(is_positive.sum(), 1))]
    return float(near[len(near) // 2])


def cross_fitted_decisions(merit: Merit, scores: Array, is_positive: Mask, weights: Array) -> Mask:
    """Which rows are called positive, each by a threshold tuned on other rows so that no score is flattered."""
    if len(scores) < PARTS:
        return np.zeros(len(scores), dtype=bool)
    part = np.arange(len(scores)) * PARTS // len(scores)  # runs of validation rows are stratified
    thresholds = [
        best_threshold(merit, scores[others], is_positive[others], weights[others])
        for others in part != np.arange(PARTS)[:, None]
    ]
    return np.asarray(scores >= np.take(thresholds, part))
