"""Criteria for one objective. ŷ and ŝ are the model's mean and standard deviation."""

from dataclasses import dataclass, field

import numpy as np

from mbmo.arrays import Array
from mbmo.errors import InputError, is_number, require
from mbmo.infill.front import Front
from mbmo.infill.roles import Predictions
from mbmo.surrogates import Distribution


@dataclass(frozen=True)
class LCB:
    """The lower confidence bound ŷ − λŝ, with λ = `optimism`, on the scale where the prediction is normal."""

    optimism: float = 1.0

    def __post_init__(self) -> None:
        require(
            is_number(self.optimism) and self.optimism >= 0, "LCB's optimism", "at least 0", self.optimism
        )

    def bounds(self, predictions: Predictions) -> Array:
        """The bound (k, m) in every objective."""
        return np.column_stack([prediction.quantile(-self.optimism) for prediction in predictions])

    def score(self, predictions: Predictions, front: Front) -> Array:
        return -_only(predictions, self).quantile(-self.optimism)


@dataclass(frozen=True)
class Mean(LCB):
    """ŷ alone: no exploration."""

    optimism: float = field(default=0.0, init=False, repr=False)


@dataclass(frozen=True)
class EI:
    """The expected improvement E max(best − Y, 0) on the best value so far."""

    def score(self, predictions: Predictions, front: Front) -> Array:
        return np.asarray(_only(predictions, self).improvement(front.values.min(axis=0))[0])


def _only(predictions: Predictions, criterion: object) -> Distribution:
    if len(predictions) > 1:
        raise InputError(f"{criterion} judges one objective at a time: use it with ParEGO or MSPOT")
    return predictions[0]
