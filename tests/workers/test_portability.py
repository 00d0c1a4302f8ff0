"""Each way of using mbmo, once and end to end. These also run with Windows' Python."""

import json
import subprocess
import sys

import pytest

import mbmo

TRAINING = """
import json, os, pathlib, subprocess, sys, time
helper = subprocess.Popen([sys.executable, "-Sc", "import time; time.sleep(600)"])
pathlib.Path(os.environ["MBMO_TRIAL_FOLDER"], "pids").write_text(json.dumps([os.getpid(), helper.pid]))
for step in range(1, 5):
    print("mbmo:", json.dumps({"step": step, "loss": 1 / step, "name": sys.argv[1], "prefix": sys.prefix}))
time.sleep(600)
"""


def test_mbmo_run_stops_a_script_with_all_that_it_started(tmp_path, is_gone):
    name = 'größe "a b" & 日本'
    study = f"max_steps = 3\n[space]\nname = [{json.dumps(name)}, 'x']\n[objectives]\nloss = 'min'\n"
    (tmp_path / "study.toml").write_text(study)
    (tmp_path / "train.py").write_text(TRAINING)
    run = [
        sys.executable,
        "-m",
        "mbmo",
        "run",
        "study.toml",
        "--out",
        "run",
        "--workers",
        "1",
        "--budget",
        "2",
    ]
    subprocess.run([*run, "--", sys.executable, "train.py", "{name}"], cwd=tmp_path, check=True)
    trials = mbmo.load(tmp_path / "run").trials
    assert {trial.extras["name"] for trial in trials} == {name, "x"}
    for trial in trials:
        assert list(trial.curve.steps)[:3] == [1, 2, 3] and trial.extras["prefix"] == sys.prefix
        assert all(map(is_gone, json.loads((trial.folder / "pids").read_text())))


def test_a_scikit_learn_search_runs_in_workers():
    from sklearn.datasets import load_iris
    from sklearn.tree import DecisionTreeClassifier

    X, y = load_iris(return_X_y=True)
    space = {"max_depth": mbmo.Integer(1, 4)}
    search = mbmo.ParetoSearchCV(DecisionTreeClassifier(), space, budget=4, workers=2, random_state=0).fit(
        X, y
    )
    assert search.score(X, y) > 0.9


@pytest.mark.needs("optuna")
def test_optuna_samples_with_mbmo():
    import optuna

    study = optuna.create_study(sampler=mbmo.OptunaSampler(seed=0))
    study.optimize(lambda trial: (trial.suggest_float("x", 0, 1) - 0.3) ** 2, n_trials=12)
    assert study.best_value < 0.01
