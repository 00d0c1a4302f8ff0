"""From a table of the solvers' fronts to their portfolio."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbmo.errors import InputError, listing, require
from mbmo.pareto.attainment import Fronts
from mbmo.pareto.portfolio import Portfolio, choose_portfolio
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.columns import Column
from mbmo.tasks.data.dataset import first_few, widened
from mbmo.tasks.data.formats import read_table
from mbmo.tasks.data.header import Hints
from mbmo.tasks.data.spelling import category_key, name_key

Table: TypeAlias = str | os.PathLike[str] | pd.DataFrame
UNNAMED = "data"  # the data set and the replication of a table without such a column


@dataclass(frozen=True)
class FrontTable:
    datasets: dict[str, Fronts]
    objectives: tuple[str, str]
    notes: tuple[str, ...]


def portfolio(
    fronts: Table,
    dataset: str | None = None,
    *,
    metric: str = "error",
    indicator: str = "hypervolume",
    size_weight: float = 0.05,
    complexity: float = 0.01,
) -> Portfolio:
    """Choose the fewest solvers that lose little of their common Pareto front, and the part that each covers.

    Parameters
    ----------
    fronts : str, path or pandas.DataFrame
        A table with a row for each point. Its columns are `solver`, the `metric`, `seconds` or `log_seconds`, and
        optionally `replication` and `dataset`.
    dataset : str, default=None
        The data set to choose for. By default, one portfolio is chosen for all of them.
    metric : str, default="error"
        The column of the loss, in which lower is better.
    indicator : {"hypervolume", "epsilon", "r2"}, default="hypervolume"
        How to measure the gap between a subset's front and the common front.
    size_weight : float, default=0.05
        The weight of the number of solvers against the gap, from 0 to 1. A larger one gives fewer solvers.
    complexity : float, default=0.01
        The penalty for a change of solver along the front, from 0 to 1. A larger one gives fewer changes.

    Returns
    -------
    Portfolio
        The chosen solvers, and their segments of each data set's front.

    Raises
    ------
    InputError
        If the table is invalid, or more than 12 solvers are often on the common front.

    Examples
    --------
    >>> import pandas as pd
    >>> import mbmo
    >>> rows = [("exact", 0.1, 100), ("rough", 0.3, 1), ("poor", 0.4, 200)]
    >>> mbmo.portfolio(pd.DataFrame(rows, columns=["solver", "error", "seconds"])).solvers
    ('exact', 'rough')
    """
    table = read_fronts(fronts, dataset, metric)
    chosen = choose_portfolio(table.datasets, indicator, size_weight, complexity)
    return replace(chosen, objectives=table.objectives, notes=table.notes)


def read_fronts(table: Table, dataset: str | None = None, metric: str = "error") -> FrontTable:
    """Each data set's points, or only those of the one that is named."""
    cells = _cells(table)
    _required(cells, "solver")
    error, time = _required(cells, metric), _required(cells, "seconds", "log_seconds")
    log_time = time == _column(cells, "seconds")
    notes = [
        f"no {name!r} column, so all rows count as one {name}"
        for name in ("dataset", "replication")
        if not _column(cells, name)
    ]
    rows = pd.DataFrame(
        {name: _names(cells, name) for name in ("dataset", "solver", "replication")}
        | {"error": _numbers(cells, error), "time": _numbers(cells, time)}
    )
    if log_time:
        instant = rows["time"].to_numpy() <= 0
        Column(cells, time).refuse(instant, "must be positive, since times are compared on a log scale")
    if dataset is not None:
        wanted = rows["dataset"].map(category_key) == category_key(str(dataset))
        require(wanted.any(), "the data set", f"one of {listing(rows['dataset'].unique())}", dataset)
        rows = rows[wanted]
    if len(failed := rows.index[rows.isna().any(axis=1)]):
        notes.append(
            f"rows without {error!r} or {time!r} attain nothing: {len(failed):,}, "
            f"the first at {cells.place(failed[0])}"
        )

    datasets = {}
    for name, own in rows.groupby("dataset", sort=False):
        if absent := sorted(set(rows["solver"]) - set(own["solver"])):
            notes.append(f"{name!r} has no rows of {listing(absent)}, which attain nothing there")
        shared = _shared_replications(name, own)
        if uneven := [repr(each) for each in own["replication"].unique() if each not in shared]:
            notes.append(f"{name!r}: left out replications that some solver lacks: {first_few(uneven)}")
        points = own[own["replication"].isin(shared)].dropna()
        if points.empty:
            raise InputError(f"{cells.path} has no row with both {error!r} and {time!r} for {name!r}")
        values, solver = points[["error", "time"]].to_numpy(), points["solver"].to_numpy(dtype=str)
        datasets[name] = Fronts(values, solver, points["replication"].factorize()[0], len(shared), log_time)
    return FrontTable(datasets, (error, time), (*cells.notes, *notes))


def _shared_replications(dataset: str, rows: pd.DataFrame) -> set[str]:
    """The replications that every solver has. In any other, a solver would lose for not having been run."""
    by_solver = {solver: set(own) for solver, own in rows.groupby("solver")["replication"]}
    if shared := set.intersection(*by_solver.values()):
        return shared
    examples = first_few([f"{solver!r} has {min(own)!r}" for solver, own in by_solver.items()])
    raise InputError(
        f"no replication of {dataset!r} has rows of every solver ({examples}); "
        "number the replications alike for all solvers"
    )


def _cells(table: Table) -> Cells:
    if isinstance(table, str | os.PathLike):
        cells = read_table(Path(table), Hints("solver"))
    else:
        require(isinstance(table, pd.DataFrame), "fronts", "a file's path or a data frame", type(table))
        cells = Cells.in_memory("the data frame", table)
    if not cells.rows:
        raise InputError(f"{cells.path} has no rows of data")
    return cells


def _numbers(cells: Cells, name: str) -> NDArray[Any]:
    return widened(Column(cells, name).numbers())


def _column(cells: Cells, name: str) -> str | None:
    """The column of this name, however it is spelt: "Data set" is "dataset"."""

    def key(text: str) -> str:
        return re.sub(r"[\s_.-]", "", name_key(text))

    alike = (each for each in cells.columns if key(each) == key(name))
    return name if name in cells.columns else next(alike, None)


def _required(cells: Cells, *names: str) -> str:
    """The first of these columns that the table has."""
    for name in names:
        if column := _column(cells, name):
            return column
    have = f"its columns are {first_few(map(repr, cells.columns))}"
    raise InputError(
        f"{cells.path} has no column {' or '.join(map(repr, names))}; "
        f"{have if cells.has_header else 'it needs a header'}"
    )


def _names(cells: Cells, role: str) -> NDArray[Any]:
    """Each row's solver, data set or replication, in the spelling that comes first."""
    if (name := _column(cells, role)) is None:
        return np.full(cells.rows, UNNAMED)
    column = Column(cells, name)
    column.refuse(column.missing, f"names no {role}; every row needs one")
    codes, spellings = column.codes, column.spellings
    first = {category_key(text): text for text in reversed(spellings)}
    return np.array([first[category_key(text)] for text in spellings])[codes]
