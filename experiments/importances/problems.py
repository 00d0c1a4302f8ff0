"""Objectives whose effects are known, because they can be evaluated along every axis."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.datasets import load_digits
from sklearn.svm import SVC

import mbmo
from experiments.peers.problems import case

UNIT = mbmo.Real(0, 1)


@dataclass(frozen=True)
class Problem:
    space: dict
    loss: Callable[[dict], float]  # without noise; NaN where a trial fails
    noise: float = 0
    steps: int = 0  # of a learning curve that ends at the loss
    slices: int = 120  # of each axis, for the true shares

    def search(self, seed, budget=60):
        """A study by mbmo's default method, which stops curves early as it sees fit."""
        rng = np.random.default_rng(seed)
        study = mbmo.Study(self.space, {"loss": "min"}, seed=seed, max_steps=self.steps or None)
        for done in range(budget):
            (trial,) = study.ask(1, evaluations_left=budget - done)
            loss = self.loss(trial.params) + self.noise * rng.normal()
            for step in range(1, self.steps + 1):
                study.report(trial, step, loss + 1 / step - 1 / self.steps)
                if study.should_stop(trial):
                    break
            study.tell(trial, None if self.steps else loss)
        return study

    def shares(self, params):
        """Each parameter's share of the variances along the whole axes through a configuration."""
        variances = {}
        for name in params:
            values = self.space[name].decode_all((np.arange(self.slices) + 0.5) / self.slices)
            variances[name] = np.nanvar([self.loss(params | {name: value}) for value in values])
        return {name: variance / sum(variances.values()) for name, variance in variances.items()}


def _bowl(p):
    return 2.83 * (p["a"] - 0.3) ** 2 + (p["b"] - 0.7) ** 2 + 0.3 * (p["c"] - 0.3) ** 2


def _network(p):
    rate = 0.1 * (math.log10(p["rate"]) + 2.7) ** 2
    return rate + 0.4 / p["layers"] + {"relu": 0.1, "gelu": 0, "tanh": 0.3}[p["activation"]]


def _optimiser(p):
    own = 0.3 if p["optimiser"] == "adam" else 1.5 * (p.get("momentum", 0.8) - 0.8) ** 2
    return own + 2 * (p["rate"] - 0.4) ** 2


def _hartmann(p):
    scales = [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8]]
    centres = [[1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991]]
    scales += [[17, 8, 0.05, 10, 0.1, 14]]
    centres += [[2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381]]
    offsets = np.array([p[name] for name in "abcdef"]) - np.array(centres) / 1e4
    return -float(np.exp(-(scales * offsets**2).sum(axis=1)) @ [1, 1.2, 3, 3.2])


_digits = cache(load_digits)


def _svm(p):
    X, y = _digits(return_X_y=True)
    return 1 - SVC(**p).fit(X[:1200:2], y[:1200:2]).score(X[1::2], y[1::2])


SVM = {
    "C": mbmo.Real(0.01, 1000, log=True),
    "gamma": mbmo.Real(1e-6, 0.01, log=True),
    "tol": mbmo.Real(1e-4, 0.1, log=True),
    "shrinking": mbmo.Categorical([True, False]),
}
NETWORK = {
    "rate": mbmo.Real(1e-5, 0.1, log=True),
    "layers": mbmo.Integer(1, 6),
    "activation": mbmo.Categorical(["relu", "gelu", "tanh"]),
    "idle": mbmo.Categorical([False, True]),
}
OPTIMISER = {
    "optimiser": mbmo.Categorical(["adam", "sgd"]),
    "momentum": mbmo.Real(0, 1, when={"optimiser": ["sgd"]}),
    "beta": mbmo.Real(0, 1, when={"optimiser": ["adam"]}),
    "rate": UNIT,
}
FOUR = dict.fromkeys("abcd", UNIT)
PROBLEMS = {
    "additive": Problem(FOUR, _bowl),  # 88, 11, 1 and 0%
    "noisy": Problem(FOUR, _bowl, noise=0.05),
    "failing": Problem(FOUR, lambda p: math.nan if p["b"] < 0.25 else _bowl(p)),
    "stopped early": Problem(FOUR, _bowl, steps=20),
    "idle parameters": Problem(dict.fromkeys("abcdefghijklmnop", UNIT), _bowl),
    "mixed kinds": Problem(NETWORK, _network),
    "conditional": Problem(OPTIMISER, _optimiser),
    "hartmann6": Problem(dict.fromkeys("abcdef", UNIT), _hartmann),
    "svm on digits": Problem(SVM, _svm, slices=12),  # real trainings
}


def problem(name):
    """One of `PROBLEMS`, or the error of a YAHPO task."""
    if name in PROBLEMS:
        return PROBLEMS[name]
    task = case(name)
    return Problem(task.space, lambda params: float(task.truth([params])[0, 0]))
