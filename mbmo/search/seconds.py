"""The prediction of a trial's seconds.

log t(x) = β·s(x) + f(x), where s is the logarithm of the work that x is known to ask for, such as its steps or
rows. The power law reaches beyond the sizes that the model has seen, and a Gaussian process f learns the rest.
"""

from typing import Self

import numpy as np

from mbmo.arrays import Array
from mbmo.surrogates import GaussianProcess

MIN_POINTS = 4  # the fewest that a Gaussian process is fitted to
REFIT_GROWTH = 1.3  # the factor by which the points grow before hyperparameters are learned again


class SecondsModel:
    """A model of a trial's seconds. Keep one per study, since each fit starts from the last. `power` is β."""

    def __init__(self) -> None:
        self._process = GaussianProcess(warp_inputs=False, warp_output=False)
        self._learned_from = 0

    def fit(self, features: Array, seconds: Array, log_work: Array | float = 0.0) -> Self:
        """Fit to the features (n, f) of at least one trial, their positive seconds (n,), and s (n,)."""
        logs, log_work = np.log(seconds), np.broadcast_to(log_work, len(seconds))
        self.power = float(np.clip(ridge_slope(log_work, logs, prior=1, weight=10), 0.7, 1.3))
        self._residuals = logs - self.power * log_work
        if len(logs) >= max(MIN_POINTS, REFIT_GROWTH * self._learned_from):
            self._process.fit(features, self._residuals)
            self._learned_from = len(logs)
        elif len(logs) >= MIN_POINTS:
            self._process.update(features, self._residuals)
        return self

    def predict(self, features: Array, log_work: Array | float = 0.0, caution: float = 0.0) -> Array:
        """The predicted seconds (k,): their median, or `caution` standard deviations above it."""
        if len(self._residuals) < MIN_POINTS:
            residuals = np.full(len(features), self._residuals.max() if caution else self._residuals[-1])
        else:
            residuals = self._process.distribution(features).quantile(caution)
        return np.asarray(np.exp(self.power * log_work + residuals))


def ridge_slope(x: Array, y: Array, prior: float, weight: float) -> float:
    """The slope of a straight line through (x, y), drawn towards the prior."""
    x = x - x.mean()
    return float((x @ y + weight * prior) / (x @ x + weight))
