"""How one solver is tuned on one split, for validation error and training time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import mbmo
from experiments.svm_study.design import Budget, Design
from mbmo.pareto import hypervolume
from mbmo.space import Params
from mbmo.tasks.compiling import warm_up
from mbmo.tasks.learners import LEARNERS, SETTINGS
from mbmo.tasks.task import Task, fit
from mbmo.tuning import INTERRUPTED

ENDINGS = ("ok", "timeout", "failed")
OBJECTIVES = {"error": "min", "seconds": mbmo.Objective("min", log=True, cost=True)}
AS_GOOD = 0.005  # of the lowest error, which is often that of a slow fit that was lucky
NEARLY_BEST, GOOD = 1.01, 1.1  # times the lowest error
FIRST_TIMEOUT = 1800
ERROR_SPAN = 0.1  # above the lowest error, where the original fronts end too


class Validation:
    """The objective. Unlike that of `mbmo tune` it scores every model on all validation rows, and tests none."""

    def __init__(self, task: Task) -> None:
        self._task, self._solver = task, {"solver": task.learners[0].name}
        self.space = {name: replace(each, when=None) for name, each in task.space.items() if name != "solver"}

    def prepare(self) -> None:
        warm_up(self._task, self._solver["solver"], thoroughly=True)
        self._task.encoded(self._solver).take(self._task.split.training)

    def __call__(self, params: Params) -> dict[str, float]:
        task, (fold,), params = self._task, self._task.split.folds, params | self._solver
        warm_up(task, params["solver"])  # a fork pays for each page of memory that it touches first
        model = task.estimator(params)
        seconds = fit(model, *task.training_data(params, fold.training))
        outputs = task.outputs(params, model, task.encoded(params).take(fold.validation))
        return {"error": task.validate(outputs).value, "seconds": seconds}


def tuned(
    task: Task,
    design: Design,
    budget: Budget,
    journal: Path,
    workers: int | str | None,
    first: Sequence[Params] = (),
    earlier: Sequence[Path] = (),
    refine: bool = False,
) -> mbmo.Study:
    """The search begins with `first`. The budget's seconds count from the end of the very first trial.

    With `refine` it ends with one long trial: its most accurate configuration, made more precise.
    """
    objective = Validation(task)
    warm_up(task, task.learners[0].name, thoroughly=True)  # compiling a solver can take a whole short budget
    study = mbmo.Study(
        objective.space,
        OBJECTIVES,
        method=design.method,
        storage=journal,
        seed=task.seed,
        initial=first or None,
        initial_size=design.initial_size,
        warm_start=list(earlier) or None,
        check_noise=False,
    )

    def run(**limits: float | None) -> None:
        mbmo.run(study, objective, workers=workers, **limits)
        if study.stop_reason == INTERRUPTED:
            raise KeyboardInterrupt

    if first:
        run(budget=1, trial_timeout=FIRST_TIMEOUT)
    head_start, first_seconds = (study.trials[0].finished, study.trials[0].duration) if first else (0, 0)
    run(
        budget=budget.evaluations,
        time_budget=budget.seconds and budget.seconds + head_start,
        trial_timeout=max(budget.trial_timeout, 2 * first_seconds),
        batch_size=design.batch_size,
    )
    if refine and study.results:
        study.enqueue(more_precise(min(study.results, key=lambda trial: trial.values["error"]).params))
        run(budget=len(study.trials) + 1, trial_timeout=budget.seconds)
    return study


def accurate_first(front: Sequence[Params]) -> list[Params]:
    """A stored front's configurations, from the fastest that is as good as the best down to the fastest of all."""
    lowest = min((point["error"] for point in front), default=0)
    slowest_first = sorted(front, key=lambda point: -point["seconds"])
    skipped = sum(point["error"] <= lowest * (1 + AS_GOOD) for point in front) - 1
    return [
        {k: _in_range(k, v) for k, v in p.items() if k not in OBJECTIVES} for p in slowest_first[skipped:]
    ]


def _in_range(name: str, rounded: float) -> float:
    parameter = SETTINGS[name].parameter
    return min(max(rounded, parameter.low), parameter.high)


def lowest_c(front: Sequence[Params], factor: float) -> Params:
    """Among the configurations within a factor of the lowest error. Most solvers take longer the larger C is."""
    lowest = min(point["error"] for point in front)
    good = accurate_first([point for point in front if point["error"] <= factor * lowest])
    return min(good, key=lambda params: params["C"])


def starts(solver: str, exact_front: Sequence[Params]) -> list[Params]:
    """The usual settings of `mbmo tune` and more precise ones, with a C and γ from the exact solver's front.

    One pair is its best. The other has the lowest C of its good ones, where approximations converge soonest.
    """
    own = {name: SETTINGS[name].usual for name in LEARNERS[solver].settings if name != "epsilon"}
    chosen = accurate_first(exact_front)[0], lowest_c(exact_front, GOOD)
    pairs = dict.fromkeys((params["C"], params["gamma"]) for params in chosen)
    usual = [own | {"C": c, "gamma": gamma} for c, gamma in pairs]
    return usual + [more_precise(params) for params in reversed(usual)]


def more_precise(params: Params) -> Params:
    """Each of the solver's own settings goes halfway to the slow end of its range."""

    def halfway(name: str) -> float:
        parameter, slow_end = SETTINGS[name].parameter, int(SETTINGS[name].time_power > 0)
        return parameter.decode((parameter.encode([params[name]])[0] + slow_end) / 2)

    return params | {name: halfway(name) for name in params.keys() - {"C", "gamma"}}


def summary(study: mbmo.Study, task: Task) -> dict:
    """The front leaves out what is no better than the majority class, which takes no time to predict."""
    majority_error = task.baseline()[1].value
    front = [trial.values | trial.params for trial in study.front if trial.values["error"] < majority_error]
    endings = {state: study.counts[mbmo.State(state)] for state in ENDINGS}
    return {"rows": task.rows, **endings, "wall": study.clock, "late_gain": late_gain(study), "front": front}


def late_gain(study: mbmo.Study) -> float:
    """The share of the hypervolume that the last third of the results added. It is small in a converged run."""
    results = sorted(study.results, key=lambda trial: trial.finished)
    if len(results) < 3:
        return 0.0
    values = np.array([[trial.values["error"], np.log(trial.values["seconds"])] for trial in results])
    corner = np.array([values[:, 0].min() + ERROR_SPAN, values[:, 1].max() + 1])
    return 1 - hypervolume(values[: 2 * len(values) // 3], corner) / hypervolume(values, corner)
