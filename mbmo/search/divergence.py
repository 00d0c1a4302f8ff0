"""Values so far from the rest that, on one scale with them, all others would look equal.

Those beyond a wide gap count as *diverged*, and the search avoids them like failures: a model that tried to
fit such a cliff would be poor everywhere else. What is left of a long tail is compressed, in its order.
An objective that is extreme throughout is searched on a log scale.

The first `design` results show an objective's scale, because later ones crowd around its best values.
Every rule here compares differences with differences, so an objective's unit and its zero do not matter.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mbmo.arrays import Array, Mask, unit_scaled
from mbmo.pareto import nondominated
from mbmo.trials import Goals

MIN_ORDINARY = 3  # the fewest results that have to remain once the diverged ones are set aside
MIN_RATIO = 5  # between the distances of neighbouring early results, from which on they need a logarithm
WIDE_GAP = 100  # times the range of the values below it
ABSURD_GAP = 1e9  # times the same range: the gap for an outlier that may be a real trade-off
CHANCE = 1e-3  # the accepted probability that a few values lie so close that an ordinary gap looks wide
TAIL = 30  # times the typical distance from the best value, beyond which distances are compressed
LARGEST = 1e300  # values are clipped to this, so that differences stay finite
MAX_DEFAULT_DESIGN = 13  # the initial design's largest default size, also assumed where it is not known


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
    """The values (n, m), each column in [0, 1] on its own scale fit for models. NaN is unknown or diverged."""
    scaled = np.full(values.shape, np.nan)
    for j, column in enumerate(values.clip(-LARGEST, LARGEST).T):
        if len(rows := np.flatnonzero(np.isfinite(column))):
            rows = rows[~_beyond_a_gap(column[rows], WIDE_GAP, MAX_DEFAULT_DESIGN)]
            scaled[rows, j] = rounded(unit_scaled(compressed(column[rows], column[rows], MAX_DEFAULT_DESIGN)))
    return scaled


def rounded(scaled: Array) -> Array:
    """Round scaled values to seven digits. A change of units alters the rest, and a search would amplify that."""
    with np.errstate(over="ignore"):  # a limit that far off is as good as none
        return scaled.astype(np.float32).astype(float)


def diverged(values: Array, choices: Array, design: int) -> Mask:
    """The rows of values (n, m), in the trials' order, that lie beyond a gap in some column.

    An outlier on the front may be a real trade-off. It needs a far wider gap if it has one of the categorical
    `choices` (n, c) to itself, since no trial in between could then close the gap.
    """
    found = np.zeros(len(values), dtype=bool)
    for column in values.T:
        if (beyond := _beyond_a_gap(column, WIDE_GAP, design)).any():
            is_a_kind = any(not np.isin(choice[beyond], choice[~beyond]).any() for choice in choices.T)
            if is_a_kind and nondominated(values)[beyond].any():
                beyond = _beyond_a_gap(column, ABSURD_GAP, design)
            if (~(found | beyond)).sum() >= MIN_ORDINARY:
                found |= beyond
    return found


def compressed(column: Array, observed: Array, design: int) -> Array:
    """The column on a scale where the extremes among the observed values (n,) are close to the rest.

    The map is increasing, and changes nothing if there are no extremes.
    """
    levels = np.unique(observed)
    if _spans_magnitudes(observed, design):
        return _logarithm(column - levels[0], levels[len(levels) // 4] - levels[0])
    # Error rates that level out at chance can look the same, but their good values soon stop growing apart.
    runner_up = np.sort(observed[:design])[:2].max()
    is_unbounded = (levels[-1] - levels[0]) / WIDE_GAP > levels[-1] - runner_up
    if is_unbounded and _spans_magnitudes(-observed, design):
        return _logarithm(column - levels[-1], levels[-1] - levels[-2])
    # A few values that are absurdly better than the rest keep only their order.
    few = np.arange(len(levels) // 3)
    leads = few[np.diff(levels)[few] / ABSURD_GAP > levels[len(levels) * 2 // 3] - levels[few + 1]]
    first = leads[-1] + 1 if len(leads) else 0
    distances = levels[first:] - levels[first]
    knee = TAIL * _typical(observed - levels[first], design)
    if not first and distances[-1] <= knee:
        return column
    tail = distances > knee
    distances[tail] = knee * (1 + np.log1p(np.log(distances[tail]) - np.log(knee)))
    scaled = np.r_[np.linspace(-distances[-1], 0, first, endpoint=False), distances]
    # Limits may lie outside the observed values, and stay there.
    outside = np.clip(column - column.clip(levels[0], levels[-1]), -distances[-1], distances[-1])
    return np.asarray(np.interp(column, levels, scaled) + outside)


def _spans_magnitudes(observed: Array, design: int) -> bool:
    """Whether the early values' distances from the lowest grow by large factors, near it as well as far off."""
    early = np.unique(observed[: max(design, 6)])
    if len(early) < 6:
        return False
    factors = np.diff(np.log(early[1:] - early[0]))
    return all(np.median(half) > np.log(MIN_RATIO) for half in np.array_split(factors, 2))


def _logarithm(distances: Array, unit: float) -> Array:
    """log(1 + distance / unit), continued as an odd function."""
    return np.asarray(np.sign(distances) * (np.log(abs(distances) + unit) - np.log(unit)))


def _beyond_a_gap(column: Array, ratio: float, design: int) -> Mask:
    levels, first_rows = np.unique(column, return_index=True)
    below, gaps = levels[1:-1] - levels[0], np.diff(levels)[1:]
    # The range of k + 1 values is a share ε of their true scale with a probability of about εᵏ.
    is_wide = gaps / ratio * CHANCE ** (1 / np.arange(1, len(gaps) + 1)) > below
    if is_wide.any() and not _spans_magnitudes(column, design):
        for k in 1 + np.flatnonzero(is_wide):
            # A search that has converged leaves a gap too, but the early results are scattered above it.
            beyond = column > levels[k]
            is_plateau = np.median(column[beyond]) - levels[k + 1] < gaps[k - 1] / ratio
            if is_plateau or (first_rows[: k + 1] < design).sum() >= 2:
                return np.asarray(beyond)
    return np.zeros(len(column), dtype=bool)


def _typical(distances: Array, design: int) -> float:
    """The usual distance of an early result from the best value. Results that tie with it have no say."""
    positive = distances[distances > 0][:design]
    return (
        float(np.sort(positive)[int(0.6 * (len(positive) - 1))]) if len(positive) >= MIN_ORDINARY else np.inf
    )
