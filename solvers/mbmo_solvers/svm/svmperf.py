"""SVMperf's cutting-plane subspace pursuit: a cutting-plane SVM on a small basis that it learns as it goes.

A cut is a set V of rows. With vᵢ = yᵢ/n on V and 0 elsewhere, its offset is c = |V|/n and its projection
is p = Fᵀv. It bounds the mean hinge loss of every w from below, by c − pᵀw. With weights, a row's
share of their sum takes the place of 1/n.
"""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import psutil

from mbmo_solvers.checks import COUNT, Seed
from mbmo_solvers.kernel import Array, Matrix, centre_of, embed
from mbmo_solvers.precision import precision_for_hinge_loss
from mbmo_solvers.svm.cache import Rows
from mbmo_solvers.svm.classifier import ClassWeight, KernelSVM
from mbmo_solvers.svm.dual import Dual, optimise
from mbmo_solvers.svm.examples import Examples
from mbmo_solvers.svm.learned_basis import LearnedBasis
from mbmo_solvers.svm.model import Solution
from mbmo_solvers.svm.one_vs_one import Pairs
from mbmo_solvers.threads import Threads

_IDLE_ROUNDS = 5  # rounds after which a cut without weight is dropped
_MAX_ROUNDS = 10_000  # beyond one per basis vector
_STEPS_PER_ROUND = 10_000
_FINEST_FLOAT32_TOL = 0.01  # A smaller tol is solved in float64.


class Cuts:
    """The stored cuts, and the dual over them: max Σ λc − ½‖Σ λp‖² with λ ≥ 0 and Σλ = Cn.

    The first cut is the empty one, which takes the weight that the others leave.
    """

    def __init__(self, y: Array, shares: Array, cost: float) -> None:
        self._shares, self._full_v = shares, y * shares
        self.row_sets = [np.zeros(len(y), bool)]
        self.offsets, self.projections = np.zeros(1), np.zeros((1, 0))
        self.weights, self._idle = np.array([cost], float), np.zeros(1, int)

    def v(self, cut: int) -> Array:
        return np.asarray(self._full_v * self.row_sets[cut])

    def add(self, row_set: Array, features: Array) -> None:
        self.row_sets.append(row_set)
        self.offsets = np.append(self.offsets, self._shares @ row_set)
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
    """An SVM classifier without a bias, trained by the cutting-plane subspace pursuit of Joachims and Yu.

    It has the methods and attributes of `SMO`. Its basis vectors are learned, and need not be training rows.

    Parameters
    ----------
    C, gamma
        As for `SMO`.
    tol : float, default=0.1
        Training stops when the cuts underestimate the mean hinge loss by at most this many percentage points.
    basis_size : int, default=500
        The largest number of basis vectors for each pair of classes.
    random_state : int, Generator or RandomState, default=None
        Seeds the search for basis vectors, and the folds of `probability`.
    class_weight, probability
        As for `SMO`.
    """

    _rules = KernelSVM._rules | {"basis_size": COUNT}
    _quick_settings: ClassVar[dict[str, Any]] = {"basis_size": 4}

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        tol: float = 0.1,
        basis_size: int = 500,
        random_state: Seed = None,
        *,
        class_weight: ClassWeight = None,
        probability: bool = False,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.tol = tol
        self.basis_size = basis_size
        self.random_state = random_state
        self.class_weight = class_weight
        self.probability = probability

    def _solve_pairs(
        self, pairs: Pairs, rng: np.random.Generator, threads: Threads
    ) -> tuple[Matrix, dict[int, Solution]]:
        X = pairs.examples.X
        self._check_memory(X.shape[0], X.shape[1], len(pairs.numbers))
        centre = centre_of(X)
        exact = embed(X, self.gamma_, centre)
        cheap = (
            precision_for_hinge_loss(exact, self.C * pairs.examples.weights.mean())
            if self.tol >= _FINEST_FLOAT32_TOL
            else exact
        )
        vectors: list[Array] = []
        solutions = {}
        for number in pairs.numbers:
            rows, pair = pairs.problem(number)
            for points in (cheap, exact):
                basis = LearnedBasis(points[rows], min(self.basis_size, len(rows)))
                found = self._solve(basis, pair, rng)
                # A basis that ran out of new directions in float32 may find more in float64.
                if points is exact or basis.size == basis.capacity:
                    break
            solutions[number] = replace(found, support=found.support + sum(map(len, vectors)))
            vectors.append(basis.vectors.rows.astype(float))
        return np.vstack(vectors) / np.sqrt(2 * self.gamma_) + (0 if centre is None else centre), solutions

    def _solve(self, basis: LearnedBasis, pair: Examples, rng: np.random.Generator) -> Solution:
        y, shares, cost = pair.y, pair.weights / pair.weights.sum(), self.C * pair.weights.sum()
        cuts, tol = Cuts(y, shares, cost), self.tol / 100
        w = best_w = np.zeros(0)
        best_primal = least_violation = np.inf
        is_open, converged = True, False
        for _ in range(basis.capacity + _MAX_ROUNDS):
            margins = y * (w.astype(basis.features.dtype) @ basis.features)
            hinge = shares @ np.maximum(1 - margins, 0)
            violation = hinge - (cuts.offsets - cuts.projections @ w).max()
            # The iterates do not improve steadily, which matters if the rounds run out.
            if (primal := w @ w / 2 + cost * hinge) < best_primal:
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

    def _check_memory(self, rows: int, columns: int, pairs: int) -> None:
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
