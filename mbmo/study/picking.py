"""Choosing one trial of a front."""

from collections.abc import Mapping
from dataclasses import dataclass

from mbmo.errors import InputError, is_number, listing, require
from mbmo.pareto.knee import knee
from mbmo.trials import Goals, Trial


@dataclass(frozen=True)
class Rule:
    """`Results.pick` explains the fields."""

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

    def pick(self, front: list[Trial]) -> Trial:
        if not front:
            raise InputError("there is nothing to pick: no trial is on the front")
        signs = {name: objective.sign for name, objective in self.goals.objectives.items()}
        front = self._meeting(
            {name: signs[name] * limit for name, limit in (self.limits or {}).items()}, front
        )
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
