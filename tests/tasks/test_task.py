"""The learners, and what an evaluation measures."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.svm import SVC

import mbmo
from mbmo.space import Space
from mbmo.tasks.data import Dataset, memory_dataset
from mbmo.tasks.folder import extras_of
from mbmo.tasks.learners import LEARNERS, SETTINGS
from mbmo.tasks.problems import problem_of
from mbmo.tasks.search import run_task, task_study
from mbmo.tasks.task import Task
from mbmo.tuning import Plan


def blobs(rows=600):
    X, y = make_classification(
        rows, 6, n_informative=4, n_classes=3, weights=[0.6, 0.3], class_sep=2, random_state=0
    )
    return problem_of(Dataset("blobs", X, y), seed=0)


def friedman():
    X, y = make_friedman1(400, random_state=0)
    return problem_of(Dataset("friedman", X, 1e6 * (1 + y), is_regression=True), seed=0)


def usual(task, solver, **changes):
    values = {name: setting.usual for name, setting in SETTINGS.items()} | {"gamma": 0.1, "scaling": "robust"}
    values |= {"solver": solver, "share": 1.0, "log_target": False, "balanced": True} | changes
    return {name: value for name, value in values.items() if name in task.space}


def evaluated(task, *configurations, known=()):
    study = task_study(task)
    for params, values in known:
        study.add(params, values)
    for params in configurations:
        study.enqueue(params)
    run_task(study, Plan(len(known) + len(configurations)), workers=mbmo.InDriver())
    return study.trials[-1]


@pytest.mark.needs("libsvm")
def test_errors_are_those_of_scikit_learns_svm_on_the_same_folds():
    task = Task(blobs(), ["libsvm"])
    params = usual(task, "libsvm", tol=2**-13, share=0.5)
    split, rows, trial = task.split, task.encoded(params), evaluated(task, params)

    def oracle(training):
        half = training[: round(len(training) / 2)]
        return SVC(C=8, gamma=0.1, tol=2**-13, break_ties=True).fit(rows.take(half), split.y[half])

    predicted = [oracle(fold.training).predict(rows.take(fold.validation)) for fold in split.folds]
    assert trial.values["error"] == pytest.approx(np.mean(np.concatenate(predicted) != split.validation_y))
    assert trial.extras["test_error"] == pytest.approx(1 - oracle(split.training).score(*rows.test))


def test_each_step_of_boosting_is_lightgbms_model_of_that_many_rounds():
    task = Task(blobs(), ["boosting"])
    X, y, _ = task.training_data(params := usual(task, "boosting"), task.split.training)
    model = task.estimator(params)
    assert list(model.grow(X, y, [3, 10])) == [3, 10]
    oracle = lightgbm.train(model.booster_.params, lightgbm.Dataset(X, y), 10)
    assert model.predictions(model.terms(X, 0, 3), 3) == pytest.approx(oracle.predict(X, num_iteration=3))
    assert model.predictions(model.terms(X, 0, 3) + model.terms(X, 3, 10), 10) == pytest.approx(
        oracle.predict(X)
    )


def test_a_forests_test_score_is_that_of_scikit_learns_with_as_many_trees():
    task = Task(friedman(), ["forest"])
    trial = evaluated(task, params := usual(task, "forest", random_splits=True, column_power=1.0, share=0.5))
    rows, training = task.encoded(params), task.split.training[:150]
    y = task.split.y[task.split.training]
    oracle = ExtraTreesRegressor(trial.step, random_state=0).fit(
        rows.take(training), (y[:150] - y.mean()) / y.std()
    )
    expected = root_mean_squared_error(rows.test.y, y.mean() + y.std() * oracle.predict(rows.test.X))
    assert extras_of(trial, "rmse")["test_rmse"] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("solver", [name for name, learner in LEARNERS.items() if learner.is_installed])
def test_the_usual_settings_beat_the_baseline_with_and_without_weights(solver):
    for task in [
        Task(blobs(), [solver], "balanced_error"),
        *([Task(friedman(), [solver])] if LEARNERS[solver].regressor else []),
    ]:
        trial = evaluated(task, usual(task, solver))
        assert trial.values[task.metric.name] < 0.6 * task.baseline()[1].value


def test_every_configuration_of_the_joint_space_reaches_its_learner(rng):
    task = Task(blobs())
    space = Space(task.space)
    renamed = {"ball_tol": "tol"} | {
        n: f"line_search__{n}" for n in ("growth", "armijo", "max_step", "interval", "moments")
    }
    for params in map(space.decode, rng.random((200, space.dimension))):
        settings = task.estimator(params).get_params()
        for name in params.keys() - {
            "solver",
            "share",
            "scaling",
            "penalty",
            "layers",
            "units",
            "line_search",
        }:
            assert settings[renamed.get(name, name)] == params[name]
        if "penalty" in params:
            assert (settings.get("alpha") or 1 / settings["C"]) == pytest.approx(params["penalty"])
        assert bool(settings.get("line_search")) == params.get("line_search", False)
        assert settings.get("hidden_layer_sizes", ()) == (params.get("units"),) * params.get("layers", 0)


@pytest.mark.needs("libsvm")
def test_the_default_learners_suit_the_problem_and_the_metric():
    def names(*arguments, **options):
        return {learner.name for learner in Task(*arguments, **options).learners}

    assert names(blobs()) == set(LEARNERS)
    assert names(blobs(), metric="log-loss") == {"boosting", "forest", "linear", "klr", "mlp"}
    assert names(friedman(), ["svm"]) == {"cells", "smo"}
    with pytest.raises(mbmo.InputError, match="'mlp' cannot do regression"):
        names(friedman(), ["mlp"])
    with pytest.raises(mbmo.InputError, match="'rmse', 'mae', 'r2' for a regression"):
        names(friedman(), metric="auc")


def test_a_hopeless_model_is_scored_on_fewer_rows_and_not_tested(monkeypatch):
    monkeypatch.setattr("mbmo.tasks.evaluation.MIN_SAVING", 0)  # or a fast machine would not bother
    task = Task(blobs(8000), ["klr"])
    poor = usual(task, "klr", n_landmarks=16, max_epochs=10)
    alone = evaluated(task, poor)
    beaten = evaluated(task, poor, known=[(usual(task, "klr"), {"error": 0.0, "seconds": 1e-6})])
    assert "test_error" in alone.extras and "test_error" not in beaten.extras
    assert beaten.extras["error_se"] > 1.2 * alone.extras["error_se"] > 0
    assert beaten.step is None and beaten.curve.steps[-1] < alone.curve.steps[-1] == len(
        task.split.validation_y
    )


def test_solvers_that_are_slow_on_many_classes_are_searched_only_if_named():
    problem = problem_of(
        Dataset("letters", np.random.default_rng(0).random((520, 2)), np.arange(520) % 26), 0
    )
    names = {learner.name for learner in Task(problem).learners}
    assert names >= {"smo", "cells"} and not names & {"cvm", "svmperf", "bvm"}
    assert [learner.name for learner in Task(problem, ["cvm"]).learners] == ["cvm"]


@pytest.mark.parametrize("scaling", ["robust", "rank"])
def test_no_unit_outlier_or_tail_of_a_column_costs_an_svm_its_accuracy(scaling, rng):
    X = rng.normal(size=(1500, 3))
    y = (np.square(X).sum(axis=1) > 2.4).astype(int)
    odd = X * [1e-12, 1, 1e15] if scaling == "robust" else np.exp(3 * X)
    odd[rng.random(X.shape) < 0.004] = -9999e15

    def error(features, scaling, gamma):
        task = Task(problem_of(memory_dataset(pd.DataFrame(features), y), 0), ["smo"])
        return evaluated(task, usual(task, "smo", scaling=scaling, gamma=gamma)).values["error"]

    assert error(odd, scaling, 0.5 if scaling == "robust" else 6) < error(X, "range", 10) + 0.025


def test_a_large_test_file_is_scored_once_the_front_is_known():
    X, y = make_classification(100_400, 4, random_state=0)
    task = Task(
        problem_of(Dataset("rows", X[:400], y[:400], test=Dataset("test", X[400:], y[400:])), 0), ["forest"]
    )
    assert 0 < extras_of(evaluated(task, usual(task, "forest")), "error")["test_error"] < 0.3


def test_encodings_are_fitted_without_the_test_rows():
    X = np.arange(100.0)[:, None]
    dataset = Dataset("rows", X, np.arange(100) % 2, test=Dataset("test", X + 1000, np.arange(100) % 2))
    rows = Task(problem_of(dataset, 0), ["smo"]).encoded({"solver": "smo", "scaling": "range"})
    assert np.ptp(rows.take(np.arange(100))) == pytest.approx(1) and rows.test.X.min() > 10


def test_word_counts_stay_sparse_and_can_be_weighted(rng):
    X = sparse.random(300, 5000, 0.01, "csr", random_state=0, data_rvs=lambda n: rng.integers(1, 5, n))
    task = Task(problem_of(memory_dataset(X, np.arange(300) % 2), 0))
    assert list(task.space["scaling"].choices) == ["range", "tfidf"]
    rows = task.encoded({"solver": "linear", "scaling": "tfidf"}).take(np.arange(9))
    assert sparse.linalg.norm(rows, axis=1) == pytest.approx(1)
