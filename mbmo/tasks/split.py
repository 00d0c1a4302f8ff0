"""Which rows train, validate and test."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing  # public, despite its name

from mbmo.arrays import Array, Indices
from mbmo.errors import InputError
from mbmo.tasks.data import Dataset

TEST_PARTS = 4  # one row in so many is held out for the test
FOLDS = 5  # one of the other rows in so many validates, in each fold
MAX_HELD_OUT = 50_000  # rows: more would cost time and sharpen no comparison
ENOUGH_VALIDATION = 12_000  # rows, after which no further fold is used
MAX_CELLS = 2e6  # cells that all folds together train on, counted once for every two classes


class Part(NamedTuple):
    X: Any
    y: NDArray[Any]
    weights: Array | None = None


class Fold(NamedTuple):
    """Row numbers in a `Split`. Both arrays are ordered so that their first n rows are stratified, for any n."""

    training: Indices
    validation: Indices


@dataclass(frozen=True)
class Split:
    """The raw rows and their parts.

    The validation rows come first in `X`, so a fit on a share of the rest needs only the first rows of `X`.
    """

    VERSION: ClassVar[int] = 3  # 2 deals rows alike, but its folders were read by the rules of 0.2

    X: Any
    y: NDArray[Any]
    folds: list[Fold]
    training: Indices  # of the model that is tested and saved: with several folds, all rows
    test: Part
    weights: Array | None = None

    @cached_property
    def validation(self) -> Indices:
        """The validation rows, fold after fold."""
        return np.concatenate([fold.validation for fold in self.folds])

    @cached_property
    def validation_y(self) -> NDArray[Any]:
        return self.y[self.validation]

    def describe(self) -> str:
        fold = self.folds[0]
        if len(self.folds) == 1:
            rows = f"{len(fold.training):,} training, {len(fold.validation):,} validation"
        else:
            rows = f"{len(self.y):,} cross-validated on {len(self.folds)} folds of {len(fold.validation):,}"
        return f"rows: {rows}, {len(self.test.y):,} test"


def split_rows(
    dataset: Dataset,
    y: NDArray[Any],
    test_y: NDArray[Any],
    strata: Indices,
    seed: int,
    version: int = Split.VERSION,
) -> Split:
    """Split a data set. Rows that belong together stay on one side, and with times the later rows are held out."""
    rng = np.random.default_rng(seed)
    if version == 1:
        held_out, test = _first_version(dataset, strata, rng)
    else:
        held_out, test = _held_out(dataset, strata, rng)
    is_trainable = np.ones(len(y), dtype=bool)
    is_trainable[test] = False
    kinds = 1 if dataset.is_regression else 2  # of strata that a learner needs
    folds = []
    for validation in held_out:
        training = np.setdiff1d(np.flatnonzero(is_trainable), validation, assume_unique=True)
        if len(validation) and len(training) > 1 and len(np.unique(strata[training])) >= kinds:
            folds.append(Fold(*(_stratified(rows, strata, rng) for rows in (training, validation))))
    if not folds or not (dataset.test or len(test)):
        few = (
            "groups" if dataset.times is None else "different times, or too few classes among the early rows,"
        )
        raise InputError(
            f"{dataset.name} has too few {few} to split into training, validation and test parts"
        )

    order = np.r_[folds[0].validation, folds[0].training]
    place = np.empty(len(y), dtype=int)
    place[order] = np.arange(len(order))
    training = folds[0].training if len(folds) == 1 else _stratified(order, strata, rng)
    return Split(
        take(dataset.features, order),
        y[order],
        [Fold(place[fold.training], place[fold.validation]) for fold in folds],
        place[training],
        Part(dataset.test.features, test_y, dataset.test.weights)
        if dataset.test
        else Part(take(dataset.features, test), y[test], weights_of(dataset.weights, test)),
        weights_of(dataset.weights, order),
    )


def weights_of(weights: Array | None, rows: Indices) -> Array | None:
    return None if weights is None else weights[rows]


def take(X: Any, rows: Indices | slice) -> Any:
    return _safe_indexing(X, rows)


def _held_out(dataset: Dataset, strata: Indices, rng: np.random.Generator) -> tuple[list[Indices], Indices]:
    """The validation rows of each fold that is worth its time, and the test rows."""
    group, rows = _numbered(dataset.inseparable(), len(strata)), np.arange(len(strata))

    def parts(rows: Indices, min_count: int) -> list[Indices]:
        count, own = max(min_count, len(rows) // MAX_HELD_OUT), _numbered(group[rows], len(rows))
        if dataset.times is not None:
            return [rows[_latest(dataset.times[rows], own, count)]]
        place_in_deal = _deal_order(strata[rows], own, rng, by_stratum=False)
        # The only row of a class can only be learned from.
        place_in_deal[np.isin(own, own[np.bincount(strata)[strata[rows]] == 1])] = -1
        return [
            rows[(place_in_deal % count == part) & (place_in_deal >= 0)] for part in np.roll(range(count), -1)
        ]

    test = rows[:0] if dataset.test else parts(rows, TEST_PARTS)[0]
    rest = np.setdiff1d(rows, test, assume_unique=True)
    X, validations = dataset.features, parts(rest, FOLDS) if len(rest) else []
    cells = (X.nnz if sparse.issparse(X) else X.size) * len(rest) / len(rows)
    cells *= 1 if dataset.is_regression else (strata.max() + 1) / 2
    wanted = math.ceil(ENOUGH_VALIDATION * FOLDS / max(len(rest), 1))
    return validations[: max(min(wanted, int(MAX_CELLS / max(cells, 1))), 1)], test


def _first_version(dataset: Dataset, y: Indices, rng: np.random.Generator) -> tuple[list[Indices], Indices]:
    """The held-out rows of the first split: training, validation and test are 2:1:1, or 3:1 with a test file.

    The results in folders of format 1 were measured on these rows.
    """
    place_in_deal = _deal_order(y, _numbered(dataset.groups, len(y)), rng, by_stratum=True) % 4
    return [np.flatnonzero(place_in_deal == 1)], np.flatnonzero((place_in_deal == 3) & (dataset.test is None))


def _numbered(ids: NDArray[Any] | None, rows: int) -> Indices:
    """Each row's group, from 0. Without ids each row is one."""
    return np.arange(rows) if ids is None else np.unique(ids, return_inverse=True)[1]


