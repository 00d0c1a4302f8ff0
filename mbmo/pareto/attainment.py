"""What several solvers attain over several replications, in two objectives."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import moocore
import numpy as np
from numpy.typing import NDArray

from mbmo.arrays import Array, Indices
from mbmo.pareto.indicators import ranks

REFERENCE = np.array([1.1, 1.1])  # for hypervolumes of scaled values


def attainment_surface(values: Array, replications: Indices, level: int) -> Array:
    """The corners (k, 2) of the region that at least `level` replications dominate, by rising first objective.

    values (n, 2) are the points, and replications (n,) says where each was found.
    """
    present = len(np.unique(replications))
    if present < level:
        return np.empty((0, 2))
    order = np.argsort(replications, kind="stable")  # moocore wants each set's rows together
    percentile = 100 * (level - 0.5) / present  # it rounds up to a whole number of sets
    corners = np.asarray(moocore.eaf(values[order], replications[order], percentiles=[percentile]))[:, :2]
    return corners[corners[:, 0].argsort()]


@dataclass(frozen=True)
class Fronts:
    """The points that the solvers found on one data set. Dominated ones may be among them."""

    values: Array  # (n, 2): error and time, both minimised
    solver: NDArray[Any]  # (n,) names
    replication: Indices  # (n,)
    replications: int  # how many were run: one that found no point attains nothing
    log_time: bool = False  # whether times are still to be put on a log scale

    def median_surface(self, solvers: Collection[str]) -> Array:
        """What these solvers, pooled within each replication, attain in at least half of the replications."""
        rows = np.isin(self.solver, list(solvers))
        return attainment_surface(self.values[rows], self.replication[rows], math.ceil(self.replications / 2))

    def times_on_joint_front(self, solver: str) -> int:
        """Count the replications in which the solver has a point that no other dominates."""
        return len(np.unique(self.replication[self._on_joint_front & (self.solver == solver)]))

    def scaled(self, values: Array) -> Array:
        """values (k, 2) on the scale on which all of this data set's points span [0, 1]."""
        low, high = self._bounds
        return np.asarray((self._transformed(values) - low) / np.where(high > low, high - low, 1))

    def _transformed(self, values: Array) -> Array:
        return np.column_stack([values[:, 0], np.log(values[:, 1])]) if self.log_time else values

    @cached_property
    def _bounds(self) -> Array:
        return self._transformed(np.array([self.values.min(axis=0), self.values.max(axis=0)]))

    @cached_property
    def _on_joint_front(self) -> NDArray[np.bool_]:
        on_front = np.zeros(len(self.values), dtype=bool)
        for replication in np.unique(self.replication):
            rows = self.replication == replication
            on_front[rows] = ranks(self.values[rows]) == 0  # a point that two solvers share counts for both
        return on_front
