"""The default method: expected hypervolume improvement."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mbmo.arrays import Array, spans
from mbmo.infill import Criterion, ExpectedHypervolumeImprovement, Front, Predictions
from mbmo.methods.batch import Batch, ModelBased, judged, medians
from mbmo.methods.history import Price
from mbmo.methods.modelling import Models

MARGIN = 0.15  # of a reference point beyond the values, as a share of their range
EXPLORING = 0.65  # the share of the budget after which every point serves the front as it is
LATE_DOUBT = 0.8
THRIFT = 0.6  # dividing by the whole price keeps a search among the cheapest trials


@dataclass(frozen=True)
class Turn:
    """How one point is sought. A model that is sure of itself overlooks whole parts of the front."""

    far: bool = False  # the reference point is beyond all trials, and not just beyond the front
    doubt: float = 1.0  # the factor on the models' standard deviations
    probing: bool = False  # only among changes of a single parameter of a front trial


PLAIN, FAR, PROBE = Turn(), Turn(far=True), Turn(far=True, doubt=3, probing=True)
CYCLE = (PLAIN, FAR, PROBE, Turn(doubt=2.5), PLAIN, FAR, PROBE, Turn(far=True, doubt=2.5))


@dataclass(frozen=True)
class EHVI(ModelBased):
    """One model per objective. In a batch, each point's prediction is believed while the next is chosen."""

    criterion: Criterion = ExpectedHypervolumeImprovement()

    def fill(self, batch: Batch, n: int) -> None:
        history = batch.history
        models, pending = batch.modeller.objectives, history.running
        # With noise the observed front is a lucky one, which no point can be expected to improve on.
        expected = batch.modeller.expected_front()
        near = batch.front(expected.max(axis=0) + MARGIN * spans(expected), expected)
        far = batch.front(np.full(history.objectives, 1 + MARGIN), expected)
        # A reference point close to a small front would let it collapse to one end.
        small = len(expected) < 2 * history.objectives
        first, budget = len(history.taken), len(history.taken) + history.evaluations_left
        criterion = self.criterion
        if history.price:  # the price counts for less and less, since time that is left over is worth nothing
            criterion = _PerSecond(criterion, history.price, exponent=THRIFT * (1 - first / budget))
        for number in range(first, first + n):
            believed = medians(models, pending)
            models, near, far = models.believing(pending), near.adding(believed), far.adding(believed)
            turn = CYCLE[number % len(CYCLE)] if number < EXPLORING * budget else Turn(doubt=LATE_DOUBT)
            predict = partial(_doubting, models, turn.doubt)
            pending = batch.add_best(criterion, predict, far if turn.far or small else near, turn.probing)


@dataclass(frozen=True)
class _PerSecond:
    """A gain over a power of the seconds that it may well take."""

    criterion: Criterion
    price: Price
    exponent: float

    def score(self, predictions: Predictions, front: Front) -> Array:
        gains = judged(self.criterion, predictions, front)
        seconds = self.price.seconds(predictions[self.price.objective].quantile(1))
        return np.where(gains > 0, gains / seconds**self.exponent, gains)


def _doubting(models: Models, factor: float, points: Array) -> Predictions:
    return [prediction.widened(factor) for prediction in models.predict(points)]
