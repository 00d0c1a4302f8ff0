"""From trials in the user's terms to the history that methods work on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mbmo.arrays import Array
from mbmo.methods import History
from mbmo.trials import Goals, Ledger, State, Trial


def history_of(
    ledger: Ledger, points: Array, evaluations_left: int, time_limit: float | None, memory: dict[Any, Any]
) -> History:
    """`points` has a row for each of the ledger's trials. `time_limit` is the coming trials' timeout."""
    goals, trials = ledger.goals, ledger.trials
    ok = [trial for trial in trials if trial.state == State.OK]
    timeouts = [trial for trial in trials if trial.state == State.TIMEOUT]
    # One that hit a shorter limit than today's shows how long it takes, but not that it cannot finish.
    too_slow = [t for t in timeouts if time_limit is None or (t.time_limit or time_limit) >= time_limit]
    failed = [trial for trial in trials if trial.state == State.FAILED]
    failed += [trial for trial in too_slow if not _cost_explains(trial, goals)]

    limits = goals.limits
    if goals.cost and (ceiling := _cost_ceiling(goals, ok, too_slow, time_limit)):
        limits[goals.cost] = min(ceiling, limits.get(goals.cost, ceiling))
    pace = ledger.measurements.pace
    bounds = [
        {goals.cost: t.cost_at_least / pace(t.host, t.worker)} if goals.cost and t.cost_at_least else {}
        for t in timeouts
    ]
    rows = goals.minimised([*(trial.values for trial in ok), *bounds, goals.enough, limits])
    observed = rows[: len(ok)]
    rows = (rows - observed.min(axis=0)) / _nonzero(np.ptp(observed, axis=0))

    def points_of(chosen: Sequence[Trial]) -> Array:
        return points[[trial.number for trial in chosen]]

    return History(
        space=ledger.space,
        points=points_of(ok),
        values=rows[: len(ok)],
        running=points_of(list(ledger.running.values())),
        failed=points_of(failed),
        timed_out=points_of(timeouts),
        at_least=np.nan_to_num(rows[len(ok) : -2], nan=-np.inf),
        enough=np.nan_to_num(rows[-2], nan=-np.inf),
        limits=np.nan_to_num(rows[-1], nan=np.inf),
        violations=_violations(goals, ok),
        taken=ledger.space.keys(points),
        evaluations_left=evaluations_left,
        memory=memory,
    )


def _cost_explains(timeout: Trial, goals: Goals) -> bool:
    """Whether the cost's model can foresee this timeout: most of its time went into the timed part."""
    return bool(goals.cost) and (timeout.cost_at_least or 0) > (timeout.time_limit or 0) / 2


def _cost_ceiling(
    goals: Goals, ok: list[Trial], too_slow: list[Trial], time_limit: float | None
) -> float | None:
    """The cost beyond which a trial is stopped. CPU seconds fall short of the limit on a busy machine."""
    assert goals.cost
    ceilings = [t.cost_at_least for t in too_slow if t.cost_at_least and _cost_explains(t, goals)]
    # A cost that is simulated, or in another unit, has nothing to do with the limit.
    within_own_time = [t.values[goals.cost] <= 2 * ((t.finished or 0) - t.started) for t in ok]
    if sum(within_own_time) < len(ok) / 2:
        return None
    return min([*ceilings, time_limit] if time_limit else ceilings, default=None)


def _violations(goals: Goals, ok: list[Trial]) -> Array:
    """A column for each finite bound, in units of the constrained value's range."""
    columns = []
    for name, (low, high) in goals.constraints.items():
        values = np.array([trial.extras[name] for trial in ok], dtype=float)
        excesses = (excess for excess in (low - values, values - high) if np.isfinite(excess).all())
        columns += [excess / _nonzero(np.ptp(values)) for excess in excesses]
    return np.reshape(columns, (len(columns), len(ok))).T


def _nonzero(spans: Array) -> Array:
    return np.where(spans > 0, spans, 1.0)
