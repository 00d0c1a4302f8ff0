"""The low-rank linearised SVM: a linear SVM on Nyström features."""

import math
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from mbmo_solvers.compiled import compiled
from mbmo_solvers.kernel import Array, Matrix
from mbmo_solvers.nystroem import NystroemMap, kmeans_landmarks
from mbmo_solvers.svm.base import KernelSVM, Pairs, Solution
from mbmo_solvers.svm.checks import Seed

_FULL_EPOCH_EVERY = 5


class LLSVM(KernelSVM):
    """The low-rank linearised SVM of Zhang, Lan, Wang and Moerchen. It has no bias.

    `rank` k-means centres, shared by all classes, give each row at most `rank` features. Dual coordinate
    descent then runs for `max_epochs`, or until an epoch's projected gradients span at most `tol`. The
    epochs are a budget, normally used up: that clears `converged_`, and is no cause for a warning.
    """

    _kinds = KernelSVM._kinds | {"rank": (Integral, None), "max_epochs": (Integral, None)}
    _quick_settings: ClassVar[dict[str, Any]] = {"rank": 4}
    _warns_at_cap = False

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        rank: int = 512,
        tol: float = 0.01,
        max_epochs: int = 30,
        random_state: Seed = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.rank = rank
        self.tol = tol
        self.max_epochs = max_epochs
        self.random_state = random_state

    def _train(self, X: Matrix, pairs: Pairs, rng: np.random.Generator) -> tuple[Matrix, list[Solution]]:
        feature_map = NystroemMap.on(kmeans_landmarks(X, self.rank, rng), self.gamma_)
        features = feature_map.transform(X, np.float32)
        solutions = []
        for rows, y in pairs:
            w, converged = self._descend(features, rows, y, rng)
            beta = feature_map.whitening @ w
            solutions.append(Solution(np.arange(len(beta)), beta, converged=converged))
        return feature_map.landmarks, solutions

    def _descend(
        self, features: Array, rows: Array, y: Array, rng: np.random.Generator
    ) -> tuple[Array, bool]:
        a, gradient, w = np.zeros(len(y)), np.zeros(len(y)), np.zeros(features.shape[1])
        late_sum, late_epochs = np.zeros_like(w), math.ceil(self.max_epochs / 2)
        span = 0.0
        for epoch in range(self.max_epochs):
            # Shrinking: most epochs skip the rows that were last seen pressed firmly against a bound.
            is_full = epoch % _FULL_EPOCH_EVERY == 0 or span <= self.tol
            pressure = np.where(a == 0, gradient, 0) - np.where(a == self.C, gradient, 0)
            order = rng.permutation(len(y) if is_full else np.flatnonzero(pressure <= span / 10))
            span = _epoch(features, rows, y, order, float(self.C), a, gradient, w)
            if is_full and span <= self.tol:
                return w, True
            if epoch >= self.max_epochs - late_epochs:
                late_sum += w
        # At large C the iterates still jump around the optimum. Their mean is much nearer than the last.
        return late_sum / late_epochs, False


@compiled
def _epoch(
    features: Array, rows: Array, y: Array, order: Array, C: float, a: Array, gradients: Array, w: Array
) -> float:
    """Optimise each aᵢ in turn, keeping w = Σ aᵢyᵢFᵢ. Return the span of the projected gradients and zero."""
    highest = lowest = 0.0
    for i in order:
        row = features[rows[i]]
        score = squared_norm = 0.0
        for k in range(len(w)):
            value = np.float64(row[k])
            score += value * w[k]
            squared_norm += value * value
        gradient = gradients[i] = y[i] * score - 1
        if squared_norm == 0 or (a[i] == 0 and gradient >= 0) or (a[i] == C and gradient <= 0):
            continue
        highest, lowest = max(highest, gradient), min(lowest, gradient)
        target = min(max(a[i] - gradient / squared_norm, 0.0), C)
        step, a[i] = (target - a[i]) * y[i], target
        for k in range(len(w)):
            w[k] += step * row[k]
    return highest - lowest
