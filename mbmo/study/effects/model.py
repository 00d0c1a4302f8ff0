"""The search's Gaussian process, set up to predict across the whole space rather than near the best trials."""

from collections.abc import Iterator

import numpy as np

from mbmo.arrays import Array, Indices
from mbmo.space import Space
from mbmo.surrogates import GaussianProcess

MAX_FEATURES = 100  # the most that a model is fitted to
MAX_INDICATORS = 25  # the most features of one parameter
NOISE = 0.02  # of the objective's range: smaller details are not worth fitting
BAND = 1.96  # standard deviations, for 95%
FOLDS = 3  # of the cross-validation in `is_predictable`
# What the correlation of held-out results with their predictions has to reach: its value, and Fisher's z.
MIN_CORRELATION = 0.5
MIN_Z_SCORE = 3


class Features:
    """The space's features that vary most among the given points, since a thousand choices have a thousand."""

    def __init__(self, space: Space, points: Array, steps: Array) -> None:
        self._space, self._has_steps = space, bool(np.ptp(steps))
        spreads = (features.std(axis=0) for features in self._by_parameter(points))
        self._kept = [np.argsort(-s, kind="stable")[: min(MAX_INDICATORS, (s > 1e-9).sum())] for s in spreads]

    def __call__(self, points: Array, steps: Array) -> Array:
        blocks = [each[:, kept] for each, kept in zip(self._by_parameter(points), self._kept, strict=True)]
        return np.column_stack([*blocks, steps] if self._has_steps else blocks)

    def _by_parameter(self, points: Array) -> Iterator[Array]:
        columns = zip(self._space.parameters.values(), points.T, self._space.active(points).T, strict=True)
        return (parameter.features(units, active) for parameter, units, active in columns)


class BroadModel:
    """A model of y (n,) in [0, 1]. Of too many features (n, f), it takes those that correlate most with y."""

    def __init__(self, X: Array, y: Array) -> None:
        centred = X - X.mean(axis=0)
        squares = centred**2 - (centred**2).mean(axis=0)  # for an optimum in the middle of a range
        scores = np.maximum(*(abs(y @ each) / (each.std(axis=0) + 1e-9) for each in (centred, squares)))
        self._kept = np.sort(np.argsort(-scores)[:MAX_FEATURES])
        # A warp of the output would magnify the crowd around the optimum, at the expense of all else.
        self._process = GaussianProcess(warp_output=False)
        self._process.noise = NOISE
        self._process.fit(X[:, self._kept], y)

    def predict(self, X: Array) -> Array:
        """The medians and the two ends of their 95% intervals, as (3, k)."""
        distribution = self._process.distribution(X[:, self._kept])
        return np.array([distribution.quantile(z) for z in (0, -BAND, BAND)])


def is_predictable(X: Array, y: Array, groups: Indices) -> bool:
    """Whether models of some groups of rows predict the others well, and better than chance would (Fisher's z).

    Each fold is fitted from scratch, since hyperparameters alone can fit the noise of a few dozen trials.
    """
    distinct, ranks = np.unique(groups, return_inverse=True)
    if len(distinct) <= FOLDS:
        return False
    predicted = np.empty(len(y))
    for held_out in (ranks % FOLDS == fold for fold in range(FOLDS)):
        predicted[held_out] = BroadModel(X[~held_out], y[~held_out]).predict(X[held_out])[0]
    needed = max(MIN_CORRELATION, np.tanh(MIN_Z_SCORE / np.sqrt(len(distinct) - 3)))
    return bool(np.ptp(predicted) and np.corrcoef(predicted, y)[0, 1] >= needed)
