"""Which columns a model relies on: how much worse it scores when one is shuffled (Breiman, 2001)."""

from typing import Any

import numpy as np
from scipy import sparse

from mbmo.arrays import Indices
from mbmo.errors import InputError
from mbmo.tasks.data.libsvm import MatrixLayout
from mbmo.tasks.metrics import Score
from mbmo.tasks.split import take, weights_of
from mbmo.tasks.task import Task
from mbmo.tasks.training import Trained

MAX_COLUMNS = 2000
MAX_ROWS = 2500  # test rows that are scored
SHUFFLES = 3


def columns_of(task: Task) -> dict[str, list[int]]:
    """The places of the features that come from each column of a table, or each index of a LIBSVM file."""
    layout = task.problem.layout
    names = list(map(str, layout.indices if isinstance(layout, MatrixLayout) else task.split.X.columns))
    columns: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        columns.setdefault(task.problem.sources.get(name, name), []).append(place)
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"importances are for up to {MAX_COLUMNS:,} columns; the data has {len(columns):,}")
    return columns


def column_importances(trained: Trained) -> dict[str, Score]:
    """The rise of the loss on the test rows for each column, largest first, with its error over the shuffles."""
    assert not trained.has_seen_test_rows
    task, rng = trained.task, np.random.default_rng(trained.task.seed)
    test = task.split.test
    rows = rng.permutation(len(test.y))[:MAX_ROWS]
    X, y, weights = take(test.X, rows), test.y[rows], weights_of(test.weights, rows)

    def loss(X: Any) -> float:
        return task.metric.loss(task.metric.score(trained.outputs(X), y, weights, trained.threshold).value)

    usual, orders, importances = loss(X), [rng.permutation(len(y)) for _ in range(SHUFFLES)], {}
    for name, places in columns_of(task).items():
        rises = [loss(_shuffled(X, places, order)) - usual for order in orders]
        importances[name] = Score(float(np.mean(rises)), float(np.std(rises, ddof=1) / np.sqrt(SHUFFLES)))
    return dict(sorted(importances.items(), key=lambda item: -item[1].value))


def _shuffled(X: Any, places: list[int], order: Indices) -> Any:
    if hasattr(X, "columns"):
        return X.assign(**{name: X[name].iloc[order].set_axis(X.index) for name in X.columns[places]})
    is_shuffled = np.isin(np.arange(X.shape[1]), places)
    if sparse.issparse(X):
        return sparse.csr_matrix(X.multiply(~is_shuffled) + X[order].multiply(is_shuffled))
    return np.where(is_shuffled, X[order], X)
