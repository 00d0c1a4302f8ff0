"""A journal of each format version, which every release must open whole. Never regenerate one."""

import json
import shutil
from pathlib import Path

import pytest

import mbmo

VERSION_1 = Path(__file__).with_name("version-1.jsonl")
SPACE = {
    "kernel": mbmo.Categorical(["rbf", "poly"]),
    "C": mbmo.Real(0.01, 100, log=True),
    "degree": mbmo.Integer(2, 5, when={"kernel": ["poly"]}),
    "layers": mbmo.Categorical([(8, 8), None]),
}
OBJECTIVES = {"accuracy": "max", "seconds": mbmo.Objective(log=True, cost=True, limit=60)}


def test_version_1_is_read_whole():
    trials = mbmo.load(VERSION_1).trials
    assert [trial.state for trial in trials] == ["ok", "failed", "timeout", "lost", "ok", "running"]
    assert trials[0].values == pytest.approx({"accuracy": 0.85, "seconds": 2})
    assert trials[0].repeats == [{"accuracy": 0.8, "seconds": 4}]
    assert trials[0].extras == {"memory": 10, "note": "first"}
    assert trials[4].extras == {"memory": 20, "note": "late"}
    assert (trials[1].message, trials[1].traceback) == ("ValueError: no", "Traceback")
    assert (trials[2].time_limit, trials[2].cost_at_least) == (30, 29.5)
    assert (trials[4].attempt, trials[4].host, trials[4].values["seconds"]) == (2, "slow", 3)


def test_version_1_resumes(tmp_path):
    journal = shutil.copy(VERSION_1, tmp_path)
    study = mbmo.Study(
        SPACE, OBJECTIVES, constraints={"memory": (None, 100)}, fingerprint={"data": "abc"}, storage=journal
    )
    assert study.trials[0].params == {"kernel": "poly", "C": 1, "degree": 3, "layers": (8, 8)}
    assert [trial.number for trial in study.front] == [4, 0]
    assert [trial.params["C"] for trial in study.ask(2)] == [7, 5]  # the queued one, and then the lost one


@pytest.fixture
def release_2(tmp_path, monkeypatch):
    """A journal that 0.2.0 wrote, and its own view of it. Only a traceback's paths were made relative."""
    shutil.copytree(Path(__file__).with_name("release-2"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_release_2s_curves_give_the_trials_and_the_front_that_it_saw(release_2):
    study, then = mbmo.load("curves.jsonl"), json.loads(Path("curves.json").read_text())
    now = [[t.state, t.step, t.values, t.baseline, t.stopped, list(t.curve["error"])] for t in study.trials]
    assert now == then["trials"]
    assert [[entry.number, entry.step] for entry in study.front] == then["front"]


def test_release_2s_curves_are_carried_on(release_2):
    def train(params, trial):
        trial.report(8, {"error": params["rate"]}, seconds=8)

    space = {"rate": mbmo.Real(0.01, 1, log=True, default=0.1), "layers": [(8,), (8, 8)], "norm": [min, max]}
    objectives = {"error": "min", "seconds": mbmo.Objective(log=True, cost=True)}
    options = {"max_steps": 8, "storage": "curves.jsonl", "workers": mbmo.InDriver()}
    before = mbmo.load("curves.jsonl").trials
    trials = mbmo.tune(train, space, objectives, budget=14, **options).trials
    assert [trial.values for trial in trials[:12]] == [trial.values for trial in before]
    assert trials[0].params == {"rate": 0.1, "layers": (8,), "norm": min}
    assert [trial.state for trial in trials[12:]] == ["ok", "ok"]
