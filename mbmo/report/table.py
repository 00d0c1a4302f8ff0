"""The entries of all studies as one table, which every chart and the page's own table read.

Users' names are never its keys, since Vega would read one as a path or an expression. Objective j is `v{j}`, with
the standard error `e{j}`; parameter k is `p{k}`, and extra k is `x{k}`.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from mbmo import pareto
from mbmo.errors import is_number
from mbmo.report.entries import Entry, broken_bounds, entries_of
from mbmo.report.labels import is_numeric, label
from mbmo.report.scales import drawn_in
from mbmo.report.subject import Subject, check_comparable
from mbmo.space import Categorical, Space
from mbmo.trials import State, Trial

Row = dict[str, Any]

MAX_ROWS = 30_000
MAX_VALUES = 600_000  # of parameters, in all rows
MAX_GROUPS = 20


class TrialTable:
    def __init__(self, subjects: list[Subject]) -> None:
        check_comparable(subjects)
        self.subjects, self.goals = subjects, subjects[0].goals
        self.entries = [entries_of(subject) for subject in subjects]
        self.objectives = list(self.goals.objectives)
        names = dict.fromkeys(name for subject in subjects for name in subject.space.parameters)
        self.fields = {name: f"p{k}" for k, name in enumerate(names)}
        self.extras = {name: f"x{k}" for k, name in enumerate(self._extras())}
        self.grouping = "study" if len(subjects) > 1 else grouping_of(subjects[0].space)

        self.kept = [(study, entry) for study in range(len(subjects)) for entry in self._sample(study)]
        self._numeric = [{n for n, p in s.space.parameters.items() if is_numeric(p)} for s in subjects]
        self.rows: list[Row] = [
            self._row(study, entry) | {"id": i} for i, (study, entry) in enumerate(self.kept)
        ]
        self._ids = {id(entry.trial): i for i, (_, entry) in enumerate(self.kept)}
        self.logs = [self._is_log(name) for name in self.objectives]
        self._draw_in_extremes()
        self.groups = self._mark_own_fronts()

    def row_of(self, trial: Trial) -> Row:
        return self.rows[self._ids[id(trial)]]

    def _extras(self) -> list[str]:
        constraints = [name for subject in self.subjects for name in subject.goals.constraints]
        found = {
            name for subject in self.subjects for trial in subject.front for name in subject.extras(trial)
        }
        tests = [f"test_{name}" for name in self.objectives if f"test_{name}" in found]
        return list(dict.fromkeys(constraints + tests))

    def _sample(self, study: int) -> list[Entry]:
        entries = self.entries[study]
        width = max(1, sum(len(entry.trial.params) for entry in entries)) / max(1, len(entries))
        room = min(MAX_ROWS, MAX_VALUES / width) / len(self.subjects)
        return [entry for entry in entries if entry.priority < room]

    def _row(self, study: int, entry: Entry) -> Row:
        subject, trial = self.subjects[study], entry.trial
        row: Row = {
            "study": study,
            "number": trial.number,
            "status": entry.status,
            "priority": entry.priority,
        }
        for j, name in enumerate(self.objectives if trial.values else []):
            row[f"v{j}"] = entry.values[name]
            if entry.values[name] != trial.values[name]:
                row.setdefault("measured", {})[f"v{j}"] = trial.values[name]
            elif error := trial.standard_error(name):
                row[f"e{j}"] = _rounded(error)
        for name, value in trial.params.items():
            row[self.fields[name]] = _rounded(value) if name in self._numeric[study] else label(value)
        extras = subject.extras(trial)
        for name, field in self.extras.items():
            # Choosing among all trials by their test values would spoil the test.
            if is_number(extras.get(name)) and (entry.on_front or name in subject.goals.constraints):
                row[field] = extras[name]
        if self.grouping:
            row["group"] = subject.name if len(self.subjects) > 1 else label(trial.params[self.grouping])
        if trial.step is not None:
            row["step"] = trial.step
        if members := subject.members(trial):
            row["members"] = list(map(self._member, members))
        if entry.status == "beyond":
            row["broken"] = broken_bounds(trial, subject.goals)
        flags = {
            "good": entry.good,
            "tied": entry.tied,
            "trivial": subject.is_trivial(trial),
            "baseline": trial.baseline and not entry.is_step,
            "stopped": trial.stopped and trial.state != State.PAUSED,
            "paused": trial.state == State.PAUSED,
            "resumed": bool(trial.pauses),
            "further": entry.is_step,
        }
        return row | {name: True for name, holds in flags.items() if holds}

    def _member(self, member: Row) -> Row:
        values = {f"v{j}": member["values"][name] for j, name in enumerate(self.objectives)}
        step = {} if member["step"] is None else {"step": member["step"]}
        return (
            values | step | {key: (member | member["params"])[key] for key in ("number", "weight", "solver")}
        )

    def _is_log(self, objective: str) -> bool:
        """Whether an objective gets a log axis, on which only positive values have a place."""
        values = (entry.trial.values.get(objective, 1) for _, entry in self.kept)
        return self.goals.objectives[objective].log and all(value > 0 for value in values)

    def _draw_in_extremes(self) -> None:
        """Move each value that would squash all others to their edge. The row's `exact` keeps the true value."""
        rows = [row for row in self.rows if "v0" in row]
        for field in (f"v{j}" for j, log in enumerate(self.logs) if rows and not log):
            values = np.array([row[field] for row in rows], dtype=float)
            drawn = drawn_in(values)
            for i in np.flatnonzero(drawn != values):
                rows[i].setdefault("exact", {})[field] = rows[i][field]
                rows[i][field] = float(drawn[i])

    def _mark_own_fronts(self) -> dict[str, int]:
        """Mark the rows that no other of their group beats. Return the groups, best first, with their colours."""
        members: dict[str, list[tuple[Entry, Row]]] = defaultdict(list)
        for (_, entry), row in zip(self.kept, self.rows, strict=True):
            members[row.get("group", "")].append((entry, row))
        for group in members.values():
            accepted = [(entry, row) for entry, row in group if entry.accepted]
            values = self.goals.minimised([entry.values for entry, _ in accepted])
            if len(self.objectives) == 1:  # the best so far
                values = np.column_stack([values, [row["number"] for _, row in accepted]])
            is_study = len(self.subjects) > 1 and len(self.objectives) > 1
            for (entry, row), unbeaten in zip(accepted, pareto.nondominated(values), strict=True):
                if entry.on_front or (unbeaten and not is_study):
                    row["own"] = True
        if len(self.subjects) > 1:
            return {subject.name: i for i, subject in enumerate(self.subjects)}
        if not self.grouping:
            return {}
        # A colour follows from the space, so that it stays the same as results come in.
        choices = list(map(label, self.subjects[0].space.parameters[self.grouping].levels()))
        standing = {
            name: (-sum(entry.on_front for entry, _ in group), min(entry.merit for entry, _ in group))
            for name, group in members.items()
        }
        return {name: choices.index(name) for name in sorted(standing, key=standing.__getitem__)}


def grouping_of(space: Space) -> str:
    """The parameter that colours the trials: of those with a few choices, the one that most others depend on."""
    parameters = space.parameters
    few = [
        name
        for name, p in parameters.items()
        if isinstance(p, Categorical) and not (p.when or p.ordered) and 1 < len(p.choices) <= MAX_GROUPS
    ]
    return max(few, key=lambda name: sum(name in (p.when or {}) for p in parameters.values()), default="")


def _rounded(value: Any) -> Any:
    return float(f"{value:.6g}") if isinstance(value, float) else value
