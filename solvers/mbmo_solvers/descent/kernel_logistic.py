"""Kernel logistic regression as a scikit-learn classifier.

Class i has the score Vᵢ(x) = Σₙ aᵢₙ·k(zₙ, x) on the landmarks z, which are all rows for the exact
kernel. The optimiser works on weights wᵢ with aᵢ = W·wᵢ. For the RKHS penalty W = k(Z, Z)^(−½), which
turns aᵢᵀKaᵢ into ‖wᵢ‖² and takes the square root of the condition number; for the plain one W = I.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from mbmo_solvers.checks import (
    COUNT,
    GAMMA,
    NONE,
    Rule,
    Seed,
    instance,
    word,
)
from mbmo_solvers.descent.classifier import DescentClassifier
from mbmo_solvers.descent.kernel_features import KernelFeatures
from mbmo_solvers.descent.line_search import LineSearch
from mbmo_solvers.descent.linear import ClassGroup, LinearObjective
from mbmo_solvers.descent.objective import Floats, Rows
from mbmo_solvers.kernel import Matrix

_ADAM_RATES = {"rkhs": 0.1, "l2": 0.01}  # the default learning rate of Adam, by penalty


class KernelLogisticRegression(DescentClassifier):
    """Multi-class logistic regression with the RBF kernel.

    It minimises the mean cross-entropy plus `alpha` times a penalty.

    Parameters
    ----------
    gamma : float or "scale", default="scale"
        The kernel's γ. `"scale"` is 1 / (number of columns × their variance), for each class's columns.
    alpha : float, default=1e-6
        The strength of the penalty.
    penalty : {"rkhs", "l2"}, default="rkhs"
        The squared norm of the scores in the kernel's space, or that of their coefficients. The first
        converges much faster, but needs a set-up whose time is cubic in the landmarks.
    n_landmarks : int or None, default=300
        The number of random rows that carry coefficients (Nyström's method). With `None`, or with no more
        rows than this, the kernel is exact.
    class_columns : dict, default=None
        Maps a class to the columns that its score depends on, by number or name, as in choice models. A
        class that is left out sees all columns.
    optimizer : {"gd", "momentum", "adam"}, default="gd"
        Gradient descent, momentum or Adam.
    learning_rate : float or "auto", default="auto"
        `"auto"` is 1/L, where L bounds the curvature. For Adam it is 0.1, or 0.01 with `penalty="l2"`.
    learning_rate_factor : float, default=1.0
        Multiplies the learning rate, so that one search range suits every optimiser.
    momentum : float, default=0.9
        The decay of momentum's velocity, and of Adam's first moment.
    max_epochs : int, default=500
        The number of passes over the rows. There is no early stopping.
    batch_size : int or None, default=None
        The number of rows per step, or `None` for all.
    line_search : LineSearch, default=None
        The settings of the line search, or `None` to train without it.
    dtype : {"float32", "float64"}, default="float64"
        The precision of training. Predictions are made in float64.
    random_state : int, Generator or RandomState, default=None
        Seeds the landmarks and the order of the rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    landmarks_ : {ndarray, sparse matrix} of shape (n_landmarks, n_features)
        The rows that carry coefficients.
    weights_ : ndarray of shape (n_weights,)
        All weights, as one vector.
    loss_ : float
        The training objective at the result.
    loss_curve_ : list of float
        The objective after each epoch. With mini-batches, its mean during the epoch.
    validation_curve_ : list of float
        The log loss on `X_val` and `y_val` after each epoch. It is empty without them.
    seconds_curve_ : list of float
        The CPU seconds from the start of `fit` to the end of each epoch, without validation.
    search_steps_ : list of float
        The step of each line search, which is 1 where it did not jump.
    learning_rate_ : float
        The learning rate that was used.
    n_iter_ : int
        The number of epochs.
    """

    _rules: ClassVar[dict[str, Rule]] = DescentClassifier._rules | {
        "gamma": GAMMA,
        "penalty": word("rkhs", "l2"),
        "n_landmarks": COUNT | NONE,
        "class_columns": instance("a mapping", Mapping) | NONE,
    }

    def __init__(
        self,
        *,
        gamma: float | str = "scale",
        alpha: float = 1e-6,
        penalty: str = "rkhs",
        n_landmarks: int | None = 300,
        class_columns: Mapping[Any, Sequence[int] | Sequence[str]] | None = None,
        optimizer: str = "gd",
        learning_rate: float | str = "auto",
        learning_rate_factor: float = 1.0,
        momentum: float = 0.9,
        max_epochs: int = 500,
        batch_size: int | None = None,
        line_search: LineSearch | None = None,
        dtype: str = "float64",
        random_state: Seed = None,
    ) -> None:
        self.gamma = gamma
        self.alpha = alpha
        self.penalty = penalty
        self.n_landmarks = n_landmarks
        self.class_columns = class_columns
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.learning_rate_factor = learning_rate_factor
        self.momentum = momentum
        self.max_epochs = max_epochs
        self.batch_size = batch_size
        self.line_search = line_search
        self.dtype = dtype
        self.random_state = random_state

    def _prepare(self, X: Matrix, rng: np.random.Generator) -> Floats:
        n_rows = X.shape[0]
        exact = self.n_landmarks is None or n_rows <= self.n_landmarks
        self.landmarks_ = X.copy() if exact else X[rng.choice(n_rows, self.n_landmarks, replace=False)]
        self._groups: list[ClassGroup] = []
        self._maps: list[KernelFeatures] = []
        n_weights = 0
        for columns, classes in self._classes_by_columns().items():
            features = KernelFeatures.on(X, self.landmarks_, columns, self.gamma, self.penalty == "rkhs")
            first, n_weights = n_weights, n_weights + len(classes) * features.count
            self._groups.append(ClassGroup(classes, slice(first, n_weights)))
            self._maps.append(features)
        return np.zeros(n_weights)

    def _classes_by_columns(self) -> dict[tuple[int, ...] | None, list[int]]:
        """Group the classes, so that those with the same columns share one matrix of features."""
        labels, named = self.classes_.tolist(), self.class_columns or {}
        if unknown := [label for label in named if label not in labels]:
            raise ValueError(f"class_columns must have its keys among the classes {labels}; got {unknown}.")
        groups: dict[tuple[int, ...] | None, list[int]] = {}
        for number, label in enumerate(labels):
            columns = self._column_numbers(label, named[label]) if label in named else None
            groups.setdefault(columns, []).append(number)
        return groups

    def _column_numbers(self, label: Any, columns: Any) -> tuple[int, ...]:
        names = getattr(self, "feature_names_in_", ())
        numbers = {n: n for n in range(self.n_features_in_)} | {name: n for n, name in enumerate(names)}
        listed = np.ravel(np.array(columns, object)).tolist()
        if not listed or any(isinstance(column, bool) or column not in numbers for column in listed):
            raise ValueError(
                f"class_columns[{label!r}] must list one or more columns, by name or by a number from 0 to "
                f"{self.n_features_in_ - 1}; got {columns!r}."
            )
        return tuple(sorted({numbers[column] for column in listed}))

    def _objective(self, X: Matrix, labels: Rows, alpha: float) -> LinearObjective:
        matrices = [features.of(X, self.dtype) for features in self._maps]
        return LinearObjective(self._groups, matrices, labels, alpha)

    def _default_rate(self, objective: LinearObjective) -> float:
        return _ADAM_RATES[self.penalty] if self.optimizer == "adam" else 1 / objective.lipschitz_constant()

    def _scores(self, X: Matrix) -> Floats:
        scores = np.empty((X.shape[0], len(self.classes_)))
        for group, features in zip(self._groups, self._maps, strict=True):
            scores[:, group.classes] = features.times(X, group.matrix(self.weights_).T)
        return scores
