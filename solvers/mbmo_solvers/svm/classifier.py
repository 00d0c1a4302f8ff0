"""The SVM as a classifier of two or more classes."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mbmo_solvers.checks import FLAG, NON_NEGATIVE, NONE, Rule, encode_classes, word
from mbmo_solvers.kernel import Array, Matrix
from mbmo_solvers.svm.base import KernelMachine
from mbmo_solvers.svm.calibration import Sigmoids, cross_validated_sigmoids
from mbmo_solvers.svm.examples import Examples
from mbmo_solvers.svm.model import Expansion, Solution
from mbmo_solvers.svm.one_vs_one import Pairs, class_scores, least_margins
from mbmo_solvers.threads import ONE_THREAD, Threads

ClassWeight: TypeAlias = Mapping[Any, float] | str | None

_WEIGHT_BY_CLASS = Rule(
    "a dict of non-negative numbers",
    lambda value: isinstance(value, dict) and all(map(NON_NEGATIVE.accepts, value.values())),
)


def _has_probabilities(model: "KernelSVM") -> bool:
    if not model.probability:
        raise AttributeError("predict_proba needs probability=True")
    return True


class KernelSVM(ClassifierMixin, KernelMachine):
    """An RBF support vector machine for two or more classes, one against one. `SMO` describes its options."""

    class_weight: ClassWeight = None
    probability: bool = False
    _warm_up_classes: ClassVar[int] = 3  # Several pairs are predicted by other code than one.
    _rules: ClassVar[dict[str, Rule]] = KernelMachine._rules | {
        "class_weight": NONE | word("balanced") | _WEIGHT_BY_CLASS,
        "probability": FLAG,
    }

    @abstractmethod
    def _solve_pairs(
        self, pairs: Pairs, rng: np.random.Generator, threads: Threads
    ) -> tuple[Matrix, dict[int, Solution]]:
        """Return the candidate basis vectors, and a solution on them by the number of each pair."""

    @classmethod
    def warm_up(cls) -> None:
        super().warm_up()
        labels = np.arange(2 * cls._warm_up_classes) // 2
        cls().set_params(random_state=0).fit(labels[:, None], labels).predict([[0]])

    def decision_function(self, X: Matrix) -> Array:
        """Compute the scores by which `predict` decides.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, the margin, which is positive for `classes_[1]`. With more, each class's votes, with
            ties broken by the margins.
        """
        return self._predicted(
            X, lambda f: f[:, 0] if f.shape[1] == 1 else class_scores(f, len(self.classes_))
        )

    def class_margins(self, X: Matrix) -> Array:
        """Compute each class's margin against its strongest rival. Unlike votes, it shows how close a call is.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Highest for the class of `predict`, which is raised to that if it has lost one of its pairs.
        """
        return self._predicted(X, lambda f: least_margins(f, len(self.classes_)))

    def predict(self, X: Matrix) -> Array:
        """Predict classes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        ndarray of shape (n_samples,)
            A label from `classes_` for each row.
        """
        scores = self.decision_function(X)
        return np.asarray(self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0) * 1])

    @available_if(_has_probabilities)
    def predict_proba(self, X: Matrix) -> Array:
        """Predict class probabilities. This needs `probability=True`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`. As in `SVC`, the likeliest class is not always that of `predict`.
        """
        check_is_fitted(self)
        if self.sigmoids_ is None:
            raise ValueError("predict_proba needs a fit with probability=True")
        return self._predicted(X, self.sigmoids_.probabilities)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Matrix) -> Array:
        """Predict the logarithms of the class probabilities. This needs `probability=True`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The logarithms of `predict_proba`.
        """
        return np.asarray(np.log(self.predict_proba(X)))

    @property
    def basis_(self) -> Matrix:
        """The margins of the pairs of classes are k(X, `basis_`) @ `coef_by_pair_` + `intercept_`."""
        return cast(Expansion, self.model_).basis

    @property
    def coef_by_pair_(self) -> Matrix:
        return cast(Expansion, self.model_).coef

    @property
    def intercept_(self) -> Array:
        return cast(Expansion, self.model_).intercept

    def _examples(self, X: Matrix, y: Array, weights: Array) -> Examples:
        self.classes_, labels = encode_classes(y)
        self.class_weight_ = np.ones(len(self.classes_))
        if self.class_weight is not None:
            self.class_weight_ = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            weights = weights * self.class_weight_[labels]
        if not weights.any():
            raise ValueError(f"class_weight leaves no row a weight above zero, got {self.class_weight!r}")
        return Examples(X, labels, weights)

    def _fit(self, examples: Examples, rng: np.random.Generator, threads: Threads) -> None:
        model = self._model_of(examples, rng, threads)
        self.sigmoids_: Sigmoids | None = None
        if self.probability:
            self.sigmoids_ = cross_validated_sigmoids(
                examples, self.class_weight_, lambda part: self._model_of(part, rng, threads), rng
            )
        self.model_ = model

    def _train(
        self, examples: Examples, rng: np.random.Generator, threads: Threads
    ) -> tuple[Matrix, Solution]:
        pairs = Pairs(examples, len(self.classes_))
        candidates, solutions = self._solve_pairs(pairs, rng, threads) if pairs.numbers else (examples.X, {})
        return candidates, pairs.merge(solutions)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "coef_by_pair_" in state:  # stored by the first release
            parts = [state.pop(name) for name in ("basis_", "coef_by_pair_", "intercept_", "converged_")]
            state |= {"model_": Expansion(state["gamma_"], *parts), "sigmoids_": None}
        super().__setstate__(state)


class SupportVectorSolver(KernelSVM):
    """A solver whose basis vectors are training rows."""

    tol: Any
    cache_size: float

    @abstractmethod
    def _solve(self, pair: Examples, rng: np.random.Generator, threads: Threads) -> Solution:
        """Solve one two-class problem."""

    def _solve_pairs(
        self, pairs: Pairs, rng: np.random.Generator, threads: Threads
    ) -> tuple[Matrix, dict[int, Solution]]:
        # Threads gain most on whole pairs, unless one pair is much of the work.
        across, within = (threads, ONE_THREAD) if pairs.are_even(threads.count) else (ONE_THREAD, threads)

        def solve(number: int) -> Solution:
            rows, pair = pairs.problem(number)
            found = self._solve(pair, rng, within)
            used = found.beta != 0
            return Solution(rows[found.support[used]], found.beta[used], found.bias, found.converged)

        return pairs.examples.X, dict(zip(pairs.numbers, across.map(solve, pairs.numbers), strict=True))


class UnweightedSolver(KernelSVM):
    """A solver whose method has no weight per row. Its `fit` names none, which tells ensembles to resample."""

    _weighs_rows = False

    def fit(self, X: Matrix, y: ArrayLike, **refused: Any) -> Self:  # type: ignore[override]
        """Train the model. This solver has no weights for rows.

        Parameters
        ----------
        X, y
            As for `SMO.fit`.
        **refused : dict
            Only `sample_weight=None` is accepted. Anything else raises a `TypeError`.

        Returns
        -------
        self
            The fitted estimator.
        """
        for name, value in refused.items():
            if name != "sample_weight" or value is not None:
                raise TypeError(f"{type(self).__name__} takes no {name}. SMO takes sample_weight.")
        return super().fit(X, y)
