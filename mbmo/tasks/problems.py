"""The kinds of problem. Each owns its labels, its split, its metrics, its baseline and its decoding."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, RegressorMixin

from mbmo.arrays import Array, Indices
from mbmo.errors import listing, require
from mbmo.space import Params
from mbmo.tasks.data import Dataset
from mbmo.tasks.metrics import CLASSIFICATION_METRICS, REGRESSION_METRICS, Metric, named_metric
from mbmo.tasks.split import Split, split_rows

STRATUM_ROWS = 20  # rows in each stratum of a regression, whose labels are stratified by rank
MAX_STRATA = 50
UNSEEN_CLASS = -1e30  # the output for a class that a model without probabilities has not seen


class Problem(ABC):
    name: ClassVar[str]
    metrics: ClassVar[tuple[Metric, ...]]
    classes: NDArray[Any] = np.empty(0)
    split: Split

    def __init__(self, dataset: Dataset) -> None:
        self.layout, self.sample = dataset.layout, dataset.sample
        self.sources: dict[str, str] = dataset.sources or {}
        self.has_test_file = dataset.test is not None

    def metric(self, name: str | Metric | None) -> Metric:
        if isinstance(name, Metric):
            return name
        metric, names = named_metric(name) if name else self.metrics[0], [each.name for each in self.metrics]
        require(metric in self.metrics, "metric", f"one of {listing(names)} for a {self.name}", name)
        return metric

    def needs_probabilities(self, metric: Metric) -> bool:
        """Whether the metric needs probabilities. Margins can rank the rows of two classes, but not of more."""
        return metric.needs == "probabilities" or (metric.needs == "ranks" and len(self.classes) > 2)

    @abstractmethod
    def baseline(self, metric: Metric, y: NDArray[Any], weights: Array | None) -> tuple[str, Array]:
        """The best constant prediction for the labels y: what it is, and its output for a row."""

    @abstractmethod
    def targets(self, y: NDArray[Any], params: Params) -> NDArray[Any]:
        """What a learner is fitted to."""

    @abstractmethod
    def predictions(self, model: Any, X: Any) -> Array:
        """What a fitted learner says of rows, in its own terms."""

    @abstractmethod
    def outputs(self, model: Any, predictions: Array, params: Params) -> Array:
        """A learner's `predictions` in the form that the metrics take."""

    @abstractmethod
    def residuals(self, outputs: Array, y: NDArray[Any]) -> Array:
        """How far values or probabilities are from the labels, as a matrix with a row for each."""

    @abstractmethod
    def decoding(self, model: Any, params: Params) -> Any:
        """The fitted learner, made to predict the data's own labels."""


class Classification(Problem):
    """A problem whose labels are class numbers: positions in `classes`."""

    name, metrics = "classification", CLASSIFICATION_METRICS

    def __init__(self, dataset: Dataset, seed: int, split_version: int) -> None:
        super().__init__(dataset)
        labels = np.concatenate([dataset.labels, dataset.test.labels]) if dataset.test else dataset.labels
        self.classes, numbers = np.unique(labels, return_inverse=True)
        y, test_y = np.split(numbers, [len(dataset.labels)])
        self.split = split_rows(dataset, y, test_y, y, seed, split_version)

    def metric(self, name: str | Metric | None) -> Metric:
        """The named metric, with its positive class if it tunes a threshold between two.

        The rarer class is the positive one. Of two that are equal in size, it is the later.
        """
        metric = super().metric(name)
        if metric.merit is None or metric.positive is not None or len(self.classes) > 2:
            return metric
        sizes = np.bincount(self.split.y, minlength=2)
        return replace(metric, positive=int(sizes[1] <= sizes[0] + 1))

    def baseline(self, metric: Metric, y: Indices, weights: Array | None) -> tuple[str, Array]:
        sizes = np.bincount(y, weights, len(self.classes))
        guess = "the majority class" if metric.positive is None else "one class"
        return guess if metric.needs == "predictions" else "the classes' shares", sizes / sizes.sum()

    def targets(self, y: Indices, params: Params) -> Indices:
        return y

    def predictions(self, model: Any, X: Any) -> Array:
        if hasattr(model, "predict_proba"):
            return np.asarray(model.predict_proba(X))
        return np.asarray(model.class_margins(X))

    def outputs(self, model: Any, predictions: Array, params: Params) -> Array:
        if len(model.classes_) == len(self.classes):
            return predictions
        unseen = 0.0 if hasattr(model, "predict_proba") else UNSEEN_CLASS
        outputs = np.full((len(predictions), len(self.classes)), unseen)
        outputs[:, model.classes_] = predictions
        return outputs

    def residuals(self, outputs: Array, y: Indices) -> Array:
        return np.asarray(outputs - (y[:, None] == np.arange(len(self.classes))))

    def decoding(self, model: Any, params: Params) -> Any:
        classes = self.classes.astype(object) if self.classes.dtype.kind == "T" else self.classes
        decoded = copy.copy(model)
        decoded.classes_ = classes[model.classes_]
        return decoded


