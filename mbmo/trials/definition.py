"""What a study is, as its journal states it."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from mbmo.errors import InputError, require, require_count
from mbmo.space import Space
from mbmo.trials.goals import Goals, Objective
from mbmo.trials.journal import Record
from mbmo.trials.trial import plain


@dataclass(frozen=True)
class Training:
    """How a study's trainings may be cut short. `tune` describes the fields."""

    max_steps: int | None = None
    min_steps: int | None = None
    resumable: bool = False
    partial_results: bool | None = None

    def __post_init__(self) -> None:
        for name in ("max_steps", "min_steps"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        fits = (self.min_steps or 0) <= (self.max_steps or math.inf)
        require(fits, "min_steps", f"at most max_steps ({self.max_steps})", self.min_steps)
        require(self.resumable in (True, False), "resumable", "True or False", self.resumable)
        given = self.partial_results
        require(given in (True, False, None), "partial_results", "True, False or None", given)


@dataclass(frozen=True)
class Definition:
    space: Space
    goals: Goals
    fingerprint: Mapping[str, Any]  # whatever else the results depend on
    training: Training = Training()

    @classmethod
    def described_by(cls, record: Record) -> Self:
        objectives = {name: Objective(**fields) for name, fields in record["objectives"].items()}
        goals = Goals(objectives, record["constraints"])
        training = Training(**record.get("training", {}))
        return cls(Space.described_by(record["space"]), goals, record["fingerprint"], training)

    def describe(self) -> Record:
        constraints = self.goals.constraints.items()
        description = {
            "space": self.space.describe(),
            "objectives": {name: asdict(objective) for name, objective in self.goals.objectives.items()},
            "constraints": {
                name: [b if math.isfinite(b) else None for b in pair] for name, pair in constraints
            },
            "fingerprint": self.fingerprint,
            "training": asdict(self.training),
        }
        return dict(plain(description))

    def check_comparable(self, earlier: Record) -> None:
        """Refuse results that were recorded under a description which they cannot be carried over from.

        Otherwise the space learns to read the choices of that description.
        """
        old = {name: objective["direction"] for name, objective in earlier["objectives"].items()}
        new = {name: objective.direction for name, objective in self.goals.objectives.items()}
        if old != new:
            raise InputError(f"its objectives are {old}, not {new}")
        fingerprint = plain(self.fingerprint)
        for name in earlier["fingerprint"] | fingerprint:
            was, now = earlier["fingerprint"].get(name), fingerprint.get(name)
            if was != now:
                raise InputError(f"its results are for other {name} ({was}, now {now})")
        self.space.recognise(earlier["space"])
