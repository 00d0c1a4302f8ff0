"""The low-rank linearised SVM: a linear SVM on Nyström features."""

import math
from typing import Any, ClassVar

import numpy as np

from mbmo_solvers.checks import COUNT, Seed
from mbmo_solvers.compiled import compiled
from mbmo_solvers.kernel import Array, Matrix
from mbmo_solvers.nystroem import NystroemMap, kmeans_landmarks
from mbmo_solvers.svm.classifier import ClassWeight, KernelSVM
from mbmo_solvers.svm.examples import Examples
from mbmo_solvers.svm.model import Solution
from mbmo_solvers.svm.one_vs_one import Pairs
from mbmo_solvers.threads import Threads

_FULL_EPOCH_EVERY = 5  # epochs: the others skip the rows that are pressed against a bound


class LLSVM(KernelSVM):
    """The low-rank linearised SVM classifier of Zhang, Lan, Wang and Moerchen.

    It trains a linear SVM without a bias on Nyström features, by dual coordinate descent. It has the methods and
    attributes of `SMO`, with k-means centres for the support vectors.

    Parameters
    ----------
    C, gamma
        As for `SMO`.
    rank : int, default=512
        The number of k-means centres, which all classes share. A row gets at most this many features.
    tol : float, default=0.01
        Training stops when the projected gradients of an epoch span no more than this.
    max_epochs : int, default=30
        The largest number of epochs. It is normal to reach it: `converged_` is then false, without a warning.
    random_state : int, Generator or RandomState, default=None
        Seeds the centres, the order of the rows, and the folds of `probability`.
    class_weight, probability
        As for `SMO`.
    """

    _rules = KernelSVM._rules | {"rank": COUNT, "max_epochs": COUNT}
    _quick_settings: ClassVar[dict[str, Any]] = {"rank": 4}
    _warning = None

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        rank: int = 512,
        tol: float = 0.01,
        max_epochs: int = 30,
        random_state: Seed = None,
        *,
        class_weight: ClassWeight = None,
        probability: bool = False,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.rank = rank
        self.tol = tol
        self.max_epochs = max_epochs
        self.random_state = random_state
        self.class_weight = class_weight
        self.probability = probability

    def _solve_pairs(
        self, pairs: Pairs, rng: np.random.Generator, threads: Threads
    ) -> tuple[Matrix, dict[int, Solution]]:
        X = pairs.examples.X
        feature_map = NystroemMap.on(kmeans_landmarks(X, self.rank, rng), self.gamma_)
        features = feature_map.transform(X, np.float32)
        solutions = {}
        for number in pairs.numbers:
            rows, pair = pairs.problem(number)
            w, converged = self._descend(features, rows, pair, rng)
            beta = feature_map.whitening @ w
            solutions[number] = Solution(np.arange(len(beta)), beta, converged=converged)
        return feature_map.landmarks, solutions

    def _descend(
        self, features: Array, rows: Array, pair: Examples, rng: np.random.Generator
    ) -> tuple[Array, bool]:
        y, C = pair.y, float(self.C) * pair.weights
        a, gradient, w = np.zeros(len(y)), np.zeros(len(y)), np.zeros(features.shape[1])
        late_sum, late_epochs = np.zeros_like(w), math.ceil(self.max_epochs / 2)
        span = 0.0
        for epoch in range(self.max_epochs):
            # Shrinking: most epochs skip the rows that were last seen pressed firmly against a bound.
            is_full = epoch % _FULL_EPOCH_EVERY == 0 or span <= self.tol
            pressure = np.where(a == 0, gradient, 0) - np.where(a == C, gradient, 0)
            order = rng.permutation(len(y) if is_full else np.flatnonzero(pressure <= span / 10))
            span = _epoch(features, rows, y, order, C, a, gradient, w)
            if is_full and span <= self.tol:
                return w, True
            if epoch >= self.max_epochs - late_epochs:
                late_sum += w
        # At large C the iterates still jump around the optimum. Their mean is much nearer than the last.
        return late_sum / late_epochs, False


@compiled
def _epoch(
    features: Array, rows: Array, y: Array, order: Array, C: Array, a: Array, gradients: Array, w: Array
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
        if squared_norm == 0 or (a[i] == 0 and gradient >= 0) or (a[i] == C[i] and gradient <= 0):
            continue
        highest, lowest = max(highest, gradient), min(lowest, gradient)
        target = min(max(a[i] - gradient / squared_norm, 0.0), C[i])
        step, a[i] = (target - a[i]) * y[i], target
        for k in range(len(w)):
            w[k] += step * row[k]
    return highest - lowest