@dataclass(frozen=True)
class TargetScale:
    """Standardises labels, or their logarithms, so that the learners' parameters mean the same on all data."""

    is_log: bool
    low: float
    high: float
    mean: float
    std: float

    @classmethod
    def of(cls, y: Array, is_log: bool) -> Self:
        z = np.log(y) if is_log else y
        unit = np.abs(z).max() or 1.0  # or the squares could overflow
        return cls(is_log, z.min(), z.max(), unit * (z / unit).mean(), unit * (z / unit).std() or 1.0)

    def standardised(self, y: Array) -> Array:
        return ((np.log(y) if self.is_log else y) - self.mean) / self.std

    def restored(self, predictions: Array) -> Array:
        z = self.mean + self.std * np.asarray(predictions, dtype=float)
        # A linear model's guess for an odd row would otherwise grow exponentially.
        return np.asarray(np.exp(z.clip(self.low - self.std, self.high + self.std)) if self.is_log else z)


class RescaledRegressor(RegressorMixin, BaseEstimator):
    """A regressor that was fitted to standardised labels, and predicts the original ones."""

    def __init__(self, regressor: Any, scale: TargetScale) -> None:
        self.regressor = regressor
        self.scale = scale

    def fit(self, X: Any, y: Array) -> Self:
        self.regressor.fit(X, self.scale.standardised(np.asarray(y, dtype=float)))
        return self

    def predict(self, X: Any) -> Array:
        return self.scale.restored(self.regressor.predict(X))

    def __sklearn_is_fitted__(self) -> bool:
        return True


class Regression(Problem):
    name, metrics = "regression", REGRESSION_METRICS

    def __init__(self, dataset: Dataset, seed: int, split_version: int) -> None:
        super().__init__(dataset)
        y = dataset.labels
        count = min(max(len(y) // STRATUM_ROWS, 1), MAX_STRATA)
        strata = (rankdata(y, "ordinal").astype(int) - 1) * count // len(y)
        self.split = split_rows(dataset, y, dataset.test.labels if dataset.test else y[:0], strata, seed)
        self.is_positive = bool(y.min() > 0)
        known = self.split.y[self.split.training]
        self._scales = {is_log: TargetScale.of(known, is_log) for is_log in {False, self.is_positive}}

    def baseline(self, metric: Metric, y: Array, weights: Array | None) -> tuple[str, Array]:
        if metric.name == "mae":
            return "the median", np.asarray(np.quantile(y, 0.5, weights=weights, method="inverted_cdf"))
        return "the mean", np.asarray(np.average(y, weights=weights))

    def targets(self, y: Array, params: Params) -> Array:
        return self._scale(params).standardised(y)

    def predictions(self, model: Any, X: Any) -> Array:
        return np.asarray(model.predict(X))

    def outputs(self, model: Any, predictions: Array, params: Params) -> Array:
        return self._scale(params).restored(predictions)

    def residuals(self, outputs: Array, y: Array) -> Array:
        return np.asarray((outputs - y)[:, None] / self._scales[False].std)

    def decoding(self, model: Any, params: Params) -> Any:
        return RescaledRegressor(model, self._scale(params))

    def _scale(self, params: Params) -> TargetScale:
        return self._scales[params.get("log_target", False)]


def problem_of(dataset: Dataset, seed: int, split_version: int = Split.VERSION) -> Problem:
    return (Regression if dataset.is_regression else Classification)(dataset, seed, split_version)
