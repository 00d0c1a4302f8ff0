"""The knee of a front: the point at which one objective stops being cheap to buy with another."""

import numpy as np

from mbmo.arrays import Array, unit_scaled
from mbmo.pareto.extremes import extreme


def knee(front: Array) -> int:
    """The row of front (p, m) with the least sum, once each objective spans [0, 1]. The first, in a tie.

    With two objectives, that is the point which lies farthest below the line between the ends.
    Only the rows with the fewest extreme values take part.
    """
    extremes = extreme(front).sum(axis=1)
    rows = np.flatnonzero(extremes == extremes.min())
    return int(rows[np.argmin(unit_scaled(front[rows] / 2).sum(axis=1))])  # halved, no range overflows
