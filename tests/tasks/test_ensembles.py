"""Ensembles: which are built, and whether their figures hold for the models that are saved."""

import itertools
import json
import shlex
import sys
import time
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn import metrics
from sklearn.datasets import make_classification, make_friedman1
from typer.testing import CliRunner

import mbmo
from mbmo.cli import app
from mbmo.tasks.costs import SIZE
from mbmo.tasks.data import memory_dataset
from mbmo.tasks.deadline import Deadline
from mbmo.tasks.ensembles import library
from mbmo.tasks.ensembles.building import add_ensembles
from mbmo.tasks.ensembles.library import Library, Predictions
from mbmo.tasks.ensembles.members import is_ensemble, members_of
from mbmo.tasks.ensembles.selection import greedy_counts, products, refined_counts
from mbmo.tasks.learners import LEARNERS, SETTINGS
from mbmo.tasks.model import pickled
from mbmo.tasks.problems import problem_of
from mbmo.tasks.search import run_task, search_of, task_study
from mbmo.tasks.task import Task
from mbmo.tasks.training import all_rows, train
from mbmo.tuning import Plan

SOLVERS = ["boosting", "forest", "linear", "smo"]


@pytest.fixture(autouse=True)
def fixed_times(clock, monkeypatch):
    """Measured times decide what a member is charged."""
    monkeypatch.setattr(time, "process_time", itertools.count(step=0.001).__next__)


def task_of(classes=0, rows=800, weights=None, **options):
    """Without classes it is a regression. Its test rows are raw rows too, since the table holds only numbers."""
    X, y = make_friedman1(rows, noise=1, random_state=0)
    if classes:
        X, y = make_classification(
            rows, 10, n_informative=7, n_classes=classes, class_sep=0.8, random_state=0
        )
    dataset = replace(memory_dataset(pd.DataFrame(X).add_prefix("x"), y), weights=weights)
    return Task(problem_of(dataset, 0), SOLVERS, **options)


def usual(task, solver, **changes):
    values = {name: SETTINGS[name].usual for name in LEARNERS[solver].settings if name in task.space}
    values |= {"solver": solver, "share": 1.0} | {
        n: False for n in ("balanced", "log_target") if n in task.space
    }
    values |= {"scaling": "relevance"} if solver in ("linear", "smo") else {}
    return values | ({"gamma": 0.2} if solver == "smo" else {}) | changes


def searched(task, folder=None):
    study = task_study(task, storage=folder and folder / "journal.jsonl")
    for solver in SOLVERS:
        study.enqueue(usual(task, solver))
    run_task(study, Plan(len(SOLVERS)), workers=mbmo.InDriver(), folder=folder)
    return study


def invented(task, folder, residuals, costs, solvers=None):
    """A study of trials whose predictions miss the validation labels by these residuals, with its library."""
    study, kept = task_study(task), Library(task, folder)
    for own, seconds, solver in zip(residuals, costs, solvers or ["linear"] * len(costs), strict=True):
        trial = study.add(usual(task, solver), {"rmse": np.sqrt(np.mean(own**2)), "seconds": seconds})
        Predictions(None, task.split.validation_y + own).save(folder, trial.number)
    kept.update(study)
    return study, kept


def test_greedy_weights_approach_the_best_ones(rng):
    residuals = rng.normal(size=(6, 500)) * np.linspace(1, 2, 6)[:, None] + rng.normal(size=500)
    counts = greedy_counts(products(residuals).sum(axis=0), rounds=300)
    best = minimize(
        lambda w: np.mean((w @ residuals) ** 2),
        np.full(6, 1 / 6),
        bounds=[(0, 1)] * 6,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
    )
    assert counts / counts.sum() == pytest.approx(best.x, abs=0.02)


def test_the_last_rounds_go_by_the_metric():
    counts = refined_counts(np.eye(2), np.zeros(2), lambda c: 0.1 + abs(c[0] / c.sum() - 0.75), seconds=1)
    assert counts[0] / counts.sum() == 0.75


def test_the_front_runs_from_one_model_over_cheap_blends_to_the_best(rng, tmp_path):
    task, costs = task_of(), [1, 1, 1, 30, 30, 1000]
    residuals = rng.normal(size=(6, 600)) * np.c_[[1, 1, 1, 0.8, 0.8, 30]]
    study, kept = invented(task, tmp_path, residuals, costs)
    add_ensembles(study, task, kept)
    numbers = [{member.number for member in members_of(entry)} for entry in study.front]
    assert numbers[0] == {0, 1, 2, 3, 4} and {0, 1, 2} in numbers and not numbers[-1]
    for entry in filter(is_ensemble, study.front):
        blend = sum(member.weight * residuals[member.number] for member in members_of(entry))
        assert entry.values["rmse"] == pytest.approx(np.sqrt(np.mean(blend**2)))
        assert entry.values["seconds"] == sum(costs[member.number] for member in members_of(entry))
    count = len(study.trials)
    add_ensembles(study, task, kept)
    assert len(study.trials) == count and study.evaluations == study.counts["ok"] == 6


def test_a_blend_that_only_fits_the_validation_rows_is_not_recorded(rng, tmp_path):
    """Every other model is the first plus noise, so no blend can truly be better."""
    task, tempting, refused = task_of(), 0, 0
    for _ in range(10):
        residuals = rng.normal(size=600) + np.r_[np.zeros((1, 600)), 0.5 * rng.normal(size=(9, 600))]
        study, kept = invented(task, tmp_path, residuals, [1] * 10)
        tempting += np.count_nonzero(greedy_counts(products(residuals).sum(axis=0))) > 1
        add_ensembles(study, task, kept)
        refused += not any(map(is_ensemble, study.trials))
    assert tempting >= 9 and refused >= 8


