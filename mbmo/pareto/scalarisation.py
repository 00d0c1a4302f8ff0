"""Several objectives as one."""

import numpy as np

from mbmo.arrays import Array

RHO = 0.05


def tchebycheff(values: Array, weights: Array) -> Array:
    """The augmented Tchebycheff norm maxⱼ wⱼyⱼ + ρΣⱼ wⱼyⱼ for each row y of values (n, m)."""
    weighted = values * weights
    return np.asarray(weighted.max(axis=1) + RHO * weighted.sum(axis=1))
