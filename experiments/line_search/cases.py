"""The models that the comparison trains on the travel surveys, and how two of their runs are compared."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone

from experiments.line_search.datasets import TRAVEL, load
from mbmo_solvers.descent import DivergenceError, KernelLogisticRegression, LineSearch, NeuralNetwork
from mbmo_solvers.kernel import Array

OPTIMIZERS = ["gd", "momentum", "adam"]
MODELS = {
    "kernel, l2": KernelLogisticRegression(penalty="l2", n_landmarks=150, max_epochs=400),
    "kernel, rkhs": KernelLogisticRegression(penalty="rkhs", n_landmarks=150, max_epochs=400),
    "network": NeuralNetwork((32, 32), max_epochs=100),
}
# Without this slack, a run that has converged would be timed to its last rounding error.
_SLACK = 1 + 1e-4

_load_once = cache(load)


@dataclass(frozen=True)
class Training:
    """The objective on all rows and the CPU seconds so far, after each epoch, and each search's step."""

    losses: Array
    seconds: Array
    steps: list[float]

    def cost_of(self, loss: float) -> tuple[int, float]:
        """The epochs and CPU seconds until the training first had this loss."""
        epoch = int(np.flatnonzero(self.losses <= loss * _SLACK)[0])
        return epoch + 1, float(self.seconds[epoch])

    def outline(self) -> list[list[float]]:
        """[seconds, lowest loss so far] at a few epochs, for a picture."""
        epochs = np.unique((np.linspace(0.2, 1, 16) ** 2 * len(self.losses)).round().astype(int)) - 1
        return np.column_stack([self.seconds, np.minimum.accumulate(self.losses)])[epochs].tolist()


def race(plain: Training, searched: Training) -> dict[str, Any]:
    """What each spent to reach the plain training's lowest loss, or the other's if that is higher."""
    loss = max(plain.losses.min(), searched.losses.min())
    (plain_epochs, plain_seconds), (epochs, seconds) = plain.cost_of(loss), searched.cost_of(loss)
    return {
        "reached": bool(loss <= plain.losses.min() * _SLACK),
        "epochs": [plain_epochs, epochs],
        "seconds": [plain_seconds, seconds],
        "jumps": sum(step > 1 for step in searched.steps),
        "searches": len(searched.steps),
    }


@dataclass(frozen=True)
class Case:
    """One model and optimiser on all rows of one data set."""

    data: str
    model: str
    optimizer: str

    @property
    def key(self) -> dict[str, str]:
        return {"data": self.data, "model": self.model, "optimizer": self.optimizer}

    def train(self, seed: int, rate_factor: float, search: LineSearch | None = None) -> Training | None:
        """None if the training diverges."""
        X, y = _load_once(self.data)
        model = clone(MODELS[self.model]).set_params(
            optimizer=self.optimizer, learning_rate_factor=rate_factor, line_search=search, random_state=seed
        )
        # A mini-batch run knows only its mean loss during an epoch. The true one is measured off the clock.
        watched = {"X_val": X, "y_val": y} if model.batch_size else {}
        try:
            model.fit(X, y, **watched)
        except DivergenceError:
            return None
        losses = model.validation_curve_ or model.loss_curve_
        return Training(np.array(losses), np.array(model.seconds_curve_), model.search_steps_)


def all_cases() -> list[Case]:
    return [Case(data, model, name) for model in MODELS for name in OPTIMIZERS for data in TRAVEL]
