import itertools
import pickle
import signal
import time

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.datasets import make_friedman1, make_moons
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import cross_val_score

import mbmo


@pytest.fixture(autouse=True)
def fixed_times(clock, monkeypatch):
    """Measured times steer the search, so its seed alone does not fix what it finds."""
    monkeypatch.setattr(time, "process_time", itertools.count(step=0.001).__next__)


def test_a_classifier_takes_a_frame_as_it_is_and_gives_its_own_labels(rng):
    X, y = make_moons(500, noise=0.1, random_state=0)
    table = pd.DataFrame(
        {"a": 1e6 * X[:, 0], "b": X[:, 1], "colour": rng.choice(["red", "green", None], 500)}
    )
    labels = pd.Series(y == 1)
    model = mbmo.ParetoClassifier(budget=6, solvers="svm", workers=mbmo.InDriver())
    model = pickle.loads(pickle.dumps(clone(model).fit(table[:400], labels[:400])))
    assert model.score(table[400:].iloc[:, ::-1], labels[400:]) > 0.9 and model.predict(table).dtype == bool
    assert np.mean((model.predict_proba(table)[:, 1] > 0.5) == labels) > 0.9
    assert (
        model.front_["error"][0] == model.best_trial_.values["error"] == model.study_.front[0].values["error"]
    )


def test_a_regressor_takes_the_cheapest_model_within_a_margin():
    X, y = make_friedman1(400, random_state=0)
    options = {"metric": "r2", "cost": "size", "within": 0.3, "solvers": ["boosting", "linear"]}
    model = mbmo.ParetoRegressor(budget=4, workers=mbmo.InDriver(), **options).fit(X[:300], y[:300])
    close = model.front_[model.front_["r2"] >= model.front_["r2"].max() - 0.3]
    assert model.best_trial_.values["bytes"] == close["bytes"].min() < close["bytes"].max()
    assert model.score(X[300:], y[300:]) > 0.5


def test_measurements_are_no_classes():
    with pytest.raises(ValueError, match="continuous"):
        mbmo.ParetoClassifier().fit(*make_friedman1(50))


def test_sparse_rows_of_another_width_are_refused():
    X, y = make_friedman1(100, random_state=0)
    model = mbmo.ParetoRegressor(budget=2, solvers=["linear"], workers=mbmo.InDriver()).fit(csr_matrix(X), y)
    assert len(model.predict(csr_matrix(X))) == 100
    with pytest.raises(mbmo.InputError, match="X has 9 features, but the model was trained on 10"):
        model.predict(csr_matrix(X[:, 1:]))


def test_ctrl_c_ends_an_outer_cross_validation_though_there_is_a_front():
    calls = itertools.count()

    def interrupting(model, X, y):
        if next(calls) == 60:  # some trials into the search
            signal.raise_signal(signal.SIGINT)
        return -np.abs(model.predict(X) - y).mean()

    model = mbmo.ParetoRegressor(budget=30, metric=interrupting, solvers="linear", workers=mbmo.InDriver())
    with pytest.raises(KeyboardInterrupt):
        cross_val_score(model, *make_friedman1(100, random_state=0), cv=2)


def test_a_scorer_and_weights_decide_what_the_classifier_predicts(rng):
    X, labels = rng.normal(size=(2000, 2)), np.where(rng.random(2000) < 0.2, "ill", "well")
    X[labels == "ill", 0] += 1
    options = {"budget": 2, "solvers": "linear", "workers": mbmo.InDriver()}
    f2 = make_scorer(fbeta_score, beta=2, pos_label="ill")
    plain, tuned = (mbmo.ParetoClassifier(metric=each, **options).fit(X, labels) for each in (None, f2))
    assert f2(tuned, X, labels) == pytest.approx(tuned.front_["score"][0], abs=0.04)
    assert f2(tuned, X, labels) > f2(plain, X, labels) + 0.2
    weighted = mbmo.ParetoClassifier(**options).fit(X, labels, sample_weight=np.where(labels == "ill", 20, 1))
    assert np.mean(weighted.predict(X) == "ill") > 0.6 > 0.2 > np.mean(plain.predict(X) == "ill")
