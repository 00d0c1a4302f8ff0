"""The point of a front at which one objective stops being cheap to buy with another."""

import numpy as np

from mbmo.arrays import Array, unit_scaled


def knee(front: Array) -> int:
    """The row of front (p, m) with the least sum, once each objective spans [0, 1]. The first, in a tie.

    With two objectives, that is the point which lies farthest below the line between the ends.
    """
    return int(np.argmin(unit_scaled(front).sum(axis=1)))
