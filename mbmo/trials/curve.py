"""What one trial has reported, step by step."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from mbmo.arrays import Array

if TYPE_CHECKING:
    from mbmo.trials.goals import Goals

MAX_STEP = 2**52  # floats hold whole numbers exactly up to here


@dataclass
class Curve:
    """A trial's learning curve: what it has reported, with the newest values for each step.

    `curve["error"]` is a NumPy array with that value of each report, and `len(curve)` is the number of reports.
    A value that a report left out is NaN, and so is an objective that was not finite.

    Attributes
    ----------
    steps : array of int
        The step of each report.
    seconds : array of float
        The training time up to each report.
    times : array of float
        When each report was recorded, on the study's `clock`.
    """

    # Numbers are packed, so that a million reports take tens of megabytes.
    steps: "array[int]" = field(default_factory=lambda: array("q"))
    seconds: "array[float]" = field(default_factory=lambda: array("d"))
    times: "array[float]" = field(default_factory=lambda: array("d"))
    columns: "dict[str, array[float] | list[Any]]" = field(default_factory=dict)
    returned: set[str] = field(default_factory=set)  # the columns that only a returned result has filled
    revision: int = 0  # counts the changes, for those who keep summaries

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, name: str) -> Any:
        return np.array(self.columns[name])

    def __repr__(self) -> str:
        return f"<Curve of {len(self)} reports>"

    def append(self, step: int, seconds: float, time: float, reported: Mapping[str, Any]) -> None:
        self.steps.append(step)
        self.seconds.append(seconds)
        self.times.append(time)
        for column in self.columns.values():
            column.append(math.nan)
        self.amend(-1, reported)

    def amend(self, row: int, reported: Mapping[str, Any]) -> None:
        self.revision += 1
        for name, value in reported.items():
            column = self.columns.get(name)
            if column is None:
                column = self.columns[name] = array("d", [math.nan]) * len(self)
            if type(value) is not float and isinstance(column, array):
                column = self.columns[name] = column.tolist()
            column[row] = value

    def rewind(self, step: int) -> None:
        """Forget the reports from this step on."""
        self.revision += 1
        row = bisect_left(self.steps, step)
        for column in (self.steps, self.seconds, self.times, *self.columns.values()):
            del column[row:]

    def row_of(self, step: int) -> int:
        """The last report at or before the step, or −1."""
        return bisect_right(self.steps, step) - 1

    def is_finite(self, row: int, names: Iterable[str]) -> bool:
        return all(name in self.columns and math.isfinite(self.columns[name][row]) for name in names)

    def reported(self, goals: "Goals") -> list[str]:
        """The objectives that its reports have had, besides the cost."""
        return [
            n for n in goals.objectives if n in self.columns and n not in self.returned and n != goals.cost
        ]

    def is_defined(self, names: Iterable[str]) -> bool:
        """Whether some report has a finite number for each of these names."""
        return bool(np.isfinite(self.table(names)).all(axis=1).any())

    def table(self, names: Iterable[str]) -> Array:
        """These columns of numbers, as (reports, names)."""
        missing = np.full(len(self), np.nan)
        return np.column_stack([np.array(self.columns.get(name, missing), dtype=float) for name in names])

    def report(self, row: int) -> dict[str, Any]:
        return {name: value for name, column in self.columns.items() if (value := column[row]) == value}
