"""The exact SVM, for classes and for regression."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from sklearn.base import RegressorMixin

from mbmo_solvers.checks import NON_NEGATIVE, Rule, Seed
from mbmo_solvers.kernel import Array, Matrix, centre_of, embed
from mbmo_solvers.svm.base import KernelMachine
from mbmo_solvers.svm.classifier import ClassWeight, SupportVectorSolver
from mbmo_solvers.svm.decomposition import solve
from mbmo_solvers.svm.examples import Examples
from mbmo_solvers.svm.model import Solution
from mbmo_solvers.svm.one_vs_one import Pairs
from mbmo_solvers.svm.small_pairs import MIN_CLASSES, solve_small_pairs
from mbmo_solvers.threads import Threads

_NARROW_AND_WIDE = (2, 100)  # columns: the solver treats the two kinds of rows differently


class SMO(SupportVectorSolver):
    """The exact support vector classifier with the RBF kernel, with LIBSVM's problem and stopping rule.

    Each round optimises a block of the rows that violate the optimality conditions most, and then updates the
    gradient with all their kernel rows at once. More than two classes are trained one against one.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the training loss. A larger one regularises less.
    gamma : float or "scale", default="scale"
        The γ of the kernel exp(−γ‖x − z‖²). `"scale"` is `1 / (n_features * X.var())`.
    tol : float, default=1e-3
        Training stops when the largest violation of the optimality conditions is below this.
    cache_size : float, default=1024
        The size of the kernel cache, in megabytes.
    random_state : int, Generator or RandomState, default=None
        Seeds the folds of `probability`. Nothing else is random.
    class_weight : dict or "balanced", default=None
        Multiplies `C` by class. `"balanced"` weights each class by the inverse of its frequency.
    probability : bool, default=False
        Whether to calibrate `predict_proba` by Platt scaling, which takes up to five more fits.
    n_jobs : int, default=None
        The number of threads for fitting and predicting: one by default, and one per core with -1. It does not
        change the model.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    class_weight_ : ndarray of shape (n_classes,)
        The factor of `C` for each class.
    gamma_ : float
        The γ that was used.
    converged_ : bool
        False if the solver stopped before it reached its tolerance.
    basis_ : ndarray or sparse matrix of shape (n_basis, n_features)
        The support vectors. The margins are `kernel(X, basis_) @ coef_by_pair_ + intercept_`.
    coef_by_pair_ : ndarray or sparse matrix of shape (n_basis, n_pairs)
        Their coefficients for each pair of classes.
    intercept_ : ndarray of shape (n_pairs,)
        The bias of each pair of classes.
    n_features_in_ : int
        The number of features that `fit` saw.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from mbmo_solvers import SMO
    >>> X, y = load_digits(return_X_y=True)
    >>> model = SMO(C=10).fit(X[:1000], y[:1000])
    >>> model.score(X[1000:], y[1000:]) > 0.95
    True
    """

    _warm_up_columns = _NARROW_AND_WIDE
    _warm_up_classes = MIN_CLASSES

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        tol: float = 1e-3,
        cache_size: float = 1024,
        random_state: Seed = None,
        *,
        class_weight: ClassWeight = None,
        probability: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.tol = tol
        self.cache_size = cache_size
        self.random_state = random_state
        self.class_weight = class_weight
        self.probability = probability
        self.n_jobs = n_jobs

    def _solve_pairs(
        self, pairs: Pairs, rng: np.random.Generator, threads: Threads
    ) -> tuple[Matrix, dict[int, Solution]]:
        small = solve_small_pairs(pairs, self.gamma_, float(self.C), float(self.tol), threads)
        pairs.numbers = [number for number in pairs.numbers if number not in small]
        rows, large = super()._solve_pairs(pairs, rng, threads)
        return rows, small | large

    def _solve(self, pair: Examples, rng: np.random.Generator, threads: Threads) -> Solution:
        points, bounds = embed(pair.X, self.gamma_, centre_of(pair.X)), float(self.C) * pair.weights * pair.y
        lo, hi = np.minimum(bounds, 0), np.maximum(bounds, 0)
        return solve(points, pair.y, lo, hi, 0.0, float(self.tol), self.cache_size, threads)


class SMORegressor(RegressorMixin, KernelMachine):
    """Exact ε-support vector regression with the RBF kernel, as in `SVR`, by the solver of `SMO`.

    Parameters
    ----------
    C, gamma
        As for `SMO`.
    epsilon : float, default=0.1
        Errors up to this size, in the units of `y`, cost nothing.
    tol : float, default=1e-3
        Training stops when the largest violation of the optimality conditions, in the units of `y`, is below this.
    cache_size
        As for `SMO`.
    random_state : int, Generator or RandomState, default=None
        Has no effect. It is accepted so that all solvers can be called alike.
    n_jobs
        As for `SMO`.

    Attributes
    ----------
    gamma_ : float
        The γ that was used.
    converged_ : bool
        False if the solver stopped before it reached its tolerance.
    n_features_in_ : int
        The number of features that `fit` saw.
    """

    _rules: ClassVar[dict[str, Rule]] = KernelMachine._rules | {"epsilon": NON_NEGATIVE}
    _warm_up_columns = _NARROW_AND_WIDE

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        epsilon: float = 0.1,
        tol: float = 1e-3,
        cache_size: float = 1024,
        random_state: Seed = None,
        *,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.epsilon = epsilon
        self.tol = tol
        self.cache_size = cache_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict(self, X: Matrix) -> Array:
        """Predict targets.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        return self._predicted(X, lambda f: f[:, 0])

    def _examples(self, X: Matrix, y: Array, weights: Array) -> Examples:
        return Examples(X, y.astype(float), weights)

    def _train(
        self, examples: Examples, rng: np.random.Generator, threads: Threads
    ) -> tuple[Matrix, Solution]:
        X, hi = examples.X, float(self.C) * examples.weights
        points, epsilon = embed(X, self.gamma_, centre_of(X)), float(self.epsilon)
        found = solve(points, examples.y, -hi, hi, epsilon, float(self.tol), self.cache_size, threads)
        return X, replace(found, beta=found.beta[:, None], bias=np.array([found.bias]))
