"""A journal of each format version, which every release must open whole. Never regenerate one."""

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
