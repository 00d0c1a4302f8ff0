"""The study of a task, and its run."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mbmo.errors import require
from mbmo.methods import as_method
from mbmo.search.threads import one_thread
from mbmo.space import Categorical, Parameter, Params
from mbmo.study import Results, Study
from mbmo.tasks.compiling import compile_once
from mbmo.tasks.ensembles.building import add_ensembles
from mbmo.tasks.ensembles.library import Library
from mbmo.tasks.ensembles.members import ENSEMBLE, is_ensemble, single_front
from mbmo.tasks.evaluation import Evaluation
from mbmo.tasks.folder import CHECKPOINTS, PREDICTIONS
from mbmo.tasks.search.strategy import TableSearch
from mbmo.tasks.task import Task
from mbmo.tasks.testing import complete_test_scores
from mbmo.trials import State, Trial
from mbmo.tuning import INTERRUPTED, Plan, run
from mbmo.workers import InDriver

PLAIN_TIMEOUT = 60.0  # without a time budget, from which each trial would get a limit of its own


def task_study(
    task: Task,
    method: str = "ehvi",
    warm_start: Sequence[Results] = (),
    space: Mapping[str, Parameter] | None = None,
    **options: Any,
) -> Study:
    """The study that tunes a task. `space` is for a journal that also has trials of other learners."""
    strategy = TableSearch(task, as_method(method), _best_first(warm_start))
    options |= {"strategy": strategy, "resumable": True, "partial_results": True, "seed": task.seed}
    space = dict(space or task.space)
    space["solver"] = Categorical([*space["solver"].levels(), ENSEMBLE])
    return Study(space, task.objectives, **options)


def task_of(study: Study) -> Task:
    return search_of(study).task


def search_of(study: Study) -> TableSearch:
    assert isinstance(study.strategy, TableSearch)
    return study.strategy


def run_task(
    study: Study,
    plan: Plan,
    workers: Any = None,
    progress: bool = False,
    test_seconds: float | None = None,
    folder: Path | None = None,
) -> None:
    """Search, and then build ensembles. `test_seconds` limits the fits that complete the front's test scores.

    The results `folder` keeps the library's predictions and the front's paused trials, for a later run.
    """
    task, is_timed = task_of(study), bool(plan.time_budget or plan.trial_timeout)
    if not (is_timed or isinstance(workers, InDriver)):
        plan = replace(plan, trial_timeout=PLAIN_TIMEOUT)
    compile_once(task)
    if is_timed:
        task.encode_texts()
    with TemporaryDirectory(prefix="mbmo-") as temporary:
        folder = Path(folder or temporary).absolute()
        library = search_of(study).library = Library(task, folder / PREDICTIONS)
        _tidy(folder, study, library)  # the files of a deleted journal must not pass for this one's
        run(study, Evaluation(task, folder, is_timed), **vars(plan), workers=workers, progress=progress)
        _tidy(folder, study, library)
    with one_thread():
        add_ensembles(study, task, library)
    if study.stop_reason != INTERRUPTED:
        complete_test_scores(study, task, library, test_seconds)


def _tidy(folder: Path, study: Study, library: Library) -> None:
    library.update(study)
    paused = {entry.number for entry in single_front(study.results, study.goals) if entry.state != State.OK}
    for name, pattern, kept in (CHECKPOINTS, "*.pickle", paused), (PREDICTIONS, "*.npz", library.candidates):
        for file in (folder / name).glob(pattern):
            if file.stem.isdecimal() and int(file.stem) not in kept:
                file.unlink()
        with suppress(OSError):  # which is raised if files are left in it, or it does not exist
            (folder / name).rmdir()


def _best_first(studies: Sequence[Results]) -> list[Params]:
    """The studies' configurations, best first. Each study ranks its own by its metric, and they take turns."""
    ranked: list[tuple[int, Trial]] = []
    for results in studies:
        require("solver" in results.space.parameters, "warm_start", "a run of mbmo tune", results)
        name = results.goals.main
        sign, ok = (
            results.goals.objectives[name].sign,
            [t for t in results.trials if t.values and not is_ensemble(t)],
        )
        ranked += enumerate(sorted(ok, key=lambda trial: sign * trial.values[name]))
    return [trial.params for _, trial in sorted(ranked, key=lambda pair: pair[0])]
