"""Each framework on a tiny model, and a driver that pauses a training where a test says."""

import math
import pickle

import numpy as np
import pytest

import mbmo
from mbmo.workers.live.messages import Assignment, TrialInfo, VerdictMessage
from mbmo.workers.live.objective import WithTrial


@pytest.fixture(autouse=True)
def in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Training:
    """One trial, whose objective can be called several times."""

    def __init__(self, objective, folder, resumable=True, max_steps=None):
        self.objective, self.folder, self.resumable, self.max_steps = objective, folder, resumable, max_steps
        self.reports, self.stop_at = [], math.inf

    def run(self, stop_at=math.inf):
        self.stop_at = stop_at
        info = TrialInfo(0, 0, self.folder / "0", self.max_steps, self.resumable, max(self.steps, default=0))

        def objective(params, trial):
            return self.objective(trial)

        objective.waits_for_verdicts = True
        return WithTrial(objective)(Assignment({}, info, Line(self)))

    @property
    def steps(self):
        return [step for step, _ in self.reports]

    @property
    def losses(self):
        return [values["loss"] for _, values in self.reports]

    def entry(self, step):
        return mbmo.Trial(0, {}, mbmo.State.OK, step=step, root=self.folder)


class Line:
    def __init__(self, training):
        self.training = training

    def send(self, message):
        if message[1] is not None:
            self.training.reports.append((message[1], pickle.loads(message[3])))

    def newest(self, timeout):
        return VerdictMessage(0, math.inf, max(self.training.steps, default=0) >= self.training.stop_at)


@pytest.fixture
def training(tmp_path_factory):
    return lambda objective, **options: Training(objective, tmp_path_factory.mktemp("trials"), **options)


@pytest.fixture(scope="session")
def rows():
    """Features and classes to train on, and to validate on."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(96, 4)).astype(np.float32)
    y = (X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=96) / 2 > 0).astype(np.int64)
    return X[:64], y[:64], X[64:], y[64:]
