"""What is large and what is small in an objective.

A search that has converged crowds most results into a speck around the best. So its first results set the scale.
"""

import numpy as np

from mbmo.arrays import Array
from mbmo.pareto.extremes import MARGIN, MIN_GAP, extreme

EARLY = 10  # the first results, which set the scale
SPECK = 0.1  # the least good range, as a share of the way from the typical early result to the best


def drawn_in(values: Array) -> Array:
    """The values (n,), given in the order of their trials, with extreme ones moved to the edge of the others."""
    is_like_the_first = abs(values) / MIN_GAP <= np.quantile(abs(values[:EARLY]), 0.25)
    usual = values[is_like_the_first | ~extreme(values[:, None])[:, 0]]
    low, high = usual.min(), usual.max()
    margin = 2 * MARGIN * (high / 2 - low / 2) or MARGIN * (abs(high) or 1)
    return np.asarray(values.clip(low - margin, high + margin))


def good_range(losses: Array) -> float:
    """The distance from the best of losses (n,), in the order of their trials, to a typical one."""
    halves = drawn_in(losses) / 2  # so that no difference overflows
    typical, early = (np.median(each) - halves.min() for each in (halves, halves[:EARLY]))
    return 2 * float(max(typical, SPECK * early))
