"""What a study's timeouts and durations say of its cost objective, and of the seconds that a trial takes."""

import numpy as np

from mbmo.arrays import Array
from mbmo.methods.history import CostModel
from mbmo.search.fidelity import ObservedResult
from mbmo.trials import State, Trial, Trials

PROPOSAL_SECONDS = 0.05  # about what the tuner itself spends on a trial
MAX_TRAININGS = 300  # about the most that the models can learn from


def min_seconds(budget: float, trainings: int) -> float:
    """The least time to spend on the next training. Without it, thousands of tiny ones would fill the models.

    It rises from nothing, and adds up to the budget at `MAX_TRAININGS`.
    """
    return 2 * budget * min(trainings, MAX_TRAININGS) / MAX_TRAININGS**2


def overhead_of(trials: list[Trial]) -> float:
    """What a trial takes besides its training. Without reports, that is about all that the quickest took."""
    rests = [t.duration - (t.curve.seconds[-1] if t.curve else 0) for t in trials if t.duration]
    return PROPOSAL_SECONDS + max(float(np.quantile(rests or [0], 0.1)), 0)


def overhead_share(view: Trials) -> float:
    """The ratio of a trial's overhead to the seconds of a typical whole training, or 0 until one has ended."""
    whole = [t for t in view.trials if t.state == State.OK and not t.stopped]
    if not view.has_reports:
        seconds = [t.duration for t in whole if t.duration]
        return PROPOSAL_SECONDS / max(seconds) if seconds else 0.0
    seconds = [t.curve.seconds[-1] for t in whole if t.curve]
    return overhead_of(whole) / max(float(np.median(seconds)), 1e-9) if seconds else 0.0


class Timing:
    """The bounds and limits that a study's timeouts put on its cost objective, and its `CostModel`."""

    def __init__(self, view: Trials, timeouts: list[Trial], time_limit: float | None) -> None:
        self._goals, self._ok, self._partial_results = view.goals, view.ok, view.partial_results
        cost, speed_factor = view.goals.cost, view.measurements.speed_factor
        # What each timeout shows of the objectives.
        self.bounds = [
            {cost: t.cost_at_least / speed_factor(t.host, t.worker)} if cost and t.cost_at_least else {}
            for t in timeouts
        ]
        # A trial that hit a shorter limit than today's shows how long it takes, but not that it cannot finish.
        too_slow = [t for t in timeouts if time_limit is None or (t.time_limit or time_limit) >= time_limit]
        # The cost's model can foresee a timeout only if most of its time went into the timed part.
        foreseen = {t.number for t in too_slow if cost and (t.cost_at_least or 0) > (t.time_limit or 0) / 2}
        self.unforeseen = [trial for trial in too_slow if trial.number not in foreseen]

        self._wall_share = self._wall_seconds_per_cost()
        self.limits = view.goals.limits
        # CPU seconds fall short of the time limit on a busy machine.
        stops = [time_limit, *(trial.cost_at_least for trial in too_slow if trial.number in foreseen)]
        if cost and (ceiling := min(filter(None, stops), default=0) / self._wall_share):
            self.limits[cost] = min(ceiling, self.limits.get(cost, ceiling))

    def model(
        self, observations: list[ObservedResult], low: Array, span: Array, budget: float
    ) -> CostModel | None:
        """The cost model, from the cost objective (scaled by `low` and `span`) or else from reports."""
        goals, overhead, share = self._goals, overhead_of(self._ok), self._wall_share
        if is_stepped := any(observation.step is not None for observation in observations):
            overhead = max(overhead, min_seconds(budget, len({o.number for o in observations})))
        # A cost whose steps are no results need not grow with them.
        if goals.cost and (self._partial_results or not is_stepped):
            j, log = list(goals.objectives).index(goals.cost), goals.objectives[goals.cost].log

            def seconds(scaled: Array) -> Array:
                cost = low[j] + span[j] * scaled
                return np.asarray(share * (10 ** np.minimum(cost, 30) if log else np.maximum(cost, 0)))

            return CostModel(seconds, overhead, objective=j)
        if not is_stepped:
            return None
        known = np.array([observation.seconds or np.nan for observation in observations])
        logs = np.log(np.nan_to_num(known, nan=np.nan_to_num(known).max() or 1.0))
        return CostModel(lambda logs: np.exp(np.minimum(logs, 70)), overhead, observed=logs)

    def _wall_seconds_per_cost(self) -> float:
        """The wall seconds per unit of the cost objective, at most 1.

        It is less than 1 for the CPU seconds of several threads, and near 0 for a cost that is only simulated.
        """
        cost = self._goals.cost
        ratios = [t.duration / t.values[cost] for t in self._ok if cost and t.duration and t.values[cost] > 0]
        return min(float(np.median(ratios)), 1.0) if ratios else 1.0
