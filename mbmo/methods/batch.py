"""What the model-based methods share: their parts, and the search for one new point after another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from mbmo.arrays import Array, Mask
from mbmo.errors import InputError, require, require_methods
from mbmo.infill import EI, LCB, BulkSearch, Criterion, Front, InfillOptimizer, Mean, Predictions, Score
from mbmo.methods.history import History
from mbmo.methods.modelling import Modeller, ObjectiveModels
from mbmo.pareto import nondominated
from mbmo.surrogates import GaussianProcess, Surrogate, check_surrogate

# Two scores far below any criterion's.
RISKY = -1e6  # of a point that is likely infeasible; such points rank by their probability of feasibility
REPEAT = -1e12  # of a point that is already taken, which is the last resort
EFFORT_DECAY = 0.7  # the search for a batch's k-th point does k^-0.7 of the work for its first
MIN_EFFORT = 0.025  # the least share of the optimiser's search that a point gets
HURRIED = 0.25  # the share of the work that is left at a `History.effort` of 0
THOROUGH = 4  # points of a batch that get the whole search, while a part of the front may be undiscovered
MAX_FRONT_POINTS = 1000  # a larger front is sampled down to this size


@dataclass(frozen=True)
class ModelBased:
    """A method made of a criterion, a surrogate and an infill optimiser."""

    criterion: Criterion = EI()
    surrogate: Surrogate = field(default_factory=GaussianProcess)
    optimizer: InfillOptimizer = BulkSearch()
    unsuitable: ClassVar[tuple[type, ...]] = ()  # criteria that it cannot use with several objectives

    def __post_init__(self) -> None:
        require_methods("criterion", self.criterion, "score")
        check_surrogate(self.surrogate)
        require_methods("optimizer", self.optimizer, "search")

    def check_for_several_objectives(self) -> None:
        """Refuse parts that would fail only once the initial design has been paid for."""
        if isinstance(self.criterion, self.unsuitable):
            raise InputError(
                f"{type(self).__name__} needs a criterion of all objectives at once, and {self.criterion} "
                "judges one at a time: use it with ParEGO or MSPOT"
            )

    def propose(self, history: History, n: int, rng: np.random.Generator) -> Array:
        """Fit the models and choose n new points (n, d). The arguments are those of `Method.propose`."""
        batch = Batch(self, history, rng)
        if history.objectives == 1:
            self.fill_for_one_objective(batch, n)
        else:
            self.fill(batch, n)
        return batch.points

    def fill(self, batch: "Batch", n: int) -> None:
        """Add n points for two or more objectives."""
        raise NotImplementedError

    def fill_for_one_objective(self, batch: "Batch", n: int) -> None:
        """Ordinary EGO, which takes the prediction for a pending point as its result (the kriging believer)."""
        # A default that was chosen for several objectives explores too little in one.
        criterion = EI() if self.criterion == type(self).criterion else self.criterion
        models, pending = batch.modeller.objectives, batch.history.running
        front = batch.front(reference=np.array([2.0]))
        for _ in range(n):
            models, front = models.believing(pending), front.adding(medians(models, pending))
            pending = batch.add_best(criterion, models.predict, front, per_second=batch.history.is_stepped)


class Batch:
    """The points of one proposal, as they are chosen."""

    def __init__(self, method: ModelBased, history: History, rng: np.random.Generator) -> None:
        self.history, self.rng = history, rng
        self.modeller = Modeller(history, method.surrogate, rng)
        self.points: Array = np.empty((0, history.space.dimension))
        self._optimizer = method.optimizer
        self._taken = np.sort(history.taken)
        self._full_effort_at = 0  # the last point of the batch that got the whole search

    def restore_effort(self) -> None:
        """Give the next point the whole search again, as if it were the first."""
        self._full_effort_at = len(self.points)

    def front(self, reference: Array, values: Array | None = None) -> Front:
        """The front of `values`, or the observed one. While no trial is feasible, any that is improves it."""
        history = self.history
        reference = np.minimum(reference, history.limits)
        values = history.values[history.best] if values is None else values
        values = values if history.feasible.any() else reference[None]
        values = values if history.rivals is None else np.vstack([values, history.rivals])
        if len(values) > MAX_FRONT_POINTS:
            values = self.rng.choice(values, MAX_FRONT_POINTS, replace=False)
        return Front(
            values[nondominated(values)], reference, history.evaluations_left, self.rng, history.enough
        )

    def search(self, score: Score, probing: bool = False, exploring: bool = False) -> Array:
        """The allowed points (p, d) that are best by the score, among those that are new and likely to succeed.

        `probing` looks first at changes of one parameter of a front trial, if the optimiser can.
        `exploring` leaves the objectives' limits to the score, unless they would stop the trial.
        """
        space, optimizer = self.history.space, self._optimizer
        # The batch's earlier points are good places to start from, which makes up for searching less.
        starts = self.history.points[self.history.best]
        if not probing:
            starts = np.vstack([starts, self.points])
        if hasattr(optimizer, "lighter"):
            optimizer = optimizer.lighter(self._share_of_work())
        # Drawn afresh each time, so that a region is tried the less often, the less likely it is feasible.
        min_feasibility = 0.95 * np.sqrt(self.rng.random())

        def guarded(points: Array) -> Array:
            points = self.legal(points)
            scores, probability = (
                np.array(score(points), dtype=float),
                self.modeller.feasibility(points, exploring),
            )
            if (risky := probability < min_feasibility).any():
                scores[risky] = RISKY + np.log(probability[risky, None] + 1e-300)
            scores[self._is_taken(points) | ~np.isfinite(scores).all(axis=1)] = REPEAT
            return scores

        if probing and hasattr(optimizer, "probe"):
            found = optimizer.probe(guarded, space, starts, self.rng)
            if guarded(found).max() > RISKY:
                return self.legal(found)
        return self.legal(np.atleast_2d(optimizer.search(guarded, space, starts, self.rng)))

    def legal(self, points: Array) -> Array:
        """The nearest points (k, d) that may be proposed."""
        history, space = self.history, self.history.space
        if history.aims_at_the_top and space.fidelities.any():
            points = np.where(space.fidelities, space.top, points)
        points = space.snap(points)
        return history.allowed.repaired(points) if history.allowed else points

    def add(self, point: Array) -> Array:
        """Add the point (d,) to the batch, and return it as an array (1, d)."""
        self.points = np.vstack([self.points, point])
        self._taken = np.sort(np.append(self._taken, self.history.keys(point[None])))
        return point[None]

    def add_best(
        self,
        criterion: Criterion,
        predict: Callable[[Array], Predictions],
        front: Front,
        probing: bool = False,
        exploring: bool = False,
        per_second: bool = False,
    ) -> Array:
        """Add the point that is best by the criterion, and return it as an array (1, d).

        With `per_second` and a time budget, a gain is divided by a power of the predicted seconds.
        """
        cost, exponent = self.history.cost, self.history.cost_exponent

        def score(points: Array) -> Array:
            predictions = predict(points)
            gains = judged(criterion, predictions, front)
            if per_second and cost:
                seconds = cost.overhead + self.modeller.seconds(points, predictions)
                gains = np.where(gains > 0, gains / seconds**exponent, gains)
            return gains[:, None]

        best = self.search(score, probing, exploring)
        return self.add(best[0])

    def _share_of_work(self) -> float:
        """How much of the optimiser's search the next point gets."""
        share = HURRIED + (1 - HURRIED) * self.history.effort
        if self.modeller.is_inaccurate and len(self.points) < THOROUGH:
            return share
        position = 1 + len(self.points) - self._full_effort_at
        return float(max(MIN_EFFORT, share * position**-EFFORT_DECAY))

    def _is_taken(self, points: Array) -> Mask:
        keys = self.history.keys(points)
        if not len(self._taken):
            return np.zeros(len(keys), dtype=bool)
        return np.asarray(self._taken.take(self._taken.searchsorted(keys), mode="clip") == keys)


def judged(criterion: Criterion, predictions: Predictions, front: Front) -> Array:
    scores = np.asarray(criterion.score(predictions, front), dtype=float)
    expected = predictions[0].location.shape
    require(scores.shape == expected, "the shape of a criterion's scores", str(expected), scores.shape)
    return scores


def medians(models: ObjectiveModels, points: Array) -> Array:
    """The predicted values (k, m) that stand in for the results of pending points (k, d)."""
    return bounds(Mean(), models, points)


def bounds(bound: LCB, models: ObjectiveModels, points: Array) -> Array:
    return bound.bounds(models.predict(points)) if len(points) else np.empty((0, len(models.members)))
