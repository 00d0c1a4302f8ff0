"""What all solvers share: input checks, the form of the model, and prediction.

Symbols used throughout this package, for one pair of classes:

    y       labels, ±1
    K       the kernel matrix of the n training rows
    f       the model, f(x) = Σⱼ βⱼ·k(zⱼ, x) + b, on the basis Z
    lo, hi  the bounds min(0, Cy) and max(0, Cy) of β in the dual problem, max yᵀβ − ½βᵀKβ
    g       the dual gradient, y − Kβ
    U, L    max{gᵢ: βᵢ < hiᵢ} and min{gᵢ: βᵢ > loᵢ}; β is optimal when U ≤ L
"""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mbmo_solvers.kernel import Array, Matrix, embed_both, kernel_product, scale_gamma
from mbmo_solvers.svm.one_vs_one import class_scores, pair_problems

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None
Pairs: TypeAlias = Iterable[tuple[Array, Array]]

_PREDICTED_VALUES = 2**22  # per batch of rows, in its dense copy and in its margins
_MOST_DENSE_PAIRS = 200  # with more, nearly all coefficients of a pair's model are zero


@dataclass(frozen=True)
class Solution:
    """The model of one pair of classes: coefficients `beta` on the basis vectors numbered `support`."""

    support: Array
    beta: Array
    bias: float = 0.0
    converged: bool = True


class KernelSVM(ClassifierMixin, BaseEstimator, ABC):
    """An RBF support vector machine for two or more classes, on dense or sparse rows.

    After `fit`, the margins of the pairs of classes are k(X, `basis_`) @ `coef_by_pair_` + `intercept_`,
    with the kernel's `gamma_`. `converged_` is False if a solver stopped at one of its safety caps.
    """

    C: float
    gamma: float | str
    random_state: Seed
    # For each parameter that need not be a positive number: its type, and the other values it accepts.
    _accepted: ClassVar[dict[str, tuple[type, tuple[Any, ...]]]] = {}

    @abstractmethod
    def _train(self, X: Matrix, pairs: Pairs, rng: np.random.Generator) -> tuple[Matrix, list[Solution]]:
        """Return the candidate basis vectors, and a solution on them for each pair's (rows, y)."""

    def fit(self, X: Matrix, y: ArrayLike) -> Self:
        self._check_parameters()
        rng = _generator(self.random_state)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y must have two or more classes, got one class: {self.classes_[0]}")
        X = _canonical(X)
        self.gamma_ = scale_gamma(X) if self.gamma == "scale" else float(self.gamma)

        candidates, solutions = self._train(X, pair_problems(labels, len(self.classes_)), rng)
        self._store(candidates, solutions, np.bincount(labels))
        if not self.converged_:
            message = f"{self!r} stopped at a safety cap. A smaller C or a larger tol converges sooner."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: Matrix) -> Array:
        """With two classes f(x), positive for `classes_[1]`. With more, each class's votes."""
        check_is_fitted(self)
        X = _canonical(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False))
        height = max(1024, _PREDICTED_VALUES // max(X.shape[1], len(self.intercept_)))
        return np.concatenate([self._scores(X[row : row + height]) for row in range(0, X.shape[0], height)])

    def predict(self, X: Matrix) -> Array:
        scores = self.decision_function(X)
        return np.asarray(self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0) * 1])

    def _scores(self, X: Matrix) -> Array:
        margins = kernel_product(*embed_both(X, self.basis_, self.gamma_), self.coef_by_pair_)
        margins += self.intercept_
        return margins[:, 0] if len(self.classes_) == 2 else class_scores(margins, len(self.classes_))

    def _store(self, candidates: Matrix, solutions: list[Solution], class_sizes: Array) -> None:
        """Merge the pairs' models, so that prediction evaluates a basis vector that they share once."""
        used, position = np.unique(np.concatenate([s.support for s in solutions]), return_inverse=True)
        starts = np.cumsum([0] + [len(s.support) for s in solutions])
        beta = np.concatenate([s.beta for s in solutions])
        coef = sparse.csc_array((beta, position, starts), shape=(len(used), len(solutions)))
        self.basis_ = candidates[used]
        self.coef_by_pair_ = coef.toarray() if len(solutions) <= _MOST_DENSE_PAIRS else coef.tocsr()
        self.converged_ = all(s.converged for s in solutions)
        # Far from every basis vector f is exactly b. Where b = 0, a trace of bias picks the larger class.
        earlier, later = np.triu_indices(len(class_sizes), 1)
        traces = np.sign(class_sizes[later] - class_sizes[earlier]) * np.finfo(float).tiny
        self.intercept_ = np.array([s.bias for s in solutions]) + traces

    def _check_parameters(self) -> None:
        accepted = {"gamma": (Real, ("scale",)), **self._accepted}
        for name, value in vars(self).items():
            if name.endswith("_") or name.startswith("_") or name == "random_state":
                continue
            kind, others = accepted.get(name, (Real, ()))
            is_number = isinstance(value, kind) and not isinstance(value, bool)
            if not (0 < value < math.inf if is_number else isinstance(value, str | None) and value in others):
                noun = "integer" if kind is Integral else "number"
                choices = " or ".join([f"a positive {noun}", *map(repr, others)])
                raise ValueError(f"{name} must be {choices}, got {value!r}")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class SupportVectorSolver(KernelSVM):
    """A solver whose basis vectors are training rows."""

    @abstractmethod
    def _solve(self, X: Matrix, y: Array, rng: np.random.Generator) -> Solution:
        """Solve one two-class problem."""

    def _train(self, X: Matrix, pairs: Pairs, rng: np.random.Generator) -> tuple[Matrix, list[Solution]]:
        solutions = []
        for rows, y in pairs:
            found = self._solve(X if len(rows) == X.shape[0] else X[rows], y, rng)
            used = found.beta != 0
            solutions.append(
                Solution(rows[found.support[used]], found.beta[used], found.bias, found.converged)
            )
        return X, solutions


def _generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)
    except (TypeError, ValueError):
        accepted = "None, a non-negative integer, a Generator or a RandomState"
        raise ValueError(f"random_state must be {accepted}, got {seed!r}") from None


def _canonical(X: Matrix) -> Matrix:
    """X, with sorted and distinct column numbers if it is sparse. The caller's matrix is left as it is."""
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
