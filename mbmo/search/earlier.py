"""An earlier study in today's terms: its rows for the models, and its best points for the initial design."""

from typing import Any

import numpy as np

from mbmo.arrays import Array, Indices, Mask, unit_scaled
from mbmo.errors import is_number
from mbmo.methods.history import Earlier
from mbmo.pareto import ranks
from mbmo.search.divergence import excesses, robustly_scaled
from mbmo.search.fidelity import Fidelities, ObservedResult, Steps
from mbmo.search.matching import Match
from mbmo.space import Space
from mbmo.trials import Goals, State, Trials

MAX_ROWS = 600  # the most that are kept for the models, the most informative first


class Source:
    """An earlier study that a warm start learns from."""

    def __init__(self, view: Trials, space: Space, goals: Goals) -> None:
        self._space, fidelities = space, Fidelities(view, None)
        self._steps = fidelities.steps()
        results = [o for o in fidelities.observations(self._steps) if o.is_modelled]
        failures = [ObservedResult(t.number, {}) for t in view.failures if t.state == State.FAILED]
        self._observations = [o for o in results + failures if o.number not in view.outside]
        configurations = [view.configurations[o.number] for o in self._observations]
        self._match = Match.of(configurations, view.space, space)
        self._placed = np.flatnonzero(np.isfinite(self._match.points).all(axis=1))

        numbers = [_numbers(view, observation, goals.names) for observation in self._observations]
        losses, beyond = goals.minimised([*numbers, goals.limits]), excesses(goals, numbers)
        self._values, self._violations = robustly_scaled(losses[:-1]), robustly_scaled(beyond)
        is_useless = (losses[:-1] > losses[-1]).any(axis=1) | (beyond > 0).any(axis=1)
        self._ranked = self._placed[_best_first(self._values[self._placed], is_useless[self._placed])]
        self._rows: dict[object, Earlier] = {}

    @property
    def is_usable(self) -> bool:
        return len(self._ranked) > 0 and bool(self._match.shared.any())

    def best(self, others: Array) -> Array:
        """The study's best points, at most one per row of `others` (k, d), which fills in missing coordinates."""
        points = self._match.points[self._ranked[: len(others)]]
        return self._space.snap(np.where(self._match.known, points, others[: len(points)]))

    def rows(self, steps: Steps | None) -> Earlier:
        """The study's rows, in the features of a history with these steps."""
        key = steps and (steps.first, steps.last)
        if key not in self._rows:
            self._rows = {key: self._as_earlier(steps)}
        return self._rows[key]

    def _as_earlier(self, steps: Steps | None) -> Earlier:
        # The best rows take turns with a sample of all, so that any first few show the front and the rest.
        sample = np.random.default_rng(0).permutation(self._placed)
        turns = np.r_[np.column_stack([self._ranked, sample[: len(self._ranked)]]).ravel(), sample]
        rows = turns[np.sort(np.unique(turns, return_index=True)[1])][:MAX_ROWS]
        observations = [self._observations[row] for row in rows]

        points, others = self._match.points[rows], self._match.others[rows]
        legal = self._space.snap(points)
        points = np.where((abs(points - 0.5) > 0.5) & self._space.active(legal), points, legal)
        assumed = others[0]  # the values at its best result
        if own := self._steps or steps:
            reached = np.array([own.last if o.step is None else o.step for o in observations])
            if steps:
                points = np.column_stack([points, steps.encode(np.maximum(reached, steps.first))])
            else:
                others, assumed = np.column_stack([others, own.encode(reached)]), np.r_[assumed, 1]
        return Earlier(
            features=(steps.space if steps else self._space).features(points),
            others=others,
            assumed=assumed,
            values=self._values[rows],
            violations=self._violations[rows],
            seconds=np.log([o.seconds or np.nan for o in observations]),
            failed=np.array([not o.values for o in observations], dtype=float),
        )


def _numbers(view: Trials, observation: ObservedResult, names: list[str]) -> dict[str, Any]:
    """A result's values of these names. Today's objective or constraint may have been an extra then."""
    trial = view.trials[observation.number]
    known = (trial.extras if observation.step in (None, trial.step) else {}) | observation.values
    return {name: known[name] for name in names if observation.values and is_number(known.get(name))}


def _best_first(values: Array, is_useless: Mask) -> Indices:
    """The rows of values (n, m) that are complete in the objectives which most rows have, front by front."""
    counts = np.isfinite(values).sum(axis=0)
    values = values[:, 2 * counts > counts.max()]
    if not values.size or not len(rows := np.flatnonzero(np.isfinite(values).all(axis=1))):
        return np.empty(0, dtype=np.int64)
    values = unit_scaled(values[rows])
    levels = ranks(values + 2 * is_useless[rows, None])
    order, size = np.argsort(levels, kind="stable"), int((levels == 0).sum())
    order[:size] = order[_farthest_first(unit_scaled(values[order[:size]]))]
    return rows[order]


def _farthest_first(front: Array) -> Indices:
    """An order in which any first few rows are spread along the front. It starts at the knee."""
    order, gaps = [int(front.sum(axis=1).argmin())], np.full(len(front), np.inf)
    while len(order) < min(len(front), MAX_ROWS):
        gaps = np.minimum(gaps, abs(front - front[order[-1]]).sum(axis=1))
        gaps[order[-1]] = -1
        order.append(int(gaps.argmax()))
    return np.append(order, np.setdiff1d(np.arange(len(front)), order))
