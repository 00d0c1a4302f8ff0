"""From trials in the user's terms to the history that methods work on."""

import logging
import math
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from mbmo.arrays import Array, Indices, Mask, spans
from mbmo.methods.history import History
from mbmo.search import costs, divergence, noise
from mbmo.search.divergence import LARGEST, compressed, diverged, rounded
from mbmo.search.earlier import Source
from mbmo.search.fidelity import Fidelities, ObservedResult
from mbmo.search.horizon import Horizon
from mbmo.trials import Goals, State, Trial, Trials

logger = logging.getLogger("mbmo")

MIN_DESIGN = 4  # the fewest results that an objective's scale is judged from


class HistoryBuilder:
    def __init__(self, view: Trials, design_size: int, earlier: Sequence[Trials]) -> None:
        self._allowed = view.allowed
        self.sources = [Source(study, view.space, view.goals) for study in earlier]
        for position, source in enumerate(self.sources, 1):
            if not source.is_usable:
                logger.warning("warm_start: no result of study %d is in or near this study's space", position)
        self.sources = [source for source in self.sources if source.is_usable]
        self._view, self._space = view, view.space
        self._design = max(design_size, MIN_DESIGN)
        self.fidelities = Fidelities(view, view.training.max_steps)
        self._points: Array = np.empty((0, self._space.dimension))
        self._keys: Indices = np.empty(0, dtype=np.int64)

    @property
    def points(self) -> Array:
        """The point of each trial, a row for each."""
        self._catch_up()
        return self._points

    @property
    def keys(self) -> Indices:
        """The space's key of each trial."""
        self._catch_up()
        return self._keys

    def taken(self, horizon: Horizon) -> Indices:
        """The keys of the configurations that must not be proposed again."""
        return np.delete(self.keys, [*self._view.voided, *self._view.outside, *self.open_trials(horizon)])

    def open_trials(self, horizon: Horizon) -> list[int]:
        """The numbers of the trials that were cut short, if it is up to the method to take them further."""
        return list(self._view.to_extend) if self.fills_a_front(horizon) else []

    def fills_a_front(self, horizon: Horizon) -> bool:
        """Whether cheap results are wanted for their own sake, as the quick end of a front with a cost."""
        return bool(horizon.seconds and self._view.goals.cost and not self.aims_at_the_top)

    @property
    def aims_at_the_top(self) -> bool:
        """Whether only results at the top of every fidelity are wanted.

        With one objective, a longer training is never worse, and a poor one will be stopped anyway.
        """
        return len(self._view.goals.objectives) == 1 or not self._view.partial_results

    def history(self, horizon: Horizon, memory: dict[Any, Any], reserve: Sequence[Array] = ()) -> History:
        """The study as a method sees it. The points in `reserve` count as running."""
        view, goals, steps = self._view, self._view.goals, self.fidelities.steps()
        observations = [o for o in self.fidelities.observations(steps) if o.number not in view.outside]
        numbers = np.array([observation.number for observation in observations], dtype=int)
        design = int((numbers[: 4 * self._design] <= np.unique(numbers)[: self._design].max()).sum())
        points = self.points[numbers]
        failures = [trial for trial in view.failures if trial.number not in view.outside]
        timeouts = [trial for trial in failures if trial.state == State.TIMEOUT]
        timing = costs.Timing(view, timeouts, horizon.time_limit)

        rows = goals.minimised(
            [*(o.values for o in observations), *timing.bounds, goals.enough, timing.limits]
        )
        rows, excesses = (
            rows.clip(-LARGEST, LARGEST),
            divergence.excesses(goals, [o.values for o in observations]),
        )
        usable, rows = _without_extremes(rows, excesses, points[:, self._space.categorical], goals, design)
        n = int(usable.sum())
        low, span = rows[:n].min(axis=0), spans(rows[:n])
        with np.errstate(over="ignore"):  # a limit that far off is as good as none
            rows = rounded((rows - low) / span)

        def pending(points: Array) -> Array:
            """A running trial stands for its configuration at the top, if that is what proposals aim at."""
            return at_the_end(
                self._space.snap(
                    np.where(self._space.fidelities & self.aims_at_the_top, self._space.top, points)
                )
            )

        def at_the_end(points: Array) -> Array:
            return (
                np.column_stack([points, np.full(len(points), steps.encode(steps.last))]) if steps else points
            )

        def points_of(chosen: Sequence[Trial]) -> Array:
            return self.points[[trial.number for trial in chosen]]

        held = self._space.snap(
            np.reshape([point[: self._space.dimension] for point in reserve], (-1, self._space.dimension))
        )
        failed = [trial for trial in failures if trial.state == State.FAILED] + timing.unforeseen
        all_failed = np.vstack([points_of(failed), self.points[_diverged_trials(observations, usable)]])
        kept = list(compress(observations, usable))
        points = points[usable]
        if steps:
            reached = [steps.last if o.step is None else o.step for o in kept]
            points = np.column_stack([points, steps.encode(np.array(reached))])
        return History(
            space=steps.space if steps else self._space,
            points=points,
            values=rows[:n],
            running=pending(np.vstack([points_of(list(view.running.values())), held])),
            failed=at_the_end(all_failed),
            timed_out=at_the_end(points_of(timeouts)),
            at_least=np.nan_to_num(rows[n:-2], nan=-np.inf),
            enough=np.nan_to_num(rows[-2], nan=-np.inf, neginf=-np.inf),
            limits=np.nan_to_num(rows[-1], nan=np.inf, posinf=np.inf),
            violations=_violations(excesses[usable], design),
            taken=np.r_[self.taken(horizon), self._space.keys(held)],
            evaluations_left=horizon.evaluations,
            cost=None if horizon.seconds is None else timing.model(kept, low, span, horizon.seconds),
            memory=memory,
            evaluations=view.started + len(held),
            modelled=np.flatnonzero([observation.is_modelled for observation in kept]),
            configurations=self._space,
            allowed=self._allowed,
            earlier=tuple(source.rows(steps) for source in self.sources),
            noise=noise.deviations(view, numbers[usable], rows[:n]),
            partial_results=view.partial_results,
            aims_at_the_top=self.aims_at_the_top,
        )

    def _catch_up(self) -> None:
        if unseen := self._view.configurations[len(self._points) :]:
            points = self._space.encode(unseen)
            self._points = np.vstack([self._points, points])
            self._keys = np.r_[self._keys, self._space.keys(points)]


