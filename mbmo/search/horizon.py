"""How many more trials a study can expect, from what is left of its budgets."""

import math
from dataclasses import astuple, dataclass
from statistics import median

from mbmo.search.roles import Budgets
from mbmo.trials import Trials

DEFAULT_BUDGET = 100  # evaluations that are assumed if no budget is known
UNHURRIED = 0.5  # seconds per trial, of which a proposal at full effort takes about a twentieth


@dataclass(frozen=True)
class Horizon:
    evaluations: int  # the number that are left, or that will fit into the time
    time_limit: float | None  # the seconds after which a trial that starts now is stopped
    seconds: float | None = None  # the whole time budget, if that will run out before evaluations do
    spent: float = 0.0  # the share of those seconds that has gone


class Forecast:
    """Measures the seconds per evaluation from `seconds_left`, which suits any clock and number of workers."""

    def __init__(self, view: Trials) -> None:
        self._view = view
        self._first = (-math.inf, 0)  # the seconds left, and the evaluations done, at the first call

    def horizon(self, n: int, budgets: Budgets) -> Horizon:
        """The horizon for a proposal of n trials."""
        evaluations_left, seconds_left, time_limit = astuple(budgets)
        done = self._view.started
        # An unknown budget is taken to be the default one, doubled as often as it has been passed.
        assumed = (DEFAULT_BUDGET << (done // DEFAULT_BUDGET).bit_length()) - done
        left = assumed if evaluations_left is None else evaluations_left
        if seconds_left is None:
            return Horizon(left, time_limit)
        each = self._seconds_per_evaluation(seconds_left)
        fitting = n + int(min(max(seconds_left, 0) / each, 1e9)) if each > 0 else left
        is_time_bound = evaluations_left is None or fitting < evaluations_left
        limit = min(max(seconds_left, 1e-9), time_limit or math.inf)
        if not is_time_bound:
            return Horizon(left, limit)
        return Horizon(fitting, limit, self._first[0], min(1 - seconds_left / max(self._first[0], 1e-9), 1))

    def _seconds_per_evaluation(self, seconds_left: float) -> float:
        view, (seconds, evaluations) = self._view, self._first
        if seconds_left > seconds:  # the first time, or after the budget was raised
            self._first = seconds_left, view.evaluations
        elif view.evaluations > evaluations and seconds_left < seconds:
            return (seconds - seconds_left) / (view.evaluations - evaluations)
        cost = view.goals.cost or ""
        return median([trial.duration or trial.values.get(cost, 0) for trial in view.ok] or [0])


def effort(pace: float, horizon: Horizon, budgets: Budgets) -> float:
    """`History.effort`, given the seconds between two trials' starts. A time budget sets such a pace too."""
    if horizon.seconds is not None and budgets.seconds_left is not None:
        pace = min(pace, max(budgets.seconds_left, 0) / max(horizon.evaluations, 1))
    return min(pace / UNHURRIED, 1)
