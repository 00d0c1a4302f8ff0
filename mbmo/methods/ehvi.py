"""The default method: expected hypervolume improvement."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mbmo.arrays import Array, spans
from mbmo.infill import Criterion, ExpectedHypervolumeImprovement, Front, Predictions
from mbmo.methods.batch import Batch, ModelBased, judged, medians
from mbmo.methods.history import Price
from mbmo.methods.modelling import Models

NEAR = 0.05  # the margin of a reference point beyond the front, as a share of its range
FAR = 0.15  # and of one beyond all trials
EXPLORING = 0.85  # the share of the budget after which every point serves the front as it is
FORESEEN = 0.02  # a typical error, as a share of the front's range, at which the models know the objectives
THRIFT = 0.6  # dividing by the whole price keeps a search among the cheapest trials


@dataclass(frozen=True)
class Turn:
    """How one point is sought. Models of few trials are too sure, and overlook whole parts of the front."""

    far: bool = False  # the reference point is beyond all trials, and not just beyond the front
    doubt: float = 1.0  # the factor on the models' standard deviations
    probing: bool = False  # only among changes of a single parameter of a front trial


PLAIN, WIDE, PROBE = Turn(), Turn(far=True), Turn(far=True, doubt=2, probing=True)
BOLD, BOLD_AND_WIDE = Turn(doubt=2.5), Turn(far=True, doubt=2.5)
# The turns that points take: while trials surprise the models, once they do not, and at the end.
SEARCHING = (PLAIN, WIDE, PROBE, BOLD, PLAIN, WIDE, PROBE, BOLD_AND_WIDE)
FILLING = (PLAIN,) * 7 + (BOLD_AND_WIDE,)
FINISHING = (Turn(doubt=1.2),)


@dataclass(frozen=True)
class EHVI(ModelBased):
    """One model per objective. In a batch, each point's prediction is believed while the next is chosen."""

    criterion: Criterion = ExpectedHypervolumeImprovement()

    def fill(self, batch: Batch, n: int) -> None:
        history = batch.history
        models, pending = batch.modeller.objectives, history.running
        # With noise the observed front is a lucky one, which no point can be expected to improve on.
        expected = batch.modeller.expected_front()
        near = batch.front(expected.max(axis=0) + NEAR * spans(expected), expected)
        far = batch.front(np.full(history.objectives, 1 + FAR), expected)
        # A reference point close to a small front would let it collapse to one end.
        small = len(expected) < 2 * history.objectives
        first, budget = len(history.taken), len(history.taken) + history.evaluations_left
        criterion = self.criterion
        if history.price:  # the price counts for less and less, since time that is left over is worth nothing
            criterion = _PerSecond(criterion, history.price, exponent=THRIFT * (1 - first / budget))
        finish = EXPLORING * budget
        foreseen = first < finish and batch.modeller.foresaw(FORESEEN * spans(expected))
        for number in range(first, first + n):
            believed = medians(models, pending)
            models, near, far = models.believing(pending), near.adding(believed), far.adding(believed)
            turns = FINISHING if number >= finish else FILLING if foreseen else SEARCHING
            turn = turns[number % len(turns)]
            predict = partial(_doubting, models, turn.doubt)
            front = far if turn.far or small else near
            # Whatever may well be beyond a limit would never be explored, however much it promised.
            pending = batch.add_best(criterion, predict, front, turn.probing, daring=turn != PLAIN)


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
