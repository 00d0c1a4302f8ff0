"""From what an objective gives to what the journal holds."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mbmo.errors import InputError, is_number, listing, require
from mbmo.search import Verdict
from mbmo.search.noise import REPEAT_OF
from mbmo.trials import Goals, Ledger, Outcome, State, Trial
from mbmo.trials.curve import Curve
from mbmo.trials.journal import Record
from mbmo.trials.steps import best_row
from mbmo.trials.trial import plain

ROUNDING = 1e-5  # of a value: restored weights give it again only to single precision


def ending(outcome: Outcome, goals: Goals) -> Record:
    """The record of a result without steps. One that lacks an objective raises `InputError`."""
    record = {name: plain(value) for name, value in vars(outcome).items() if name != "returned" and value}
    if outcome.state != State.OK:
        return record | ({"extras": plain(outcome.returned)} if isinstance(outcome.returned, Mapping) else {})
    result = goals.read(plain(outcome.returned))
    record["extras"] = {name: value for name, value in result.items() if name not in goals.objectives}
    if fault := goals.fault(result):
        return record | {"state": State.FAILED, "message": fault}
    return record | {"values": {name: float(result[name]) for name in goals.objectives}}


def report(step: int, values: Any, seconds: float, goals: Goals) -> Record:
    """The record of a report. It may leave out any objective, and a cost that is left out is the seconds."""
    cost = {goals.cost: seconds} if goals.cost else {}
    return {"event": "report", "step": step, "seconds": seconds, "values": cost | _named(values, goals)}


def _named(values: Any, goals: Goals) -> dict[str, Any]:
    """The values by name, with objectives and constraints as floats. For one objective, a bare number will do."""
    values, others = plain(values), [name for name in goals.objectives if name != goals.cost]
    if len(others) == 1 and isinstance(values, int | float | None):
        values = {others[0]: values}
    require(isinstance(values, dict), "a report", f"a dict with some of {listing(goals.names)}", values)
    for name in values.keys() & set(goals.names):
        require(
            isinstance(values[name], int | float | None), f"a report's {name!r}", "a number", values[name]
        )
        if (value := values.pop(name)) is not None:
            values[name] = float(value) if is_number(value) else math.nan
    return dict(values)


def end(ledger: Ledger, trial: Trial, outcome: Outcome, verdict: Verdict) -> None:
    """Record the end of a trial's run. `verdict` is the last one that it was given."""
    goals, curve = ledger.goals, trial.curve
    if curve and outcome.state in (State.OK, State.TIMEOUT) and curve.reported(goals):
        record = _ending_with_steps(ledger, trial, curve, outcome, verdict)
    elif curve and outcome.state == State.FAILED and 0 < trial.resume_step == curve.steps[-1]:
        # A checkpoint that cannot be loaded does not undo what the trial reached before its pause.
        record = _ending_with_steps(ledger, trial, curve, outcome, Verdict.STOP)
    else:
        record = ending(outcome, goals)
    if "repeat_of" in trial.plan and record["state"] == State.OK:
        record["extras"][REPEAT_OF] = trial.plan["repeat_of"]
    ledger.end(trial, **record)


def _ending_with_steps(
    ledger: Ledger, trial: Trial, curve: Curve, outcome: Outcome, verdict: Verdict
) -> Record:
    goals, training, returned = ledger.goals, ledger.training, outcome.returned
    is_a_result = isinstance(returned, Mapping) or isinstance(plain(returned), int | float)  # and no model
    returned = _named(returned, goals) if is_a_result and outcome.state == State.OK else {}
    given = {name: returned.pop(name) for name in goals.names if name in returned}
    is_cut = verdict != Verdict.GO_ON or outcome.state != State.OK
    lacks_its_end = outcome.state != State.OK and not curve.columns.keys() >= set(goals.names)
    is_cut &= curve.steps[-1] < (training.max_steps or math.inf) or lacks_its_end
    marks = {
        "stopped": is_cut,
        "final": is_cut and verdict == Verdict.STOP,
        "returned": bool(given.keys() & curve.reported(goals)),
    }
    steps_count = ledger.partial_results and ledger.would_count_steps(marks["returned"])
    is_paused = training.resumable and is_cut and verdict != Verdict.STOP and not outcome.time_limit

    row: int | None = _row_of_result(curve, given, goals)
    if row != len(curve) - 1:
        given.pop(goals.cost or "", None)  # which is that of the whole training
    if given:
        ledger.report(trial, {"event": "amend", "step": curve.steps[row or 0], "values": given})
    row = best_row(curve, goals) if steps_count else row
    record = {name: True for name, is_set in marks.items() if is_set}
    if is_cut and (row is None or not steps_count) and curve.is_defined(curve.reported(goals)):
        state = State.PAUSED if is_paused else State.STOPPED
        return ending(replace(outcome, state=state, returned=returned), goals) | record
    if missing := [name for name in goals.names if name not in curve.columns and not is_cut]:
        raise InputError(f"the objective has neither reported nor returned {listing(missing)}")
    result = dict.fromkeys(goals.names, math.nan) | curve.report(-1 if row is None else row)
    ended = ending(replace(outcome, state=State.OK, returned=returned | result, cost_at_least=None), goals)
    if row is None or ended["state"] != State.OK:
        return ended | record
    return ended | record | {"step": curve.steps[row], "state": State.PAUSED if is_paused else State.OK}


def _row_of_result(curve: Curve, given: dict[str, float], goals: Goals) -> int:
    """The report that a returned result belongs to: the newest that it completes, or the one that it repeats."""
    reported = set(curve.reported(goals))
    if repeated := sorted(reported & given.keys()):
        values = np.array([given[name] for name in repeated])
        gaps = np.nan_to_num(abs(curve.table(repeated) - values) - ROUNDING * abs(values), nan=1).max(axis=1)
        if gaps[-1] > 0 >= gaps.min():  # as after restoring the best weights
            return int(gaps.argmin())
    if others := sorted(reported - given.keys()):
        complete = np.flatnonzero(np.isfinite(curve.table(others)).all(axis=1))
        return int(complete[-1]) if len(complete) else len(curve) - 1
    return len(curve) - 1
