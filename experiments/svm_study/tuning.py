"""How one solver is tuned on one split: by batch ParEGO, for validation error and training time."""

from dataclasses import replace
from pathlib import Path

import mbmo
from experiments.svm_study.design import Budget
from mbmo.search import ModelSearch
from mbmo.space import Params
from mbmo.tasks.compiling import warm_up
from mbmo.tasks.learners import LEARNERS, SETTINGS
from mbmo.tasks.split import Part
from mbmo.tasks.task import Task, fit
from mbmo.tuning import INTERRUPTED

ENDINGS = ("ok", "timeout", "failed")
PILOT_ROWS = 6000
FIRST_ROWS = (500, 2000, 6000)  # of the subsampled trials that begin with the pilot's C and γ
AS_GOOD = {"error": 0.002}
PATIENCE, MIN_SHARE = 3, 0.1


class Validation:
    """The objective. Unlike that of `mbmo tune` it scores every model on all validation rows, and tests none."""

    def __init__(self, task: Task, **fixed: float) -> None:
        self._task, self._fixed = task, fixed

    def prepare(self) -> None:
        (learner,) = self._task.learners
        warm_up(self._task, learner.name, thoroughly=True)
        self._task.encoded({"solver": learner.name}).take(self._task.split.training)

    def __call__(self, params: Params) -> dict[str, float]:
        task, (fold,), params = self._task, self._task.split.folds, params | self._fixed
        warm_up(task, params["solver"])  # a fork pays for each page of memory that it touches first
        model = task.estimator(params)
        seconds = fit(model, *task.training_data(params, fold.training))
        validation = Part(task.encoded(params).take(fold.validation), task.split.y[fold.validation])
        return {"error": task.score(params, model, validation).value, "seconds": seconds}


class Impatient(ModelSearch):
    """Stops a trial that takes far longer than the most accurate so far, lest it use up a short run's time."""

    min_limit = None

    def propose(self, view, n, budgets, rng):
        proposals = super().propose(view, n, budgets, rng)
        if not (self.min_limit and view.ok):
            return proposals
        best = min(view.ok, key=lambda trial: (trial.values["error"], trial.values["seconds"]))
        return [replace(each, time_limit=max(PATIENCE * best.duration, self.min_limit)) for each in proposals]


def tuned(objective, space, budget: Budget, batch_size: int, initial, journal: Path, seed: int, workers):
    """Without `initial` configurations, the first batch is space-filling."""
    objectives = {"error": "min", "seconds": mbmo.Objective("min", log=True)}
    strategy = Impatient(mbmo.ParEGO(), initial_size=len(initial or ()) + batch_size, check_noise=False)
    if budget.seconds == budget.trial_timeout:
        strategy.min_limit = MIN_SHARE * budget.trial_timeout
    study = mbmo.Study(space, objectives, storage=journal, seed=seed, initial=initial, strategy=strategy)
    mbmo.run(
        study,
        objective,
        budget=budget.evaluations,
        time_budget=budget.seconds,
        batch_size=batch_size,
        trial_timeout=budget.trial_timeout,
        workers=workers,
    )
    if study.stop_reason == INTERRUPTED:
        raise KeyboardInterrupt
    return study


def pilot(task: Task, budget: Budget, journal: Path, workers) -> Params:
    """C and γ for the exact SVM on a sample: of those that are as good as the best, the fastest."""
    objective = Validation(task, solver="smo", tol=SETTINGS["tol"].usual, share=PILOT_ROWS / task.rows)
    space = {name: SETTINGS[name].parameter for name in ("C", "gamma")}
    study = mbmo.Study(space, task.objectives, storage=journal, seed=task.seed)
    mbmo.run(study, objective, budget=budget.evaluations, trial_timeout=budget.trial_timeout, workers=workers)
    return study.pick("seconds", within=AS_GOOD).params


def usual_settings(solver: str, kernel: Params) -> Params:
    """Those of `mbmo tune`, with this C and γ."""
    own = {name: SETTINGS[name].usual for name in LEARNERS[solver].settings if name != "epsilon"}
    return own | kernel | {"solver": solver}


def carried_over(subsampled: mbmo.Study) -> list[Params]:
    """For all rows: the fastest configuration that was as good as the best, and the knee."""
    picks = [subsampled.pick("seconds", within=AS_GOOD), subsampled.pick()] if subsampled.front else []
    return [{name: value for name, value in trial.params.items() if name != "share"} for trial in picks]


def summary(study: mbmo.Study, task: Task) -> dict:
    """The front leaves out what is no better than the majority class, which takes no time to predict."""
    majority_error = task.baseline()[1].value
    front = [trial.values | trial.params for trial in study.front if trial.values["error"] < majority_error]
    endings = {state: study.counts[mbmo.State(state)] for state in ENDINGS}
    return {"rows": task.rows, **endings, "wall": study.clock, "front": front}
