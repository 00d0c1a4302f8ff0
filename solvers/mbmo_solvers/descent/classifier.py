"""What the two gradient learners share: input checks, the fit, its curves, and prediction."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mbmo_solvers.checks import (
    COUNT,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    Rule,
    Seed,
    check_parameters,
    encode_classes,
    generator,
    word,
)
from mbmo_solvers.descent.line_search import LINE_SEARCH, LineSearch
from mbmo_solvers.descent.loops import compile_loops
from mbmo_solvers.descent.objective import Floats, Objective, Rows
from mbmo_solvers.descent.optimizers import DECAY, Adam, GradientDescent, Momentum, Optimizer
from mbmo_solvers.descent.training import Checkpoint, descend, shuffled_batches
from mbmo_solvers.kernel import Array, Matrix

_FLOATS = [np.float64, np.float32]


class DescentClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A softmax classifier that a base optimiser trains, with or without the line search."""

    alpha: float
    optimizer: str
    learning_rate: float | str
    learning_rate_factor: float
    momentum: float
    max_epochs: int
    batch_size: int | None
    line_search: LineSearch | None
    dtype: str
    random_state: Seed

    _rules: ClassVar[dict[str, Rule]] = {
        "alpha": NON_NEGATIVE,
        "optimizer": word("gd", "momentum", "adam"),
        "learning_rate": POSITIVE | word("auto"),
        "learning_rate_factor": POSITIVE,
        "momentum": DECAY,
        "max_epochs": COUNT,
        "batch_size": COUNT | NONE,
        "line_search": LINE_SEARCH,
        "dtype": word("float32", "float64"),
    }

    @abstractmethod
    def _prepare(self, X: Matrix, rng: np.random.Generator) -> Floats:
        """Fix the model's structure, and return its starting weights."""

    @abstractmethod
    def _objective(self, X: Matrix, labels: Rows, alpha: float) -> Objective:
        """The model's objective on these rows."""

    @abstractmethod
    def _default_rate(self, objective: Any) -> float:
        """The learning rate that "auto" stands for."""

    @abstractmethod
    def _scores(self, X: Matrix) -> Floats:
        """The fitted model's scores in float64, as (rows, classes)."""

    def fit(self, X: Matrix, y: ArrayLike, *, X_val: Matrix = None, y_val: ArrayLike | None = None) -> Self:
        """Train for `max_epochs` epochs.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their classes.
        X_val : {array-like, sparse matrix} of shape (n_validation, n_features), default=None
            Rows for `validation_curve_`. They do not affect the training.
        y_val : array-like of shape (n_validation,), default=None
            Their classes.

        Returns
        -------
        self : object
            The fitted estimator.

        Raises
        ------
        DivergenceError
            If the loss grows instead of falling. The estimator is then not fitted.
        """
        return self._fit_from(Checkpoint(), X, y, X_val, y_val)

    def _fit_from(
        self, checkpoint: Checkpoint, X: Matrix, y: ArrayLike, X_val: Matrix = None, y_val: Any = None
    ) -> Self:
        """Carry on, on the same rows, from the last fit with this checkpoint. The curves have the new epochs."""
        # A fit that fails must not leave the earlier weights beside the new classes and structure.
        start = self.__dict__.pop("weights_", None)
        check_parameters(vars(self), self._rules)
        compile_loops()
        began = time.process_time()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=_FLOATS)
        self.classes_, labels = encode_classes(np.asarray(y))
        if not checkpoint.epoch:
            checkpoint.rng = generator(self.random_state)
            start = self._prepare(X, checkpoint.rng).astype(self.dtype)
        objective = self._objective(X, labels, float(self.alpha))
        rate = self._default_rate(objective) if self.learning_rate == "auto" else float(self.learning_rate)
        self.learning_rate_ = rate * self.learning_rate_factor
        setup_seconds = time.process_time() - began

        run = descend(
            objective,
            start,
            self._base_optimizer(),
            max_epochs=self.max_epochs,
            line_search=self.line_search,
            batches=shuffled_batches(len(labels), self.batch_size, checkpoint.rng),
            monitor=self._validation_loss(X_val, y_val),
            checkpoint=checkpoint,
        )
        self.weights_, self.loss_, self.n_iter_ = run.weights, run.loss, checkpoint.epoch
        self.loss_curve_, self.validation_curve_ = run.loss_curve, run.monitor_curve
        self.seconds_curve_ = [setup_seconds + seconds for seconds in run.seconds_curve]
        self.search_steps_ = run.steps
        return self

    def predict_proba(self, X: Matrix) -> Array:
        """Return the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        check_is_fitted(self, "weights_")
        X = validate_data(self, X, accept_sparse="csr", dtype=_FLOATS, reset=False)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self._scores(X)
        if not np.isfinite(scores).all():
            raise ValueError(f"X has values so large that the scores overflow, up to {abs(X).max():.3g}.")
        return np.asarray(softmax(scores, axis=1))

    def predict(self, X: Matrix) -> Array:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class labels.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _base_optimizer(self) -> Optimizer:
        if self.optimizer == "gd":
            return GradientDescent(self.learning_rate_)
        if self.optimizer == "momentum":
            return Momentum(self.learning_rate_, self.momentum)
        return Adam(self.learning_rate_, beta1=self.momentum)

    def _validation_loss(self, X: Matrix, y: Any) -> Callable[[Floats], float] | None:
        if X is None and y is None:
            return None
        if X is None or y is None:
            raise ValueError(f"X_val and y_val must come together; got only {'X' if y is None else 'y'}_val.")
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=_FLOATS, reset=False)
        if unseen := set(y.tolist()) - set(self.classes_.tolist()):
            raise ValueError(f"y_val must have only classes that y has; got {sorted(unseen)}.")
        objective = self._objective(X, self.classes_.searchsorted(y), alpha=0.0)
        return lambda weights: objective.at(weights).loss

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
