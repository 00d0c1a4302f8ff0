"""Measuring the front again with the last of the budget, since some of its points are only lucky."""

import math
from collections import Counter
from functools import partial

from mbmo.errors import InputError
from mbmo.study import Study
from mbmo.trials import Outcome, State, Trial
from mbmo.trials.trials import MAX_ATTEMPTS
from mbmo.tuning.dispatch import PendingEvaluation
from mbmo.tuning.plan import Plan
from mbmo.tuning.sinks import Rerun

REPEATS = 2  # of each front point
MAX_SHARE = 0.15  # of either budget
# Allowances on the time that the repeats need, for the points that join the front meanwhile.
SPARE_FACTOR = 2.0
SPARE_SECONDS = 0.5


class Remeasuring:
    def __init__(self, study: Study, plan: Plan) -> None:
        self._study, self._plan = study, plan
        self.begun: Counter[int] = Counter()  # the repeats that have not ended yet, by trial number
        self._losses: Counter[int] = Counter()
        self._last_seconds = False

    def due(
        self, n: int, evaluations_left: float, slots: int, search_is_over: bool
    ) -> list[PendingEvaluation]:
        """Up to n repeats, once what is left of a budget is just enough for those that the front lacks."""
        plan = self._plan
        if not plan.remeasure or n <= 0:
            return []
        seconds_left = plan.seconds - self._study.clock
        few_evaluations = evaluations_left <= MAX_SHARE * plan.evaluations < math.inf
        few_seconds = seconds_left <= MAX_SHARE * plan.seconds < math.inf
        if not (few_evaluations or few_seconds or search_is_over):
            return []
        lacking = [trial for trial in self._lacking() if (trial.duration or 0) < seconds_left]
        durations = [trial.duration or 0 for trial in lacking]
        seconds_needed = max([sum(durations) / slots, *durations]) * SPARE_FACTOR + SPARE_SECONDS
        self._last_seconds |= few_seconds and seconds_left <= seconds_needed
        if not (
            search_is_over or self._last_seconds or (few_evaluations and evaluations_left <= len(lacking))
        ):
            return []
        self.begun.update(trial.number for trial in lacking[:n])
        return [
            PendingEvaluation(trial.params, partial(self._note, trial), Rerun(trial)) for trial in lacking[:n]
        ]

    def _lacking(self) -> list[Trial]:
        """A trial for each missing repeat, the first repeats first."""
        done, front = self._study.repeats + self.begun, self._study.front
        excluded = self._study.outside | self._study.voided
        return [
            trial
            for repeat in range(REPEATS)
            for trial in front
            if done[trial.number] <= repeat and trial.step is None and trial.number not in excluded
        ]

    def _note(self, trial: Trial, outcome: Outcome) -> None:
        self.begun[trial.number] -= 1
        self._losses[trial.number] += outcome.state == State.LOST
        if outcome.state == State.LOST and self._losses[trial.number] < MAX_ATTEMPTS:
            return
        try:
            self._study.repeat(trial, outcome)
        except InputError as error:
            self._study.repeat(trial, Outcome(State.FAILED, message=str(error)))
