"""Two-class samples of the data sets of the large-scale SVM study, and generated data."""

from functools import cache
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_svmlight_file, make_blobs, make_friedman1
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from xopen import xopen

from experiments.data import data_file
from mbmo_solvers.kernel import Array


class Source(NamedTuple):
    file: str
    positive_classes: tuple[int, ...] = (1,)
    divisor: float | None = None  # None standardises the columns.
    test_rows: int = 5000


SOURCES = {
    "a9a": Source("a9a.xz", divisor=1),
    "cod-rna": Source("cod-rna.xz"),
    "cod-rna.t": Source("cod-rna.t.xz", test_rows=20_000),
    "ijcnn1.t": Source("ijcnn1.t.bz2", divisor=1, test_rows=20_000),
    "covtype on [0, 1]": Source("covtype-100k.xz", (2,), test_rows=20_000),
    "covtype": Source("covtype-100k.xz", (2,)),
    "ijcnn1": Source("ijcnn1.bz2", divisor=1),
    "mnist": Source("mnist-20k.xz", (0, 2, 4, 6, 8), divisor=255),
    "poker": Source("poker.xz", (0,)),
    "shuttle": Source("shuttle.xz"),
    "w8a": Source("w8a.xz", divisor=1),
}


def poker_hands(rows: int, seed: int) -> tuple[Array, Array]:
    """Five cards as standardised suits and ranks, and whether the hand is worth nothing."""
    cards = np.random.default_rng(seed).integers(52, size=(rows * 3 // 2, 5))
    cards = cards[np.diff(np.sort(cards)).all(axis=1)][:rows]
    suits, ranks = cards // 13, cards % 13
    ordered = np.sort(ranks)
    is_straight = (np.ptp(ranks, axis=1) == 4) | (ordered == [0, 9, 10, 11, 12]).all(axis=1)
    is_nothing = np.diff(ordered).all(axis=1) & ~is_straight & (np.ptp(suits, axis=1) > 0)
    return np.hstack([(suits - 1.5) / 1.25**0.5, (ranks - 6) / 14**0.5]), np.where(is_nothing, 1, -1)


def blobs(rows: int, seed: int) -> tuple[Array, Array]:
    centres = np.random.default_rng(0).normal(size=(150, 16))
    return make_blobs(rows, centers=centres, cluster_std=0.7, random_state=seed)


GENERATED = {
    "poker hands": poker_hands,
    "150 blobs": blobs,
    "friedman": lambda rows, seed: make_friedman1(rows, noise=1, random_state=seed),
}


class Sample(NamedTuple):
    X: Array
    y: Array
    test_X: Array
    test_y: Array


def sample(name: str, rows: int) -> Sample:
    """Dense training rows, nested for growing `rows`, and test rows that are always the same."""
    if name in GENERATED:
        return Sample(*GENERATED[name](rows, 1), *GENERATED[name](20_000, 0))
    if name == "elevation":  # a regression of covtype's first column on the others
        X, _, test_X, _ = sample("covtype", rows)
        return Sample(X[:, 1:].copy(), X[:, 0].copy(), test_X[:, 1:].copy(), test_X[:, 0].copy())
    X, y = _shuffled(name)
    train, test = (
        slice(SOURCES[name].test_rows, SOURCES[name].test_rows + rows),
        slice(SOURCES[name].test_rows),
    )
    if (divisor := SOURCES[name].divisor) is not None:
        return Sample(X[train] / divisor, y[train], X[test] / divisor, y[test])
    scaler = (MinMaxScaler() if name.endswith("[0, 1]") else StandardScaler()).fit(X[train])
    return Sample(scaler.transform(X[train]), y[train], scaler.transform(X[test]), y[test])


@cache
def _shuffled(name: str) -> tuple[Array, Array]:
    with xopen(data_file(f"svm/{SOURCES[name].file}"), "rb", threads=0) as file:
        X, labels = load_svmlight_file(file)
    order = np.random.default_rng(0).permutation(len(labels))
    return X[order].toarray(), np.where(np.isin(labels[order], SOURCES[name].positive_classes), 1, -1)
