"""The study of a task, and its run."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mbmo.errors import require
from mbmo.methods import as_method
from mbmo.space import Parameter, Params
from mbmo.study import Results, Study
from mbmo.tasks.compiling import compile_once
from mbmo.tasks.evaluation import Evaluation
from mbmo.tasks.search.strategy import TableSearch
from mbmo.tasks.task import Task
from mbmo.tasks.testing import complete_test_scores
from mbmo.trials import State, Trial
from mbmo.tuning import INTERRUPTED, Plan, run
from mbmo.workers import InDriver

PLAIN_TIMEOUT = 60.0  # without a time budget, from which each trial would get a limit of its own
CHECKPOINTS = "paused-trials"


def task_study(
    task: Task,
    method: str = "ehvi",
    warm_start: Sequence[Results] = (),
    space: Mapping[str, Parameter] | None = None,
    **options: Any,
) -> Study:
    """`space` is for a journal that also has trials of other learners than the task's."""
    strategy = TableSearch(task, as_method(method), _best_first(warm_start))
    options |= {"strategy": strategy, "resumable": True, "partial_results": True, "seed": task.seed}
    return Study(space or task.space, task.objectives, **options)


def task_of(study: Study) -> Task:
    assert isinstance(study.strategy, TableSearch)
    return study.strategy.task


def run_task(
    study: Study,
    plan: Plan,
    workers: Any = None,
    progress: bool = False,
    test_seconds: float | None = None,
    folder: Path | None = None,
) -> None:
    """`test_seconds` limits the fits that complete the front's test scores after the search.

    The results `folder` keeps the checkpoints of the front's paused trials, for a later run.
    """
    task, is_timed = task_of(study), bool(plan.time_budget or plan.trial_timeout)
    if not (is_timed or isinstance(workers, InDriver)):
        plan = replace(plan, trial_timeout=PLAIN_TIMEOUT)
    compile_once(task)
    if is_timed:
        task.encode_texts()
    with TemporaryDirectory(prefix="mbmo-") as temporary:
        checkpoints = Path(folder or temporary).absolute() / CHECKPOINTS
        _tidy(checkpoints, study)  # those of a deleted journal must not pass for this one's
        run(study, Evaluation(task, checkpoints, is_timed), **vars(plan), workers=workers, progress=progress)
        _tidy(checkpoints, study)
    if study.stop_reason != INTERRUPTED:
        complete_test_scores(study, task, test_seconds)


def _tidy(checkpoints: Path, study: Study) -> None:
    kept = {str(entry.number) for entry in study.front if entry.state != State.OK}
    for file in checkpoints.glob("*.pickle"):
        if file.stem.isdecimal() and file.stem not in kept:
            file.unlink()
    with suppress(OSError):  # unless it is empty
        checkpoints.rmdir()


def _best_first(studies: Sequence[Results]) -> list[Params]:
    """Their configurations, each study's by its own metric."""
    ranked: list[tuple[int, Trial]] = []
    for results in studies:
        require("solver" in results.space.parameters, "warm_start", "a run of mbmo tune", results)
        name = results.goals.main
        sign, ok = results.goals.objectives[name].sign, [trial for trial in results.trials if trial.values]
        ranked += enumerate(sorted(ok, key=lambda trial: sign * trial.values[name]))
    return [trial.params for _, trial in sorted(ranked, key=lambda pair: pair[0])]
