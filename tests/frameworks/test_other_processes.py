"""Reports from a process that the objective starts, and from a program of `mbmo run`."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import mbmo
from mbmo.frameworks import LightGBMCallback, ScriptTrial, SharedTrial

HERE = {"space": {"x": [0, 1]}, "objectives": {"loss": "min"}, "workers": mbmo.InDriver(), "budget": 1}
RANK = """
import pickle, sys
trial = pickle.load(sys.stdin.buffer)
for step in range(1, 9):
    trial.report(step, 1 / step)
    if trial.should_stop():
        break
trial.report(1, 0.0)
"""
BOOST = """
import lightgbm, numpy as np, sys
from mbmo.frameworks import LightGBMCallback, ScriptTrial

X, callback = np.random.default_rng(0).random((200, 2)), LightGBMCallback(ScriptTrial(), {"loss": "l2"})
settings, data = {"learning_rate": float(sys.argv[1]), "verbose": -1}, lightgbm.Dataset(X, X[:, 0])
print("50%|#####", end="")
lightgbm.train(settings, data, 5, [data], init_model=callback.checkpoint, callbacks=[callback])
"""


def test_a_shared_trial_reports_stops_and_raises_in_another_process():
    def train(params, trial):
        done = subprocess.run(
            [sys.executable, "-c", RANK], input=pickle.dumps(SharedTrial(trial)), capture_output=True
        )
        return {"last line": done.stderr.decode().splitlines()[-1], "port": os.environ["MASTER_PORT"]}

    (trial,) = mbmo.tune(train, max_steps=3, **HERE).trials
    assert list(trial.curve["loss"]) == [1, 1 / 2, 1 / 3]
    assert trial.extras["last line"].endswith("step must be a whole number of at least 3; got 1")
    assert trial.extras["port"].isdigit() and os.environ.get("MASTER_PORT") != trial.extras["port"]


def test_a_plain_trial_says_that_it_ignores_another_process(caplog):
    def train(params, trial):
        pickle.loads(pickle.dumps(trial)).report(1, 0.0)
        return 1.0

    mbmo.workers.live.trial._warn_of_other_process.cache_clear()
    assert mbmo.tune(train, **HERE).best.values == {"loss": 1}
    assert "from another process are ignored; give that mbmo.frameworks.SharedTrial" in caplog.text


def test_a_callback_works_in_a_program():
    Path("boost.py").write_text(BOOST)
    space = 'rate = { type = "real", low = 0.1, high = 0.5 }'
    Path("study.toml").write_text(f'max_steps = 5\n[space]\n{space}\n[objectives]\nloss = "min"\n')
    options = ["--out", "run", "--budget", "2", "--workers", "1", "--prune-checkpoints"]
    command = ["run", "study.toml", *options, "--", sys.executable, "boost.py", "{rate}"]
    subprocess.run([sys.executable, "-m", "mbmo", *command], check=True)
    best, other = sorted(mbmo.load("run").trials, key=lambda trial: trial.values["loss"])
    assert LightGBMCallback.checkpoint_of(best).current_iteration() == best.step == 5
    with pytest.raises(FileNotFoundError, match="the checkpoint of step 5 is not at"):
        LightGBMCallback.checkpoint_of(other)


def test_a_program_learns_where_to_resume(monkeypatch, tmp_path):
    assert (ScriptTrial().resumable, ScriptTrial().resume_step) == (False, 0)
    for name, value in {"RESUMABLE": 1, "RESUME_STEP": 4, "TRIAL_FOLDER": tmp_path / "7"}.items():
        monkeypatch.setenv(f"MBMO_{name}", str(value))
    assert (ScriptTrial().resumable, ScriptTrial().resume_step, ScriptTrial().folder) == (
        True,
        4,
        tmp_path / "7",
    )
