"""`ParetoSearchCV` with baselines, forbidden settings, constraints, callbacks and a journal."""

import pickle
import re
import sys
from contextlib import nullcontext
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_iris
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import cross_val_score

import mbmo
from mbmo import InputError, Integer, ParetoSearchCV, Real

X, Y = load_iris(return_X_y=True)
SPACE = {"a": Real(0, 1), "b": Real(0, 1)}
FITS = []


class Model(BaseEstimator):
    def __init__(self, a=0.25, b=0.125):
        self.a, self.b = a, b

    def fit(self, X, y):
        FITS.append((self.a, self.b))
        if self.a < 0:
            raise ValueError("negative")
        return self

    def score(self, X, y):
        return self.a


def scores(model, X, y):
    return {"gain": model.a, "thrift": -model.a - model.b}


def is_in_order(settings):
    return settings["a"] <= settings["b"]


def search(space=SPACE, model=None, **options):
    FITS.clear()
    options = {"budget": 6, "cv": 2, "time": None, "random_state": 0} | options
    return ParetoSearchCV(Model() if model is None else model, space, **options)


def test_what_a_baseline_leaves_out_is_the_estimators_own():
    results = search(initial=[{}, {"b": 0.5}]).fit(X, Y).cv_results_
    assert results["params"][:2] == [{"a": 0.25, "b": 0.125}, {"a": 0.25, "b": 0.5}]
    assert list(results["baseline"]) == [True] * 2 + [False] * 4
    results = search(SPACE | {"a": Real(0, 1, default=0.75)}).fit(X, Y).cv_results_
    assert results["params"][0] == {"a": 0.75, "b": 0.125}


def test_a_baseline_gets_all_its_folds():
    results = (
        search(initial=[{"a": 1}, {"a": 0}], scoring=lambda m, X, y: m.a + X[0, 0] / 100)
        .fit(X, Y)
        .cv_results_
    )
    assert list(results["n_folds"][:2]) == [2, 2]


def test_a_list_of_dicts_is_spoken_of_in_the_estimators_names():
    space = [{"a": Real(0, 0.5), "b": [0.3]}, {"a": Real(0.5, 1), "b": Real(0, 1)}]
    fitted = search(space, initial=[{"a": 0.75, "b": 1}], allowed=is_in_order, budget=10).fit(X, Y)
    assert FITS[0] == (0.75, 1)
    assert all(a <= b for a, b in FITS)
    assert pickle.loads(pickle.dumps(fitted)).best_params_ == fitted.best_params_
    with pytest.raises(InputError, match="fits none of the dicts"):
        search(space, initial=[{"a": 0.1, "b": 1}]).fit(X, Y)


def test_learning_curves_pass_through_the_initial_size():
    forest, space = (
        ExtraTreesClassifier(random_state=0),
        {"n_estimators": Integer(1, 20), "max_depth": Integer(1, 3)},
    )
    options = {"learning_curves": True, "budget": 1, "initial": [{"n_estimators": 19, "max_depth": 1}]}
    results = search(space, forest, **options).fit(X, Y).cv_results_
    expected = cross_val_score(clone(forest).set_params(**options["initial"][0]), X, Y, cv=2).mean()
    assert results["mean_test_score"][results["params"].index(options["initial"][0])] == expected
    with pytest.warns(UserWarning, match="allowed may forbid some values of n_estimators"):
        search(space, forest, allowed=lambda p: p["n_estimators"] > 3, **options).fit(X, Y)


@pytest.mark.parametrize("refit", ["gain", "knee"])
def test_the_front_and_the_best_meet_the_constraints(refit):
    options = {"scoring": scores, "refit": refit, "initial": [{"a": 1}, {"a": 0.1}], "budget": 8}
    fitted = search(constraints={"thrift": (-0.5, None)}, **options).fit(X, Y)
    assert fitted.cv_results_["mean_test_gain"].max() == 1
    assert sum(fitted.best_params_.values()) <= 0.5
    assert fitted.front_["mean_test_thrift"].min() >= -0.5


def test_constraints_that_are_unknown_or_never_met_are_errors():
    with pytest.raises(InputError, match="one of 'score', 'fit_time', 'score_time'; got 'memory'"):
        search(constraints={"memory": (0, 1)}).fit(X, Y)
    assert not FITS
    hopeless = search(constraints={"fit_time": (1e6, None)})
    with pytest.raises(mbmo.RunError, match="none of 6 configurations meets the constraints"):
        hopeless.fit(X, Y)
    assert len(hopeless.cv_results_["params"]) == 6


@pytest.mark.parametrize("scoring", [None, scores])
@pytest.mark.parametrize("last", [0, 2])
def test_a_callback_sees_each_trial_and_can_end_the_search(scoring, last):
    seen = []

    def callback(study, trial):
        seen.append(trial.number)
        if trial.number == last:
            study.stop()

    fitted = clone(search(scoring=scoring, callbacks=[callback])).fit(X, Y)
    assert seen == list(range(last + 1)) == list(range(len(fitted.cv_results_["params"])))