def _latest(times: Array, group: Indices, parts: int) -> NDArray[np.bool_]:
    """A mask of about one row in `parts`, from the groups that begin last. Equal times stay together."""
    begins = np.full(group.max() + 1, np.inf)
    np.minimum.at(begins, group, times)
    values, sizes = np.unique(begins[group], return_counts=True)
    later = len(times) - np.cumsum(sizes)
    last_kept = np.abs(later[: max(len(later) - 1, 1)] - len(times) / parts).argmin()
    return np.asarray(begins[group] > values[last_kept])


def _deal_order(strata: Indices, group: Indices, rng: np.random.Generator, by_stratum: bool) -> Indices:
    """Each row's turn when rows are dealt out to parts. Whole groups take turns, by their rarest stratum.

    Unlike scikit-learn's splitters, this takes classes of a single row, and a million groups.
    """
    rarity = np.bincount(strata).argsort(kind="stable").argsort()[strata]
    rarest = np.full(group.max() + 1, rarity.max())
    np.minimum.at(rarest, group, rarity)
    order = _rank_within(rarest, np.bincount(group), rng)
    return np.asarray((order if by_stratum else order + np.searchsorted(np.sort(rarest), rarest))[group])


def _stratified(rows: Indices, strata: Indices, rng: np.random.Generator) -> Indices:
    """The rows reordered: one of every stratum first, and then all strata at an even pace."""
    own = strata[rows]
    return rows[np.argsort(_rank_within(own, np.zeros_like(own), rng) / np.bincount(own)[own], kind="stable")]


def _rank_within(classes: Indices, sizes: Indices, rng: np.random.Generator) -> Indices:
    """Each item's place in its class: the larger first, and at random among those of one size."""
    order = np.lexsort((rng.random(len(classes)), -sizes, classes))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return ranks
