"""What the models say about cutting a training short."""

from bisect import bisect_left
from typing import cast

import numpy as np

from mbmo.arrays import Array
from mbmo.infill import ExpectedHypervolumeImprovement, Front, Mean
from mbmo.methods import METHODS
from mbmo.methods.batch import Batch, bounds
from mbmo.methods.ehvi import EHVI, FAR
from mbmo.methods.history import History
from mbmo.methods.modelling import Models

GRID = 12  # steps that are looked at, of those done and of those to come
INFLATION = 1.5  # of the standard deviations, so that a slow starter is not written off too soon
TELLING = 0.15  # of the variance of a training's end, that a result has to explain
MIN_FURTHER = 0.1  # of a training's seconds, since the difference of two predictions may be next to nothing


def is_worth_continuing(history: History, point: Array, planned: float, rng: np.random.Generator) -> bool:
    """Whether a training still adds as much hypervolume per second as it promised at its start.

    It was the best candidate then, so that rate is what a new training can be expected to yield. `point` (d,) is
    the trial at the step that it has reached, and `planned` the step that it was chosen for.
    """
    batch = Batch(_default(), history, rng)
    modeller, cost = batch.modeller, history.cost
    curve = np.tile(point, (2 * GRID + 1, 1))
    curve[:, -1] = np.r_[np.linspace(0, point[-1], GRID, endpoint=False), np.linspace(point[-1], 1, GRID + 1)]
    curve = history.space.snap(curve)
    later = curve[:, -1] > curve[GRID, -1]
    intended = curve[:, -1] >= min(planned, curve[-1, -1]) - 0.05

    reference, own = modeller.worst() * (1 + FAR), (history.points[:, :-1] == point[:-1]).all(axis=1)
    ahead = _gains(modeller.objectives, batch.front(reference, modeller.expected_front()), curve)
    ahead *= modeller.feasibility(curve, exploring=True)
    before = modeller.without(own)
    rivals = bounds(Mean(), before, history.points[history.feasible & ~own])
    promised = _gains(before, batch.front(reference, np.vstack([rivals, reference])), curve)
    if cost:
        seconds = modeller.seconds(curve)
        ahead /= np.maximum(seconds - seconds[GRID], MIN_FURTHER * seconds + 1e-9) ** history.cost_exponent
        promised /= (cost.overhead + seconds) ** history.cost_exponent
    return bool(ahead[later].max(initial=0) > promised[intended].max())


def _gains(models: Models, front: Front, points: Array) -> Array:
    predictions = [prediction.widened(INFLATION) for prediction in models.predict(points)]
    return np.maximum(ExpectedHypervolumeImprovement().score(predictions, front), 0)


def main_model(history: History, objective: int, rng: np.random.Generator) -> Models:
    return Models(history.space, [Batch(_default(), history, rng).modeller.objectives.members[objective]])


def first_telling(model: Models, ladder: Array) -> int:
    """The first of one configuration's fidelities (g, d) whose result would tell the model about the last.

    That is late if early results have predicted little, or if the model knows this one's already.
    """

    def variance(model: Models) -> float:
        return float(model.predict(ladder[-1:])[0].scale[0] ** 2)

    enough = (1 - TELLING) * variance(model)
    return bisect_left(
        range(len(ladder) - 1), True, key=lambda k: variance(model.believing(ladder[[k]])) <= enough
    )


def _default() -> EHVI:
    """The instance that a study has by default, so that its hyperparameters are not learned a second time."""
    return cast(EHVI, METHODS["ehvi"])
