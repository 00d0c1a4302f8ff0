"""The front, and choosing one trial of it. With noise, both go by the estimates of the trials' values."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from mbmo.errors import InputError, is_number, listing, require
from mbmo.pareto import nondominated
from mbmo.pareto.knee import knee
from mbmo.trials import Goals, Trial

ByNumber = Mapping[int, dict[str, float]]


def estimate_of(trial: Trial, estimates: ByNumber) -> dict[str, float]:
    """The values that a trial is judged by: a model's for a noisy study, and smoothed ones on a noisy curve."""
    return estimates.get(trial.number) or trial.values | trial.smoothed


def front_of(results: list[Trial], goals: Goals, estimates: ByNumber) -> list[Trial]:
    trials = [trial for trial in results if goals.accepts(trial)]
    if estimates:
        trials = _unbeaten_by_baselines(trials, goals)
        trials = [trial for trial in trials if goals.accepts(_estimated(trial, estimates))] or trials
    values = goals.minimised([estimate_of(trial, estimates) for trial in trials])
    rows = np.flatnonzero(nondominated(values))
    return [trials[row] for row in rows[np.argsort(values[rows, 0], kind="stable")]]


def _unbeaten_by_baselines(trials: list[Trial], goals: Goals) -> list[Trial]:
    """The trials that no baseline dominates as measured. No model may put a worse trial in a baseline's place."""
    values = goals.minimised([trial.values for trial in trials])
    beaten = np.zeros(len(trials), dtype=bool)
    for baseline in values[[row for row, trial in enumerate(trials) if trial.baseline]]:
        beaten |= (baseline <= values).all(axis=1) & (baseline < values).any(axis=1)
    return [trials[row] for row in np.flatnonzero(~beaten)]


def _estimated(trial: Trial, estimates: ByNumber) -> Trial:
    return replace(trial, values=estimate_of(trial, estimates))


@dataclass(frozen=True)
class Rule:
    """The arguments of `Results.pick`."""

    goals: Goals
    objective: str | None = None
    within: Mapping[str, float] | None = None
    limits: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        names = self.goals.objectives.keys()
        accepted = f"one of {listing(names)}, or None for the knee"
        require(self.objective in (None, *names), "the objective to pick by", accepted, self.objective)
        for name, given in (("within", self.within or {}), ("limits", self.limits or {})):
            legal = (
                isinstance(given, Mapping) and given.keys() <= names and all(map(is_number, given.values()))
            )
            require(legal, name, f"a dict of numbers whose keys are among {listing(names)}", given)
        require(min((self.within or {}).values(), default=0) >= 0, "within", "at least 0", self.within)

    def pick(self, front: list[Trial], estimates: ByNumber) -> Trial:
        if not front:
            raise InputError("there is nothing to pick: no trial is on the front")
        signs = {name: objective.sign for name, objective in self.goals.objectives.items()}
        limits = {name: signs[name] * limit for name, limit in (self.limits or {}).items()}
        front = self._meeting(limits, front)
        if not (estimates or any(trial.smoothed for trial in front)):
            return self._preferred(front)
        # What was measured always meets the limits, and so does the estimate if that can be had.
        estimated = [_estimated(trial, estimates) for trial in front]
        with suppress(InputError):
            estimated = self._meeting(limits, estimated)
        chosen = self._preferred(estimated)
        return next(trial for trial in front if (trial.number, trial.step) == (chosen.number, chosen.step))

    def _preferred(self, front: list[Trial]) -> Trial:
        gaps = (self.within or {}).items()
        bounds = {name: self._loss(self._best(front, name), name) + gap for name, gap in gaps}
        front = self._meeting(bounds, front)
        if self.objective is None:
            return front[knee(self.goals.minimised([trial.values for trial in front]))]
        return self._best(front, self.objective)

    def _meeting(self, bounds: Mapping[str, float], trials: list[Trial]) -> list[Trial]:
        # A difference that equals the tolerance on paper can exceed it by a rounding error.
        bounds = {name: bound + 1e-12 * abs(bound) for name, bound in bounds.items()}
        chosen = [
            trial for trial in trials if all(self._loss(trial, name) <= bounds[name] for name in bounds)
        ]
        if not chosen:
            best = {name: self._best(trials, name).values[name] for name in bounds}
            raise InputError(f"no trial of the front meets the bounds; the best values are {best}")
        return chosen

    def _best(self, trials: list[Trial], name: str) -> Trial:
        return min(trials, key=lambda trial: self._loss(trial, name))

    def _loss(self, trial: Trial, name: str) -> float:
        return self.goals.objectives[name].sign * trial.values[name]
