"""The hypervolume of points as they arrive: exact while the front is small enough, and estimated from there on.

What a point adds depends only on those before it and is never negative, so more points never lower the volume.
"""

import moocore
import numpy as np

from mbmo.arrays import Array, Indices
from mbmo.pareto.indicators import nondominated

# By number of objectives, the largest front that moocore measures in about a tenth of a second.
# With up to three objectives, any front is measured exactly.
MAX_EXACT = {4: 10_000, 5: 2500, 6: 300, 7: 120, 8: 65, 9: 45, 10: 33, 11: 25, 12: 20, 13: 17, 14: 15, 15: 14}
MAX_EXACT_BEYOND = 12  # for more objectives than are listed


def hypervolume(values: Array, reference: Array) -> float:
    """The volume that values (n, m) dominate, up to the reference point (m,)."""
    return float(hypervolumes(values, reference, np.array([len(values)]))[0])


def hypervolumes(values: Array, reference: Array, counts: Indices, relative: bool = False) -> Array:
    """The hypervolumes (k,) of the first `count` rows, for each count in `counts` (k,).

    `relative` gives shares of the largest, which exist even if the volumes are beyond the range of a float.
    """
    rows = np.flatnonzero((values < reference).all(axis=1))
    if not len(rows):
        return np.zeros(len(counts))
    # Each point spans a box from the reference. Powers of two scale the largest to about a unit cube, exactly.
    sides = np.asarray(reference) / 2 - values[rows] / 2
    _, exponents = np.frexp(sides)
    exponents = exponents[exponents.sum(axis=1).argmax()]
    volumes = _union(np.ldexp(sides, -exponents), np.searchsorted(rows, counts))
    if relative:
        return volumes / (volumes.max() or 1)
    with np.errstate(over="ignore"):
        return np.asarray(np.ldexp(volumes, (exponents + 1).sum()))


def improvements(values: Array) -> Indices:
    """The rows that no earlier row dominates or equals."""
    return np.flatnonzero(nondominated(np.column_stack([np.arange(len(values)), values])))


def _union(boxes: Array, counts: Indices) -> Array:
    """The union's volume of the first `count` boxes (n, m), for each count. A box spans from 0 to its row."""
    if boxes.shape[1] <= 3:
        return np.array([_exact(boxes[:count]) for count in counts])
    rows = improvements(-boxes)
    boxes, counts = boxes[rows], np.searchsorted(rows, counts)
    cheap = _cheap_count(boxes)
    exact = {count: _exact(boxes[:count]) for count in set(np.minimum(counts, cheap))}
    if cheap not in exact or cheap == len(boxes):
        return np.array([exact[count] for count in counts])
    from mbmo.pareto.sampled_volumes import sampled_volumes  # numba is slow to import

    sampled = sampled_volumes(boxes[: counts.max()], cheap, exact[cheap])
    return np.array([exact[count] if count < cheap else sampled[count - cheap] for count in counts])


def _exact(boxes: Array) -> float:
    if not len(boxes):
        return 0.0
    return float(moocore.hypervolume(-boxes[nondominated(-boxes)], ref=np.zeros(boxes.shape[1])))


def _cheap_count(boxes: Array) -> int:
    """How many boxes, none inside an earlier one, arrive before the front first grows too large."""
    limit = MAX_EXACT.get(boxes.shape[1], MAX_EXACT_BEYOND)
    if len(boxes) > limit:
        front = boxes[:0]
        for count, box in enumerate(boxes):
            front = np.vstack([front[(front > box).any(axis=1)], box])
            if len(front) > limit:
                return count
    return len(boxes)
