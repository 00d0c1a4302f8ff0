"""What a learner can be tuned on. A metric judges a model's outputs for n rows against their labels y.

A classifier's outputs are (n, classes), highest for the class that it predicts. A regressor's are (n,).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mbmo.arrays import Array, Indices, Mask
from mbmo.errors import listing, require
from mbmo.tasks.thresholds import Merit, Roc, balanced_merit, best_threshold, cross_fitted_decisions, f1_merit

MIN_PROBABILITY = 1e-15  # keeps the log loss finite
THRESHOLD = "threshold"  # an extra of a trial


class Score(NamedTuple):
    value: float
    standard_error: float  # from having only these rows to judge by
    threshold: float | None = None  # tuned on these rows, for the positive class's output


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    # It takes the outputs, y, positive weights and, if there is one, the positive class.
    judge: Callable[..., Score]
    direction: Literal["min", "max"] = "min"
    needs: Literal["predictions", "ranks", "probabilities"] = "predictions"
    spec: str = ".4f"  # to format a value
    merit: Merit | None = None  # what the decision threshold between two classes maximises
    positive: int | None = None  # the class that the threshold is for; None unless one is tuned
    perfect: float = 1.0  # the best value, if it is maximised

    @property
    def test_name(self) -> str:
        return f"test_{self.name}"

    def loss(self, value: float) -> float:
        """How far a value is from perfect."""
        return value if self.direction == "min" else self.perfect - value

    def score(
        self, outputs: Array, y: NDArray[Any], weights: Array | None = None, threshold: float | None = None
    ) -> Score:
        if threshold is not None and self.needs == "predictions":
            outputs = self._decided(outputs[:, self.positive] >= threshold)
        if weights is None or not weights.any():
            weights = np.ones(len(y))
        elif not (counts := weights > 0).all():
            outputs, y, weights = outputs[counts], y[counts], weights[counts]
        return self.judge(outputs, y, weights, *([] if self.positive is None else [self.positive]))

    def validate(self, outputs: Array, y: NDArray[Any], weights: Array | None = None) -> Score:
        """Tune the threshold on these rows, and estimate the score that it will have on new ones."""
        if self.merit is None or self.positive is None:
            return self.score(outputs, y, weights)
        rows = outputs[:, self.positive], y == self.positive, np.ones(len(y)) if weights is None else weights
        if self.needs == "predictions":
            outputs = self._decided(cross_fitted_decisions(self.merit, *rows))
        return self.score(outputs, y, weights)._replace(threshold=best_threshold(self.merit, *rows))

    def reported(self, score: Score) -> dict[str, float]:
        """A validation score as a trial reports it."""
        values = {self.name: score.value, f"{self.name}_se": score.standard_error}
        return values if score.threshold is None else values | {THRESHOLD: score.threshold}

    def _decided(self, is_positive: Mask) -> Array:
        return np.asarray(is_positive[:, None] == (np.arange(2) == self.positive), dtype=float)


def error(outputs: Array, y: Indices, weights: Array) -> Score:
    return _stratified_mean((outputs.argmax(axis=1) != y).astype(float), y, weights)


def balanced_error(outputs: Array, y: Indices, weights: Array, positive: int | None = None) -> Score:
    """The mean of the error rates of the classes that occur."""
    return error(outputs, y, weights / np.bincount(y, weights)[y])


def f1(outputs: Array, y: Indices, weights: Array, positive: int | None = None) -> Score:
    """The positive class's F1, or else the mean over the classes. The standard error is the delta method's."""
    predicted, classes = outputs.argmax(axis=1), outputs.shape[1]
    shares, is_right = weights / weights.sum(), predicted == y
    totals = np.bincount(y, shares, classes) + np.bincount(predicted, shares, classes)
    counted = totals > 0 if positive is None else np.arange(classes) == positive
    per_total = np.divide(counted / counted.sum(), totals, out=np.zeros(classes), where=totals > 0)
    terms = 2 * np.bincount(y, shares * is_right, classes) * per_total
    slopes = np.divide(terms, totals, out=np.zeros(classes), where=totals > 0)
    influence = 2 * is_right * per_total[y] - slopes[y] - slopes[predicted]
    return Score(float(terms.sum()), _stratified_mean(influence, y, weights).standard_error)


def log_loss(outputs: Array, y: Indices, weights: Array) -> Score:
    """The mean of −log p(true class)."""
    return _stratified_mean(-np.log(np.maximum(outputs[np.arange(len(y)), y], MIN_PROBABILITY)), y, weights)


def auc(outputs: Array, y: Indices, weights: Array, positive: int | None = None) -> Score:
    """The area under the ROC curve, with the standard error of Hanley and McNeil (1982)."""

    def area(roc: Roc, p: float, n: float) -> tuple[float, float]:
        found, false = roc.true_positives, roc.false_positives
        a = np.trapezoid(found / found[-1], false / false[-1])
        variance = a * (1 - a) + (p - 1) * (a / (2 - a) - a**2) + (n - 1) * (2 * a**2 / (1 + a) - a**2)
        return a, variance / (p * n)

    return _against_the_rest(area, outputs, y, weights, positive)


def average_precision(outputs: Array, y: Indices, weights: Array, positive: int | None = None) -> Score:
    """The mean of the precisions at the positive rows, with the binomial standard error of Boyd et al. (2013)."""

    def precision(roc: Roc, p: float, n: float) -> tuple[float, float]:
        found, false = roc.true_positives, roc.false_positives
        value = np.diff(found) @ (found[1:] / (found + false)[1:]) / found[-1]
        return value, value * (1 - value) / p

    return _against_the_rest(precision, outputs, y, weights, positive)


def rmse(outputs: Array, y: Array, weights: Array) -> Score:
    unit = np.abs(outputs - y).max() or 1.0  # or the squares could overflow
    mean_square = _mean(np.square((outputs - y) / unit), weights)
    root = np.sqrt(mean_square.value)
    return Score(float(unit * root), float(unit * mean_square.standard_error / (2 * root)) if root else 0.0)


def mae(outputs: Array, y: Array, weights: Array) -> Score:
    return _mean(np.abs(outputs - y), weights)


def r2(outputs: Array, y: Array, weights: Array) -> Score:
    spread = rmse(np.full(len(y), np.average(y, weights=weights)), y, weights).value
    mean_square = _mean(np.square((outputs - y) / (spread or 1.0)), weights)
    return Score(1 - mean_square.value, mean_square.standard_error)


def _against_the_rest(
    judge: Callable[[Roc, float, float], tuple[float, float]],
    outputs: Array,
    y: Indices,
    weights: Array,
    positive: int | None,
) -> Score:
    """The score of the positive class against the rest, or else the mean of that over the classes that occur.

    `judge` gives a value and its variance, from the curve and the numbers of positive and negative rows.
    """
    classes = np.unique(y)
    if len(classes) < 2:
        return Score(0.5, 0.5)
    results = []
    for each in classes if positive is None else [positive]:
        sizes = (_effective_rows(weights[side]) for side in (y == each, y != each))
        results.append(judge(Roc.of(outputs[:, each], y == each, weights), *sizes))
    values, variances = np.transpose(results)
    return Score(float(values.mean()), float(np.sqrt(variances.clip(0).sum()) / len(values)))


def _effective_rows(weights: Array) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def _mean(losses: Array, weights: Array) -> Score:
    mean = np.average(losses, weights=weights)
    return Score(float(mean), float(np.linalg.norm(weights * (losses - mean)) / weights.sum()))


def _stratified_mean(losses: Array, y: Indices, weights: Array) -> Score:
    """The mean loss. The split is stratified, so only the spread within each class adds to its standard error."""
    class_means = np.bincount(y, weights * losses)[y] / np.bincount(y, weights)[y]
    return Score(_mean(losses, weights).value, _mean(losses - class_means, weights).standard_error)


# The first of each is the default. A metric of ranks gets the threshold that is usual for its curve.
CLASSIFICATION_METRICS = (
    Metric("error", "error", error, spec=".2%"),
    Metric("balanced_error", "balanced error", balanced_error, spec=".2%", merit=balanced_merit),
    Metric("f1", "F1", f1, "max", merit=f1_merit),
    Metric("log_loss", "log loss", log_loss, needs="probabilities"),
    Metric("auc", "AUC", auc, "max", "ranks", merit=balanced_merit),
    Metric("average_precision", "average precision", average_precision, "max", "ranks", merit=f1_merit),
)
REGRESSION_METRICS = (
    Metric("rmse", "RMSE", rmse, spec=".5g"),
    Metric("mae", "MAE", mae, spec=".5g"),
    Metric("r2", "R²", r2, "max"),
)
METRICS = {metric.name: metric for metric in CLASSIFICATION_METRICS + REGRESSION_METRICS}


def named_metric(text: str) -> Metric:
    """The metric with this name, in any of its usual spellings."""
    key = str(text).strip().lower().replace("-", "_").replace(" ", "_").replace("²", "2")
    key = {"roc_auc": "auc", "ap": "average_precision", "logloss": "log_loss", "f1_score": "f1"}.get(key, key)
    require(key in METRICS, "metric", f"one of {listing(METRICS)}", text)
    return METRICS[key]
