"""Values so far from the rest that, on one scale with them, all others would look equal.

Those beyond a wide gap count as *diverged*, and the search avoids them like failures: a model that tried to
fit such a cliff would be poor everywhere else. What is left of a long tail is compressed, in its order.
An objective that is extreme throughout is searched on a log scale.

The first `design` results show an objective's scale, because later ones crowd around its best values.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mbmo.arrays import Array, Mask, unit_scaled
from mbmo.pareto import nondominated
from mbmo.trials import Goals

MIN_ORDINARY = 3
ROUNDING = 1e-12  # values that differ by less, such as cos(π/2) and 0, show no scale
MIN_RATIO = 2.5  # the typical ratio between neighbouring early results, from which on they need a logarithm
WIDE_GAP = 20  # times the range of the values below it
HUGE_GAP, ABSURD_GAP = 100, 1e9
MAX_SIZE = 30  # the values' magnitude counts as their scale up to this multiple of their range
LARGE = 20  # a loss beyond this is seldom an ordinary one, even if most of the early ones are
HUGE_LEAD = 1000  # a gap to values that are better than the rest
TAIL = 30  # times the typical distance from the best value, beyond which distances are compressed
LARGEST = 1e300  # so that differences stay finite
MAX_DEFAULT_DESIGN = 13  # of the initial design; it also serves where a study's own is not known


def excesses(goals: Goals, results: Sequence[Mapping[str, float]]) -> Array:
    """A column for each finite bound of a constraint, with how far each result is beyond it, or NaN."""
    columns = []
    for name, bounds in goals.constraints.items():
        values = np.array([result.get(name, np.nan) for result in results], dtype=float).clip(
            -LARGEST, LARGEST
        )
        columns += [
            sign * (values - bound) for sign, bound in zip((-1, 1), bounds, strict=True) if np.isfinite(bound)
        ]
    return np.reshape(columns, (len(columns), len(results))).T


def robustly_scaled(values: Array) -> Array:
    """Each column of values (n, m) by itself, in [0, 1] on a scale fit for models. NaN is unknown or diverged."""
    scaled = np.full(values.shape, np.nan)
    for j, column in enumerate(values.clip(-LARGEST, LARGEST).T):
        if len(rows := np.flatnonzero(np.isfinite(column))):
            known = (
                np.log(column[rows]) if spans_magnitudes(column[rows], MAX_DEFAULT_DESIGN) else column[rows]
            )
            usable = ~_beyond_a_gap(known, HUGE_GAP, MAX_DEFAULT_DESIGN)
            scaled[rows[usable], j] = unit_scaled(
                compressed(known[usable], known[usable], MAX_DEFAULT_DESIGN)
            )
    return scaled


def spans_magnitudes(observed: Array, design: int) -> bool:
    """Whether the values (n,) spread over many orders of magnitude, among the good ones as among the bad."""
    early = np.unique(observed[: max(design, 5)])
    if len(early) < 5 or observed.min() <= ROUNDING:
        return False
    return all(np.median(half) > np.log(MIN_RATIO) for half in np.array_split(np.diff(np.log(early)), 2))


def diverged(values: Array, choices: Array, design: int) -> Mask:
    """The rows of values (n, m), in the trials' order, that lie beyond a gap in some column.

    An outlier on the front may be a real trade-off, so it needs a wider gap. It needs a far wider one if it has
    one of the categorical `choices` (n, c) to itself, since no trial in between could then close the gap.
    """
    found = np.zeros(len(values), dtype=bool)
    for column in values.T:
        if (beyond := _beyond_a_gap(column, WIDE_GAP, design)).any():
            if nondominated(values)[beyond].any():
                is_a_kind = any(not np.isin(choice[beyond], choice[~beyond]).any() for choice in choices.T)
                beyond = _beyond_a_gap(column, ABSURD_GAP if is_a_kind else HUGE_GAP, design)
            if (~(found | beyond)).sum() >= MIN_ORDINARY:
                found |= beyond
    return found


def compressed(column: Array, observed: Array, design: int) -> Array:
    """The column on a scale where the extremes among the observed values (n,) are close to the rest.

    The map is increasing, and changes nothing if there are no extremes.
    """
    levels = np.unique(observed)
    spread = np.maximum(abs(levels[len(levels) * 2 // 3] - levels[1:]), abs(levels[1:]))
    leads = np.flatnonzero((np.diff(levels) / HUGE_LEAD > np.maximum(spread, ROUNDING))[:-MIN_ORDINARY])
    first = leads[-1] + 1 if len(leads) else 0
    distances = levels[first:] - levels[first]
    ordinary = observed[observed >= levels[first]] - levels[first]
    knee = TAIL * _typical(ordinary, design)
    if not first and distances[-1] <= knee:
        return column
    tail = distances > knee
    distances[tail] = knee * (1 + np.log1p(np.log(distances[tail]) - np.log(knee)))
    scaled = np.r_[np.linspace(-distances[-1], 0, first, endpoint=False), distances]
    # Limits may lie outside the observed values, and stay there.
    outside = np.clip(column - column.clip(levels[0], levels[-1]), -distances[-1], distances[-1])
    return np.asarray(np.interp(column, levels, scaled) + outside)


def _beyond_a_gap(column: Array, ratio: float, design: int) -> Mask:
    order = np.argsort(column, kind="stable")
    ranked = column[order]
    below, gaps = ranked[:-1] - ranked[0], np.diff(ranked)
    # Error rates of 2.0 and 2.1% do not make one of 30% extreme, so their size counts as well as their range.
    units = np.maximum(below, np.minimum(abs(ranked[:-1]), MAX_SIZE * below))
    early = np.cumsum(order < design)
    for k in np.flatnonzero((gaps / ratio > units) & (below > ROUNDING)):
        # A search that has converged leaves a gap too, but with most early results above it, and no plateau.
        is_plateau = ranked[(k + len(ranked)) // 2] - ranked[k + 1] < gaps[k] / WIDE_GAP
        is_large = ranked[k + 1] > LARGE and (is_plateau or early[k] >= 2)
        if k + 1 >= MIN_ORDINARY and (is_large or 2 * early[k] > early[-1]):
            return np.asarray(column > ranked[k])
    return np.zeros(len(column), dtype=bool)


def _typical(distances: Array, design: int) -> float:
    """Of the early ones. A plateau of best values has no say."""
    positive = distances[distances > ROUNDING][:design]
    return (
        float(np.sort(positive)[int(0.6 * (len(positive) - 1))]) if len(positive) >= MIN_ORDINARY else np.inf
    )
