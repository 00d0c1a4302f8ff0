"""SVMperf's cutting-plane subspace pursuit: a cutting-plane SVM on a small basis that it learns as it goes.

A cut is a set V of rows. With vᵢ = yᵢ/n on V and 0 elsewhere, its offset is c = |V|/n and its projection
is p = Fᵀv. It bounds the mean hinge loss of every w from below, by c − pᵀw.
"""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import psutil

from mbmo_solvers.kernel import Array, Matrix, centre_of, embed
from mbmo_solvers.precision import precision_for_hinge_loss
from mbmo_solvers.svm.base import KernelSVM, Pairs, Solution
from mbmo_solvers.svm.cache import Rows
from mbmo_solvers.svm.checks import Seed
from mbmo_solvers.svm.dual import Dual, optimise
from mbmo_solvers.svm.learned_basis import LearnedBasis

_IDLE_ROUNDS = 5  # after which a cut without weight is dropped
_MOST_ROUNDS = 10_000  # beyond one per basis vector
_STEPS_PER_ROUND = 10_000
_FINEST_FLOAT32_TOL = 0.01


class Cuts:
    """The stored cuts, and the dual over them: max Σ λc − ½‖Σ λp‖² with λ ≥ 0 and Σλ = Cn.

    The first cut is the empty one, which takes the weight that the others leave.
    """

    def __init__(self, y: Array, C: float) -> None:
        self._full_v = y / len(y)
        self.row_sets = [np.zeros(len(y), bool)]
        self.offsets, self.projections = np.zeros(1), np.zeros((1, 0))
        self.weights, self._idle = np.array([C * len(y)], float), np.zeros(1, int)

    def v(self, cut: int) -> Array:
        return np.asarray(self._full_v * self.row_sets[cut])

    def add(self, row_set: Array, features: Array) -> None:
        self.row_sets.append(row_set)
        self.offsets = np.append(self.offsets, row_set.mean())
        self.projections = np.vstack([self.projections, features @ self.v(-1).astype(features.dtype)])
        self.weights, self._idle = np.append(self.weights, 0.0), np.append(self._idle, 0)

    def add_feature(self, feature: Array) -> None:
        weighted = feature * self._full_v
        self.projections = np.column_stack([self.projections, [weighted @ rows for rows in self.row_sets]])

    def solve(self, tol: float) -> Array:
        """Optimise the weights from where they are, drop idle cuts, and return w."""
        gram = self.projections @ self.projections.T
        zeros = np.zeros(len(gram))
        dual = Dual(self.weights, self.offsets - gram @ self.weights, lo=zeros, hi=zeros + np.inf)
        optimise(Rows.of(gram), dual, gram.diagonal().copy(), tol, np.array([_STEPS_PER_ROUND]))
        self._idle = np.where(self.weights == 0, self._idle + 1, 0)
        self._idle[0] = 0
        kept = np.flatnonzero(self._idle < _IDLE_ROUNDS)
        self.row_sets = [self.row_sets[cut] for cut in kept]
        self.offsets, self.projections = self.offsets[kept], self.projections[kept]
        self.weights, self._idle = self.weights[kept], self._idle[kept]
        return np.asarray(self.weights @ self.projections)


class SVMPerf(KernelSVM):
    """Cutting-plane subspace pursuit, after Joachims and Yu. It has no bias.

    Each pair of classes learns up to `basis_size` vectors, which need not be training rows. Training
    stops when the cuts underestimate the mean hinge loss by at most `tol` percentage points.
    """

    _kinds = KernelSVM._kinds | {"basis_size": (Integral, None)}
    _quick_settings: ClassVar[dict[str, Any]] = {"basis_size": 4}

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        tol: float = 0.1,
        basis_size: int = 500,
        random_state: Seed = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.tol = tol
        self.basis_size = basis_size
        self.random_state = random_state

    def _train(self, X: Matrix, pairs: Pairs, rng: np.random.Generator) -> tuple[Matrix, list[Solution]]:
        self._check_memory(*X.shape)
        centre = centre_of(X)
        exact = embed(X, self.gamma_, centre)
        cheap = precision_for_hinge_loss(exact, self.C) if self.tol >= _FINEST_FLOAT32_TOL else exact
        vectors: list[Array] = []
        solutions = []
        for rows, y in pairs:
            for points in (cheap, exact):
                basis = LearnedBasis(points[rows], min(self.basis_size, len(y)))
                found = self._solve(basis, y, rng)
                # A basis that ran out of new directions in float32 may find more in float64.
                if points is exact or basis.size == basis.capacity:
                    break
            solutions.append(replace(found, support=found.support + sum(map(len, vectors))))
            vectors.append(basis.vectors.rows.astype(float))
        return np.vstack(vectors) / np.sqrt(2 * self.gamma_) + (0 if centre is None else centre), solutions

    def _solve(self, basis: LearnedBasis, y: Array, rng: np.random.Generator) -> Solution:
        cuts, tol = Cuts(y, self.C), self.tol / 100
        w = best_w = np.zeros(0)
        best_primal = least_violation = np.inf
        is_open, converged = True, False
        for _ in range(basis.capacity + _MOST_ROUNDS):
            margins = y * (w.astype(basis.features.dtype) @ basis.features)
            hinge = np.maximum(1 - margins, 0).mean()
            violation = hinge - (cuts.offsets - cuts.projections @ w).max()
            # The iterates do not improve steadily, which matters if the rounds run out.
            if (primal := w @ w / 2 + self.C * len(y) * hinge) < best_primal:
                best_w, best_primal = w, primal
            if converged := (violation <= tol and not is_open):
                break
            cuts.add(margins < 1, basis.features)
            if is_open and violation > tol:
                _grow(basis, cuts, [-1], rng)
            elif is_open:
                is_open = _grow(basis, cuts, list(range(len(cuts.offsets))), rng)
            is_open = is_open and basis.size < basis.capacity
            least_violation = min(least_violation, violation)
            w = cuts.solve(max(tol, least_violation) / 4)
        return Solution(np.arange(len(best_w)), basis.coefficients(best_w), converged=converged)

    def _check_memory(self, rows: int, columns: int) -> None:
        pairs = len(self.classes_) * (len(self.classes_) - 1) // 2
        largest = psutil.virtual_memory().total // (2 * 8 * (rows + pairs * columns))
        if min(self.basis_size, rows) > largest:
            raise ValueError(
                f"basis_size must be at most {largest} for a dense basis of {columns} columns and "
                f"{rows} rows to fit in memory, got {self.basis_size}"
            )


def _grow(basis: LearnedBasis, cuts: Cuts, chosen: list[int], rng: np.random.Generator) -> bool:
    """Seek one basis vector for each chosen cut while there is room. Return whether any was found."""
    size = basis.size
    for cut in chosen:
        if basis.size < basis.capacity and basis.grow(cuts.v(cut), cuts.projections[cut], rng):
            cuts.add_feature(basis.features[-1])
    return basis.size > size
