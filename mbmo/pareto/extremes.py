"""Values that would squash all others on a common scale, such as the loss of a trial that diverged."""

import numpy as np

from mbmo.arrays import Array, Mask

MIN_GAP = 100  # the factor between the largest usual magnitude and the smallest extreme one
MARGIN = 0.1  # beyond the usual values, as a share of their range


def extreme(values: Array) -> Mask:
    """Which of values (n, m) lie beyond a wide gap in their column's magnitudes, with at least half below it."""
    mask = np.zeros(values.shape, dtype=bool)
    for j, column in enumerate(abs(values).T):
        sizes = np.unique(column[column > 0])
        upper = sizes[max((len(sizes) - 1) // 2, 1) :]
        beyond = upper[1:][upper[1:] / MIN_GAP > upper[:-1]]
        mask[:, j] = column >= beyond.min(initial=np.inf)
    return mask


def usual_range(values: Array) -> tuple[Array, Array, Array]:
    """Each column's lowest and highest value that is not extreme, and a margin to leave around them."""
    usual = np.where(extreme(values), np.nan, values)
    low, high = np.nanmin(usual, axis=0), np.nanmax(usual, axis=0)
    margin = np.where(high > low, 2 * MARGIN * (high / 2 - low / 2), MARGIN)
    return low, high, np.maximum(margin, abs(high) * 1e-12)  # a smaller one would be lost in rounding


def default_reference(values: Array) -> Array:
    """A hypervolume's reference point: a margin beyond the worst values that are not extreme."""
    _, worst, margin = usual_range(values)
    return np.asarray(np.minimum(worst, np.finfo(float).max - 2 * margin) + margin)


def winsorised(values: Array) -> Array:
    """The values with the extreme ones moved into the margins of the usual ones, in the same order."""
    moved = values.copy()
    for column, low, high, margin in zip(moved.T, *usual_range(values), strict=True):
        for edge, sign in ((low, -1), (high, 1)):
            beyond = sign * column > sign * edge
            distinct, ranks = np.unique(sign * column[beyond], return_inverse=True)
            column[beyond] = edge + sign * margin * ((ranks + 1) / max(len(distinct), 1))
    return moved
