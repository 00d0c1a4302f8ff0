"""The method's role, and what it is told of a study."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from mbmo.arrays import Array, Indices, Mask
from mbmo.pareto import nondominated
from mbmo.space import Allowed, Space

# The exponent of the cost at the start and at the end of a time budget. Dividing by the whole cost keeps a
# search among the cheapest trials, unless stopping decides how much each one costs.
COST_EXPONENTS = (0.6, 0.0)
STEPPED_COST_EXPONENTS = (0.9, 0.3)
MIN_NOISE = 0.01  # the share of an objective's range above which the search takes noise into account


@dataclass(frozen=True)
class CostModel:
    """What a trial takes of a time budget."""

    seconds: Callable[[Array], Array]  # the wall time of a training with these values of the cost
    overhead: float  # the seconds that a trial takes besides its training
    objective: int | None = None  # the cost's column, if it is an objective
    observed: Array | None = None  # (n,): the cost's values, if it is not an objective


@dataclass(frozen=True, eq=False)
class Earlier:
    """Rows of an earlier study, the most informative first. Values are on scales of their own, or NaN."""

    features: Array  # (n, f): of today's space, beyond [0, 1] where its ranges were wider
    others: Array  # (n, e): the features of parameters that only it has
    assumed: Array  # (e,): the values of `others` that today's points are taken to have
    values: Array  # (n, m): of today's objectives
    violations: Array  # (n, q): of today's constraints
    seconds: Array  # (n,): the logarithm of the training time
    failed: Array  # (n,): 1 or 0


@dataclass(frozen=True)
class History:
    """What a method is told about a study.

    A point has one coordinate in [0, 1] for each of the d parameters. All m objectives are minimised, and
    scaled so that `values` spans [0, 1]. If trials report their steps, the step is the last parameter of
    `space`, and a trial has several rows.

    Attributes
    ----------
    space : Space
        Converts between points and configurations.
    points : ndarray of shape (n, d)
        The points that have a result.
    values : ndarray of shape (n, m)
        Their results.
    best : ndarray of shape (p,)
        The rows of the front or, while no trial is feasible, those that come closest.
    feasible : ndarray of shape (n,)
        Whether each row is within all limits and constraints.
    running, failed, timed_out : ndarray of shape (any, d)
        The points of running trials, of failed ones, and of those that ran out of time.
    at_least : ndarray of shape (len(timed_out), m)
        The lower bounds that the timeouts put on the objectives, or −∞.
    enough, limits : ndarray of shape (m,)
        Each objective's `enough`, or −∞, and its `limit`, or ∞.
    violations : ndarray of shape (n, q)
        By how much each of q constraints is exceeded. It is negative where the constraint holds.
    taken : ndarray of int
        The `keys` of the points that must not be proposed again.
    evaluations, evaluations_left : int
        How many evaluations have been started, and how many more are expected.
    cost : CostModel or None
        Converts a cost to wall time, if the time budget will run out first and trials measure their seconds.
    memory : dict
        Lasts as long as the study object. A method may keep anything here, such as its last fit.
    modelled : ndarray of int
        The rows to fit models to. The others are steps of learning curves that only complete the front.
    configurations : Space
        `space` without the step.
    allowed : callable or None
        Tells which of the points (k, d) may be evaluated, if the study forbids some.
    earlier : tuple
        The rows of each study of a warm start.
    noise : ndarray of shape (m,) or None
        The standard deviation of the noise in `values`, once repeated trials have differed.
    partial_results : bool
        Whether rows below the top of a fidelity, such as the step, are results. Otherwise they are not `feasible`.
    aims_at_the_top : bool
        Whether only points at the top of every fidelity are wanted. The study then decides where they start.
    rivals : ndarray of shape (any, m) or None
        Results from outside `space` that a new point has to beat too, such as those of other kinds of learner.
    effort : float
        How much time a proposal is worth. It falls from 1 towards 0 if trials are so short that they would wait.
    """

    space: Space
    points: Array
    values: Array
    running: Array
    failed: Array
    timed_out: Array
    at_least: Array
    enough: Array
    limits: Array
    violations: Array
    taken: Indices
    evaluations_left: int
    cost: CostModel | None
    memory: dict[Any, Any]
    evaluations: int
    modelled: Indices
    configurations: Space
    allowed: Allowed | None = None
    earlier: tuple[Earlier, ...] = ()
    noise: Array | None = None
    partial_results: bool = True
    aims_at_the_top: bool = False
    rivals: Array | None = None
    effort: float = 1.0

    @property
    def is_stepped(self) -> bool:
        return self.space is not self.configurations

    @property
    def is_noisy(self) -> bool:
        return self.noise is not None and bool(self.noise.max() > MIN_NOISE)

    def keys(self, points: Array) -> Indices:
        """An integer (k,) that identifies each point's configuration, whatever its step."""
        return self.configurations.keys(points[:, : self.configurations.dimension])

    @property
    def cost_exponent(self) -> float:
        """Cost cooling: a gain is divided by its seconds to this power, which falls as the budget runs out."""
        first, last = STEPPED_COST_EXPONENTS if self.is_stepped else COST_EXPONENTS
        return first + (last - first) * self.evaluations / max(self.evaluations + self.evaluations_left, 1)

    @property
    def objectives(self) -> int:
        return len(self.limits)

    @cached_property
    def feasible(self) -> Mask:
        is_result = self.partial_results or self.space.at_the_top(self.points)
        return np.asarray(
            (self.values <= self.limits).all(axis=1) & (self.violations <= 0).all(axis=1) & is_result
        )

    @cached_property
    def stopping(self) -> Mask:
        """The objectives (m,) that measure seconds at which a trial is stopped."""
        budgeted = np.arange(self.objectives) == (self.cost and self.cost.objective)
        return np.asarray(budgeted | np.isfinite(self.at_least).any(axis=0))

    @cached_property
    def best(self) -> Indices:
        """The rows of the front. While no trial is feasible, those that come closest."""
        if self.feasible.any():
            rows = np.flatnonzero(self.feasible)
            return rows[nondominated(np.maximum(self.values[rows], self.enough))]
        excess = np.maximum(np.hstack([self.values - self.limits, self.violations]), 0)
        return np.flatnonzero(nondominated(excess))


class Method(Protocol):
    """The protocol of a method, which chooses the next points to evaluate."""

    def propose(self, history: History, n: int, rng: np.random.Generator) -> Array:
        """Choose new points.

        Parameters
        ----------
        history : History
            The study so far.
        n : int
            The number of points.
        rng : numpy.random.Generator
            The source of all random numbers, so that the study's seed fixes the points.

        Returns
        -------
        ndarray of shape (n, d)
            Points in the unit cube. The study rounds them to legal values, and replaces any repeat.
        """
