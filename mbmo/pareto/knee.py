"""The point of a front at which one objective stops being cheap to buy with another."""

import numpy as np

from mbmo.arrays import Array


def knee(front: Array) -> int:
    """The row of front (p, m) with the least sum, once each objective spans [0, 1]. The first, in a tie.

    With two objectives, that is the point which lies farthest below the line between the ends.
    """
    spans = np.ptp(front, axis=0)
    return int(np.argmin(((front - front.min(axis=0)) / np.where(spans > 0, spans, 1)).sum(axis=1)))