def test_the_library_keeps_the_best_the_cheapest_and_a_small_family(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(library, "MAX_CANDIDATES", 4)
    residuals = rng.normal(size=(7, 600)) * np.c_[[9, 1, 2, 3, 4, 5, 8]]
    _, kept = invented(task_of(), tmp_path, residuals, [1, 2, 3, 4, 5, 6, 7], ["linear"] * 6 + ["smo"])
    assert (
        sorted(kept.candidates) == sorted(int(file.stem) for file in tmp_path.glob("*.npz")) == [0, 1, 2, 6]
    )


def test_a_family_that_lags_gets_more_trials_if_it_makes_other_mistakes(rng, tmp_path):
    task, (first, other) = task_of(), rng.normal(size=(2, 600))
    shares = []
    for lagging in (first, other):
        solvers = ["boosting"] * 4 + ["smo"] * 4
        residuals = [*np.outer([1.03, 1.02, 1.01, 1], first), *[1.3 * lagging] * 4]
        study, kept = invented(task, tmp_path, residuals, range(1, 9), solvers)
        search_of(study).library = kept
        shares.append(sum(LEARNERS[trial.params["solver"]].is_svm for trial in study.ask(60)))
    assert shares[1] >= shares[0] + 3


@pytest.mark.parametrize(
    ("classes", "metric", "oracle"),
    [
        (0, "rmse", metrics.root_mean_squared_error),
        (3, "error", metrics.zero_one_loss),
        (2, "f1", metrics.f1_score),
        (3, "log-loss", metrics.log_loss),
    ],
)
def test_an_ensembles_test_score_is_that_of_its_saved_model(classes, metric, oracle, rng):
    task = task_of(classes, weights=rng.uniform(0.5, 2, 800), metric=metric, cost=SIZE)
    best, test = searched(task).front[0], task.split.test
    model = train(task, best).model
    predicted = model.predict_proba(test.X) if metric == "log-loss" else model.predict(test.X)
    options = {"pos_label": task.metric.positive} if metric == "f1" else {}
    own = oracle(test.y, predicted, sample_weight=test.weights, **options)
    assert "smo" in [member.params["solver"] for member in members_of(best)]
    assert own == pytest.approx(best.extras[task.metric.test_name]) == train(task, best).test_score
    assert len(pickled(model)) == pytest.approx(best.values["bytes"], rel=0.01)
    assert train(task, best, all_rows(task)).rows == 800


def test_the_test_rows_have_no_say_in_an_ensemble():
    first, second = task_of(), task_of()
    second.split.test.y[:] = second.split.test.y[::-1].copy()
    one, other = (searched(task).front[0] for task in (first, second))
    assert [m[:5] for m in members_of(one)] == [m[:5] for m in members_of(other)] != []
    assert one.extras["test_rmse"] < other.extras["test_rmse"] / 2


@pytest.mark.parametrize(
    ("now", "single", "size"), [(60, False, 3), (68, False, 2), (72, False, 0), (60, True, 0)]
)
def test_an_ensemble_that_there_is_no_time_for_gives_way(now, single, size, rng, tmp_path, clock):
    task = task_of()
    study, kept = invented(task, tmp_path, rng.normal(size=(3, 600)), [1, 1, 4])
    add_ensembles(study, task, kept)
    deadline = Deadline(task, 60, 0, lambda front: front[0], wants_all_rows=True, single=single)
    clock.advance(now)
    trial, rows, _ = deadline.affordable(study)
    assert (len(members_of(trial)), rows) == (size, 800)


def test_an_ensemble_from_the_command_to_its_predictions_and_on_in_a_later_run(tmp_path, monkeypatch):
    def command(arguments):
        return CliRunner().invoke(app, shlex.split(arguments), catch_exceptions=False).stdout

    monkeypatch.chdir(tmp_path)
    X, y = make_friedman1(900, noise=1, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    table[:500].to_csv("train.csv", index=False)
    table[500:].to_csv("test.csv", index=False)
    monkeypatch.setattr(sys.modules["mbmo.cli.tune"], "chosen_workers", lambda *arguments: mbmo.InDriver())
    tune = (
        "tune train.csv --test test.csv --target y --out run --no-remeasure --solvers boosting,smo --budget"
    )
    best = json.loads(command(f"{tune} 8 --json"))["front"][0]
    assert best["solver"] == pd.read_csv("run/front.csv")["solver"][0] == "ensemble"
    assert f"an ensemble of {len(best['members'])} models" in command("fit run")
    predicted = np.array(command("predict run/model.joblib test.csv").split(), dtype=float)
    assert metrics.root_mean_squared_error(y[500:], predicted) == pytest.approx(best["test_rmse"])
    assert joblib.load("run/model.joblib").predict(table[500:]) == pytest.approx(predicted)

    trials = pd.read_csv("run/trials.csv")
    single = json.loads(command("fit run --single --json"))["trial"]
    assert len(trials) == 8 and single["rmse"] == pytest.approx(trials["rmse"].min(), rel=0.02)
    assert single["solver"] != "ensemble" and single["rmse"] > best["rmse"]
    assert mbmo.load("run").effects().trial.number == single["number"]

    (tmp_path / "run/predictions" / f"{best['members'][0]['number']}.npz").write_bytes(b"damaged")
    assert "--single takes trial" in command(f"{tune} 11") and len(pd.read_csv("run/trials.csv")) == 11
    assert (tmp_path / "run/predictions" / f"{best['members'][1]['number']}.npz").exists()
