"""The study of a task, and its run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mbmo.errors import require
from mbmo.search import Budgets
from mbmo.search.threads import one_thread
from mbmo.space import Parameter, Params
from mbmo.study import Results, Study
from mbmo.tasks.compiling import compile_once
from mbmo.tasks.evaluation import Evaluation
from mbmo.tasks.search.pruning import TaskPruner
from mbmo.tasks.search.schedule import RunState, Schedule, longest_trial
from mbmo.tasks.task import Task
from mbmo.tasks.testing import complete_test_scores
from mbmo.trials import Outcome, State, Trial
from mbmo.tuning import INTERRUPTED, Plan, run
from mbmo.workers import InDriver

PLAIN_TIMEOUT = 60.0  # without a time budget
TIMEOUT_SHARE = 0.1  # of the time budget, for the methods that do not size their trials


class TaskStudy(Study):
    """The default method searches by a `Schedule`. Any other gets the learners' joint space, as it is."""

    has_baselines = False

    def __init__(
        self,
        task: Task,
        method: str = "ehvi",
        warm_start: Sequence[Results] = (),
        space: Mapping[str, Parameter] | None = None,
        **options: Any,
    ) -> None:
        """`space` is for a journal that also has trials of other learners than the task's."""
        self.task = task
        self._schedule = Schedule(task, _best_first(warm_start)) if method == "ehvi" else None
        options |= {"method": method, "warm_start": None if self._schedule else list(warm_start)}
        super().__init__(space or task.space, task.objectives, seed=task.seed, **options)
        self.pruner: TaskPruner = TaskPruner(self, task)
        for trial in self.trials:
            if self._schedule and trial.state != State.RUNNING and trial.number not in self.voided:
                self._schedule.note(trial)

    @property
    def sizes_its_trials(self) -> bool:
        return self._schedule is not None

    def start_new(self, n: int, budgets: Budgets) -> list[Trial]:
        self.pruner.keep_to(budgets)
        if not self._schedule:
            return super().start_new(n, budgets)
        started, front, allowances = [], self.front, self.pruner.allowances
        for trial in self.trials:  # lost trials that run again were planned for another time
            if trial.state == State.RUNNING and trial.number not in allowances:
                allowances[trial.number] = longest_trial(self.clock, budgets) / 2
        for number in range(len(self.trials), len(self.trials) + n):
            with one_thread():
                rng = np.random.default_rng([self.seed, number])
                decision = self._schedule.propose(RunState(number, self.clock, budgets, front, rng))
            allowances[number] = decision.seconds
            started.append(self.start(decision.params))
        return started

    def record(self, trial: Trial | int, outcome: Outcome) -> None:
        super().record(trial, outcome)
        if self._schedule:
            self._schedule.note(self._own(trial))

    def without_data(self) -> Results:
        return Results(self._ledger)


def run_task(
    study: TaskStudy,
    plan: Plan,
    workers: Any = None,
    progress: bool = False,
    test_seconds: float | None = None,
) -> None:
    """Unless the plan has a timeout, trials get one that suits its budget.

    `test_seconds` limits the fits that complete the front's test scores after the search.
    """
    evaluation = Evaluation(study.task, is_timed=bool(plan.time_budget or plan.trial_timeout))
    if not plan.trial_timeout and not isinstance(workers, InDriver):
        if plan.time_budget and study.sizes_its_trials:
            study.pruner.limits_each_trial = True
        else:
            plan = replace(
                plan, trial_timeout=TIMEOUT_SHARE * plan.time_budget if plan.time_budget else PLAIN_TIMEOUT
            )
    compile_once(study.task)
    run(study, evaluation, **vars(plan), workers=workers, progress=progress)
    if study.stop_reason != INTERRUPTED:
        complete_test_scores(study, study.task, test_seconds)


def _best_first(studies: Sequence[Results]) -> list[Params]:
    """Their configurations, each study's by its own metric."""
    ranked: list[tuple[int, Trial]] = []
    for results in studies:
        require("solver" in results.space.parameters, "warm_start", "a run of mbmo tune", results)
        name = results.goals.main
        sign, ok = results.goals.objectives[name].sign, [trial for trial in results.trials if trial.values]
        ranked += enumerate(sorted(ok, key=lambda trial: sign * trial.values[name]))
    return [trial.params for _, trial in sorted(ranked, key=lambda pair: pair[0])]