@pytest.mark.parametrize("scoring", [None, scores])
def test_a_stored_search_goes_on_where_it_was(scoring, tmp_path):
    options = {"storage": tmp_path / "search.jsonl", "scoring": scoring, "initial": [{}], "drop_folds": False}
    first = search(budget=3, **options).fit(pd.DataFrame(X), Y)
    second = search(budget=5, random_state=None, **options).fit(pd.DataFrame(X).copy(), Y)
    assert len(FITS) == 2 * 2 + 1
    pd.testing.assert_frame_equal(
        *(pd.DataFrame(s.cv_results_)[:3].filter(regex="^(?!rank)") for s in (first, second))
    )
    assert mbmo.load(options["storage"]).front == second.study_.front
    assert [path.name for path in tmp_path.iterdir()] == ["search.jsonl"]

    name = "gain" if scoring else "score"
    for limit in ({"constraints": {name: (None, 0.3)}}, {"allowed": lambda p: p["a"] <= 0.3}):
        assert search(budget=5, **options, **limit).fit(pd.DataFrame(X), Y).best_params_["a"] <= 0.3
        assert len(FITS) == 1


def test_a_journal_of_another_search_is_refused(tmp_path):
    path = tmp_path / "search.jsonl"
    search(storage=path, budget=2).fit(X, Y)
    before = path.read_bytes()
    for what, options, data in [
        ("data", {}, X + np.eye(150, 4)),
        ("cv", {"cv": 3}, X),
        ("estimator", {"model": Model(b=1)}, X),
        ("scoring", {"scoring": lambda model, X, y: model.b}, X),
    ]:
        with pytest.raises(InputError, match=f"its results are for other {what}"):
            search(storage=path, **options).fit(data, Y)
    assert path.read_bytes() == before


PROGRAM = """
from sklearn.base import BaseEstimator
from sklearn.metrics import make_scorer

LIMIT, calls = 1, 0

def helper(value):
    return value + 2

def metric(true, predicted):
    global calls
    calls += 1  # a remark
    return helper(predicted.mean()) * LIMIT - 3

class Scorer:
    def __call__(self, model, X, y):
        return metric(y, model.predict(X)) + 4

class Model(BaseEstimator):
    def __init__(self, a=0, b=0):
        self.a, self.b = a, b

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.a * X[:, 0] / 5

scoring = {"function": make_scorer(metric), "object": Scorer()}
"""


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("- 3", "- 30", "scoring"),
        ("+ 2", "+ 20", "scoring"),
        ("+ 4", "+ 40", "scoring"),
        ("= 1, 0", "= 10, 0", "scoring"),
        ("/ 5", "/ 50", "estimator"),
        ("# a remark", "\n    # another", None),
        ("= 1, 0", "= 1, 70", None),
    ],
)
def test_a_journal_is_refused_once_the_code_behind_its_scores_is_edited(
    old, new, changed, tmp_path, monkeypatch
):
    def fitted(text, budget):
        (path := tmp_path / "program.py").write_text(text)
        monkeypatch.setitem(sys.modules, "program", program := ModuleType("program"))
        exec(compile(text, path, "exec"), vars(program))
        options = {"scoring": program.scoring, "storage": tmp_path / "search.jsonl", "budget": budget}
        return search(model=program.Model(), **options).fit(X, Y)

    fitted(PROGRAM, 2)
    with pytest.raises(InputError, match=f"for other {changed} code") if changed else nullcontext():
        assert len(fitted(PROGRAM.replace(old, new), 3).study_.trials) == 3


def test_a_journal_that_names_no_code_still_resumes(tmp_path):
    path = tmp_path / "search.jsonl"
    search(storage=path, budget=2, scoring=scores).fit(X, Y)
    text, count = re.subn(r', ?"\w+ code": ?"\w+"', "", path.read_text())
    path.write_text(text)
    assert count and len(search(storage=path, budget=3, scoring=scores).fit(X, Y).study_.trials) == 3
    assert len(FITS) <= 3


def test_a_stored_search_gets_past_many_failures_with_one_baseline(tmp_path):
    space = {"a": Integer(-39, 0, default=-1)}
    for expected_fits in (2 * 40 + 1, 1):
        with pytest.warns(FitFailedWarning, match="39 of 40"):
            fitted = search(space, storage=tmp_path / "search.jsonl", budget=40, random_state=1).fit(X, Y)
        assert len(FITS) == expected_fits
        assert (fitted.best_params_, sum(fitted.cv_results_["baseline"])) == ({"a": 0}, 1)


def test_an_earlier_search_is_a_warm_start_and_adds_no_rows(tmp_path):
    earlier = search(storage=tmp_path / "earlier.jsonl").fit(X, Y)
    for source in (earlier, [tmp_path / "earlier.jsonl"]):
        assert len(clone(search(warm_start=source, budget=3)).fit(X[::2], Y[::2]).cv_results_["params"]) == 3
    with pytest.raises(InputError, match="shares no parameter"):
        search({"b": Real(0, 1)}, warm_start=search({"a": Real(0, 1)}).fit(X, Y)).fit(X, Y)
