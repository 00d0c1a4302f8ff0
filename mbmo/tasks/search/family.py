"""The search within one family of learners."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mbmo.arrays import Array, Mask
from mbmo.methods import Method
from mbmo.pareto import nondominated
from mbmo.search import Proposal
from mbmo.space import Params
from mbmo.tasks.records import Family
from mbmo.tasks.search.choosing import Candidates, Choice, Outlook
from mbmo.tasks.search.coordinates import Coordinates
from mbmo.tasks.search.models import Models
from mbmo.tasks.search.observations import Observation
from mbmo.tasks.task import Task
from mbmo.trials import State

PREPARATIONS = ("scaling", "category_splits", "log_target", "balanced")  # each choice of these is tried once
KNOWN_STARTS = 3  # first trials that are taken from earlier studies
CANDIDATES = 200  # points that the method chooses among
PARENTS = 3  # the most promising trials, which exploring mutates
FIRST_CELLS = 200_000  # cells that the first trial trains on, before anything is known of the time
MAX_FIRST_ROWS = 1000
TRUST = 0.7  # the share of the gain that the power law predicts which is counted on
MAX_EXTRAPOLATION = 2.5  # the factors of e in rows that the power law is followed for
EXPLORING_LONGER = 2  # an exploring trial may take so many times the time of the usual rounds or epochs
MAX_LONGER = 5  # the same for a promotion
LENGTHENING = 100  # trials of a family, after which both of these have doubled
MIN_PROMOTION = 0.08  # the least rise in fidelity for which a configuration is worth another trial
MIN_PROGRESS = 0.3  # the least gain that counts as progress, in standard errors


class FamilySearch:
    """Proposes one family's trials. It starts with its own among the `known` configurations, best first.

    The `seconds` of a proposal are those that the trial is expected to take.
    """

    def __init__(self, task: Task, family: Family, method: Method, known: Sequence[Params]) -> None:
        self.family, self._task, self._method = family, task, method
        learners = [each for each in task.learners if each.family is family]
        self._coordinates = coordinates = Coordinates(task, learners)
        self.starts = [*coordinates.adopted(known, KNOWN_STARTS), *map(coordinates.start, family.starts)]
        self.observations: dict[int, Observation] = {}  # by trial, in the order of their ends
        self.proposed: dict[int, Params] = {}  # by trial, including the running ones
        self._first, self._fitted, self._is_stale = self.starts[0], Models(coordinates), True
        self._memories: dict[str, dict[Any, Any]] = {"exploring": {}, "filling": {}}  # for the method

    def observe(self, observation: Observation) -> None:
        self.observations.pop(observation.trial.number, None)
        self.observations[observation.trial.number] = observation
        self._is_stale = True

    @property
    def best(self) -> Observation:
        return min(self.observations.values(), key=lambda each: each.loss)

    @property
    def trials_since_progress(self) -> int:
        lowest = self.best.loss + MIN_PROGRESS * self.best.noise
        return len(self.observations) - next(
            n for n, each in enumerate(self.observations.values(), 1) if each.loss <= lowest
        )

    def projected_loss(self, seconds: float, trust: float) -> float:
        """The lowest loss, carried part of the way along the power law to the rows that this time allows."""
        models = self._models
        more = models.rows_to_come(models.points[[models.losses.argmin()]], seconds)[0]
        return float(models.losses.min() + trust * models.loss_slope * max(more, 0))

    def first(self, now: Outlook) -> Proposal:
        """A proposal for a family without results. It is on few rows, since nothing is known of the time yet."""
        coordinates = self._coordinates
        point = coordinates.mutations(self._first[None], 1, now.rng)[0] if self.proposed else self._first
        return Proposal(self._on_few_rows(point, 1), seconds=now.seconds)

    def exploring(self, now: Outlook) -> Proposal:
        """A new configuration that may be the best in the longest trial, at the fidelity that the time allows.

        First come the starts and each way to prepare the data. Then the method trades the loss in the longest
        trial against the cost, of which the leader's is low enough.
        """
        coordinates, models = self._coordinates, self._models
        parents = self._parents(now, EXPLORING_LONGER)
        fidelity = (
            models.within(self._first[None], now.seconds, EXPLORING_LONGER) if self.starts else parents
        )[0]
        untried = self._untried(parents[0], PREPARATIONS)
        while due := self.starts or untried:
            if self._are_new(point := coordinates.at_fidelity_of(due.pop(0)[None], fidelity)):
                return self._proposal(point[0])
        count = min(CANDIDATES, 4 * len(self.observations))  # a young model is no guide, and prefers extremes
        mutations = coordinates.mutations(np.vstack([parents[:1], parents]), count, now.rng)
        candidates, _ = self._feasible(coordinates.at_fidelity_of(mutations, fidelity), 3 * now.seconds)
        losses = models.losses + models.loss_slope * models.rows_to_come(models.points, now.longest)
        costs = models.costs_at(fidelity)
        choice = Choice(Candidates(candidates), models.points, np.c_[losses, costs], costs[losses.argmin()])
        return self._proposal(coordinates.at_fidelity_of(self._chosen(choice, "exploring", now), fidelity)[0])

    def promotion(self, now: Outlook) -> Proposal | None:
        """The most promising configuration at the fidelity that the time allows, unless it has had that."""
        coordinates, models = self._coordinates, self._models
        point = self._parents(now, MAX_LONGER)[:1]
        is_same = (abs(coordinates.at_fidelity_of(models.points, point[0]) - point) <= 0.02).all(axis=1)
        is_as_high = coordinates.fidelity(models.points) > coordinates.fidelity(point) - MIN_PROMOTION
        for row in np.flatnonzero(is_same & is_as_high):
            earlier = models.observations[row]
            if resumed := self.resumption(earlier, now):
                return resumed
            if not (earlier.was_cut_short and now.seconds > 2 * earlier.seconds):
                return None
        return self._proposal(point[0])

    def resumption(self, earlier: Observation, now: Outlook) -> Proposal | None:
        """A proposal to resume a paused trial, or None if it is not paused or there is no time.

        The time must suffice for a stage, and with several folds also for training the model to test.
        """
        needed = earlier.seconds * (1 / 3 if len(self._task.split.folds) == 1 else 1)
        if earlier.trial.state == State.PAUSED and now.seconds > needed:
            return Proposal(earlier.trial, seconds=min(earlier.seconds, now.seconds))
        return None

    @property
    def has_untried_learners(self) -> bool:
        return bool(self._untried(self._first, ("solver",)))

    def filling(self, now: Outlook, rivals: Array, overhead: float) -> Proposal:
        """The method's choice for the front, by its gain per second, once each of the learners has had a trial.

        `rivals` (p, 2) has the front's losses and the logarithms of its costs.
        """
        coordinates, models = self._coordinates, self._models
        leader, values = models.points[models.losses.argmin()], np.c_[np.exp(models.losses), models.costs]
        if untried := self._untried(leader, ("solver",)):
            return Proposal(self._on_few_rows(untried[0], 0.2), seconds=overhead)
        parents = models.points[nondominated(values)]
        # What is best on many rows tends to be good on few.
        parents = np.vstack([parents, coordinates.at_fidelity_of(leader, parents)])
        points = np.vstack([parents, coordinates.mutations(parents, CANDIDATES, now.rng)])[:CANDIDATES]
        shifts = now.rng.normal(0, 0.8, CANDIDATES) * (now.rng.random(CANDIDATES) < 0.7)
        points = coordinates.with_log_rows(points, coordinates.log_rows(points) + shifts)
        points, seconds = self._feasible(points, 1.5 * now.seconds)
        enough = math.log(self._task.cost.objective.enough or math.ulp(0))
        choice = Choice(Candidates(points, seconds + overhead), models.points, values, enough, rivals)
        point = self._chosen(choice, "filling", now)
        is_too_slow = models.seconds(point)[0] > 2 * seconds.max()  # as a point of random search may be
        return self._proposal((models.within(point, now.seconds, 1) if is_too_slow else point)[0])

    @property
    def _models(self) -> Models:
        if self._is_stale:
            self._fitted.fit(list(self.observations.values()))
            self._is_stale = False
        return self._fitted

    def _parents(self, now: Outlook, longer: float) -> Array:
        """The points that promise most for the longest trial, at the fidelity that the time now allows."""
        models = self._models
        more = np.minimum(models.rows_to_come(models.points, now.longest), MAX_EXTRAPOLATION)
        losses = models.losses + TRUST * models.loss_slope * more
        # A long search gains more from lower learning rates.
        longer *= 1 + len(self.observations) / LENGTHENING
        return models.within(models.points[losses.argsort()[:PARENTS]], now.seconds, longer)

    def _feasible(self, points: Array, max_seconds: float) -> tuple[Array, Array]:
        """The new points that fit into the time, or else the quickest; and their seconds."""
        is_new = self._are_new(points)
        points = points[is_new | ~is_new.any()]
        seconds = self._models.seconds(points)
        fits = seconds <= max(max_seconds, seconds.min())
        return points[fits], seconds[fits]

    def _chosen(self, choice: Choice, purpose: str, now: Outlook) -> Array:
        """The method's point, as a batch of one."""
        running = self._coordinates.encode(
            [p for n, p in self.proposed.items() if n not in self.observations]
        )
        return choice.made_by(self._method, self._coordinates.space, running, self._memories[purpose], now)[
            None
        ]

    def _proposal(self, point: Array) -> Proposal:
        return Proposal(self._coordinates.decode(point), seconds=float(self._models.seconds(point[None])[0]))

    def _are_new(self, points: Array) -> Mask:
        return self._coordinates.are_new(points, self._coordinates.encode(list(self.proposed.values())))

    def _untried(self, point: Array, names: tuple[str, ...]) -> list[Array]:
        """Copies of the point, one for each choice of these parameters that no trial has had."""
        coordinates, found = self._coordinates, []
        for name in names:
            for choice in coordinates.choices(name):
                if all(each.get(name) != choice for each in self.proposed.values()):
                    changed, j = point.copy(), coordinates.column[name]
                    changed[j] = coordinates.start({name: choice})[j]
                    found += [changed] if name in coordinates.decode(changed) else []
        return found

    def _on_few_rows(self, point: Array, share: float) -> Params:
        split, classes = self._task.split, self._task.problem.classes
        width = max(split.X.size / len(split.y), 1) * max(len(classes) / 2, 1)
        rows = share * min(FIRST_CELLS / width, MAX_FIRST_ROWS)
        return self._coordinates.decode(self._coordinates.with_log_rows(point[None], math.log(rows))[0])
