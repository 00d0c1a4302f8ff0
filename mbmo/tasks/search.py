"""Tuning a task."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from mbmo.study import Study
from mbmo.tasks.compiling import compile_once
from mbmo.tasks.data import Dataset
from mbmo.tasks.folder import JOURNAL, fingerprint, write_results
from mbmo.tasks.task import Task
from mbmo.tuning import Plan, run

TIMEOUT_SHARE = 0.1  # of the time budget, so that one slow fit cannot eat the run
SLOWER_THAN_FRONT = 6
LEAST_TIMEOUT = 1.0
PLAIN_TIMEOUT = 60.0  # without a time budget


def open_study(task: Task, dataset: Dataset, folder: Path | None, method: str = "ehvi") -> Study:
    """The folder's study, new or resumed. Without a folder nothing is stored."""
    study = Study(
        task.space,
        task.objectives,
        method=method,
        storage=folder and folder / JOURNAL,
        seed=task.seed,
        fingerprint=fingerprint(dataset, task.seed),
    )
    tried = {params["solver"] for params in [*study.ledger.queue, *(trial.params for trial in study.trials)]}
    for guess in task.first_guesses() if method != "random" else []:
        if guess["solver"] not in tried:
            study.enqueue(guess)
    return study


def with_default_timeout(plan: Plan) -> Plan:
    def timeout(study: Study) -> float:
        """A fit far slower than the whole front seldom joins it. The allowance grows as the run goes on."""
        slowest = max((trial.duration or 0 for trial in study.front), default=math.inf)
        allowance = max(SLOWER_THAN_FRONT * slowest, study.ledger.clock / 20, LEAST_TIMEOUT)
        return min(allowance, plan.seconds * TIMEOUT_SHARE)

    return replace(plan, trial_timeout=plan.trial_timeout or (timeout if plan.time_budget else PLAIN_TIMEOUT))


def run_task(study: Study, task: Task, plan: Plan, folder: Path | None, **options: Any) -> None:
    """Tune, and write the tables and the report however the run ends. The options are those of `run`."""
    with study.ledger.held():
        compile_once(task)
        try:
            run(study, task, **vars(with_default_timeout(plan)), **options)
            for trial in study.front:  # seldom: a trial that was clearly beaten until its rival was repeated
                if task.test_name not in trial.extras:
                    with task.on_one_thread():
                        trial.extras[task.test_name] = task.test_loss(task.fit(trial.params)[0])
        finally:
            if folder and study.trials:
                write_results(study, folder)
