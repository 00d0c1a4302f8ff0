"""Names for the array types in signatures, and the scaling of columns."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


def spans(values: Array) -> Array:
    """Each column's range, fit to divide by: 1 where the column is constant."""
    ranges = np.ptp(values, axis=0)
    return np.where(ranges > 0, ranges, 1.0)


def unit_scaled(values: Array) -> Array:
    """Each column stretched to span [0, 1]. A constant one is 0."""
    return np.asarray((values - values.min(axis=0)) / spans(values))
