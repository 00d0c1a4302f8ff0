"""When single precision, which halves the time and the memory of kernel rows, is precise enough."""

import math

import numpy as np

from mbmo_solvers.kernel import Points

# The exponent is a difference of terms as large as the half norms. Beyond this, float32 leaves it
# fewer than three digits.
_LARGEST_HALF_NORM = 2**13
# How far rounding may move f, whose margins lie at ±1.
_TOLERABLE_MARGIN_ERROR = 0.1


def cheapest_precision(points: Points, tolerable_error: float) -> Points:
    """The points in float32 if a typical kernel value is then off by less than `tolerable_error`."""
    typical_error = np.finfo(np.float32).eps * (1 + points.half_norms.mean())
    is_enough = typical_error < tolerable_error and points.half_norms.max() < _LARGEST_HALF_NORM
    return points.astype(np.float32) if is_enough else points


def precision_for_hinge_loss(points: Points, C: float) -> Points:
    """The cheapest precision for a model that sums n independent rounding errors, each weighted up to C."""
    return cheapest_precision(points, _TOLERABLE_MARGIN_ERROR / (C * math.sqrt(len(points))))
