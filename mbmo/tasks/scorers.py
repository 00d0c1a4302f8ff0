"""A scikit-learn scorer as a metric."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import RectBivariateSpline
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from mbmo.arrays import Array, Indices
from mbmo.errors import InputError, listing, require
from mbmo.tasks.metrics import METRICS, Metric, Score, named_metric
from mbmo.tasks.thresholds import Roc, rates

PROBED_ROWS = 2000  # about so many rows are used to try a scorer out
PARTS = 5  # parts of the rows, whose scores give the standard error
GRID = (1 - np.cos(np.linspace(0, np.pi, 13))) / 2  # of true and false positive rates, denser at the ends


class Replay(BaseEstimator):
    """A scorer's stand-in for a model. It gives outputs that are known, and notes which are asked for."""

    def __init__(self, outputs: Array, classes: NDArray[Any] | None) -> None:
        self.outputs, self.classes = outputs, classes
        self.asked_: set[str] = set()


class RegressorReplay(RegressorMixin, Replay):
    def predict(self, X: None) -> Array:
        return self.outputs


class ClassifierReplay(ClassifierMixin, Replay):
    @property
    def classes_(self) -> NDArray[Any]:
        return np.asarray(self.classes)

    def predict(self, X: None) -> NDArray[Any]:
        return np.asarray(self.classes_[self.outputs.argmax(axis=1)])

    def decision_function(self, X: None) -> Array:
        self.asked_.add("ranks")
        return (self.outputs[:, 1] - self.outputs[:, 0]) / 2 if len(self.classes_) == 2 else self.outputs

    def predict_proba(self, X: None) -> Array:
        self.asked_.add("probabilities")
        return self.outputs


@dataclass
class Judge:
    """Calls a scorer on outputs and on labels that are positions in `classes`. A regression has no classes."""

    scorer: Any
    classes: NDArray[Any] | None
    is_weighted: bool
    undefined: float = np.nan  # stands for NaN, such as the correlation of a constant prediction

    def __call__(self, outputs: Array, y: NDArray[Any], weights: Array, positive: int | None = None) -> Score:
        parts, values = np.array_split(np.arange(len(y)), min(PARTS, len(y))), []
        for rows in parts:
            try:
                values.append(self.value(outputs[rows], y[rows], weights[rows]))
            except ValueError:  # a part may lack a class that the scorer needs
                continue
        error = np.std(values, ddof=1) / np.sqrt(len(parts)) if len(values) > 1 else 0
        return Score(self.value(outputs, y, weights), float(error))

    def value(self, outputs: Array, y: NDArray[Any], weights: Array) -> float:
        return self.replayed(outputs, y, weights)[0]

    def replayed(self, outputs: Array, y: NDArray[Any], weights: Array) -> tuple[float, set[str]]:
        model = (RegressorReplay if self.classes is None else ClassifierReplay)(outputs, self.classes)
        options = {"sample_weight": weights} if self.is_weighted else {}
        with warnings.catch_warnings(action="ignore"):  # poor models leave many scores ill-defined
            value = float(self.scorer(model, None, y if self.classes is None else self.classes[y], **options))
        return value if np.isfinite(value) else self.undefined, model.asked_


@dataclass(frozen=True)
class TabulatedMerit:
    """A scorer's merit of each threshold, interpolated on a grid of true and false positive rates.

    A scorer of predicted classes depends only on these two rates, so one grid serves every threshold.
    """

    spline: RectBivariateSpline

    def __call__(self, roc: Roc) -> Array:
        return np.asarray(self.spline.ev(*rates(roc)))


def as_metric(
    metric: Any, y: NDArray[Any], classes: NDArray[Any] | None, weights: Array | None
) -> Metric | str:
    """One of mbmo's own metrics by its name, or else a scorer or its name. `y` holds positions in `classes`."""
    try:
        return named_metric(metric).name
    except InputError:
        is_scorer = callable(metric) or metric in get_scorer_names()
        require(
            is_scorer, "metric", f"one of {listing(METRICS)}, or a scikit-learn scorer or its name", metric
        )
    rows = _probed_rows(y, classes is not None)
    judge = Judge(get_scorer(metric), classes, is_weighted=weights is not None)
    y, weights = y[rows], np.ones(len(rows)) if weights is None else weights[rows]
    truth = y if classes is None else np.eye(len(classes))[y]
    try:
        perfect, asked = judge.replayed(truth, y, weights)
        judge.undefined = judge.value(np.random.default_rng(0).permutation(truth), y, weights)
    except Exception as error:
        raise InputError(
            f"the metric {metric!r} fails on perfect predictions ({error!r}). A scorer is called as "
            "scorer(model, None, y), and with sample_weight if there is one; make_scorer makes one from a metric"
        ) from error
    require(
        perfect > judge.undefined, "metric", "higher for perfect predictions than for random ones", metric
    )
    name = metric if isinstance(metric, str) else "score"
    needs: Any = next((each for each in ("probabilities", "ranks") if each in asked), "predictions")
    is_binary = classes is not None and len(classes) == 2
    merit = _merit(judge, y, weights) if is_binary and needs == "predictions" else None
    return Metric(name, name, judge, "max", needs, ".5g", merit, None if merit is None else 1, perfect)


def _probed_rows(y: NDArray[Any], has_classes: bool) -> Indices:
    """An even sample with every class, and large enough to hold a hundred rows of the rarer of two."""
    if not has_classes:
        return np.arange(0, len(y), len(y) // PROBED_ROWS + 1)
    sizes, order = np.bincount(y), np.argsort(y, kind="stable")
    stride = min(len(y) // PROBED_ROWS, sizes.min() // 100 if len(sizes) == 2 else len(y)) + 1
    return np.union1d(order[::stride], order[sizes.cumsum() - 1])


def _merit(judge: Judge, y: Indices, weights: Array) -> TabulatedMerit | None:
    """The scorer's merit of a threshold, or None if one kind of mistake is free, as with recall.

    Tuning the threshold would then give a trivial model.
    """
    rank = np.where(y == 1, (y == 1).cumsum() / (y == 1).sum(), (y == 0).cumsum() / (y == 0).sum())

    def value(true_positive_rate: float, false_positive_rate: float) -> float:
        is_called = rank <= np.where(y == 1, true_positive_rate, false_positive_rate)
        return judge.value(np.eye(2)[is_called.astype(int)], y, weights)

    if max(value(0.5, 0), value(1, 0.5)) >= value(1, 0):
        return None
    table = np.array([[value(true, false) for false in GRID] for true in GRID])
    return TabulatedMerit(RectBivariateSpline(GRID, GRID, (table - table.min()) / np.ptp(table)))
