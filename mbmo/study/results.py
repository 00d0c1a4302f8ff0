"""What a study has found, in the user's units."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mbmo import pareto
from mbmo.arrays import Array, spans
from mbmo.errors import is_number, listing, require
from mbmo.study.picking import Rule
from mbmo.trials import Ledger, Trial

if TYPE_CHECKING:
    import pandas as pd

MARGIN = 0.1  # of the default reference point beyond the worst values, as a share of their range

Reference = Mapping[str, float] | Sequence[float] | None


def load(path: str | os.PathLike[str]) -> "Results":
    """The results in a journal, for reading only. Its run may still be going on."""
    return Results(Ledger.read(path))


class Results:
    """The reading half of a `Study`."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.ledger.trials)} trials, {len(self.front)} on the front>"

    @property
    def trials(self) -> list[Trial]:
        return list(self.ledger.trials)

    @property
    def front(self) -> list[Trial]:
        """The trials within all limits and constraints that no other beats, best first in the first objective."""
        goals = self.ledger.goals
        accepted = [trial for trial in self.ledger.trials if goals.accepts(trial)]
        values = goals.minimised([trial.values for trial in accepted])
        rows = np.flatnonzero(pareto.nondominated(values))
        return [accepted[row] for row in rows[np.argsort(values[rows, 0], kind="stable")]]

    def pick(
        self,
        objective: str | None = None,
        *,
        within: Mapping[str, float] | None = None,
        limits: Mapping[str, float] | None = None,
    ) -> Trial:
        """The front's best trial in `objective`, or its knee if none is named.

        `limits={"seconds": 10}` admits no worse value. Of what is left, `within={"error": 0.005}` admits the
        trials that come so close to the best.
        """
        return Rule(self.ledger.goals, objective, within, limits).pick(self.front)

    def hypervolume(self, reference: Reference = None, *, until: float = math.inf) -> float:
        """The volume that the front dominates; a log-scaled objective counts in powers of ten.

        The reference point is in the objectives' own units, by name or in their order. By default it is each
        objective's limit, or else its worst value plus a margin. `until` leaves out the trials that ended later.
        """
        trials, values, point = self._accepted_in_order(reference)
        return pareto.hypervolume(values[: sum((trial.finished or 0) <= until for trial in trials)], point)

    def hypervolume_curve(self, reference: Reference = None, most: int = 200) -> list[tuple[Trial, float]]:
        """Trials that improved the front, `most` at the most, each with the hypervolume when it had ended."""
        trials, values, point = self._accepted_in_order(reference)
        # Ranked by when they ended too, the improvements are those that nothing dominates.
        rows = np.flatnonzero(pareto.nondominated(np.column_stack([np.arange(len(values)), values])))
        shown = rows[np.linspace(len(rows) - 1, 0, min(len(rows), most)).astype(int)[::-1]]
        return [(trials[last], pareto.hypervolume(values[rows[rows <= last]], point)) for last in shown]

    def to_frame(self) -> "pd.DataFrame":
        """A row per trial: number, state, finished, the objectives, param_<name>, the extras and message."""
        from mbmo.study.frames import to_frame  # pandas is slow to import, and not needed to tune

        return to_frame(self.ledger)

    def _accepted_in_order(self, reference: Reference) -> tuple[list[Trial], Array, Array]:
        """The trials that may be on the front, as they ended; their minimised values; the reference point."""
        goals = self.ledger.goals
        given = goals.limits if reference is None else self._read_reference(reference)
        ok = sorted(self.ledger.ok, key=lambda trial: trial.finished or 0)
        rows = goals.minimised([*(trial.values for trial in ok), given])
        values, point = rows[:-1], rows[-1]
        if ok:
            point = np.where(np.isnan(point), values.max(axis=0) + MARGIN * spans(values), point)
        accepted = np.flatnonzero([goals.accepts(trial) for trial in ok])
        return [ok[row] for row in accepted], values[accepted], point

    def _read_reference(self, reference: Mapping[str, float] | Sequence[float]) -> dict[str, float]:
        objectives = self.ledger.goals.objectives
        accepted = f"a number for each of {listing(objectives)}, positive on a log scale"
        require(
            hasattr(reference, "__len__") and len(reference) == len(objectives),
            "reference",
            accepted,
            reference,
        )
        named = dict(reference if isinstance(reference, Mapping) else zip(objectives, reference, strict=True))
        for name, objective in objectives.items():
            value = named.get(name, np.nan)
            require(is_number(value) and (value > 0 or not objective.log), "reference", accepted, reference)
        return named
