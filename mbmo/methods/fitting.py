"""Fitting one model, with what the study remembers: its last fit, earlier studies, and the noise."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mbmo.arrays import Array
from mbmo.methods.history import Earlier, History
from mbmo.methods.transfer import pooled
from mbmo.surrogates import GaussianProcess, Model, Surrogate

GROWTH = 1.2  # the factor by which the study grows before hyperparameters are learned again
INACCURATE_GROWTH = 1.05  # the largest such factor while the models predict poorly
POOLED_GROWTH = 1.25  # the factor if earlier studies are pooled, which have settled most hyperparameters
SETTLED = 8  # trials per feature: with fewer, hyperparameters still change fast and less growth will do
# Noise is suspected if even the better quarter of n results is mispredicted by this over n, in standard
# deviations. At the end of the budget less will do: a repeat then disturbs no search, and the front needs it.
SUSPICIOUS = 3.6
SUSPICIOUS_AT_THE_END = 1.5
THE_END = 0.2  # the last share of the budget, in which `SUSPICIOUS_AT_THE_END` applies
MIN_RESULTS = 20  # the fewest results from which noise is suspected
# Keys of the study's memory.
INACCURATE = "inaccurate"  # whether the models predicted the newest results poorly
SUSPECTED = "suspected of noise"  # a set of objectives


@dataclass(frozen=True)
class Target:
    """What a model predicts."""

    name: str
    earlier: Callable[[Earlier], Array] | None  # picks an earlier study's values of it
    noise: float = 0.0  # the standard deviation of its noise, as far as repeats have shown it
    objectives: tuple[int, ...] = ()  # the objectives that it is made of
    is_changing: bool = False  # it is another function each time, so hyperparameters are always learned


class Fitter:
    """Fits the models of one proposal, and keeps their fits in the study's memory."""

    def __init__(self, history: History, owner: Surrogate, rng: np.random.Generator) -> None:
        self._history, self._owner, self._rng = history, id(owner), rng

    def fit(self, target: Target, template: Surrogate, X: Array, y: Array) -> Model:
        """Fit the target's model. Each has its own copy of the surrogate, and starts from its last fit."""
        history = self._history
        columns = [target.earlier(study) for study in history.earlier] if target.earlier else []
        studies, pool = pooled(history, target.name, columns, X, y)
        key, data = (
            (self._owner, target.name, studies, bool(target.noise)),
            pool.data(X, y) if pool else (X, y),
        )
        trials = len(history.modelled) + len(history.failed) + len(history.timed_out)
        surrogate: Any
        surrogate, trials_at_fit = history.memory.get(key) or (copy.deepcopy(template), 0)
        if isinstance(surrogate, GaussianProcess):
            surrogate = copy.copy(surrogate)  # another thread may be using the last fit
        if getattr(surrogate, "random_state", 0) is None:
            surrogate.random_state = int(self._rng.integers(2**31))
        if isinstance(surrogate, GaussianProcess):
            surrogate.noise = target.noise
            if target.objectives:
                surrogate.fidelities = history.space.fidelity_features
        growth = POOLED_GROWTH if pool else self._growth(trials, X.shape[1])
        if hasattr(surrogate, "update") and not target.is_changing and trials < growth * trials_at_fit:
            surrogate.update(*data)
        else:
            surrogate.fit(*data)
            history.memory[key] = surrogate, trials
        if target.objectives and self._looks_noisy(surrogate, len(y)):
            history.memory[SUSPECTED] = history.memory.get(SUSPECTED, frozenset()) | set(target.objectives)
        return Model(surrogate, X, y, pool)

    def _growth(self, trials: int, features: int) -> float:
        growth = 1 + (GROWTH - 1) * min(trials / (SETTLED * features), 1)
        return min(growth, INACCURATE_GROWTH) if self._history.memory.get(INACCURATE) else growth

    def _looks_noisy(self, surrogate: Surrogate, n: int) -> bool:
        """Whether the leave-one-out errors of the n results suggest noise.

        The learned noise would tell too late, since the models first take it for detail.
        """
        history = self._history
        if n < MIN_RESULTS or history.is_stepped or not isinstance(surrogate, GaussianProcess):
            return False
        is_ending = history.evaluations_left <= THE_END * (history.evaluations + history.evaluations_left)
        error = np.sort(surrogate.leave_one_out_errors()[-n:])[n // 4]
        return bool(n * error > (SUSPICIOUS_AT_THE_END if is_ending else SUSPICIOUS))
