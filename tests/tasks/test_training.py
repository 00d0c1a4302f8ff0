"""The model that is handed over, and whether the figures that were reported hold for it."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

import mbmo
from mbmo.tasks.costs import PREDICTION_TIME, SIZE
from mbmo.tasks.data import memory_dataset
from mbmo.tasks.deadline import Deadline
from mbmo.tasks.folder import extras_of
from mbmo.tasks.learners import LEARNERS, SETTINGS
from mbmo.tasks.model import save
from mbmo.tasks.pipeline import CostMeter
from mbmo.tasks.problems import problem_of
from mbmo.tasks.search import run_task, task_study
from mbmo.tasks.task import Task
from mbmo.tasks.training import all_rows, train
from mbmo.tuning import Plan


def task_of(solver, shares=(0.85, 0.15), weights=None, **options):
    """Its test rows are raw rows too, since the table holds only numbers."""
    X, y = make_classification(
        1200, 6, n_informative=4, n_classes=len(shares), weights=[*shares], random_state=1
    )
    dataset = replace(memory_dataset(pd.DataFrame(X).add_prefix("x"), y), weights=weights)
    return Task(problem_of(dataset, 0), [solver], **options)


def usual(task, **changes):
    (learner,) = task.learners
    values = {name: SETTINGS[name].usual for name in learner.settings} | {"solver": learner.name}
    values |= {"gamma": 0.1, "scaling": "robust", "share": 1.0, "balanced": False} | changes
    return {name: value for name, value in values.items() if name in task.space}


def evaluated(task, **changes):
    study = task_study(task)
    study.enqueue(usual(task, **changes))
    run_task(study, Plan(1), workers=mbmo.InDriver())
    return study.front[0]


@pytest.mark.parametrize("solver", ["boosting", "linear", "smo"])
@pytest.mark.parametrize("shares", [(0.85, 0.15), (0.15, 0.85)])
def test_the_reported_f1_is_that_of_the_models_own_predictions(solver, shares, rng):
    task = task_of(solver, shares, rng.exponential(size=1200), metric="f1")
    trial, test = evaluated(task), task.split.test
    trained = train(task, trial, calibrated=True)
    predicted = trained.model.predict(test.X)
    own = metrics.f1_score(test.y, predicted, pos_label=np.argmin(shares), sample_weight=test.weights)
    assert trained.threshold is not None
    assert own == pytest.approx(trained.test_score) == extras_of(trial, "f1")["test_f1"]


def test_a_calibrated_svms_error_is_that_of_its_votes():
    task = task_of("smo", (0.7, 0.2, 0.1))
    trained, test = train(task, evaluated(task, C=0.05), calibrated=True), task.split.test
    assert trained.test_score == pytest.approx(np.mean(trained.model.predict(test.X) != test.y))
    assert trained.test_score != pytest.approx(
        np.mean(trained.model.predict_proba(test.X).argmax(1) != test.y)
    )


def test_rows_are_trained_on_with_their_weights(rng):
    task = task_of("linear", weights=1e6 * rng.exponential(size=1200))
    trial, split = evaluated(task, penalty=10.0), task.split
    trained, encoded = train(task, trial, all_rows(task)), task.encoded(trial.params)
    X, y = np.r_[encoded.take(np.arange(len(split.y))), encoded.test.X], np.r_[split.y, split.test.y]
    weights = np.r_[split.weights, split.test.weights]
    oracle = LogisticRegression(C=0.1).fit(X, y, weights / weights.mean())
    assert trained.learner.coef_ == pytest.approx(oracle.coef_) and trained.test_score is None


def test_learners_that_cannot_weight_rows_are_left_out_or_refused():
    problem = task_of("linear", weights=np.ones(1200)).problem
    assert all(learner.weights for learner in Task(problem).learners) and not LEARNERS["mlp"].weights
    with pytest.raises(mbmo.InputError, match="'mlp' cannot weight rows"):
        Task(problem, ["mlp"])


def test_a_model_that_fails_on_more_rows_gives_way_to_the_validated_one(monkeypatch):
    task = task_of("linear", (0.5, 0.5))
    trial, fit = evaluated(task, share=0.5), LogisticRegression.fit
    assert train(task, trial, all_rows(task)).rows == 1200
    monkeypatch.setattr(LogisticRegression, "fit", lambda m, X, y: fit(m, X, y[::-1] if len(y) > 900 else y))
    trained = train(task, trial, all_rows(task))
    assert trained.rows == 450 and "the validated model is kept" in trained.refusal
    assert trained.test_score == extras_of(trial, "error")["test_error"]


@pytest.mark.parametrize("solver", ["boosting", "linear", "smo"])
def test_the_size_is_that_of_the_saved_file(solver, tmp_path):
    task = task_of(solver, metric="f1", cost=SIZE)
    trial = evaluated(task, scaling="rank") if solver != "boosting" else evaluated(task)
    save(train(task, trial).model, tmp_path / "model")
    assert trial.values["bytes"] == pytest.approx((tmp_path / "model").stat().st_size, rel=0.01)


@pytest.mark.parametrize(
    ("now", "stops", "number", "rows"),
    [(40, False, 0, 1200), (55, True, 0, 1080), (62, True, 0, 900), (70, True, 1, 1200)],
)
def test_the_final_training_is_fitted_into_the_time_that_is_left(now, stops, number, rows, clock):
    task = task_of("linear")
    study = task_study(task)
    study.add(usual(task), {"error": 0.1, "seconds": 10.0})
    study.add(usual(task, penalty=1.0), {"error": 0.2, "seconds": 1.0})
    deadline = Deadline(task, 60, 0, lambda front: front[0], wants_all_rows=True)
    clock.advance(now)
    deadline.stop_search_in_time(study, study.trials[-1])
    trial, affordable, remark = deadline.affordable(study)
    assert (bool(study.stop_reason), trial.number, affordable, bool(remark)) == (stops, number, rows, stops)


def test_the_prediction_time_includes_every_step_of_the_model(monkeypatch):
    task, now = task_of("linear", cost=PREDICTION_TIME), [0.0]
    params = usual(task)
    learner = task.estimator(params).fit(*task.training_data(params, task.split.training))
    monkeypatch.setattr(time, "process_time", lambda: now[0])
    for step, method, seconds_per_row in [
        (task.problem.layout, "transform", 1),
        (task.encoded(params).encoder, "transform", 2),
        (learner, "predict", 4),
    ]:

        def slow(self, X, seconds_per_row=seconds_per_row):
            now[0] += seconds_per_row * len(X)

        monkeypatch.setattr(type(step), method, slow)
    assert CostMeter(task).measure(params, learner) == {
        "predict_seconds": 7 * 1000,
        "preprocessing": 3 * 1000,
    }
