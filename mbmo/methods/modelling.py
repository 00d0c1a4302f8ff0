"""Fitting surrogates to a history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from mbmo.arrays import Array, Indices, Mask
from mbmo.infill import Mean, Predictions
from mbmo.methods.fitting import INACCURATE, Fitter, Target
from mbmo.methods.history import History
from mbmo.pareto import nondominated, ranks
from mbmo.space import Space
from mbmo.surrogates import GaussianProcess, Model, Surrogate

MAX_ROWS = 500  # of each kind of trial: beyond this, a proposal's time no longer grows with the study
MAX_BELIEVED = 300  # points at once, the newest: by then they leave little variance wherever the search looks
SECONDS_ROWS = 60  # rows for the model of seconds, which follow the parameters so simply that few will do
RECENT = 8  # the number of newest trials that the models are tested on

Condition = tuple[Model, float]  # a model, and the bound that it should stay below


@dataclass(frozen=True)
class ObjectiveModels:
    """One model per objective."""

    space: Space
    members: Sequence[Model]
    inflation: float = 1.0  # the factor on their standard deviations
    max_believed: int = MAX_BELIEVED

    def predict(self, points: Array) -> Predictions:
        features = self.space.features(points)
        return [model.predict(features).widened(self.inflation) for model in self.members]

    def believing(self, points: Array) -> "ObjectiveModels":
        features = self.space.features(points[-self.max_believed :])
        return replace(self, members=[model.believing(features) for model in self.members])

    def widened(self, inflation: float) -> "ObjectiveModels":
        return replace(self, inflation=inflation)


class Modeller:
    """Fits each model of one proposal once, when it is first needed."""

    def __init__(self, history: History, surrogate: Surrogate, rng: np.random.Generator) -> None:
        self._history, self._surrogate, self._rng = history, surrogate, rng
        self._fitter = Fitter(history, surrogate, rng)
        self._rows = self._informative_rows()
        self._features = history.space.features(history.points[self._rows])
        self._by_objective: dict[int, Model] = {}

    @cached_property
    def objectives(self) -> ObjectiveModels:
        return self._beyond_failures([self._objective(j) for j in range(self._history.objectives)])

    def expected_front(self) -> Array:
        """The front (p, m) of the models' medians at the trials that are feasible, or else come closest."""
        history = self._history
        rows = np.union1d(history.best, self._rows[history.feasible[self._rows]])
        medians = Mean().bounds(self.objectives.predict(history.points[rows]))
        return medians[nondominated(np.maximum(medians, history.enough))]

    def worst(self) -> Array:
        """The worst values (m,) among all trials and the predictions for the front at the highest fidelity."""
        history = self._history
        if not history.space.fidelities.any():
            return np.ones(history.objectives)
        whole = np.where(history.space.fidelities, history.space.top, history.points[history.best])
        return np.asarray(
            Mean().bounds(self.objectives.predict(history.space.snap(whole))).max(axis=0, initial=1)
        )

    @property
    def is_inaccurate(self) -> bool:
        """Whether the last test found the models poor. They then get more work."""
        return bool(self._history.memory.get(INACCURATE))

    @is_inaccurate.setter
    def is_inaccurate(self, verdict: bool) -> None:
        self._history.memory[INACCURATE] = verdict

    def predicts_recent(self, tolerances: Array) -> bool:
        """Whether models of the older results predict most of the newest ones within the tolerances (m,)."""
        if len(self._rows) < 2 * RECENT:
            return False
        X, values = self._features, self._history.values[self._rows]
        earlier = [self._objective(j).refitted(X[:-RECENT], y[:-RECENT]) for j, y in enumerate(values.T)]
        errors = Mean().bounds([model.predict(X[-RECENT:]) for model in earlier]) - values[-RECENT:]
        return bool((abs(errors) < tolerances).all(axis=1).mean() > 0.5)

    def without(self, rows: Mask) -> ObjectiveModels:
        """The objectives' models as they would be without these rows (n,) of the history."""
        kept = self._rows[~rows[self._rows]]
        X, values = self._history.space.features(self._history.points[kept]), self._history.values[kept]
        return ObjectiveModels(
            self._history.space, [self._objective(j).refitted(X, y) for j, y in enumerate(values.T)]
        )

    def scalarised(self, values: Array, at_least: Array) -> ObjectiveModels:
        """A model of the values (n,) at the ok trials, with the lower bounds `at_least` (t,) at the timeouts."""
        history = self._history
        noise = 0 if history.noise is None else history.noise.mean()
        target = Target("scalarised", None, noise, tuple(range(history.objectives)), is_changing=True)
        return self._beyond_failures([self._fit(target, values, at_least)])

    def seconds(self, points: Array, predictions: Predictions | None = None) -> Array:
        """A cautious estimate (k,) of the training time. It reuses the objectives' `predictions`, if given."""
        cost = self._history.cost
        assert cost
        if cost.objective is None:
            return cost.seconds(self._seconds.predict(self._history.space.features(points)).quantile(1))
        return cost.seconds((predictions or self.objectives.predict(points))[cost.objective].quantile(1))

    @cached_property
    def _seconds(self) -> Model:
        assert self._history.cost and self._history.cost.observed is not None
        rows = self._rows[np.linspace(0, len(self._rows) - 1, min(len(self._rows), SECONDS_ROWS)).astype(int)]
        X = self._history.space.features(self._history.points[rows])
        return self._fitter.fit(
            Target("seconds", lambda study: study.seconds),
            self._surrogate,
            X,
            self._history.cost.observed[rows],
        )

    def feasibility(self, points: Array, exploring: bool = False) -> Array:
        """The probability (k,) that a point gives a result, and one within the limits and constraints.

        `exploring` leaves out the limits that a trial can pass and still give its result.
        """
        probability = np.ones(len(points))
        if conditions := self._hazards if exploring else self._hazards + self._harmless_limits:
            features = self._history.space.features(points)
            for model, bound in conditions:
                probability *= ndtr(model.predict(features).z_score(bound))
        return probability

    @cached_property
    def _harmless_limits(self) -> list[Condition]:
        return self._broken_limits(~self._history.stopping)

    @cached_property
    def _hazards(self) -> list[Condition]:
        """The conditions for timeouts, constraints and failures, as far as each has occurred at least once."""
        history = self._history
        conditions = self._broken_limits(history.stopping)
        for j in np.flatnonzero((history.violations > 0).any(axis=0)):
            conditions.append((self._constraint(int(j)), 0.0))
        if len(history.failed):
            features = np.vstack([self._features, history.space.features(history.failed[-MAX_ROWS:])])
            failed = (np.arange(len(features)) >= len(self._features)).astype(float)
            classifier = GaussianProcess(warp_inputs=False, warp_output=False)
            model = self._fitter.fit(
                Target("failure", lambda study: study.failed), classifier, features, failed
            )
            conditions.append((model, 0.5))
        return conditions

    def _constraint(self, j: int) -> Model:
        target = Target(f"constraint {j}", lambda study: study.violations[:, j])
        return self._fit(target, self._history.violations[:, j])

    def _broken_limits(self, objectives: Mask) -> list[Condition]:
        history = self._history
        broken = (history.values > history.limits).any(axis=0) | np.isfinite(history.at_least).any(axis=0)
        broken &= objectives & np.isfinite(history.limits)
        return [(self._objective(int(j)), history.limits[j]) for j in np.flatnonzero(broken)]

    def _objective(self, j: int) -> Model:
        if j not in self._by_objective:
            history = self._history
            noise = 0 if history.noise is None else history.noise[j]
            target = Target(f"objective {j}", lambda study: study.values[:, j], noise, (j,))
            self._by_objective[j] = self._fit(target, history.values[:, j], history.at_least[:, j])
        return self._by_objective[j]

    def _fit(self, target: Target, values: Array, at_least: Array | None = None) -> Model:
        model = self._fitter.fit(target, self._surrogate, self._features, values[self._rows])
        if at_least is None or not np.isfinite(at_least).any():
            return model
        # A timeout enters at the value that the finished trials suggest, given its lower bound.
        bounded = np.flatnonzero(np.isfinite(at_least))[-MAX_ROWS:]
        features = self._history.space.features(self._history.timed_out[bounded])
        X, y = np.vstack([model.X, features]), np.r_[model.y, model.impute(features, at_least[bounded])]
        return self._fitter.fit(replace(target, name=f"{target.name} with timeouts"), self._surrogate, X, y)

    def _beyond_failures(self, members: list[Model]) -> ObjectiveModels:
        """Remove the variance at failed points, which never get a result and would keep attracting the search."""
        models = ObjectiveModels(self._history.space, members).believing(self._history.failed)
        return replace(models, max_believed=self._affordable(MAX_BELIEVED))

    def _informative_rows(self) -> Indices:
        """The rows to fit to. A long study keeps its newest, those nearest the front, and a sample of the rest."""
        rows = self._history.modelled
        n, most = len(rows), self._affordable(MAX_ROWS)
        if n <= most:
            return rows
        priority = ranks(self._history.values[rows]) + self._rng.random(n)
        priority[self._rng.choice(n, most // 4, replace=False)] = -1
        priority[-most // 4 :] = -1
        return rows[np.sort(np.argsort(priority)[:most])]

    def _affordable(self, rows: int) -> int:
        """The number of rows, cut by up to half for short trials. A prediction's time grows with its square."""
        return round(rows * (1 + self._history.effort) / 2)
