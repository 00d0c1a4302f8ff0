"""The named method's choice among a family's candidates."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mbmo.arrays import Array
from mbmo.infill import Score
from mbmo.methods import History, Method
from mbmo.methods.batch import ModelBased
from mbmo.pareto import nondominated
from mbmo.space import Space
from mbmo.surrogates import GaussianProcess


@dataclass(frozen=True)
class Candidates:
    """An infill optimiser that knows only these points (k, d). It divides their gains by their `prices` (k,)."""

    points: Array
    prices: Array | float = 1.0

    def search(self, score: Score, space: Space, starts: Array, rng: np.random.Generator) -> Array:
        scores = score(self.points)
        if scores.shape[1] > 1:
            return np.asarray(self.points[nondominated(-scores)])
        return self.points[[np.where(scores[:, 0] > 0, scores[:, 0] / self.prices, scores[:, 0]).argmax()]]


@dataclass
class Chooser:
    """Asks a method for the next point, and keeps its fitted models from one call to the next."""

    method: Method
    space: Space
    _surrogate: GaussianProcess = field(default_factory=lambda: GaussianProcess(warp_inputs=False))
    _memory: dict[Any, Any] = field(default_factory=dict)

    def choose(
        self,
        candidates: Candidates,
        points: Array,
        values: Array,
        running: Array,
        enough: float,
        rivals: Array,
        progress: float,
        rng: np.random.Generator,
    ) -> Array:
        """The point (d,) to try, given the losses and costs `values` (n, 2) of the `points` (n, d).

        A cost below `enough` gains nothing, `rivals` (p, 2) have to be beaten too, and `progress` is the share of
        the budget that is spent.
        """
        known = np.vstack([values, rivals])
        low = np.array([known[:, 0].min(), max(known[:, 1].min(), enough)])
        span = np.maximum(known.max(axis=0) - low, [1e-9, 1])
        history = History(
            space=self.space,
            points=self.space.snap(points),
            values=(values - low) / span,
            running=self.space.snap(running),
            failed=points[:0],
            timed_out=points[:0],
            at_least=values[:0],
            enough=np.array([-np.inf, (enough - low[1]) / span[1]]),
            limits=np.full(2, np.inf),
            violations=np.empty((len(points), 0)),
            taken=np.empty(0, dtype=np.int64),
            evaluations_left=int(len(points) * (1 / progress - 1)) + 1,
            cost=None,
            memory=self._memory,
            evaluations=len(points),
            modelled=np.arange(len(points)),
            configurations=self.space,
            rivals=(rivals - low) / span,
        )
        method = self.method
        if isinstance(method, ModelBased):
            method = replace(method, surrogate=self._surrogate, optimizer=candidates)
        return np.asarray(method.propose(history, 1, rng)[0])
