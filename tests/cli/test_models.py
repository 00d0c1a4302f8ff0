"""From a results folder to a model, its predictions and the report."""

import json
import shlex
import shutil
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file, make_moons
from sklearn.inspection import permutation_importance
from typer.testing import CliRunner

from mbmo import InputError, RunError
from mbmo.cli import app

# Measured times steer a search, so no seed fixes its accuracy. Guessing gets half right.
WELL_ABOVE_CHANCE = 0.7


def mbmo(arguments):
    return CliRunner().invoke(app, shlex.split(arguments), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def table():
    X, y = make_moons(600, noise=0.15, random_state=0)
    rng = np.random.default_rng(0)
    columns = {
        "id": np.arange(600),
        "a": X[:, 0] * 1e4,
        "side": np.array(["Left", "=right"])[y],
        "b": X[:, 1],
    }
    gaps = np.where(rng.random(600) < 0.1, np.nan, rng.random(600))
    return pd.DataFrame(columns | {"colour": rng.choice(["Red", "green"], 600), "gaps": gaps})


@pytest.fixture(scope="module")
def tuned(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    table.to_csv(folder / "moons.csv", index=False)
    options = "--target side --solvers smo --budget 20 --workers 1 --json"
    return folder, json.loads(mbmo(f"tune {folder}/moons.csv --out {folder}/run {options}"))


@pytest.fixture(autouse=True)
def in_a_copy(tuned, tmp_path, monkeypatch):
    shutil.copytree(tuned[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_each_rule_trains_its_trial_as_it_was_measured(tuned):
    front = tuned[1]["front"]
    assert pd.read_csv("run/trials.csv")["seconds_se"].any()
    assert all(trial["error_se"] is not None for trial in front)
    middle = front[len(front) // 2]
    for rule, expected in [
        ("", front[0]),
        ("--within 1", front[-1]),
        (f"--under {middle['seconds']}", middle),
    ]:
        fitted = json.loads(mbmo(f"fit run {rule} --json"))
        assert (fitted["trial"], fitted["test_error"]) == (expected, expected["test_error"])
    assert json.loads(mbmo("fit run --knee --all-rows --json"))["rows"] == 600


def test_the_model_takes_files_and_frames_as_people_have_them(table):
    mbmo("fit run --out model.joblib")
    model = joblib.load("model.joblib")
    expected = model.predict(table).tolist()
    assert model.score(table, table["side"]) == np.mean(expected == table["side"]) > WELL_ABOVE_CHANCE

    other = table.drop(columns=["side", "id"]).iloc[:, ::-1].rename(columns=str.upper)
    other["COLOUR"] = other["COLOUR"].str.upper()
    other.to_csv("other.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    table.drop(columns="side")[:1].to_csv("one.csv", index=False, header=False)
    assert json.loads(mbmo("predict model.joblib other.csv --json"))["predictions"] == expected
    assert json.loads(mbmo("predict model.joblib one.csv --json"))["predictions"] == expected[:1]
    assert model.predict(other).tolist() == expected
    assert mbmo("predict model.joblib moons.csv").split() == expected
    mbmo("predict model.joblib moons.csv --out labels.csv")
    assert list(pd.read_csv("labels.csv")["prediction"]) == [label.replace("=", "'=") for label in expected]

    other.drop(columns="B").to_csv("lacking.csv", index=False)
    with pytest.raises(InputError, match=r"no column 'b' to match that of moons\.csv"):
        mbmo("predict model.joblib lacking.csv")


def test_a_libsvm_model_takes_what_scikit_learn_reads():
    X, y = make_moons(300, noise=0.1, random_state=0)
    dump_svmlight_file(np.insert(X, [0, 1], 0, axis=1), 2 * y - 1, "moons", zero_based=False)
    mbmo("tune moons --out sparse --solvers smo --budget 6 --workers 1")
    mbmo("fit sparse")
    predictions = joblib.load("sparse/model.joblib").predict(load_svmlight_file("moons")[0])
    unknown_columns = sparse.csr_matrix(np.insert(X, [0, 1], 7, axis=1))
    assert list(joblib.load("sparse/model.joblib").predict(unknown_columns)) == list(predictions)
    assert (unknown_columns.toarray() == np.insert(X, [0, 1], 7, axis=1)).all()
    assert np.mean(predictions == 2 * y - 1) > WELL_ABOVE_CHANCE
    assert mbmo("predict sparse/model.joblib moons").split() == [f"{label:d}" for label in predictions]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tune run/trials.csv --target state --out run", "would be overwritten"),
        ("fit .", "not a folder of results"),
        ("fit run --under 1e-9", "no trial of the front meets the bounds"),
        ("fit run --trial 99", "--trial must be a number from 0 to"),
        ("fit run --knee --within 0.1", "only one of"),
        ("fit run --data changed.csv", "no longer has the rows"),
        ("fit run --out run/journal.jsonl", "would be overwritten"),
        ("predict moons.csv moons.csv", "not a model"),
        ("report run --out report.docx", "--out must be an .html"),
    ],
)
def test_bad_input_is_named(arguments, message, table):
    table[1:].to_csv("changed.csv", index=False)
    with pytest.raises(InputError, match=message):
        mbmo(arguments)


def test_the_report_has_the_command_for_each_front_trial(tuned, tmp_path):
    (tmp_path / "run").rename("my run")
    assert (tmp_path / "my run/report.html").exists()
    assert json.loads(mbmo("report 'my run' --json"))["front"] == [
        trial["number"] for trial in tuned[1]["front"]
    ]
    command = f"{tmp_path}/my run' --out model.joblib --trial {tuned[1]['front'][0]['number']}"
    assert command in (tmp_path / "my run/report.html").read_text()


def test_an_svm_gives_probabilities_once_it_is_calibrated(table):
    mbmo("fit run")
    with pytest.raises(InputError, match="mbmo fit --proba"):
        mbmo("predict run/model.joblib moons.csv --proba")
    mbmo("fit run --proba")
    mbmo("predict run/model.joblib moons.csv --proba --out p.csv")
    probabilities = pd.read_csv("p.csv")
    assert list(probabilities) == ["'=right", "Left"] and np.allclose(probabilities.sum(axis=1), 1)
    assert np.mean((probabilities["Left"] > 0.5) == (table["side"] == "Left")) > WELL_ABOVE_CHANCE


def test_a_regression_is_recognised_and_each_step_of_its_front_can_be_fitted(table):
    noise = np.random.default_rng(0).normal(0, 0.01, len(table))  # or b would be a copy of the target
    table.assign(price=1000 * np.exp(table["b"] + noise)).to_csv("prices.csv", index=False)
    options = "--target price --solvers boosting --cost predict-time --budget 3 --workers 1 --json"
    options += " --time-budget 3600"  # of which each trial gets a share that no busy machine uses up
    front = json.loads(mbmo(f"tune prices.csv --out prices {options}"))["front"]
    front = [entry for entry in front if entry["solver"] != "ensemble"]
    for entry in (front[-1], front[0]):
        fitted = json.loads(mbmo(f"fit prices --trial {entry['number']} --step {entry['step']} --json"))
        assert fitted["trial"]["rmse"] == entry["rmse"]
        assert fitted["test_rmse"] == pytest.approx(entry["test_rmse"])
    predicted = np.array(mbmo("predict prices/model.joblib prices.csv").split(), dtype=float)
    assert np.median(abs(predicted / (1000 * np.exp(table["b"])) - 1)) < 0.1


def test_importances_come_under_the_files_own_names(tuned):
    for rows in ("", "--all-rows"):
        rises = json.loads(mbmo(f"fit run --importances --json {rows}"))["importances"]
        assert set(list(rises)[:2]) == {"a", "b"} and set(list(rises)[2:]) == {"colour", "gaps"}
    assert "colour" in mbmo("fit run --importances").partition("if a column is shuffled")[2]


def test_importances_of_a_libsvm_file_are_scikit_learns_under_its_indices():
    X = np.random.default_rng(0).normal(size=(4000, 3))
    y = X @ [1, 0, 3]
    dump_svmlight_file(np.insert(X, [0, 1], 0, axis=1), y, "plane", zero_based=False)
    mbmo("tune plane --out plane-run --solvers linear --budget 3 --workers 1")
    rises = json.loads(mbmo("fit plane-run --importances --json"))["importances"]
    model, rows = joblib.load("plane-run/model.joblib"), np.insert(X, [0, 1], 0, axis=1)
    oracle = permutation_importance(model, rows, y, scoring="neg_root_mean_squared_error", random_state=0)
    assert list(rises) == ["5", "2", "4"]
    assert list(rises.values()) == pytest.approx(oracle.importances_mean[[4, 1, 3]], rel=0.1, abs=0.02)


def test_a_machine_without_openmp_is_told_what_to_install(monkeypatch):
    class WithoutOpenMP:
        def find_spec(self, name, *_):
            if name == "lightgbm":
                raise OSError("libgomp.so.1: cannot open shared object file: No such file or directory")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [WithoutOpenMP(), *sys.meta_path])
    with pytest.raises(RunError, match=r"libgomp\.so\.1.*apt install libgomp1"):
        mbmo("tune --demo")
    mbmo("fit run")
