"""What a reader can choose in a report: each trial, and each further step of one that is on the front."""

import math
from dataclasses import dataclass, field

import numpy as np

from mbmo import pareto
from mbmo.report.labels import shown
from mbmo.study import Results
from mbmo.trials import Goals, Trial

# How many of the best trials are marked as good. A front below the minimum is filled up to a share of all.
MIN_GOOD = 5
MAX_GOOD = 30
GOOD_SHARE = 0.1


@dataclass
class Entry:
    trial: Trial
    values: dict[str, float] = field(default_factory=dict)  # with noise, their estimates
    is_step: bool = False  # another entry stands for its trial
    on_front: bool = False
    accepted: bool = False  # within all limits and constraints
    good: bool = False  # one of the trials on and near the front
    is_rough: bool = False  # it is of a lower fidelity, in a study where that gives no result
    tied: bool = False  # not on the front only because an earlier entry has the same values
    merit: float = math.inf  # its place among the accepted: the front, then the front of the rest, and so on
    priority: int = 0  # where there is room for only n entries, those below n are a telling sample

    @property
    def status(self) -> str:
        if self.on_front:
            return "front"
        if self.trial.values:
            return "beaten" if self.accepted else "rough" if self.is_rough else "beyond"
        return str(self.trial.state)


def entries_of(results: Results) -> list[Entry]:
    """A study's entries. Each trial's is at the index of its number, and the front's further steps follow."""
    entries = [Entry(trial) for trial in results.trials]
    for trial in results.front:
        own = entries[trial.number]
        if own.trial.values and own.trial.step == trial.step and not own.on_front:
            own.trial, own.on_front = trial, True
        else:
            entries.append(Entry(trial, is_step=True, on_front=True))
    counting = {trial.number for trial in results.results}
    for entry in entries:
        entry.values = results.estimate(entry.trial)
        entry.is_rough = bool(entry.values) and entry.trial.number not in counting
        entry.accepted = entry.on_front or (results.goals.accepts(entry.trial) and not entry.is_rough)
    attained = {frozenset(entry.values.items()) for entry in entries if entry.on_front}
    for entry in entries:
        entry.tied = entry.status == "beaten" and frozenset(entry.values.items()) in attained
    rng = np.random.default_rng(0)
    ranked = _by_merit([entry for entry in entries if entry.accepted], results.goals, rng)
    for place, entry in enumerate(ranked):
        entry.merit = place
    _mark_good(entries, ranked)

    picks = shortlist(results).values()
    needed = [e.trial.baseline or any(e.trial is trial for trial in picks) for e in entries]
    best_or_drawn = np.minimum([entry.merit for entry in entries], rng.permutation(len(entries)))
    for priority, row in enumerate(np.argsort(np.where(needed, -1, best_or_drawn), kind="stable")):
        entries[row].priority = priority
    return entries


def shortlist(results: Results) -> dict[str | None, Trial]:
    """The knee, under None, and the front's best in each objective."""
    return {name: results.pick(name) for name in (None, *results.goals.objectives)} if results.front else {}


def bounds_of(goals: Goals) -> dict[str, tuple[float, float]]:
    """The bounds (low, high) by name, of the objectives' limits and of the constraints."""
    limits = {
        name: (-math.inf, limit) if goals.objectives[name].sign > 0 else (limit, math.inf)
        for name, limit in goals.limits.items()
    }
    return limits | goals.constraints


def bound_text(name: str, low: float, high: float) -> str:
    if math.isinf(low) or math.isinf(high):
        return f"{name} ≤ {shown(high)}" if math.isinf(low) else f"{name} ≥ {shown(low)}"
    return f"{shown(low)} ≤ {name} ≤ {shown(high)}"


def broken_bounds(trial: Trial, goals: Goals) -> list[str]:
    values = trial.extras | trial.values
    bounds = bounds_of(goals).items()
    return [bound_text(name, low, high) for name, (low, high) in bounds if not low <= values[name] <= high]


def _by_merit(accepted: list[Entry], goals: Goals, rng: np.random.Generator) -> list[Entry]:
    """The entries by Pareto rank. Equals are shuffled, so that a large front's first few are spread over it."""
    if not accepted:
        return []
    ranks = pareto.ranks(goals.minimised([entry.values for entry in accepted]))
    order = np.lexsort([rng.random(len(ranks)), ranks, np.array([not entry.on_front for entry in accepted])])
    return [accepted[row] for row in order]


def _mark_good(entries: list[Entry], ranked: list[Entry]) -> None:
    numbers = list(dict.fromkeys(entry.trial.number for entry in ranked))
    on_front = len({entry.trial.number for entry in ranked if entry.on_front})
    wanted = on_front if on_front >= MIN_GOOD else max(MIN_GOOD, round(GOOD_SHARE * len(numbers)))
    for number in numbers[: min(wanted, MAX_GOOD)]:
        entries[number].good = True
