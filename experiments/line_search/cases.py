"""The models that the comparison trains, and how two of their runs are compared."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from datasets import TRAVEL, load
from sklearn.base import clone

from mbmo_solvers.descent import DivergenceError, KernelLogisticRegression, LineSearch, NeuralNetwork
from mbmo_solvers.kernel import Array

PUBLISHED = {"growth": 1.1, "armijo": 0.5, "max_step": 1.5, "interval": 10}
OPTIMIZERS = ["gd", "momentum", "adam"]
# Each model with its number of training rows. "klr-l2" descends on the kernel's own coefficients.
MODELS = {
    "klr-l2": (KernelLogisticRegression(penalty="l2", n_landmarks=150, max_epochs=600), 4000),
    "klr-rkhs": (KernelLogisticRegression(penalty="rkhs", n_landmarks=150, max_epochs=600), 4000),
    "network": (NeuralNetwork((32, 32), max_epochs=100), 10_000),
    "network, full batch": (NeuralNetwork((32, 32), max_epochs=600, batch_size=None), 4000),
    "large network": (NeuralNetwork((256, 128), max_epochs=30), 8000),
}
# Without this slack, a run that has converged would be timed to its last rounding error.
_SLACK = 1 + 1e-4

_load_once = cache(load)


@dataclass(frozen=True)
class Run:
    """The objective on all training rows, and the CPU seconds so far, after each epoch."""

    losses: Array
    seconds: Array
    model: Any

    def cost_of(self, loss: float) -> tuple[int, float]:
        """The epochs and CPU seconds until the run first had this loss."""
        epoch = int(np.flatnonzero(self.losses <= loss * _SLACK)[0])
        return epoch + 1, float(self.seconds[epoch])

    def outline(self) -> list[list[float]]:
        """[seconds, lowest loss so far] at a few epochs, for a picture."""
        epochs = np.unique((np.linspace(0.2, 1, 16) ** 2 * len(self.losses)).round().astype(int)) - 1
        return np.column_stack([self.seconds, np.minimum.accumulate(self.losses)])[epochs].tolist()


def race(plain: Run, searched: Run) -> dict[str, Any]:
    """What each run spent to reach the plain run's best loss, or the other's if that is higher."""
    loss = max(plain.losses.min(), searched.losses.min())
    (plain_epochs, plain_seconds), (epochs, seconds) = plain.cost_of(loss), searched.cost_of(loss)
    return {
        "reached": bool(loss <= plain.losses.min() * _SLACK),
        "epochs": [plain_epochs, epochs],
        "seconds": [plain_seconds, seconds],
    }


@dataclass(frozen=True)
class Case:
    """One model and base optimiser on one data set."""

    folder: Path
    data: str
    model: str
    optimizer: str

    def __str__(self) -> str:
        return f"{self.data}/{self.model}/{self.optimizer}"

    def run(self, seed: int, rate_factor: float, **search: Any) -> Run | None:
        """Fit with these settings of the search, or plainly without any. None if the fit diverges."""
        template, n_rows = MODELS[self.model]
        X, y = (part[:n_rows] for part in _load_once(self.folder, self.data))
        model = clone(template).set_params(
            optimizer=self.optimizer,
            learning_rate_factor=rate_factor,
            line_search=LineSearch(**search) if search else None,
            random_state=seed,
        )
        # A mini-batch run knows only its mean loss during an epoch. The true one is measured off the clock.
        watched = {"X_val": X, "y_val": y} if model.batch_size else {}
        try:
            model.fit(X, y, **watched)
        except DivergenceError:
            return None
        return Run(
            np.array(model.validation_curve_ or model.loss_curve_), np.array(model.seconds_curve_), model
        )

    def error_on_other_rows(self, run: Run) -> float:
        X, y = (part[MODELS[self.model][1] :] for part in _load_once(self.folder, self.data))
        return float(1 - run.model.score(X, y))


def all_cases(folder: Path) -> list[Case]:
    pairs = [(data, model) for model in MODELS if model != "large network" for data in TRAVEL]
    pairs.append(("mnist", "large network"))
    return [Case(folder, data, model, optimizer) for data, model in pairs for optimizer in OPTIMIZERS]
