"""The default method: expected hypervolume improvement."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mbmo.arrays import Array
from mbmo.infill import Criterion, ExpectedHypervolumeImprovement, Predictions
from mbmo.methods.batch import Batch, ModelBased, medians
from mbmo.methods.history import History
from mbmo.methods.modelling import Models

MARGIN = 0.1  # of the reference point beyond the values, as a share of their range


@dataclass(frozen=True)
class EHVI(ModelBased):
    """One model per objective. In a batch, each point's prediction is believed while the next is chosen."""

    criterion: Criterion = ExpectedHypervolumeImprovement()

    def fill(self, batch: Batch, n: int) -> None:
        history = batch.history
        models, pending = batch.modeller.objectives(), history.running
        near = batch.front(_near_reference(history))
        far = batch.front(np.full(history.objectives, 1 + MARGIN))
        for turn in range(len(history.taken), len(history.taken) + n):
            believed = medians(models, pending)
            models, near, far = models.believing(pending), near.adding(believed), far.adding(believed)
            # A reference point close to the front lets it collapse to one end, so it is often the far one.
            front = far if turn % 4 == 1 or len(history.best) < 2 * history.objectives else near
            # A model that is sure of itself overlooks whole segments, so now and then its doubt is tripled.
            doubt = 3.0 if turn % 4 == 3 else 1.0
            pending = batch.add_best(self.criterion, partial(_doubting, models, doubt), front)


def _doubting(models: Models, factor: float, points: Array) -> Predictions:
    return [prediction.widened(factor) for prediction in models.predict(points)]


def _near_reference(history: History) -> Array:
    front = history.values[history.best]
    extent = np.ptp(front, axis=0)
    return np.asarray(front.max(axis=0) + MARGIN * np.where(extent > 0, extent, 1))
