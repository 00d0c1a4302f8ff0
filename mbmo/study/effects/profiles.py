"""An objective's predicted profile along each parameter's axis through one trial.

These are individual conditional expectations (Goldstein et al., 2015). A parameter's importance is its share of
the variances along all axes. Where effects add up, that is also its share of the variance over the whole space.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mbmo.arrays import Array, Indices, Mask
from mbmo.search.divergence import robustly_scaled
from mbmo.search.fidelity import Fidelities
from mbmo.search.threads import one_thread
from mbmo.study.effects.axes import axis_through
from mbmo.study.effects.model import BroadModel, Features, is_predictable
from mbmo.trials import Trial, Trials

MIN_TRIALS = 12  # the fewest from which effects are estimated
MAX_ROWS = 400  # about the most results that a model is fitted to
MAX_EXTRAPOLATION = 0.1  # of an objective's range: what a prediction may owe to untried settings of a branch
MIN_COVERAGE = 0.5  # a parameter that was tried in a smaller share of its range counts as narrowly tried
NEGLIGIBLE = 0.01  # a narrowly tried parameter with no more importance than this is left out
ROUNDING = 1e-3  # of an objective's range: a smaller standard deviation counts as none


@dataclass(frozen=True)
class Effect:
    """An objective along one parameter's axis, in the user's units."""

    values: list[Any]  # of the parameter (k,)
    medians: Array  # (k,)
    band: Array  # the lower and upper ends (2, k) of the 95% intervals
    importance: float


class Effects:
    """The effects around one of a study's trials. Each objective is modelled when it is first asked for."""

    def __init__(self, view: Trials, trial: Trial) -> None:
        self.trial, self._space, self._goals = trial, view.space, view.goals
        self._found: dict[str, dict[str, Effect]] = {}
        # A lower fidelity is no choice for the user, unless its results count.
        self.held: Mask = view.space.fidelities & (not view.would_count_steps(returns_its_result=True))

        fidelities = Fidelities(view, view.training.max_steps)
        steps = fidelities.steps()
        observed = [
            o for o in fidelities.observations(steps) if o.is_modelled and o.number not in view.voided
        ]
        observed = [o for o in observed if view.space.contains(view.configurations[o.number])]
        observed = [observed[row] for row in _sample([o.number == trial.number for o in observed])]
        self.has_enough_trials = len({o.number for o in observed}) >= MIN_TRIALS
        self._losses = view.goals.minimised([o.values for o in observed])
        self._points = view.space.encode([view.configurations[o.number] for o in observed])
        (self._centre,) = view.space.encode([view.configurations[trial.number]])
        # The step is one more feature, or else a trial that was stopped early would just look bad.
        # A result without a step holds at any, and so at the one of the predictions.
        units = np.zeros(1 + len(observed))
        if steps:
            step = steps.last if trial.step is None else trial.step
            units = steps.encode(np.array([step, *(step if o.step is None else o.step for o in observed)]))
        self._step, self._steps = units[0], units[1:]

    def on(self, objective: str) -> dict[str, Effect]:
        """The effects by parameter, the most important first. There are none if the trials cannot tell."""
        if objective not in self._found:
            column = list(self._goals.objectives).index(objective)
            with one_thread():
                self._found[objective] = self._find(column) if self.has_enough_trials else {}
        return self._found[objective]

    def _find(self, j: int) -> dict[str, Effect]:
        space = self._space
        scaled = robustly_scaled(self._losses[:, [j]])[:, 0]
        usable = np.isfinite(scaled)  # a trial that diverged counts as failed
        points, steps, y = self._points[usable], self._steps[usable], scaled[usable]
        features = Features(space, points, steps) if len(y) else None
        if not features or not self._can_tell(features(points, steps), y, points, steps):
            return {}
        model = BroadModel(features(points, steps), y)

        def predicted(points: Array) -> Array:
            return model.predict(features(points, np.full(len(points), self._step)))

        main = list(self._goals.objectives).index(self._goals.main)
        best_first = points[np.argsort(self._losses[usable, main], kind="stable")]
        profiles, variances, narrow = {}, {}, set[str]()
        for column, (name, parameter) in enumerate(space.parameters.items()):
            if self.held[column] or not (axis := axis_through(self._centre, column, space, best_first)):
                continue
            levels = predicted(axis.points)
            if axis.evenly_spread is None:
                known = abs(levels[0] - predicted(axis.explored)[0]) < MAX_EXTRAPOLATION
                variance = levels[0, known].var()
            else:
                known, variance = np.ones(len(axis.points), bool), predicted(axis.evenly_spread)[0].var()
            if known.sum() > 1:
                profiles[name] = parameter.decode_all(axis.points[known, column]), levels[:, known]
                variances[name] = float(variance) if variance > ROUNDING**2 else 0.0
                narrow |= {name} if axis.coverage < MIN_COVERAGE else set()

        # A parameter that was tried in a narrow range has not shown that it does not matter.
        negligible = NEGLIGIBLE * sum(variances.values())
        variances = {name: v for name, v in variances.items() if v > negligible or name not in narrow}
        found, total = {}, sum(variances.values())
        for name in sorted(variances, key=lambda name: -variances[name]) if total else ():
            values, levels = profiles[name]
            medians, *band = (self._in_user_units(each, j, y, self._losses[usable, j]) for each in levels)
            found[name] = Effect(values, medians, np.sort(band, axis=0), variances[name] / total)
        return found

    def _can_tell(self, X: Array, y: Array, points: Array, steps: Array) -> bool:
        """Whether the parameters explain something that the step and the fidelities alone do not."""
        held = np.column_stack([points[:, self.held], steps])
        if np.ptp(held, axis=0).any():
            y = y - BroadModel(held, y).predict(held)[0]
        configurations = self._space.keys(np.where(self.held, 0, points))
        return bool(X.size) and y.std() > ROUNDING and is_predictable(X, y, configurations)

    def _in_user_units(self, levels: Array, j: int, scaled: Array, losses: Array) -> Array:
        """Invert the increasing map from an objective's losses to [0, 1], and continue it in a straight line."""
        order, table = np.argsort(losses), np.zeros((len(levels), len(self._goals.objectives)))
        beyond = (levels - levels.clip(0, 1)) * np.ptp(losses)
        table[:, j] = np.interp(levels, scaled[order], losses[order]) + beyond
        return self._goals.in_user_units(table)[:, j]


def _sample(needed: list[bool]) -> Indices:
    """The needed rows, the early ones that spread over the space, and an even sample of the rest."""
    count = len(needed)
    even = np.linspace(0, count - 1, min(count, MAX_ROWS * 3 // 4)).astype(int)
    return np.unique(np.r_[np.flatnonzero(needed), np.arange(min(count, MAX_ROWS // 4)), even])
