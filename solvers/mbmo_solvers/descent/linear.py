"""Multinomial logistic regression on fixed features, which is what the kernel model comes down to."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mbmo_solvers.descent.objective import Floats, Objective, Point, Rows
from mbmo_solvers.descent.softmax import CrossEntropy

# A matrix product first repacks the features, so up to here a matrix-vector product per class is faster.
_MOST_CLASSES_ONE_BY_ONE = 3
_POWER_ITERATIONS = 30  # the most for estimating the Lipschitz constant
_POWER_TOLERANCE = 1e-4  # the relative change at which that estimate has converged


@dataclass(frozen=True)
class ClassGroup:
    """Classes whose scores are linear in the same features, and their place in the flat weights."""

    classes: list[int]
    weights: slice

    def matrix(self, weights: Floats) -> Floats:
        """The group's weights as a (classes, features) view."""
        return weights[self.weights].reshape(len(self.classes), -1)


@dataclass(slots=True)
class ScoredPoint(Point):
    scores: Floats


class LinearObjective(Objective):
    """Cross-entropy + α·‖weights‖², given one (rows, features) matrix for each group of classes."""

    def __init__(self, groups: list[ClassGroup], features: list[Floats], labels: Rows, alpha: float) -> None:
        self._groups, self._features, self._labels, self._alpha = groups, features, labels, alpha
        self.n_rows = len(labels)
        self._n_classes = sum(len(group.classes) for group in groups)

    def at(self, weights: Floats, rows: Rows | None = None) -> ScoredPoint:
        features = self._features if rows is None else [f.take(rows, axis=0) for f in self._features]
        labels = self._labels if rows is None else self._labels[rows]
        scores = np.empty((self._n_classes, len(labels)), weights.dtype)
        for group, matrix in zip(self._groups, features, strict=True):
            scores[group.classes] = _combine(group.matrix(weights), matrix.T)
        return self._point(weights, scores, features, labels)

    def along(self, start: Point, end: Point) -> Callable[[float], Point]:
        """The scores are linear in the weights, so a trial step needs no product with the features."""
        assert isinstance(start, ScoredPoint) and isinstance(end, ScoredPoint)
        direction, score_change = end.weights - start.weights, end.scores - start.scores
        return lambda step: self._point(
            start.weights + step * direction, start.scores + step * score_change, self._features, self._labels
        )

    def lipschitz_constant(self) -> float:
        """L = ½·λmax(ΦᵀΦ)/n + 2α bounds the curvature, as a softmax's is at most ½ (Böhning's bound)."""
        largest = max(map(_largest_squared_singular_value, self._features))
        return 0.5 * largest / self.n_rows + 2 * self._alpha

    def _point(self, weights: Floats, scores: Floats, features: list[Floats], labels: Rows) -> ScoredPoint:
        entropy = CrossEntropy(scores, labels)

        def gradient() -> Floats:
            residuals, total = entropy.gradient(), 2 * self._alpha * weights
            for group, matrix in zip(self._groups, features, strict=True):
                group.matrix(total)[:] += _combine(residuals[group.classes], matrix)
            return total

        return ScoredPoint(weights, entropy.loss + self._alpha * float(weights @ weights), gradient, scores)


def _combine(by_class: Floats, features: Floats) -> Floats:
    """by_class @ features, in the order that BLAS does fastest."""
    if len(by_class) <= _MOST_CLASSES_ONE_BY_ONE:
        return np.array([row @ features for row in by_class])
    return (features.T @ by_class.T).T


def _largest_squared_singular_value(features: Floats) -> float:
    # A kernel matrix has no negative entries, so a constant vector starts close to its top eigenvector.
    by_row, estimate = np.ones(len(features), features.dtype), 0.0
    for _ in range(_POWER_ITERATIONS):
        by_feature = (by_row / np.linalg.norm(by_row)) @ features
        previous, estimate = estimate, float(by_feature @ by_feature)
        if estimate - previous <= _POWER_TOLERANCE * estimate:
            break
        by_row = features @ by_feature
    return estimate
