"""The losses that a learner can be tuned on."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mbmo.arrays import Array
from mbmo.tasks.split import Part


class Loss(NamedTuple):
    value: float
    standard_error: float  # from having only these rows to judge by


Metric = Callable[[Any, Part], Loss]  # of a fitted classifier


def error(model: Any, part: Part) -> Loss:
    return _mean((model.predict(part.X) != part.y).astype(float), part)


def balanced_error(model: Any, part: Part) -> Loss:
    """The mean of the error rates of the classes that the part has."""
    sizes = np.bincount(part.y)
    weights = len(part.y) / (np.count_nonzero(sizes) * sizes[part.y])
    return _mean(weights * (model.predict(part.X) != part.y), part)


def log_loss(model: Any, part: Part) -> Loss:
    """The mean of −log p(true class). A class that the model has never seen has the least probability."""
    probability = (model.predict_proba(part.X) * (model.classes_ == part.y[:, None])).sum(axis=1)
    return _mean(-np.log(np.maximum(probability, 1e-15)), part)


def _mean(losses: Array, part: Part) -> Loss:
    """The split is stratified, so only the spread within each class is chance."""
    class_means = np.bincount(part.y, losses)[part.y] / np.bincount(part.y)[part.y]
    return Loss(float(losses.mean()), float(np.linalg.norm(losses - class_means) / len(losses)))


METRICS: dict[str, Metric] = {"error": error, "balanced_error": balanced_error, "log_loss": log_loss}
