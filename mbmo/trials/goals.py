"""What a study wants of its results, and the boundary between the user's units and minimised values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from mbmo.arrays import Array, Mask
from mbmo.errors import InputError, is_number, listing, require
from mbmo.trials.trial import Trial

Bounds = tuple[float | None, float | None]

MAX_OBJECTIVES = 20


@dataclass(frozen=True)
class Objective:
    """An objective with further options. Without any, `"min"` or `"max"` will do instead.

    Parameters
    ----------
    direction : {"min", "max"}, default="min"
        Whether lower or higher values are better.
    log : bool, default=False
        Whether ratios matter instead of differences. The models and the hypervolume then use log₁₀ of the value,
        and a negative value fails the trial. Zero counts as half the smallest positive value, and at most 0.5.
    cost : bool, default=False
        Whether this is the trial's time in seconds. The search then takes a timeout as a lower bound for it, and
        uses it to plan a time budget. At most one objective can be the cost, and it must be minimised.
    limit : float, default=None
        The worst acceptable value. Worse trials are kept and modelled, but are not on the front.
    enough : float, default=None
        A value that the search does not try to improve on. Better trials still count on the front.

    Examples
    --------
    >>> import mbmo
    >>> objectives = {"accuracy": "max", "seconds": mbmo.Objective(log=True, cost=True, limit=60)}
    """

    direction: str = "min"
    _: KW_ONLY
    log: bool = False
    cost: bool = False
    limit: float | None = None
    enough: float | None = None

    def __post_init__(self) -> None:
        require(
            self.direction in ("min", "max"), "an objective's direction", "'min' or 'max'", self.direction
        )
        require(not self.cost or self.direction == "min", "a cost's direction", "'min'", self.direction)
        for name, value in (("limit", self.limit), ("enough", self.enough)):
            accepted = "a finite number, positive on a log scale"
            legal = value is None or (is_number(value) and (value > 0 or not self.log))
            require(legal, f"an objective's {name}", accepted, value)
        if self.limit is not None and self.enough is not None:
            better = self.sign * (self.enough - self.limit) < 0
            require(better, "an objective's enough", f"better than its limit ({self.limit})", self.enough)

    @property
    def sign(self) -> int:
        return 1 if self.direction == "min" else -1


class Goals:
    """The objectives and constraints of a study."""

    def __init__(
        self, objectives: Mapping[str, Objective | str], constraints: Mapping[str, Bounds] | None = None
    ) -> None:
        example = "a dict such as {'error': 'min', 'seconds': 'min'}"
        require(isinstance(objectives, Mapping) and objectives, "objectives", example, objectives)
        count = len(objectives)
        require(count <= MAX_OBJECTIVES, "the number of objectives", f"at most {MAX_OBJECTIVES}", count)
        self.objectives = {name: _read_objective(name, given) for name, given in objectives.items()}
        costs = [name for name, objective in self.objectives.items() if objective.cost]
        require(len(costs) <= 1, "cost=True", "on at most one objective", costs)
        self.cost = costs[0] if costs else None
        self.main = min(self.objectives, key=lambda name: name == self.cost)  # the first that is no cost

        constraints = {} if constraints is None else constraints
        example = "a dict such as {'memory': (None, 2e9)}"
        require(isinstance(constraints, Mapping), "constraints", example, constraints)
        self.constraints = {name: _read_bounds(name, given) for name, given in constraints.items()}
        for name in self.constraints.keys() & self.objectives.keys():
            raise InputError(f"constraint {name!r} is an objective; bound it with Objective(limit=...)")
        self.names = [*self.objectives, *self.constraints]  # what a result must have

    def read(self, returned: Any, subject: str = "the objective's result") -> dict[str, Any]:
        """What an objective returned, by name. One objective may be returned as a bare number."""
        if len(self.objectives) == 1 and isinstance(returned, int | float):
            returned = dict.fromkeys(self.objectives, returned)
        if not (isinstance(returned, dict) and all(name in returned for name in self.names)):
            raise InputError(f"{subject} must be a dict with {listing(self.names)}; got {returned!r}")
        return dict(returned)

    def fault(self, result: Mapping[str, Any]) -> str:
        """Why a result cannot be used, or "" if it can."""
        for name in self.names:
            if not is_number(result[name]):
                return f"{name} is {result[name]!r}, not a finite number"
            if name in self.objectives and self.objectives[name].log and result[name] < 0:
                return f"{name} is {result[name]!r}, which has no logarithm"
        return ""

    def accepts(self, trial: Trial) -> bool:
        """Whether the trial has values, is allowed, and is within every limit and constraint."""
        return (
            bool(trial.values)
            and not trial.forbidden
            and all(
                objective.limit is None or objective.sign * (trial.values[name] - objective.limit) <= 0
                for name, objective in self.objectives.items()
            )
            and all(low <= trial.extras[name] <= high for name, (low, high) in self.constraints.items())
        )

    def judge(self, table: Array) -> tuple[Array, Mask, Mask]:
        """The signed objectives (n, m) of results (n, len(names)), and the masks of usable and accepted rows."""
        objectives, m = self.objectives.values(), len(self.objectives)
        losses = table[:, :m] * [objective.sign for objective in objectives]
        usable = np.isfinite(table).all(axis=1) & ~((table[:, :m] < 0) & [o.log for o in objectives]).any(
            axis=1
        )
        limits = [math.inf if o.limit is None else o.sign * o.limit for o in objectives]
        low, high = np.reshape(list(self.constraints.values()), (-1, 2)).T
        within = (losses <= limits).all(axis=1) & ((low <= table[:, m:]) & (table[:, m:] <= high)).all(axis=1)
        return losses, np.asarray(usable), usable & within

    def minimised(self, rows: Sequence[Mapping[str, float]]) -> Array:
        """Values (n, m) in which lower is better, with log₁₀ applied. What a row lacks is NaN."""
        columns = []
        for name, objective in self.objectives.items():
            column = np.array([row.get(name, np.nan) for row in rows], dtype=float)
            if objective.log:
                # A zero, as from a coarse clock, ranks just below the smallest positive value.
                column = np.log10(np.maximum(column, column[column > 0].min(initial=1) / 2))
            columns.append(objective.sign * column)
        return np.column_stack(columns)

    def in_user_units(self, values: Array) -> Array:
        """The inverse of `minimised`, for values (n, m)."""
        pairs = zip(self.objectives.values(), values.T, strict=True)
        return np.column_stack([10 ** (o.sign * column) if o.log else o.sign * column for o, column in pairs])

    @property
    def limits(self) -> dict[str, float]:
        return {name: o.limit for name, o in self.objectives.items() if o.limit is not None}

    @property
    def enough(self) -> dict[str, float]:
        return {name: o.enough for name, o in self.objectives.items() if o.enough is not None}


def _read_objective(name: str, given: Objective | str) -> Objective:
    require(isinstance(name, str), "an objective's name", "a string", name)
    reserved = name in ("number", "state", "finished", "message") or name.startswith("param_")
    require(
        not reserved, "an objective's name", "other than number, state, finished, message or param_*", name
    )
    if isinstance(given, Objective):
        return given
    require(given in ("min", "max"), f"objective {name!r}", "'min', 'max' or an mbmo.Objective", given)
    return Objective(given)


def _read_bounds(name: str, given: Bounds) -> tuple[float, float]:
    accepted = "a pair (low, high) with low below high, one of which may be None"
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    require(
        is_pair and all(b is None or is_number(b) for b in given), f"constraint {name!r}", accepted, given
    )
    low, high = -math.inf if given[0] is None else given[0], math.inf if given[1] is None else given[1]
    require(low < high, f"constraint {name!r}", accepted, given)
    return low, high
