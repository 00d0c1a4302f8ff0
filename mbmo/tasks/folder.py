"""The results folder of a task."""

import json
import shlex
from typing import TYPE_CHECKING, Any

from mbmo.folder import Folder
from mbmo.study import Results
from mbmo.study.picking import Rule
from mbmo.tasks.ensembles.members import MEMBERS, members_of
from mbmo.tasks.origin import FILE as ORIGIN
from mbmo.trials import Goals, Trial

if TYPE_CHECKING:
    import pandas as pd

BASELINE = "baseline.json"
CHECKPOINTS, PREDICTIONS = "paused-trials", "predictions"  # folders, with a file for each of some trials
TEST_BY_STEP = "test_by_step"  # an extra of a trial that has reported its steps
COMPLETE = "complete"  # in a trial's last report, unless it was cut short
PAUSES = "pauses"  # in the reports of a resumed trial: the steps at which it was paused


def is_of_a_task(results: Results) -> bool:
    return results.fingerprint.keys() >= {"data", "test data", "seed"}


def extras_of(trial: Trial, metric: str) -> dict[str, Any]:
    """A trial's extras as users see them, with the test score at the trial's step if it is known."""
    extras = {name: value for name, value in trial.extras.items() if name not in (COMPLETE, PAUSES)}
    score = extras.pop(TEST_BY_STEP, {}).get(str(trial.step))
    return extras if score is None else extras | {f"test_{metric}": score}


def picked(
    goals: Goals,
    front: list[Trial],
    within: float | None = None,
    under: float | None = None,
    knee: bool = False,
) -> Trial:
    """The most accurate entry, or what these options of `mbmo fit` ask for."""
    metric, cost = goals.objectives
    limits = {} if under is None else {cost: under}
    if within is not None:
        return Rule(goals, cost, {metric: within}, limits).pick(front, {})
    return Rule(goals, None if knee else metric, None, limits).pick(front, {})


class TaskFolder(Folder):
    def command(self, trial: Trial) -> str:
        step = [] if trial.step is None else ["--step", str(trial.step)]
        place = self.path.absolute().as_posix()  # backslashes would need quotes that Windows' shell lacks
        return shlex.join(
            ["mbmo", "fit", place, "--out", "model.joblib", "--trial", str(trial.number), *step]
        )

    def extras(self, trial: Trial) -> dict[str, Any]:
        return extras_of(trial, self.results.goals.main)

    def baseline(self) -> dict[str, float]:
        file = self.path / BASELINE
        return dict(json.loads(file.read_bytes())) if file.is_file() else {}

    def origin(self) -> dict[str, Any]:
        file = self.path / ORIGIN
        return dict(json.loads(file.read_bytes())) if file.is_file() else {}

    def tables(self) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        """The tables of the trials and of the front. Only the front's has test scores and ensembles."""
        tried = [trial for trial in self.results.trials if not members_of(trial)]
        trials, front = _table(self.results, tried), front_table(self.results)
        return trials, front.reindex(columns=trials.columns.union(front.columns, sort=False))


def front_table(results: Results) -> "pd.DataFrame":
    front, metric = results.front, results.goals.main
    scores = [extras_of(trial, metric).get(f"test_{metric}") for trial in front]
    return _table(results, front).assign(**{f"test_{metric}": scores})


def _table(results: Results, trials: list[Trial]) -> "pd.DataFrame":
    table = results.to_frame(trials).rename(columns={"param_solver": "solver"})
    if "step" in table:  # the reports of a model without steps count validation rows
        table["last_step"] = table["last_step"].where(table["step"].notna())
    if MEMBERS in table:
        table[MEMBERS] = [
            " ".join(f"{m.number}:{m.weight:.3g}" for m in members_of(t)) or None for t in trials
        ]
    return table.drop(columns=[f"test_{results.goals.main}", TEST_BY_STEP, COMPLETE, PAUSES], errors="ignore")
