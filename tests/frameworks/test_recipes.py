"""The recipes of docs/frameworks.md, each in a short study. The manual's own tests run the first as a program."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import mbmo

HERE = Path(__file__).parent
SECTIONS = (HERE.parents[1] / "docs/frameworks.md").read_text(encoding="utf-8").split("\n## ")[1:]
RECIPES = {
    text.split()[0]: found[1] for text in SECTIONS if (found := re.search(r"(?s)```\w+\n(.*?)```", text))
}

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def names(monkeypatch):
    """What the first recipe defines."""
    tune, short = mbmo.tune, {"max_steps": 2, "budget": 2, "workers": mbmo.InDriver()}
    monkeypatch.setattr(mbmo, "tune", lambda *arguments, **options: tune(*arguments, **options | short))
    exec(RECIPES["LightGBM"], names := {})
    return names


def for_keras(rows):
    network = runpy.run_path(HERE / "test_keras.py")["network"]
    return dict(zip(["X", "y", "X_valid", "y_valid"], rows, strict=True)) | {
        "build": lambda params: network()
    }


def for_lightning(rows):
    tests = runpy.run_path(HERE / "test_lightning.py")
    loaders = dict(zip(["training_loader", "validation_loader"], tests["loaders"](rows), strict=True))
    return loaders | {"build": lambda params: tests["Network"]()}


def for_transformers(rows):
    tests = runpy.run_path(HERE / "test_transformers.py")
    return {
        "build": lambda params: tests["network"](),
        "texts": tests["TEXTS"],
        "valid_texts": tests["TEXTS"],
    }


OWN_PARTS = {
    "XGBoost": lambda rows: {},
    "Keras": for_keras,
    "Lightning": for_lightning,
    "Transformers": for_transformers,
}


def search(names, **options):
    return mbmo.tune(names["train"], names["space"], names["objectives"], resumable=True, **options)


@pytest.mark.parametrize("framework", OWN_PARTS)
def test_the_front_leads_to_checkpoints(framework, names, rows):
    names |= OWN_PARTS[framework](rows)
    pytest.importorskip(framework.lower())
    exec(RECIPES[framework], names)
    study = search(names, prune_checkpoints=True)
    assert all(trial.state in ("ok", "paused") for trial in study.trials)
    assert study.front and all(map(names[f"{framework}Callback"].checkpoint_of, study.front))


def test_mlflow_gets_a_nested_run_for_each_trial(names, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")
    client = pytest.importorskip("mlflow").MlflowClient()
    exec(RECIPES["MLflow"], names)
    runs = {run.info.run_name: run for run in client.search_runs(["0"])}
    for trial in names["study"].trials:
        run = runs[f"trial {trial.number}"]
        assert run.data.tags["mlflow.parentRunId"] == runs["search"].info.run_id
        assert [each.value for each in client.get_metric_history(run.info.run_id, "loss")] == [
            *trial.curve["loss"]
        ]


def test_tensorboard_finds_each_trials_curve(names):
    pytest.importorskip("torch")
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    exec(RECIPES["TensorBoard"], names)
    for trial in search(names, storage="search.jsonl").trials:
        scalars = events.EventAccumulator(f"search.trials/{trial.number}").Reload().Scalars("loss")
        assert [each.value for each in scalars] == pytest.approx(trial.curve["loss"])


def test_hydra_takes_the_parameters_as_overrides():
    pytest.importorskip("hydra")
    Path("study.toml").write_text(STUDY)
    Path("config.yaml").write_text("optimizer:\n  lr: 7.0\n")
    Path("train.py").write_text(
        "import hydra\n@hydra.main(config_path='.', config_name='config', version_base=None)\n"
        "def main(config):\n    print('mbmo: {\"loss\": %r}' % config.optimizer.lr)\nmain()\n"
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        [sys.executable, "-m", *shlex.split(RECIPES["Hydra"])], env=os.environ | {"PATH": path}, check=True
    )
    trials = mbmo.load("run").trials
    assert [trial.values["loss"] for trial in trials] == [trial.params["rate"] for trial in trials] != []
    assert all((trial.folder / ".hydra/overrides.yaml").exists() for trial in trials)


STUDY = """
[space]
rate = { type = "real", low = 1e-6, high = 1e-4, log = true }
[objectives]
loss = "min"
"""