def _without_extremes(
    rows: Array, excesses: Array, choices: Array, goals: Goals, design: int
) -> tuple[Mask, Array]:
    """A mask of the results that have not diverged, and their rows on a scale fit for models.

    Any rows after the results, such as limits, are kept and scaled in the same way.
    """
    n, others = len(excesses), [j for j, name in enumerate(goals.objectives) if name != goals.cost]
    usable = ~diverged(np.hstack([rows[:n], np.maximum(excesses, 0)]), choices, design)
    feasible = (excesses <= 0).all(axis=1)
    if not (feasible & usable).any():
        usable |= feasible
    rows = np.vstack([rows[:n][usable], rows[n:]])
    for j in others:
        rows[:, j] = compressed(rows[:, j], rows[: usable.sum(), j], design)
    return usable, rows


def _diverged_trials(observations: list[ObservedResult], usable: Mask) -> list[int]:
    """The trials that have nothing but extreme values, even at a step where others have ordinary ones."""
    ordinary = list(compress(observations, usable))
    first = min(math.inf if o.step is None else o.step for o in ordinary)
    extreme = {o.number for o in compress(observations, ~usable) if o.step is None or o.step >= first}
    return sorted(extreme - {observation.number for observation in ordinary})


def _violations(excesses: Array, design: int) -> Array:
    """The excesses in units of each column's range, and still 0 at the bound."""
    violations = np.empty_like(excesses)
    for j, excess in enumerate(excesses.T):
        scaled = compressed(np.r_[0, excess], excess, design)
        violations[:, j] = (scaled[1:] - scaled[0]) / spans(scaled[1:])
    return rounded(violations)
