"""Two-class samples of the data sets of the large-scale SVM study."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import StandardScaler
from xopen import xopen

from mbmo_solvers.kernel import Array

TEST_ROWS = 5000


class Source(NamedTuple):
    file: str
    positive_classes: tuple[int, ...] = (1,)
    divisor: float | None = None  # None standardises the columns.


SOURCES = {
    "a9a": Source("a9a.xz", divisor=1),
    "cod-rna": Source("cod-rna.xz"),
    "cod-rna.t": Source("cod-rna.t.xz"),
    "covtype": Source("covtype-100k.xz", (2,)),
    "ijcnn1": Source("ijcnn1.bz2", divisor=1),
    "mnist": Source("mnist-20k.xz", (0, 2, 4, 6, 8), divisor=255),
    "poker": Source("poker.xz", (0,)),
    "shuttle": Source("shuttle.xz"),
    "w8a": Source("w8a.xz", divisor=1),
}


class Sample(NamedTuple):
    X: Array
    y: Array
    test_X: Array
    test_y: Array


def sample(folder: Path, name: str, rows: int) -> Sample:
    """Dense training rows, nested for growing `rows`, and test rows that are always the same."""
    X, y = _shuffled(folder, name)
    train, test = slice(TEST_ROWS, TEST_ROWS + rows), slice(TEST_ROWS)
    if (divisor := SOURCES[name].divisor) is not None:
        return Sample(X[train] / divisor, y[train], X[test] / divisor, y[test])
    scaler = StandardScaler().fit(X[train])
    return Sample(scaler.transform(X[train]), y[train], scaler.transform(X[test]), y[test])


@cache
def _shuffled(folder: Path, name: str) -> tuple[Array, Array]:
    with xopen(folder / SOURCES[name].file, "rb", threads=0) as file:
        X, labels = load_svmlight_file(file)
    order = np.random.default_rng(0).permutation(len(labels))
    return X[order].toarray(), np.where(np.isin(labels[order], SOURCES[name].positive_classes), 1, -1)
