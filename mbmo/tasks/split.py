"""Training, validation and test parts."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing  # public, despite its name

from mbmo.arrays import Indices
from mbmo.errors import InputError
from mbmo.tasks.data import Dataset, preprocessor

TRAINING, VALIDATION, TEST = range(3)


@dataclass(frozen=True)
class Part:
    X: Any
    y: NDArray[Any]

    def head(self, rows: int) -> "Part":
        return Part(self.X[:rows], self.y[:rows])


@dataclass(frozen=True)
class Split:
    """Preprocessed rows, with labels as class numbers. Every head of the training part is stratified."""

    training: Part
    validation: Part
    test: Part

    @staticmethod
    def of(dataset: Dataset, seed: int) -> "Split":
        return prepare(dataset, seed)[0]


def prepare(dataset: Dataset, seed: int) -> tuple[Split, Any, NDArray[Any]]:
    """Split 2:1:1, or 3:1 if there is a test file. Also returns the preprocessing, which has seen the training
    part only, and each class number's label.
    """
    rng = np.random.default_rng(seed)
    test = dataset.test
    labels = np.concatenate([dataset.labels, test.labels]) if test else dataset.labels
    classes, numbers = np.unique(labels, return_inverse=True)
    y, test_y = np.split(numbers, [len(dataset.labels)])
    sides = _deal(y, dataset.groups, [TRAINING, VALIDATION, TRAINING, TRAINING if test else TEST], rng)
    rows = [np.flatnonzero(sides == side) for side in (TRAINING, VALIDATION, TEST)]
    if len(np.unique(y[rows[TRAINING]])) < 2 or not len(rows[VALIDATION]) or not (test or len(rows[TEST])):
        raise InputError(
            f"{dataset.name} has too few groups to split into training, validation and test parts"
        )
    rows[TRAINING] = rows[TRAINING][_stratified_order(y[rows[TRAINING]], rng)]

    raw = [Part(_safe_indexing(dataset.features, chosen), y[chosen]) for chosen in rows]
    if test:
        raw[TEST] = Part(test.features, test_y)
    fitted = preprocessor(dataset).fit(raw[TRAINING].X)
    return Split(*(Part(fitted.transform(part.X), part.y) for part in raw)), fitted, classes


def joined(parts: list[Part]) -> Part:
    stack = partial(sparse.vstack, format="csr") if sparse.issparse(parts[0].X) else np.vstack
    return Part(stack([part.X for part in parts]), np.concatenate([part.y for part in parts]))


def _deal(y: Indices, groups: NDArray[Any] | None, pattern: list[int], rng: np.random.Generator) -> Indices:
    """Each row's side. Whole groups are dealt out by the pattern in turn, in the order of their rarest class.

    Without groups each row is one. Unlike scikit-learn's splitters, this takes classes of a single row, which
    goes to training, and a million groups.
    """
    group = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    rarity = np.bincount(y).argsort(kind="stable").argsort()[y]
    rarest = np.full(group.max() + 1, rarity.max())
    np.minimum.at(rarest, group, rarity)
    turn = _rank_within(rarest, np.bincount(group), rng)
    return np.asarray(np.array(pattern)[turn % len(pattern)][group])


def _stratified_order(y: Indices, rng: np.random.Generator) -> Indices:
    """One row of every class first, and then all classes at an even pace."""
    return np.argsort(_rank_within(y, np.zeros_like(y), rng) / np.bincount(y)[y], kind="stable")


def _rank_within(classes: Indices, sizes: Indices, rng: np.random.Generator) -> Indices:
    """Each item's place in its class: the larger first, and at random among those of one size."""
    order = np.lexsort((rng.random(len(classes)), -sizes, classes))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return ranks
