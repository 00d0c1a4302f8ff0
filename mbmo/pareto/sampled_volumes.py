"""The volume of a union of boxes, by sampling what each box adds to those before it.

Box i adds cᵢ, which lies within a region of volume vᵢ. That region gets nᵢ ≥ N vᵢ / V samples, where V is the
union's volume. With independent samples the sum's variance is at most Σ vᵢ cᵢ / nᵢ ≤ V² / N, so its relative
standard error is at most 1 / √N, whatever the objectives' number and units. Sobol points do better still.
"""

from functools import cache

import numba
import numpy as np
from scipy.stats import qmc

from mbmo.arrays import Array

# The bounds of N, which falls as there are more boxes to compare each sample with.
MIN_SAMPLES = 2**14
MAX_SAMPLES = 2**16
MAX_COMPARISONS = 2**24  # the aim for N times the number of those boxes


def sampled_volumes(boxes: Array, known: int, volume: float) -> Array:
    """The union's volume after known, known + 1, …, n of boxes (n, m), given the first of these volumes."""
    shifts = np.random.default_rng(0).random(boxes.shape)  # they make the boxes' errors independent
    volumes, reordered = [volume], boxes.copy()
    for count in range(known, len(boxes)):
        box, earlier, corner = reordered[count], reordered[:count], np.zeros(boxes.shape[1])
        _cut_off_covered_slabs(corner, box, earlier)
        if (region := np.prod(box - corner)) > 0:
            density = min(max(MAX_COMPARISONS // count, MIN_SAMPLES), MAX_SAMPLES)
            samples = _sobol(len(box))[: max(int(np.ceil(density * (region / max(volume, region)))), 1)]
            volume += region * _uncovered_share(samples, shifts[count], corner, box, earlier)
        volumes.append(volume)
    return np.array(volumes)


@cache
def _sobol(dimension: int) -> Array:
    return np.asarray(qmc.Sobol(dimension, scramble=False).random(MAX_SAMPLES))


@numba.njit(nogil=True)
def _cut_off_covered_slabs(corner: Array, box: Array, earlier: Array) -> None:
    """Raise the region's lower corner past each earlier box that is shorter on one side only."""
    for i in range(len(earlier)):
        shorter = side = 0
        for j in range(len(box)):
            if earlier[i, j] < box[j]:
                shorter, side = shorter + 1, j
                if shorter > 1:
                    break
        if shorter == 1:
            corner[side] = max(corner[side], earlier[i, side])


@numba.njit(nogil=True)
def _uncovered_share(samples: Array, shift: Array, low: Array, high: Array, boxes: Array) -> float:
    """The share of the region from low to high that lies in no box.

    A box that holds a sample moves forward, as it is likely to hold the next.
    """
    uncovered, sides, point = 0, len(low), np.empty_like(low)
    for k in range(len(samples)):
        for j in range(sides):
            unit = samples[k, j] + shift[j]
            point[j] = low[j] + (unit - (unit >= 1)) * (high[j] - low[j])
        for i in range(len(boxes)):
            inside = True
            for j in range(sides):  # to the end: that is faster than a branch which cannot be predicted
                inside &= point[j] <= boxes[i, j]
            if inside:
                for j in range(sides):
                    boxes[i, j], boxes[i // 2, j] = boxes[i // 2, j], boxes[i, j]
                break
        else:
            uncovered += 1
    return uncovered / len(samples)
