"""The callbacks for LightGBM and XGBoost, with the real libraries."""

import subprocess
import sys

import lightgbm
import pytest
from sklearn.metrics import log_loss

import mbmo
from mbmo import frameworks
from mbmo.frameworks import boosting

LIGHTGBM = {"objective": "binary", "verbose": -1, "min_data_in_leaf": 4, "num_threads": 1}


class LightGBM:
    metric, dart = "binary_logloss", {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0}

    def __init__(self, rows):
        self.rows, self.callback = rows, frameworks.LightGBMCallback

    def train(self, callback, rounds, start=None, **settings):
        data = lightgbm.Dataset(*self.rows[:2])
        sets = [data, data.create_valid(*self.rows[2:])]
        lightgbm.train(LIGHTGBM | settings, data, rounds, sets, init_model=start, callbacks=[callback])

    def fit(self, callback, rounds):
        model = lightgbm.LGBMClassifier(n_estimators=rounds, verbose=-1, n_jobs=1)
        model.fit(*self.rows[:2], eval_set=[self.rows[2:]], callbacks=[callback])

    def cross_validate(self, callback, rounds):
        lightgbm.cv(LIGHTGBM, lightgbm.Dataset(*self.rows[:2]), rounds, nfold=2, callbacks=[callback])

    def loss(self, booster):
        return log_loss(self.rows[3], booster.predict(self.rows[2]))


class XGBoost:
    metric, dart = "logloss", {"booster": "dart", "rate_drop": 0.5}

    def __init__(self, rows):
        self.xgboost = pytest.importorskip("xgboost")
        self.rows, self.callback = rows, frameworks.XGBoostCallback
        self.data, self.valid = self.xgboost.DMatrix(*rows[:2]), self.xgboost.DMatrix(*rows[2:])
        self.settings = {"objective": "binary:logistic", "nthread": 1, "eta": 0.1, "max_depth": 2}

    def train(self, callback, rounds, start=None, early_stopping_rounds=None, **settings):
        options = {"evals": [(self.data, "train"), (self.valid, "valid")], "verbose_eval": False}
        options |= {
            "xgb_model": start,
            "callbacks": [callback],
            "early_stopping_rounds": early_stopping_rounds,
        }
        self.xgboost.train(self.settings | settings, self.data, rounds, **options)

    def fit(self, callback, rounds):
        model = self.xgboost.XGBClassifier(n_estimators=rounds, n_jobs=1, callbacks=[callback])
        model.fit(*self.rows[:2], eval_set=[self.rows[2:]], verbose=False)

    def cross_validate(self, callback, rounds):
        self.xgboost.cv(self.settings, self.data, rounds, nfold=2, callbacks=[callback])

    def loss(self, booster):
        return log_loss(self.rows[3], booster.predict(self.valid))


@pytest.fixture(params=[LightGBM, XGBoost])
def library(request, rows):
    return request.param(rows)


@pytest.fixture
def saving_often(monkeypatch):
    monkeypatch.setattr(boosting, "SAVING_SHARE", float("inf"))


@pytest.fixture
def saving_seldom(monkeypatch):
    monkeypatch.setattr(boosting, "SAVING_SHARE", 1e-12)


def objective(library, **settings):
    def boost(trial):
        callback = library.callback(trial, {"loss": library.metric})
        library.train(callback, 8, callback.checkpoint, **settings)

    return boost


def test_a_resumed_training_ends_like_an_uninterrupted_one(library, training, saving_often):
    whole, paused = (training(objective(library), max_steps=8) for _ in range(2))
    whole.run()
    for step in (1, 4, 8):
        paused.run(stop_at=step)
        assert paused.steps[-1] == step
    assert paused.steps == whole.steps == [*range(1, 9)]
    assert paused.losses == pytest.approx(whole.losses, rel=1e-5)


@pytest.mark.parametrize("is_dart", [False, True])
def test_each_step_leads_to_the_model_that_had_its_loss(library, is_dart, training, saving_seldom):
    run = training(objective(library, **(library.dart if is_dart else {})), resumable=False)
    run.run()
    losses = [library.loss(library.callback.checkpoint_of(run.entry(step))) for step in range(1, 9)]
    assert losses == pytest.approx(run.losses, rel=1e-5)


def test_the_librarys_own_early_stopping_loses_no_best_round(library, training, saving_seldom):
    def boost(trial):
        callback = library.callback(trial, {"loss": library.metric})
        library.train(callback, 500, early_stopping_rounds=5)

    (run := training(boost, resumable=False)).run()
    best = min(run.steps, key=lambda step: run.losses[step - 1])
    assert 1 < best <= run.steps[-1] < 500
    assert library.loss(library.callback.checkpoint_of(run.entry(best))) == pytest.approx(min(run.losses))


def test_trees_beyond_the_last_report_are_dropped_on_resuming(library, training, saving_often):
    run = training(objective(library), max_steps=8)
    run.run()
    losses, run.reports = run.losses, run.reports[:3]  # as if the later reports had died with the driver
    run.run()
    assert run.losses == pytest.approx(losses, rel=1e-5)


def test_rounds_in_which_lightgbm_adds_no_tree_are_no_steps(rows, training, saving_often):
    library = LightGBM(rows)
    run = training(objective(library, feature_fraction=0.25, min_gain_to_split=5), max_steps=8)
    run.run(stop_at=2)
    run.run()
    assert 2 < len(run.steps) < 8 and run.steps == [*range(1, len(run.steps) + 1)]
    losses = [library.loss(library.callback.checkpoint_of(run.entry(step))) for step in run.steps]
    assert losses == pytest.approx(run.losses)


@pytest.mark.parametrize("interface", ["fit", "cross_validate"])
def test_estimators_and_cross_validation_report_too(library, interface):
    def boost(params, trial):
        getattr(library, interface)(library.callback(trial, {"loss": library.metric}), 50)

    study = mbmo.tune(boost, {"x": [0, 1]}, {"loss": "min"}, budget=1, max_steps=5, workers=mbmo.InDriver())
    assert list(study.trials[0].curve.steps) == [1, 2, 3, 4, 5]


def test_mistakes_name_their_remedy(library, training, saving_often):
    run = training(lambda trial: library.train(library.callback(trial, {"loss": library.metric}), 8))
    run.run(stop_at=2)
    with pytest.raises(mbmo.InputError, match=r"_model=callback\.checkpoint"):
        run.run()
    with pytest.raises(mbmo.InputError, match=f"no metric 'auc', but only '{library.metric}'"):
        training(lambda trial: library.train(library.callback(trial, {"loss": "auc"}), 8)).run()
    with pytest.raises(mbmo.InputError, match="metrics must be a dict"):
        training(lambda trial: library.callback(trial, "auc")).run()


def test_importing_loads_no_framework():
    names = {"torch", "lightning", "transformers", "keras", "xgboost", "lightgbm"}
    program = f"import sys, mbmo.frameworks; mbmo.tune; sys.exit(len({names} & sys.modules.keys()))"
    subprocess.run([sys.executable, "-c", program], check=True)
