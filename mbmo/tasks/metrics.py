"""The losses that a learner can be tuned on."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mbmo.tasks.split import Part

Metric = Callable[[Any, Part], float]  # of a fitted classifier


def error(model: Any, part: Part) -> float:
    return float(np.mean(model.predict(part.X) != part.y))


def balanced_error(model: Any, part: Part) -> float:
    """The mean of the error rates of the classes that the part has."""
    sizes = np.bincount(part.y)
    mistakes = np.bincount(part.y, weights=model.predict(part.X) != part.y)
    return float(np.mean(mistakes[sizes > 0] / sizes[sizes > 0]))


def log_loss(model: Any, part: Part) -> float:
    """The mean of −log p(true class). A class that the model has never seen has the least probability."""
    probability = (model.predict_proba(part.X) * (model.classes_ == part.y[:, None])).sum(axis=1)
    return float(-np.log(np.maximum(probability, 1e-15)).mean())


METRICS: dict[str, Metric] = {"error": error, "balanced_error": balanced_error, "log_loss": log_loss}
