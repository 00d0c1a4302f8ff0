"""A run of a task, and the folder that holds its results."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mbmo.errors import RunError
from mbmo.study import Study
from mbmo.tasks.data import Dataset
from mbmo.tasks.task import Task
from mbmo.tuning import Plan, run

if TYPE_CHECKING:
    import pandas as pd

JOURNAL, TRIALS, FRONT = "journal.jsonl", "trials.csv", "front.csv"

TIMEOUT_SHARE = 0.1  # of the time budget, so that one slow fit cannot eat the run
SLOWER_THAN_FRONT = 6
LEAST_TIMEOUT = 1.0
PLAIN_TIMEOUT = 60.0  # without a time budget


def open_study(task: Task, dataset: Dataset, folder: Path | None, method: str = "ehvi") -> Study:
    """The folder's study, new or resumed. Without a folder nothing is stored."""
    fingerprint = {
        "data": dataset.checksum(),
        "test data": dataset.test and dataset.test.checksum(),
        "seed": task.seed,  # it decides the split
    }
    storage = folder and folder / JOURNAL
    study = Study(
        task.space, task.objectives, method=method, storage=storage, seed=task.seed, fingerprint=fingerprint
    )
    tried = {params["solver"] for params in [*study.ledger.queue, *(trial.params for trial in study.trials)]}
    for guess in task.first_guesses() if method != "random" else []:
        if guess["solver"] not in tried:
            study.enqueue(guess)
    return study


def with_default_timeout(plan: Plan) -> Plan:
    def timeout(study: Study) -> float:
        """A fit far slower than the whole front seldom joins it. The allowance grows as the run goes on."""
        slowest = max((trial.values["seconds"] for trial in study.front), default=math.inf)
        allowance = max(SLOWER_THAN_FRONT * slowest, study.ledger.clock / 20, LEAST_TIMEOUT)
        return min(allowance, plan.seconds * TIMEOUT_SHARE)

    return replace(plan, trial_timeout=plan.trial_timeout or (timeout if plan.time_budget else PLAIN_TIMEOUT))


def run_task(study: Study, task: Task, plan: Plan, folder: Path | None, **options: Any) -> None:
    """Tune, and write the tables however the run ends. The options are those of `run`."""
    with study.ledger.held():
        try:
            run(study, task, **vars(with_default_timeout(plan)), **options)
        finally:
            if folder and study.trials:
                for name, table in zip((TRIALS, FRONT), tables(study, task), strict=True):
                    write_table(table, folder / name)


def tables(study: Study, task: Task) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """All trials, and the front with its test losses."""
    frame = study.to_frame().rename(columns={"param_solver": "solver"})
    test_loss = f"test_{task.metric}"
    front = frame.reindex(columns=[*frame.columns.drop(test_loss, errors="ignore"), test_loss])
    return front.drop(columns=test_loss), front.loc[[trial.number for trial in study.front]]


def write_table(table: "pd.DataFrame", path: Path) -> None:
    """Replace the file in one step, with text that a spreadsheet will not take for a formula."""
    safe = table.map(
        lambda cell: f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
    )
    partial = path.with_name(f".{path.name}.partial")
    try:
        safe.to_csv(partial, index=False)
        partial.replace(path)
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from None
