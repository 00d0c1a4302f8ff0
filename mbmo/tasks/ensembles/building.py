"""Adding ensembles to a study's front, from the best blend down to cheap ones."""

from collections.abc import Iterator

import numpy as np

from mbmo.arrays import Array
from mbmo.study import Study
from mbmo.study.picking import front_of
from mbmo.tasks.costs import PREPROCESSING
from mbmo.tasks.ensembles.library import Candidate, Library
from mbmo.tasks.ensembles.members import ENSEMBLE, MEMBERS, Member
from mbmo.tasks.ensembles.selection import greedy_counts, held_out_error, refined_counts
from mbmo.tasks.folder import COMPLETE, TEST_BY_STEP
from mbmo.tasks.metrics import Score
from mbmo.tasks.task import Task
from mbmo.trials import Trial

# The prices of cost, each of which gives a blend. At a price p, the cost of the blend that is selected without
# charges counts as the share p of the best candidate's squared error.
PRICES = 0.004 * 4.0 ** np.arange(7)
REFINING_SHARE = 0.02  # the share of the study's time for refining a blend by the metric
MIN_REFINING_SECONDS = 0.5


def add_ensembles(study: Study, task: Task, library: Library) -> None:
    """Build ensembles from the library, and record those that reach the front.

    They use no budget, and no search learns from them.
    """
    if len(candidates := list(library.candidates.values())) < 2:
        return
    seconds = max(REFINING_SHARE * study.clock, MIN_REFINING_SECONDS)
    blends = _blends(task, candidates, library.products(candidates), seconds)
    ensembles = [_as_trial(task, candidates, counts) for counts in blends]
    for entry in reversed(front_of(study.results + ensembles, study.goals, {})):
        if any(entry is each for each in ensembles):
            study.void([study.add(entry.params, entry.values | entry.extras)])


def _blends(task: Task, candidates: list[Candidate], G: Array, seconds: float) -> Iterator[Array]:
    """Yield how often each candidate is in a blend, for each blend whose gain is more than luck.

    Their selection must beat that of a single model at the same price, on rows that neither has selected by.
    """
    costs, whole = np.array([_own_cost(task, each.trial) for each in candidates]), G.sum(axis=0)
    unit = whole.diagonal().min() / (costs @ (greedy_counts(whole) > 0) or 1)

    def loss_of(counts: Array) -> float:
        return task.metric.loss(_score(task, candidates, counts).value)

    is_first = True
    for charges in np.outer(PRICES * unit, costs):
        counts = greedy_counts(whole, charges)
        if np.count_nonzero(counts) > 1 and held_out_error(G, charges) < held_out_error(G, charges, rounds=1):
            yield counts
            if is_first and np.count_nonzero(counts := refined_counts(whole, charges, loss_of, seconds)) > 1:
                yield counts
            is_first = False


def _own_cost(task: Task, trial: Trial) -> float:
    """A trial's cost without the preprocessing, which the members with the same scaling share."""
    return float(max(trial.values[task.cost.name] - trial.extras.get(PREPROCESSING, 0), 0))


def _score(task: Task, candidates: list[Candidate], counts: Array) -> Score:
    weights = counts / counts.sum()
    return task.validate(
        np.asarray(sum(weights[j] * candidates[j].validation for j in np.flatnonzero(counts)))
    )


def _as_trial(task: Task, candidates: list[Candidate], counts: Array) -> Trial:
    members = []
    for j in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        trial, weight = candidates[j].trial, float(counts[j] / counts.sum())
        extras = {
            k: v for k, v in trial.extras.items() if k not in (COMPLETE, TEST_BY_STEP, task.metric.test_name)
        }
        members.append(
            Member(
                weight, candidates[j].sharpness, trial.number, trial.step, trial.params, trial.values, extras
            )
        )
    measured = task.metric.reported(_score(task, candidates, counts))
    for name in ("seconds", "predict_seconds"):
        measured[name] = sum((member.values | member.extras).get(name, 0) for member in members)
    shared = {member.params.get("scaling"): member.extras.get(PREPROCESSING, 0) for member in members}
    measured[task.cost.name] = sum(_own_cost(task, member.trial) for member in members) + sum(shared.values())
    share = {"share": max(m.params.get("share", 1) for m in members)} if "share" in task.space else {}
    values = {name: measured.pop(name) for name in task.objectives}
    described = {MEMBERS: [member._asdict() for member in members]}
    return Trial(-1, {"solver": ENSEMBLE} | share, values=values, extras=measured | described)
