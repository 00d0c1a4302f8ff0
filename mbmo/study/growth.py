"""How a study's hypervolume grew."""

from collections.abc import Mapping

import numpy as np

from mbmo.arrays import Array, Indices
from mbmo.pareto.extremes import default_reference, winsorised
from mbmo.pareto.volumes import hypervolumes, improvements
from mbmo.trials import Ledger, Trial


class HypervolumeGrowth:
    """The trials that may be on the front, in the order in which they ended."""

    def __init__(self, ledger: Ledger, reference: Mapping[str, float] | None = None) -> None:
        goals = ledger.goals
        ok = sorted(ledger.results(now=False), key=lambda trial: trial.finished or 0)
        rows = goals.minimised([*(trial.values for trial in ok), reference or goals.limits])
        values, self._reference = rows[:-1], rows[-1]
        if ok:
            self._reference = np.where(np.isnan(self._reference), default_reference(values), self._reference)
        accepted = np.flatnonzero([goals.accepts(trial) for trial in ok])
        self._trials, self._values = [ok[row] for row in accepted], values[accepted]

    def ended_by(self, *seconds: float) -> Indices:
        """How many of the trials had ended at each time."""
        return np.searchsorted([trial.finished or 0 for trial in self._trials], seconds, side="right")

    def steps(self, max_count: int) -> tuple[list[Trial], Indices]:
        """Evenly spaced trials that improved the front, up to the last; and how many had ended with each."""
        rows = improvements(self._values)
        shown = rows[np.linspace(len(rows) - 1, 0, min(len(rows), max_count)).astype(int)[::-1]]
        return [self._trials[row] for row in shown], shown + 1

    def volumes(self, counts: Indices) -> Array:
        """The hypervolume of the first `count` trials, for each of the counts."""
        return hypervolumes(self._values, self._reference, counts)

    def shares(self, counts: Indices) -> Array:
        """The `volumes` as shares of the largest. Extremely good values are drawn in, lest they hide progress."""
        values = np.maximum(self._values, winsorised(self._values)) if self._trials else self._values
        return hypervolumes(values, self._reference, counts, relative=True)
