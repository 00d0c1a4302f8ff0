import pickle
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_diabetes, load_digits, load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import mbmo
from mbmo import ParetoSearchCV
from mbmo.integrations.search_cv import folds
from mbmo.integrations.search_cv.distributions import SearchSpace

X, Y = load_iris(return_X_y=True)


class Sleeper(BaseEstimator):
    def __init__(self, seconds=0.0):
        self.seconds = seconds

    def fit(self, X, y):
        time.sleep(self.seconds)
        return self

    def score(self, X, y):
        return self.seconds


@parametrize_with_checks(
    [
        ParetoSearchCV(LogisticRegression(), {"C": [1.0]}, cv=2, error_score="raise"),
        ParetoSearchCV(Ridge(), {"alpha": [0.1, 1.0]}, cv=2, time=None, error_score="raise", random_state=0),
    ],
    # scikit-learn's own searches fail these too.
    expected_failed_checks=lambda _: {
        "check_supervised_y_2d": "no warning",
        "check_requires_y_none": "other words",
    },
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_an_exhausted_grid_gives_what_grid_search_gives(rng):
    grid = [{"kernel": ["rbf"], "gamma": [0.01, 1.0]}, {"kernel": ["linear"], "C": [0.01, 0.1, 1, 10]}]
    options = {
        "scoring": ["accuracy", "f1_macro"],
        "refit": "f1_macro",
        "cv": GroupKFold(3),
        "return_train_score": True,
    }
    groups, weights = np.arange(150) % 7, rng.random(150)
    ours = ParetoSearchCV(SVC(), grid, drop_folds=False, random_state=0, **options).fit(
        X, Y, groups=groups, sample_weight=weights
    )
    theirs = GridSearchCV(SVC(), grid, **options).fit(X, Y, groups=groups, sample_weight=weights)
    assert set(theirs.cv_results_) <= set(ours.cv_results_)
    rows = [ours.cv_results_["params"].index(params) for params in theirs.cv_results_["params"]]
    for key in theirs.cv_results_:
        if "_test_" in key or "_train_" in key:
            assert ours.cv_results_[key][rows] == pytest.approx(theirs.cv_results_[key]), key
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert ours.score(X, Y) == pytest.approx(ours.scorer_["f1_macro"](ours.best_estimator_, X, Y))


def test_a_pipeline_clones_pickles_and_nests(seeded_times):
    pipeline = Pipeline([("scale", "passthrough"), ("ridge", Ridge())])
    scalers = [StandardScaler(), MinMaxScaler()]
    space = {"scale": scalers, "ridge__alpha": stats.loguniform(1e-3, 1e3)}
    search = ParetoSearchCV(pipeline, space, budget=8, cv=3, random_state=0)
    features, target = load_diabetes(return_X_y=True, as_frame=True)
    assert cross_val_score(search, features, target, cv=2).min() > 0.35

    copy = pickle.loads(pickle.dumps(clone(search).fit(features, target)))
    assert len(copy.cv_results_["params"]) == 8 and list(copy.feature_names_in_) == list(features)
    assert (
        copy.best_score_
        == copy.cv_results_["mean_test_score"].max()
        == copy.front_["mean_test_score"].iloc[0]
    )
    assert copy.predict(features).shape == target.shape
    assert not hasattr(scalers[0], "mean_")


@pytest.mark.parametrize(
    ("refit", "seconds"),
    [
        (True, 0.08),
        ({"objective": "fit_time", "within": {"score": 0.05}}, 0.04),
        (lambda results: int(np.argmin(results["mean_test_score"])), 0.0),
    ],
)
def test_any_rule_can_pick_what_is_refitted(refit, seconds, clock, monkeypatch):
    monkeypatch.setattr(Sleeper, "fit", lambda model, X, y: clock.advance(model.seconds))
    monkeypatch.setattr(folds, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    space = {"seconds": [0.0, 0.04, 0.08]}
    search = ParetoSearchCV(Sleeper(), space, cv=2, refit=refit, random_state=0).fit(X, Y)
    assert search.best_estimator_.seconds == search.best_params_["seconds"] == seconds


def test_folds_are_dropped_only_where_the_front_keeps_what_it_had():
    digits, labels = load_digits(return_X_y=True)
    space = {"max_depth": mbmo.Integer(1, 12)}
    dropping, whole = (
        ParetoSearchCV(
            DecisionTreeClassifier(random_state=0), space, time=None, drop_folds=drop, random_state=0
        )
        for drop in (True, False)
    )
    results = pd.DataFrame(dropping.fit(digits, labels).cv_results_)
    assert dropping.best_score_ == whole.fit(digits, labels).best_score_
    dropped = results[results["n_folds"] < 5]
    assert len(dropped) and dropped["split4_test_score"].isna().all()
    assert dropped["mean_test_score"].max() < dropping.best_score_


@pytest.mark.parametrize("where", ["driver", "process", "dask"])
def test_the_driver_stops_a_beaten_configuration_between_folds(where, request):
    class Shifted(BaseEstimator):
        def __init__(self, shift=0):
            self.shift = shift

        def fit(self, X, y):
            return self

        def score(self, X, y):
            return self.shift + X[0, 0]

    workers = request.getfixturevalue("client") if where == "dask" else {"process": 1}.get(where)
    search = ParetoSearchCV(
        Shifted(), {"shift": range(0, 1000, 100)}, time=None, workers=workers, random_state=0
    )
    results = pd.DataFrame(search.fit(X, Y).cv_results_)
    shifts, trials = results["param_shift"], pickle.loads(pickle.dumps(search.study_)).trials
    assert results["mean_test_score"].tolist() == pytest.approx(shifts + X[::30, 0].mean())
    assert [len(trial.curve) for trial in trials] == results["n_folds"].tolist()
    assert ((results["state"] == "stopped") == (results["n_folds"] < 5)).all() and results[
        "n_folds"
    ].min() < 5
    assert search.best_params_ == {"shift": 900} and search.front_["n_folds"].tolist() == [5]


@pytest.mark.parametrize("on_dask", [False, True])
@pytest.mark.filterwarnings("error::sklearn.exceptions.FitFailedWarning")
def test_workers_stop_a_fit_that_hangs(on_dask, request):
    class Hanging(DecisionTreeClassifier):
        def fit(self, X, y):
            time.sleep(600 * (self.max_depth == 1))
            return super().fit(X, y)

    workers = request.getfixturevalue("client") if on_dask else None
    for seconds in (1, 4, 16, 64):  # until the other configuration ends in time, however busy the machine is
        search = ParetoSearchCV(Hanging(), {"max_depth": [1, 3]}, trial_timeout=seconds, workers=workers)
        with pytest.raises((FitFailedWarning, mbmo.InputError), match=f"stopped after {seconds} s") as caught:
            clone(search).fit(X, Y)
        if caught.type is FitFailedWarning:
            break
    assert caught.type is FitFailedWarning and caught.match("1 of 2 configurations gave no score")


def test_failures_follow_error_score():
    space = {"n_neighbors": [0, 3]}
    with pytest.warns(FitFailedWarning):
        results = ParetoSearchCV(KNeighborsClassifier(), space, error_score=-1).fit(X, Y).cv_results_
    assert sorted(
        zip(results["rank_test_score"], results["state"], results["mean_test_score"] > 0, strict=True)
    ) == [
        (1, "ok", True),
        (2, "failed", False),
    ]
    with pytest.raises(ValueError, match="'n_neighbors' parameter of KNeighborsClassifier"):
        ParetoSearchCV(KNeighborsClassifier(), space, error_score="raise").fit(X, Y)
    with pytest.raises(ValueError, match=r"gave no score.*Invalid parameter 'k'"):
        ParetoSearchCV(KNeighborsClassifier(), {"k": stats.randint(1, 99)}).fit(X, Y)


class Echo(BaseEstimator):
    def __init__(self, p=0, q=0):
        self.p, self.q = p, q

    def fit(self, X, y):
        return self

    def score(self, X, y):
        return float(np.sum(self.p))


@pytest.mark.parametrize(
    "given",
    [
        [10, 20, 40, 80, 160],
        (0.5, 3, 1, 7),
        np.linspace(5, 6, 3000),
        pd.Series([10, 20, 40, 80]),
        range(1000, 10, -7),
        stats.uniform(0, 100),
        stats.loguniform(10, 1000),
        stats.randint(20, 90),
        stats.randint(2**60, 2**62),
        stats.expon(50, 3),
        stats.poisson(40),
        stats.rv_discrete(values=([2.5, 7.5], [0.5, 0.5])),
    ],
    ids=lambda given: type(getattr(given, "dist", given)).__name__,
)
@pytest.mark.parametrize("in_a_list", [False, True])
def test_the_study_has_the_values_that_the_estimator_got(given, in_a_list):
    space = [{"p": given}, {"p": given, "q": [1, 2]}] if in_a_list else {"p": given}
    search = ParetoSearchCV(Echo(), space, budget=6, cv=2, time=None, random_state=0).fit(X, Y)
    values = [params["p"] for params in search.cv_results_["params"]]
    assert search.study_.to_frame()["param_p"].tolist() == values
    assert values == pytest.approx(search.cv_results_["mean_test_score"])
    assert search.study_.pick().params["p"] == search.best_estimator_.p == max(values)
    if hasattr(given, "rvs"):
        assert all(given.support()[0] <= value <= given.support()[1] for value in values)


def test_dicts_that_differ_in_a_parameter_each_keep_their_values():
    space = [{"p": [10, 20], "q": "a"}, {"p": stats.uniform(50, 10)}]
    search = ParetoSearchCV(Echo(), space, budget=8, cv=2, time=None, random_state=0).fit(X, Y)
    frame = search.study_.to_frame()
    assert frame["param_0:p"].fillna(frame["param_1:p"]).tolist() == frame["score"].tolist()
    assert frame["param_q"].notna().tolist() == (frame["score"] <= 20).tolist()


@pytest.mark.parametrize(
    "given", [stats.uniform(0, 4), stats.expon(scale=3), stats.randint(2, 9), stats.Normal(mu=20, sigma=2)]
)
def test_a_distribution_keeps_its_quantiles_and_its_type(given):
    parameter = SearchSpace({"p": given}, seed=0).parameters["p"]
    quantile_function = given.ppf if hasattr(given, "ppf") else given.icdf
    for quantile in (0, 0.3, 0.8):
        value = parameter.decode(quantile)
        assert 0 < value == pytest.approx(quantile_function(max(quantile, 1e-3)), abs=0.02)
        assert type(value) is (int if isinstance(getattr(given, "dist", 0), stats.rv_discrete) else float)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"C": []}}, "parameter 'C' must be a non-empty list"),
        ({"refit": "best", "scoring": ["r2"]}, "refit must be a boolean, 'knee'"),
        ({"refit": {"objective": "time"}}, "one of 'score', 'fit_time'"),
        ({"time": "train"}, "time must be one of 'fit'"),
        ({"budget": 0}, "budget must be"),
    ],
)
def test_a_malformed_option_is_named_before_any_fit(options, message):
    with pytest.raises(mbmo.InputError, match=message):
        ParetoSearchCV(Sleeper(600), **{"space": {"seconds": [600]}} | options).fit(X, Y)
