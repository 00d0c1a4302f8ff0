"""Folders and models that release 0.2.0 wrote, from made-up tables. Never regenerate them.

Each came from `mbmo tune NAME.csv --out NAME --budget 4`, `mbmo fit --json` and `mbmo predict`. Only the data's
path was made relative, and the pages were left out for their size.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import Version
from typer.testing import CliRunner

import mbmo
from mbmo.cli import app

NAMES = ["orders", "visits", "plain"]
MORE = "--solvers linear --budget 6 --workers 1 --no-remeasure"

pickles = pytest.mark.skipif(
    Version(sklearn.__version__) < Version("1.9.1"), reason="the models are pickles from scikit-learn 1.9.1"
)


def command(arguments):
    return json.loads(CliRunner().invoke(app, [*arguments.split(), "--json"], catch_exceptions=False).stdout)


def assert_predicts_as_then(model, name):
    then = pd.read_csv(f"{name}/predictions.csv")["prediction"].tolist()
    assert command(f"predict {model} {name}.csv")["predictions"] == pytest.approx(then)


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("release-2"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pickles
@pytest.mark.parametrize("name", NAMES)
def test_a_model_predicts_as_it_did_also_after_it_is_saved_again(name):
    assert_predicts_as_then(f"{name}/model.joblib", name)
    joblib.dump(joblib.load(f"{name}/model.joblib"), "again.joblib")
    assert_predicts_as_then("again.joblib", name)


@pickles
def test_probabilities_are_what_they_were():
    now = command("predict orders/linear.joblib orders.csv --proba")["probabilities"]
    np.testing.assert_allclose(now, pd.read_csv("orders/linear.csv"))
    X = pd.read_csv("orders.csv").dropna(subset="state").drop(columns="state")
    now = joblib.load("classifier.joblib").predict_proba(X)
    np.testing.assert_allclose(now, pd.read_csv("classifier.csv"), atol=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_a_folder_is_fitted_as_it_was(name):
    then = json.loads(Path(name, "fit.json").read_text())
    now = command(f"fit {name} --out new.joblib")
    score = next(key for key in then if key.startswith("test_"))
    assert (now["rows"], now[score]) == (then["rows"], pytest.approx(then[score]))
    assert_predicts_as_then("new.joblib", name)


@pytest.mark.parametrize("options", ["orders.csv --target state --categories zip", "plain.csv --target y"])
def test_an_honest_folder_is_carried_on_with_its_columns(options):
    name = options.partition(".")[0]
    before = mbmo.load(name).trials
    command(f"tune {options} --out {name} {MORE}")
    assert [trial.values for trial in mbmo.load(name).trials[:4]] == [trial.values for trial in before]
    command(f"fit {name} --trial {json.loads(Path(name, 'fit.json').read_text())['trial']['number']}")
    assert_predicts_as_then(f"{name}/model.joblib", name)


def test_a_folder_whose_split_parted_patients_is_set_aside():
    command(f"tune visits.csv --target level --out visits {MORE}")
    assert json.loads(Path("visits/origin.json").read_text())["schema"]["groups"] == "patient_id"
    assert len(mbmo.load("visits/first-split").trials) == 4
    command("fit visits/first-split")
    assert_predicts_as_then("visits/first-split/model.joblib", "visits")


def test_a_folder_of_mbmo_run_is_carried_on(monkeypatch):
    monkeypatch.chdir("script")
    command = "-m mbmo run study.toml --budget 4 --workers 1 --out run -- python train.py {size}"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run([sys.executable, *command.split()], env=os.environ | {"PATH": path}, check=True)
    trials = mbmo.load("run").trials
    assert [trial.params["size"] for trial in trials[:3]] == [9, 7, 4]
    assert [trial.state for trial in trials] == ["ok"] * 4
