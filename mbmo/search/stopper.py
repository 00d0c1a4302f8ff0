"""When a trial that reports its steps has had enough."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mbmo.methods.stopping import is_worth_continuing
from mbmo.search.costs import min_seconds
from mbmo.search.grace import GraceBudget
from mbmo.search.history_builder import HistoryBuilder
from mbmo.search.horizon import Forecast
from mbmo.search.roles import Budgets, Verdict
from mbmo.search.threads import one_thread
from mbmo.trials import State, Trial, Trials
from mbmo.trials.curve import Curve

MIN_UNUSABLE = 10  # reports in a row that are no finite numbers, for a training to have diverged
WARM_UP = 0.25  # of the steps, in which a metric may not be defined yet
GROWTH = 1.3  # of a trial's steps, between two decisions
MIN_SECONDS = 0.05  # of training between two decisions under a time budget, which they use up too
MIN_RESULTS = 3  # to compare a trial with
SECOND_RUN = 3  # a stopped configuration that is tried again runs at least this many times as long
# These two are coordinates of the step, from 0 for the first to 1 for the last, on a log scale.
DESIGN_LENGTHS = (0, 0.2)  # of the initial design's trials under a time budget, in turn
MAX_GRACE = 0.65  # up to which a training may go on just because it is cheap


class Stopper:
    def __init__(self, view: Trials, histories: HistoryBuilder, forecast: Forecast, design_size: int) -> None:
        self._view, self._histories, self._forecast = view, histories, forecast
        self._fidelities, self._design_size = histories.fidelities, max(design_size, MIN_RESULTS)
        self._grace = GraceBudget(view)
        self._judged: dict[int, tuple[int, float]] = {}  # by trial: the step and seconds of the last decision
        self._memory: dict[Any, Any] = {}  # its own, since a proposal may be under way in another thread

    def judge(self, trial: Trial, budgets: Budgets, is_modelling: bool) -> Verdict:
        assert trial.curve
        self.budgets, curve = budgets, trial.curve
        if self._has_diverged(curve):
            return Verdict.STOP
        is_outdone = is_modelling and self._is_due(trial.number, curve) and self._is_outdone(trial, curve)
        return Verdict.PAUSE if is_outdone else Verdict.GO_ON

    def _has_diverged(self, curve: Curve) -> bool:
        """Whether the second half of its reports are no numbers. Some programs validate only now and then."""
        objectives, last = self._view.goals.objectives, self._fidelities.max_steps or math.inf
        newest = range(-1, -max(MIN_UNUSABLE, len(curve) // 2) - 1, -1)
        if len(curve) < MIN_UNUSABLE or any(curve.is_finite(row, objectives) for row in newest):
            return False
        return curve.steps[-1] >= WARM_UP * last or any(
            curve.is_finite(r, objectives) for r in range(len(curve))
        )

    def _is_due(self, number: int, curve: Curve) -> bool:
        step, seconds = self._judged.get(number, (-1, 0))
        pause = 0 if self.budgets.seconds_left is None else MIN_SECONDS
        if curve.steps[-1] <= GROWTH * step or curve.seconds[-1] < seconds + pause:
            return False
        self._judged[number] = curve.steps[-1], curve.seconds[-1]
        return True

    def _is_outdone(self, trial: Trial, curve: Curve) -> bool:
        view, step, steps = self._view, curve.steps[-1], self._fidelities.steps()
        # Without `max_steps`, only a trial that has ended shows how long a whole training is.
        if not steps or step >= steps.last or not (self._fidelities.max_steps or view.states[State.OK]):
            return False
        if step == 0 or not curve.is_finite(-1, view.goals.objectives) or trial.number in view.enqueued:
            return False
        if step < SECOND_RUN * self._steps_of_earlier_runs(trial):
            return False
        horizon, reached = self._forecast.horizon(1, self.budgets), float(steps.encode(step))
        if reached < MAX_GRACE and curve.seconds[-1] < min_seconds(horizon.seconds or 0, view.counted):
            return False
        if view.trained < self._design_size:
            return bool(horizon.seconds) and reached >= DESIGN_LENGTHS[trial.number % len(DESIGN_LENGTHS)]
        # The time that is left for a new trial is no limit on one that started earlier.
        history = self._histories.history(replace(horizon, time_limit=None), self._memory)
        point = np.r_[self._histories.points[trial.number], reached]
        rng = np.random.default_rng([view.seed, 2, trial.number, step])
        with one_thread():
            try:
                is_worth_it = is_worth_continuing(
                    history, point, float(steps.encode(trial.plan.get("step", 0))), rng
                )
            except np.linalg.LinAlgError:
                return False
        return not (is_worth_it or self._grace.grants(trial, steps.last))

    def _steps_of_earlier_runs(self, trial: Trial) -> int:
        keys = self._histories.keys
        same = [self._view.trials[number] for number in np.flatnonzero(keys == keys[trial.number])]
        return max(
            (max(other.curve.steps[-1], 1) for other in same if other.stopped and other.curve), default=0
        )
