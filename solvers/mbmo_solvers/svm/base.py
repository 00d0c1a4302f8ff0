"""What all solvers share: input checks, the form of the model, and prediction.

Symbols used throughout this package, for one pair of classes:

    y       labels, ±1
    K       the kernel matrix of the n training rows
    f       the model, f(x) = Σⱼ βⱼ·k(zⱼ, x) + b, on the basis Z
    lo, hi  the bounds min(0, Cy) and max(0, Cy) of β in the dual problem, max yᵀβ − ½βᵀKβ
    g       the dual gradient, y − Kβ
    U, L    max{gᵢ: βᵢ < hiᵢ} and min{gᵢ: βᵢ > loᵢ}; β is optimal when U ≤ L
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mbmo_solvers.kernel import Array, Matrix, embed_both, kernel_product, scale_gamma
from mbmo_solvers.svm.checks import Seed, canonical, check_parameter, generator
from mbmo_solvers.svm.one_vs_one import class_scores, pair_problems

Pairs: TypeAlias = Iterable[tuple[Array, Array]]

_WARM_UP_ROWS = 1100  # enough that no solver takes its short cut for small problems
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
    # Parameters are positive numbers. These have another type, or accept a word too.
    _kinds: ClassVar[dict[str, tuple[type, str | None]]] = {"gamma": (Real, "scale")}
    _quick_settings: ClassVar[dict[str, Any]] = {}  # for `warm_up`
    _warns_at_cap: ClassVar[bool] = True

    @abstractmethod
    def _train(self, X: Matrix, pairs: Pairs, rng: np.random.Generator) -> tuple[Matrix, list[Solution]]:
        """Return the candidate basis vectors, and a solution on them for each pair's (rows, y)."""

    def fit(self, X: Matrix, y: ArrayLike) -> Self:
        for name, value in self.get_params(deep=False).items():
            if name != "random_state":
                check_parameter(name, value, *self._kinds.get(name, (Real, None)))
        rng = generator(self.random_state)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y must have two or more classes, got one class: {self.classes_[0]}")
        X = canonical(X)
        self.gamma_ = scale_gamma(X) if self.gamma == "scale" else float(self.gamma)

        candidates, solutions = self._train(X, pair_problems(labels, len(self.classes_)), rng)
        self._store(candidates, solutions, np.bincount(labels))
        if self._warns_at_cap and not self.converged_:
            message = f"{self!r} stopped at a safety cap. A smaller C or a larger tol converges sooner."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: Matrix) -> Array:
        """With two classes f(x), positive for `classes_[1]`. With more, each class's votes."""
        check_is_fitted(self)
        X = canonical(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False))
        height = max(1024, _PREDICTED_VALUES // max(X.shape[1], len(self.intercept_)))
        return np.concatenate([self._scores(X[row : row + height]) for row in range(0, X.shape[0], height)])

    def predict(self, X: Matrix) -> Array:
        scores = self.decision_function(X)
        return np.asarray(self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0) * 1])

    @classmethod
    def warm_up(cls) -> None:
        """Load all machine code that `fit` and `predict` can need, so that a timed call does not."""
        rng = np.random.default_rng(0)
        y = np.arange(_WARM_UP_ROWS) % 2
        X = rng.normal(size=(len(y), 2)) + 10 * y[:, None]
        for far in (1, 1e6):  # One row far from the others calls for double precision.
            X[0] *= far
            cls().set_params(gamma=0.1, random_state=0, **cls._quick_settings).fit(X, y).predict(X[:1])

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class SupportVectorSolver(KernelSVM):
    """A solver whose basis vectors are training rows."""

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        tol: float | str = 1e-3,
        cache_size: float = 1024,
        random_state: Seed = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.tol = tol
        self.cache_size = cache_size
        self.random_state = random_state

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
