"""Trials as a pandas table, and back."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import pandas as pd

from mbmo.errors import InputError, listing
from mbmo.space import Categorical, Params, Space
from mbmo.trials import Ledger, Outcome, State, Trial

# The states as mbmo and Optuna spell them. Rows in any other state have no result to learn from.
_ENDED = dict.fromkeys(["ok", "complete"], State.OK) | dict.fromkeys(
    ["failed", "fail", "pruned"], State.FAILED
)


def to_frame(trials: Sequence[Trial], ledger: Ledger) -> pd.DataFrame:
    objectives = ledger.goals.objectives
    columns = {
        "number": pd.Series([trial.number for trial in trials], dtype=int),
        "state": pd.Series([str(trial.state) for trial in trials], dtype=str),
        "finished": pd.Series([trial.finished for trial in trials], dtype=float),
    }
    for mark in ("baseline", "forbidden"):
        if any(getattr(trial, mark) for trial in ledger.trials):
            name = f"is_{mark}" if mark in objectives else mark
            columns[name] = pd.Series([getattr(trial, mark) for trial in trials], dtype=bool)
    if ledger.has_reports:
        name = "at_step" if "step" in objectives else "step"
        columns[name] = pd.Series([trial.step for trial in trials], dtype="Int64")
        columns["last_step"] = pd.Series(
            [t.curve.steps[-1] if t.curve else None for t in trials], dtype="Int64"
        )
    for name in objectives:
        columns[name] = pd.Series([trial.values.get(name) for trial in trials], dtype=float)
    for name, parameter in ledger.space.parameters.items():
        # Left to itself, pandas would turn the choice 2 into 2.0, and None into NaN.
        dtype = object if isinstance(parameter, Categorical) and not _is_numeric(parameter) else None
        columns[f"param_{name}"] = pd.Series([trial.params.get(name) for trial in trials], dtype=dtype)
    for name in objectives:
        if any(errors := [trial.standard_error(name) for trial in trials]):
            columns[f"{name}_se"] = pd.Series(errors, dtype=float)
    if ledger.repeats:
        columns["repeats"] = pd.Series([len(trial.repeats) for trial in trials])
    if any(trial.host for trial in trials):
        columns["host"] = pd.Series([trial.host for trial in trials])
    for name in dict.fromkeys(name for trial in trials for name in trial.extras):
        if name.removesuffix("_se") not in objectives or name not in columns:
            column = f"extra_{name}" if name in columns or name == "message" else name
            columns[column] = pd.Series([trial.extras.get(name) for trial in trials])
    return pd.DataFrame(columns | {"message": pd.Series([trial.message for trial in trials], dtype=str)})


def results_in(frame: pd.DataFrame, ledger: Ledger) -> Iterator[tuple[Params, Outcome]]:
    """The checked configuration and the outcome of each row that has ended."""
    goals, space = ledger.goals, ledger.space
    sources = {name: [f"param_{name}", f"params_{name}", name] for name in space.parameters}
    parameters = _columns(frame, sources, optional={name for name, p in space.parameters.items() if p.when})
    single = ["value"] if len(goals.objectives) == 1 else []
    sources = {
        name: [name, f"values_{name}", f"values_{j}", *single] for j, name in enumerate(goals.objectives)
    }
    values = _columns(
        frame, sources | {name: [name, f"user_attrs_{name}"] for name in goals.constraints}, set()
    )
    for label, row in zip(frame.index, frame.to_dict("records"), strict=True):
        spelt = str(row.get("state", "ok")).strip().lower()
        is_a_result = spelt == State.PAUSED and not any(pd.isna(row[column]) for column in values.values())
        if state := State.OK if is_a_result else _ENDED.get(spelt):
            try:
                params = space.check({name: _cell(row[c], name, space) for name, c in parameters.items()})
            except InputError as error:
                if state == State.FAILED:  # it may have failed before it had all its parameters
                    continue
                raise InputError(f"row {label} of the table: {error}") from None
            returned = {name: row[column] for name, column in values.items()}
            if state == State.OK and any(isinstance(value, str) for value in returned.values()):
                raise InputError(f"row {label} of the table has text where numbers are needed: {returned}")
            message = row.get("message", "pruned" if spelt == "pruned" else "")
            yield (
                params,
                Outcome(
                    state,
                    returned if state == State.OK else None,
                    message if isinstance(message, str) else "",
                ),
            )


def _is_numeric(parameter: Categorical) -> bool:
    of_one_kind = any(all(isinstance(c, kind) for c in parameter.choices) for kind in (Integral, float))
    return parameter.ordered and of_one_kind


def _columns(frame: pd.DataFrame, sources: dict[str, list[str]], optional: set[str]) -> dict[str, str]:
    found = {}
    for name, candidates in sources.items():
        if present := [column for column in candidates if column in frame.columns]:
            found[name] = present[0]
        elif name not in optional:
            raise InputError(f"the table needs a column for {name!r}: one of {listing(candidates)}")
    return found


def _cell(value: Any, name: str, space: Space) -> Any:
    """The parameter value that a table's cell stands for.

    A table turns None into NaN, and a file turns a choice into its text, which `as_csv` may have quoted.
    """
    parameter = space.parameters[name]
    if isinstance(parameter, Categorical) and isinstance(value, str):
        spelt_so = [choice for choice in parameter.choices if value in (str(choice), f"'{choice}")]
        return spelt_so[0] if len(spelt_so) == 1 else value
    return None if pd.isna(value) is True else value
