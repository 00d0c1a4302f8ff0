import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, make_moons

from mbmo import Real, Study
from mbmo.files import as_csv

X, Y = make_moons(800, noise=0.15, random_state=0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dump_svmlight_file(X, Y, "moons", zero_based=False)


def mbmo(arguments):
    return subprocess.run([sys.executable, "-m", "mbmo", *arguments.split()], capture_output=True, text=True)


@pytest.mark.needs("libsvm")
def test_from_a_file_to_a_front_and_on_from_there():
    first = mbmo("tune moons --out run --budget 12 --no-remeasure --workers 1 --solvers libsvm")
    assert first.returncode == 0, first.stderr
    assert "800 rows" in first.stderr
    assert "Always predicting the majority class: error 50.00%, test error 50.00%" in first.stdout
    before = pd.read_csv("run/trials.csv")
    parameters = ["param_C", "param_gamma", "param_tol", "param_share", "param_scaling"]
    assert list(before) == [
        "number",
        "state",
        "finished",
        "step",
        "last_step",
        "error",
        "seconds",
        "solver",
        *parameters,
        "error_se",
        "host",
        "predict_seconds",
        "message",
    ]

    second = mbmo("tune moons --out run --budget 20 --no-remeasure --workers 1 --solvers libsvm,smo")
    trials, front = pd.read_csv("run/trials.csv"), pd.read_csv("run/front.csv")
    pd.testing.assert_frame_equal(trials[:12], before)
    assert len(trials) == 20 and set(trials["solver"]) == {"libsvm", "smo"}
    models = pd.concat([trials, front[front["solver"] == "ensemble"]])
    beaten = [((models.error <= t.error) & (models.seconds < t.seconds)).any() for t in models.itertuples()]
    assert set(front["number"]) == set(models["number"][~np.array(beaten)])
    assert front["test_error"].notna().all() and front["test_error"].min() < 0.3  # guessing has 0.5
    (marked,) = [line.split() for line in second.stdout.splitlines() if line.startswith(" *")]
    assert marked[1] == str(front["number"][0]) and f"{front['test_error'][0]:.2%}" in marked

    assert (
        mbmo("tune moons --out run --budget 21 --no-remeasure --workers 1 --solvers linear").returncode == 0
    )
    trials = pd.read_csv("run/trials.csv")
    assert list(trials["solver"][20:]) == ["linear"]

    dump_svmlight_file(X[1:], Y[1:], "moons", zero_based=False)
    refused = mbmo("tune moons --out run --budget 30 --solvers libsvm,smo")
    assert refused.returncode == 2 and "other data" in refused.stderr
    pd.testing.assert_frame_equal(pd.read_csv("run/trials.csv"), trials)


def test_gradient_learners_on_a_table_with_groups():
    table = pd.DataFrame(
        {"a": X[:, 0], "b": X[:, 1], "home": np.arange(800) // 4, "side": np.array(["l", "r"])[Y]}
    )
    table.to_csv("moons.csv", index=False)
    options = (
        "--target side --groups home --solvers klr,mlp --metric log-loss --batch-size 2 --trial-timeout 600"
    )
    result = mbmo(f"tune moons.csv --out run --budget 6 --workers 1 {options}")
    assert result.returncode == 0, result.stderr
    assert pd.read_csv("run/front.csv")["test_log_loss"].min() < 0.6  # guessing has 0.69


def test_copied_rows_with_random_labels_beat_no_baseline(rng):
    rows = pd.DataFrame(rng.normal(size=(150, 6))).add_prefix("x").assign(y=rng.choice(["a", "b"], 150))
    pd.concat([rows] * 4).to_csv("copies.csv", index=False)
    result = mbmo("tune copies.csv --target y --out run --budget 1 --workers 1 --solvers forest")
    assert "No model beats that by more than chance" in result.stdout
    assert pd.read_csv("run/front.csv")["test_error"].min() > 0.3


def test_many_classes_give_a_result_from_the_first_trial(rng):
    y = np.arange(3000) % 150
    dump_svmlight_file(
        rng.normal(size=(150, 8))[y] + 0.1 * rng.normal(size=(3000, 8)), y, "many", zero_based=False
    )
    assert mbmo("tune many --out run --budget 1 --workers 1").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give either a data file or --demo"),
        ("moons", "give --out DIR"),
        ("moons --out moons", "--out must be a folder"),
        ("nothing --out run", "nothing"),
        ("moons --out run --budget 0", "--budget must be a whole number of at least 1; got 0"),
        ("moons --out run --time-budget nan", "--time-budget must be a positive number"),
        ("moons --out run --workers 0", "--workers must be"),
        ("moons --out run --workers 2 --scheduler tcp://127.0.0.1:1", "only one of --workers, --scheduler"),
        ("moons --out run --method tpe", "--method must be one of 'ehvi'"),
        ("moons --out run --solvers smo,svc", "--solvers must be among 'boosting'"),
        ("moons --out run --metric f2", "--metric must be one of 'error'"),
        ("moons --out run --cost money", "--cost must be one of 'train-time'"),
        ("moons --out run --warm-start moons.old", "moons.old: No such file"),
    ],
)
def test_bad_input_gets_one_line_and_no_work(arguments, message, refusal, tmp_path):
    assert message in refusal(f"tune {arguments}")
    assert not (tmp_path / "run").exists()


def test_text_in_a_table_is_no_formula():
    table = pd.DataFrame({"message": ["=1+1", "plain"], "@value": [-1.0, 2.0]})
    assert as_csv(table) == "message,'@value\n'=1+1,-1.0\nplain,2.0\n"


def test_a_run_that_ended_before_its_first_trial_leaves_its_folder_usable(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/journal.jsonl").touch()
    result = mbmo("tune moons --out run --budget 2 --workers 1 --solvers linear")
    assert result.returncode == 0, result.stderr


def test_a_journal_from_python_is_not_taken_for_a_run_of_the_command(tmp_path):
    (tmp_path / "run").mkdir()
    Study({"x": Real(0, 1)}, {"loss": "min"}, storage="run/journal.jsonl").add({"x": 0.5}, 1.0)
    assert mbmo("report run").returncode == 0 and "mbmo fit" not in (tmp_path / "run/report.html").read_text()
    assert "not from mbmo tune" in mbmo("tune moons --out run").stderr
