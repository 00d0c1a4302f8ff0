"""Boosting and networks carry on from a checkpoint, and the saved model is the one that was measured."""

import shutil

import numpy as np
import pytest
from sklearn.datasets import make_classification

import mbmo
from mbmo.search import Proposal, Verdict
from mbmo.tasks import stages
from mbmo.tasks.data import memory_dataset
from mbmo.tasks.evaluation import Evaluation
from mbmo.tasks.folder import extras_of
from mbmo.tasks.learners import SETTINGS
from mbmo.tasks.problems import problem_of
from mbmo.tasks.task import Task
from mbmo.tasks.training import train
from mbmo.tasks.trees import BoostingClassifier, BoostingRegressor

CHANGES = {
    "boosting": {"learning_rate": 0.05, "bagging": 0.7, "random_splits": True},
    "mlp": {"units": 8, "max_epochs": 40, "line_search": True, "interval": 5, "moments": "extrapolate"},
}


class Pausing:
    """Runs one configuration, and pauses it at these steps."""

    def __init__(self, params, steps, on_resuming):
        self.params, self.steps, self.on_resuming = params, steps, on_resuming

    def propose(self, view, n, budgets, rng):
        if not view.trials:
            return [Proposal(self.params)]
        self.on_resuming()
        return [Proposal(trial) for trial in view.trials if trial.state == "paused"]

    def judge(self, view, trial, budgets):
        return Verdict.PAUSE if trial.curve.steps[-1] in self.steps else Verdict.GO_ON


def trained(solver, folder, pauses, on_resuming=lambda: None):
    dataset = memory_dataset(*make_classification(400, 8, n_informative=6, random_state=0))
    task = Task(problem_of(dataset, 0), [solver], "log-loss", preparing=False)
    values = {name: setting.usual for name, setting in SETTINGS.items()} | {"solver": solver, "share": 1.0}
    params = {name: value for name, value in (values | CHANGES[solver]).items() if name in task.space}
    study = mbmo.Study(
        task.space, task.objectives, resumable=True, strategy=Pausing(params, pauses, on_resuming)
    )
    mbmo.run(study, Evaluation(task, folder), budget=9, workers=mbmo.InDriver())
    return task, study


@pytest.mark.parametrize("solver", CHANGES)
def test_no_step_is_trained_twice_and_the_saved_model_is_the_tested_one(solver, tmp_path, monkeypatch):
    kind = stages.Growth if solver == "boosting" else stages.NetworkGrowth
    grow, starts = kind.grow, []
    monkeypatch.setattr(kind, "grow", lambda growth, *data: starts.append(growth.step) or grow(growth, *data))
    task, study = trained(solver, tmp_path, pauses=(8, 18))
    (trial,) = study.trials
    assert trial.state == "ok" and trial.step > 18 and (np.diff(trial.curve.seconds) > 0).all()
    assert [step for step in starts if step] == [8] * 5 + [18] * 5
    for step in (8, 12, trial.step):
        entry = study.at_step(trial, step)
        assert train(task, entry).test_score == pytest.approx(
            extras_of(entry, "log_loss")["test_log_loss"], rel=1e-9
        )


def test_a_pause_changes_nothing_in_a_network(tmp_path):
    paused, whole = (trained("mlp", tmp_path, pauses)[1].trials[0].curve for pauses in [(8, 18), ()])
    assert paused["log_loss"].tolist() == whole["log_loss"].tolist()


@pytest.mark.parametrize("solver", CHANGES)
def test_a_worker_without_the_checkpoint_trains_again(solver, tmp_path):
    folder = tmp_path / "checkpoints"
    again = trained(solver, folder, (12,), lambda: shutil.rmtree(folder, ignore_errors=True))[1].trials[0]
    whole = trained(solver, folder, ())[1].trials[0]
    assert again.resume_step == 12 and again.curve["log_loss"].tolist() == whole.curve["log_loss"].tolist()


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_boosting_without_random_choices_is_the_same_after_a_pause(classes):
    X, y = make_classification(300, 6, n_informative=4, n_classes=classes or 2, random_state=0)
    X[:, 0] = np.digitize(X[:, 0], [-1, 0, 1])
    kind, method = (BoostingClassifier, "predict_proba") if classes else (BoostingRegressor, "predict")
    paused, whole = (kind(20, leaves=4, categories=1, pauses=each).fit(X, y) for each in [(5, 12), ()])
    assert len(paused.resumed_) == 2
    assert getattr(paused, method)(X) == pytest.approx(getattr(whole, method)(X), abs=1e-6)
