"""What a study has found, in the user's units."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mbmo import pareto
from mbmo.errors import is_number, listing, require
from mbmo.space import Categorical
from mbmo.trials import Ledger, State, Trial

if TYPE_CHECKING:
    import pandas as pd

MARGIN = 0.1  # of the default reference point beyond the worst values, as a share of their range


class Results:
    """The reading half of a `Study`."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger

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

    def hypervolume(self, reference: Mapping[str, float] | Sequence[float] | None = None) -> float:
        """The volume that the front dominates; a log-scaled objective counts in powers of ten.

        The reference point is in the objectives' own units, by name or in their order. By default it is each
        objective's limit, or else its worst value plus a margin.
        """
        goals = self.ledger.goals
        given = goals.limits if reference is None else self._read_reference(reference)
        ok = [trial for trial in self.ledger.trials if trial.state == State.OK]
        if not ok:
            return 0.0
        rows = goals.minimised([*(trial.values for trial in ok), given])
        values, spans = rows[:-1], np.ptp(rows[:-1], axis=0)
        beyond_worst = values.max(axis=0) + MARGIN * np.where(spans > 0, spans, 1)
        accepted = [goals.accepts(trial) for trial in ok]
        return pareto.hypervolume(values[accepted], np.where(np.isnan(rows[-1]), beyond_worst, rows[-1]))

    def to_frame(self) -> "pd.DataFrame":
        """A row per trial: number, state, finished, the objectives, param_<name>, the extras and message."""
        import pandas as pd  # slow to import, and not needed to tune

        trials = self.ledger.trials
        columns = {
            "number": pd.Series([trial.number for trial in trials], dtype=int),
            "state": pd.Series([str(trial.state) for trial in trials], dtype=str),
            "finished": pd.Series([trial.finished for trial in trials], dtype=float),
        }
        for name in self.ledger.goals.objectives:
            columns[name] = pd.Series([trial.values.get(name) for trial in trials], dtype=float)
        for name, parameter in self.ledger.space.parameters.items():
            values = [trial.params.get(name) for trial in trials]
            # Left to itself, pandas would turn the choice 2 into 2.0, and None into NaN.
            columns[f"param_{name}"] = pd.Series(
                values, dtype=object if isinstance(parameter, Categorical) else None
            )
        for name in dict.fromkeys(name for trial in trials for name in trial.extras):
            column = f"extra_{name}" if name in columns or name == "message" else name
            columns[column] = pd.Series([trial.extras.get(name) for trial in trials])
        columns["message"] = pd.Series([trial.message for trial in trials], dtype=str)
        return pd.DataFrame(columns)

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
