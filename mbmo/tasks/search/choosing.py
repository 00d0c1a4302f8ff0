"""The named method's choice among a family's candidates."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mbmo.arrays import Array
from mbmo.infill import Score
from mbmo.methods import History, Method
from mbmo.methods.batch import ModelBased
from mbmo.pareto import nondominated
from mbmo.search.seconds import MIN_POINTS
from mbmo.space import Space
from mbmo.surrogates import GaussianProcess

SURROGATE = GaussianProcess(warp_inputs=False)  # a template: the coordinates already have the right scales


@dataclass(frozen=True)
class Outlook:
    """What a family is told of the run, for one proposal."""

    seconds: float  # that the trial may take
    longest: float  # that any trial may take
    progress: float  # the share of the budget that is spent
    rng: np.random.Generator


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


@dataclass(frozen=True)
class Choice:
    """What a method is asked to choose by. Values are losses and the logarithms of costs."""

    candidates: Candidates
    points: Array  # (n, d): the points of the trials that have ended
    values: Array  # (n, 2)
    enough: float  # a lower cost gains nothing more
    # Other families' values, which are to be beaten too.
    rivals: Array = field(default_factory=lambda: np.empty((0, 2)))

    def made_by(
        self, method: Method, space: Space, running: Array, memory: dict[Any, Any], now: Outlook
    ) -> Array:
        """The point (d,) to try. `memory` keeps the method's models from one choice to the next."""
        n, known = len(self.points), np.vstack([self.values, self.rivals])
        if n < MIN_POINTS:
            return np.asarray(now.rng.choice(self.candidates.points))
        low = np.maximum(known.min(axis=0), [-np.inf, self.enough])
        span = np.maximum(known.max(axis=0) - low, [1e-9, 1])
        history = History(
            space=space,
            points=space.snap(self.points),
            values=(self.values - low) / span,
            running=space.snap(running),
            failed=running[:0],
            timed_out=running[:0],
            at_least=known[:0],
            enough=([-np.inf, self.enough] - low) / span,
            limits=np.full(2, np.inf),
            violations=np.empty((n, 0)),
            taken=np.arange(0),
            evaluations_left=int(n / now.progress) - n + 1,
            cost=None,
            memory=memory,
            evaluations=n,
            modelled=np.arange(n),
            configurations=space,
            effort=0.0,  # its time comes out of the trials'
            rivals=(self.rivals - low) / span,
        )
        if isinstance(method, ModelBased):
            method = replace(method, surrogate=SURROGATE, optimizer=self.candidates)
        return np.asarray(method.propose(history, 1, now.rng)[0])
