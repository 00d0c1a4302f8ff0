"""Several objectives as one."""

import numpy as np

from mbmo.arrays import Array

RHO = 0.05  # the weight of the sum, as in ParEGO (Knowles, 2006)


def tchebycheff(values: Array, weights: Array) -> Array:
    """The augmented Tchebycheff norm maxⱼ wⱼyⱼ + ρΣⱼ wⱼyⱼ for each row y of values (n, m)."""
    weighted = values * weights
    return np.asarray(weighted.max(axis=1) + RHO * weighted.sum(axis=1))
