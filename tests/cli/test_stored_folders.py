"""A results folder that commit 320895f wrote, which every later release must open whole. Never regenerate it.

It came from `mbmo tune moons.csv --target side --out run --budget 30 --workers 1` and `mbmo fit run`.
Only the data's path was made relative, and the page was left out for its size.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import sklearn
from packaging.version import Version
from typer.testing import CliRunner

import mbmo
from mbmo.cli import app

STORED = Path(__file__).with_name("release-1")
FRONT = [15, 12, 1]


def command(arguments):
    return json.loads(CliRunner().invoke(app, [*arguments.split(), "--json"], catch_exceptions=False).stdout)


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_it_loads_with_the_values_that_it_had():
    results, then = mbmo.load("run/journal.jsonl"), pd.read_csv("run/trials.csv")
    columns = ["number", "error", "seconds", "error_se", "seconds_se", "repeats", "param_C", "param_share"]
    pd.testing.assert_frame_equal(results.to_frame()[columns], then[columns])
    assert [trial.number for trial in results.front] == FRONT


def test_its_report_is_written():
    assert command("report run")["front"] == FRONT
    assert "run --out model.joblib --trial 15" in Path("run/report.html").read_text()


def test_its_best_model_is_fitted_as_it_was_measured():
    fitted = command("fit run --out new.joblib")
    assert (fitted["trial"]["number"], fitted["rows"], fitted["test_error"]) == (15, 120, 0.15)


@pytest.mark.skipif(
    Version(sklearn.__version__) < Version("1.9.1"),
    reason="the model is a pickle from scikit-learn 1.9.1, which older versions do not promise to read",
)
def test_its_saved_model_predicts_as_a_new_one_does():
    command("fit run --out new.joblib")
    assert command("predict new.joblib moons.csv") == command("predict run/model.joblib moons.csv")


@pytest.mark.needs("libsvm")
def test_it_is_carried_on():
    before = mbmo.load("run/journal.jsonl").trials
    command("tune moons.csv --target side --out run --budget 36 --workers 1 --no-remeasure")
    after = mbmo.load("run/journal.jsonl").trials
    assert [replace(trial, params=trial.params | {"scaling": "range"}) for trial in before] == after[:26]
    states = [trial.state for trial in after[26:] if trial.params["solver"] != "ensemble"]
    assert len(states) == 6 and {*states} - {"timeout"} == {"ok"}  # a busy machine may run out of time
    assert command("fit run --trial 15")["test_error"] == 0.15


def test_it_is_set_aside_whole_if_its_split_does_not_hold():
    table = pd.read_csv("moons.csv")
    column = table.columns.drop("side")[0]
    command(f"tune moons.csv --target side --split-by-time {column} --out run --budget 4 --workers 1")
    assert len(pd.read_csv("run/trials.csv")) == 4
    assert command("fit run/first-split")["test_error"] == 0.15
