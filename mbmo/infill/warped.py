"""The expected hypervolume improvement on the scales where the models' predictions are normal.

On a logarithmic scale, halving the distance to the floor is worth the same however close it already is. So the
search also finds a part of the front that is tiny beside the range of all trials.
"""

from dataclasses import dataclass, replace

import numpy as np

from mbmo.arrays import Array
from mbmo.infill.front import Front
from mbmo.infill.indicators import ExpectedHypervolumeImprovement
from mbmo.infill.roles import Predictions
from mbmo.surrogates import Distribution, LogitNormal, Normal


@dataclass(frozen=True)
class WarpedImprovement:
    """A criterion that needs its front from `warped_front`."""

    def score(self, predictions: Predictions, front: Front) -> Array:
        normals = [Normal(prediction.location, prediction.scale) for prediction in predictions]
        return ExpectedHypervolumeImprovement().score(normals, front)


def warped_front(front: Front, predictions: Predictions) -> Front:
    """The front on the scales of the models that made these predictions."""
    enough = np.broadcast_to(front.enough, front.reference.shape)
    rows = warped(
        np.vstack([front.values, front.reference, np.where(enough > -np.inf, enough, 0)]), predictions
    )
    return replace(
        front, values=rows[:-2], reference=rows[-2], enough=np.where(enough > -np.inf, rows[-1], -np.inf)
    )


def warped(values: Array, predictions: Predictions) -> Array:
    """Values (k, m) on the scales of the models that made these predictions."""
    return np.column_stack(list(map(_warped, values.T, predictions)))


def _warped(values: Array, prediction: Distribution) -> Array:
    if not isinstance(prediction, LogitNormal):
        return values
    # A reference point may be beyond the ceiling. It then moves to halfway between that and the worst result.
    return prediction.logit(np.minimum(values, prediction.ceiling - abs(prediction.ceiling - 1) / 2))
