"""The page's words on which trial to take, and on each study as a whole."""

from collections import Counter
from typing import Any

from mbmo.report.entries import bound_text, bounds_of, broken_bounds, shortlist
from mbmo.report.labels import counted, duration, listed, shown
from mbmo.report.progress import Progress
from mbmo.report.subject import Subject
from mbmo.report.table import TrialTable
from mbmo.trials import State, Trial

MAX_ENDS = 3  # objectives whose best trial is offered
RUNNERS_UP = ("Second", "Third")


def offers(table: TrialTable) -> list[dict[str, Any]]:
    """The few rows that most readers choose among, each with the reasons for it."""
    reasons: dict[int, list[str]] = {}
    if len(table.subjects) > 1:
        offered = [(s.name, s.pick()) for s in table.subjects if s.front]
    else:
        offered = _offers_of_one(table)
    for reason, trial in offered:
        reasons.setdefault(table.row_of(trial)["id"], []).append(reason)
    return [{"id": row, "reasons": each} for row, each in reasons.items()]


def choice(table: TrialTable, progress: Progress) -> str:
    subject = table.subjects[progress.leader]
    if not subject.front:
        beyond = any(trial.values for each in table.subjects for trial in each.trials)
        return "No trial is within the limits yet." if beyond else "No trial has a result yet."
    picked = subject.pick()
    name = f"Trial {picked.number}" + ("" if picked.step is None else f" at step {picked.step}")
    if len(table.subjects) > 1:
        if progress.single:
            return f"{name} of {subject.name} is the best."
        others = {study: g.levels[-1] for study, g in progress.growths.items() if study != progress.leader}
        shares = [f"{share:.1%} for {table.subjects[study].name}" for study, share in others.items()]
        reach = f", against {listed(shares, 'and')}" if shares else ""
        return f"The front of {subject.name} has the largest hypervolume: 100%{reach}."
    if progress.single:
        ((objective, value),) = subject.estimate(picked).items()
        kind = "" if value == picked.values[objective] else "an estimated "
        answer = f"{name}, with {kind}{objective} {shown(value)}."
    elif len(subject.front) == 1:
        answer = f"{name}, which no other beats in any objective."
    else:
        answer = f"{name} is the best balance among the {len(subject.front):,} on the front."
    return answer + _warning(subject)


def facts(subject: Subject, timed: bool) -> list[str]:
    trials = counted(len(subject.trials), "trial") + (f" in {duration(subject.clock)}" if timed else "")
    unfinished = [f"{n:,} {state}" for state in (State.RUNNING, State.PAUSED) if (n := subject.counts[state])]
    directions = {"min": "minimise", "max": "maximise"}
    aims = ", ".join(f"{directions[o.direction]} {name}" for name, o in subject.goals.objectives.items())
    return [
        trials,
        *unfinished,
        aims,
        *(bound_text(name, *ends) for name, ends in bounds_of(subject.goals).items()),
    ]


def trouble(subject: Subject) -> str:
    counts = subject.counts
    verbs = {State.FAILED: "failed", State.TIMEOUT: "ran out of time", State.LOST: "did not finish"}
    parts = [f"{counts[state]:,} {verb}" for state, verb in verbs.items() if counts[state]]
    if beyond := sum(not subject.goals.accepts(trial) for trial in subject.trials if trial.values):
        parts.append(f"{beyond:,} broke a limit")
    return f"Of {counted(len(subject.trials), 'trial')}, {listed(parts, 'and')}." if parts else "Nothing."


def broken_limits(subject: Subject) -> list[tuple[str, int]]:
    ok = (trial for trial in subject.trials if trial.values)
    return Counter(text for trial in ok for text in broken_bounds(trial, subject.goals)).most_common()


def _offers_of_one(table: TrialTable) -> list[tuple[str, Trial]]:
    (subject,) = table.subjects
    if not (picks := shortlist(subject)):
        return []
    objectives = subject.goals.objectives
    if len(objectives) == 1:
        others = sorted((e for _, e in table.kept if e.accepted and not e.on_front), key=lambda e: e.merit)
        places = zip(RUNNERS_UP, others, strict=False)
        offered = [("Best", picks[None]), *(("As good" if e.tied else place, e.trial) for place, e in places)]
    else:
        ends = [
            (f"{'Lowest' if objective.sign > 0 else 'Highest'} {name}", picks[name])
            for name, objective in list(objectives.items())[:MAX_ENDS]
        ]
        offered = [("Best balance", picks[None]), *ends]
    baselines = [e for _, e in table.kept if e.trial.baseline and e.trial.values and not e.is_step]
    if baselines:
        main, sign = subject.goals.main, objectives[subject.goals.main].sign
        best = min(baselines, key=lambda entry: (not entry.accepted, sign * entry.trial.values[main]))
        offered.append(("Baseline" if len(baselines) == 1 else "Best baseline", best.trial))
    return offered


def _warning(subject: Subject) -> str:
    if all(map(subject.is_trivial, subject.front)):
        return f" But no trial has a clearly better {subject.goals.main} than a trivial model."
    return ""
