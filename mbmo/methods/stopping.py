"""What the models say about cutting a training short."""

from typing import cast

import numpy as np

from mbmo.arrays import Array
from mbmo.infill import EI, Criterion, ExpectedHypervolumeImprovement, Front, Mean
from mbmo.methods import METHODS
from mbmo.methods.batch import Batch, bounds
from mbmo.methods.ehvi import EHVI, FAR
from mbmo.methods.history import History
from mbmo.methods.modelling import ObjectiveModels

GRID = 12  # the number of steps that are looked at, both before and after the current one
INFLATION = 1.5  # the factor on standard deviations, so that a slow starter is not written off too soon
# The least share of a training's seconds that going on is taken to cost, since the difference of two
# predictions may be next to nothing.
MIN_FURTHER = 0.1

# The instance that a study has by default, so that the hyperparameters are not learned a second time.
_METHOD = cast(EHVI, METHODS["ehvi"])


def is_worth_continuing(history: History, point: Array, planned: float, rng: np.random.Generator) -> bool:
    """Whether a training still gains as much per second as it promised at its start.

    It was the best candidate then, so that rate is what a new training can be expected to yield. `point` (d,) is
    the trial at the step that it has reached, and `planned` the step that it was chosen for.
    """
    batch = Batch(_METHOD, history, rng)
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


def _gains(models: ObjectiveModels, front: Front, points: Array) -> Array:
    criterion: Criterion = EI() if len(models.members) == 1 else ExpectedHypervolumeImprovement()
    predictions = [prediction.widened(INFLATION) for prediction in models.predict(points)]
    return np.maximum(criterion.score(predictions, front), 0)
