"""Rows that are copies of one another, and so would leak their label across a split."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_array, hash_pandas_object
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components

from mbmo.arrays import Indices

MAX_EXPECTED_REPEATS = 0.05  # a row is rare if chance would repeat it less often than this
MIN_ODDS_RATIO = 1.5  # of the repeats in a file to those that chance predicts


def copies(X: Any) -> Indices | None:
    """An id per row, which equal rows share unless chance explains them. None if no two share one."""
    n = X.shape[0]
    hashes = np.zeros(n, np.uint64)
    for rows, cells in _hashed_cells(X):
        np.add.at(hashes, rows, cells)
    if (sizes := _counts(hashes)).max() < 2:
        return None

    # How often each row would come again by chance: if columns were independent, and, since they seldom are,
    # if a row that differs from it in one cell had drawn that cell anew. Its own copies count for neither.
    log_share, from_neighbours = np.zeros(n), np.zeros(n)
    for rows, cells in _hashed_cells(X):
        shares = (_counts(cells) - sizes[rows] + 0.5) / n
        np.add.at(log_share, rows, np.log(shares))
        np.maximum.at(from_neighbours, rows, shares * (_counts(hashes[rows] - cells) - sizes[rows]))
    expected = n * np.exp(log_share)
    rare = (expected < MAX_EXPECTED_REPEATS) & (n * stats.poisson.sf(sizes.clip(2) - 2, expected) < 1)
    rare &= sizes <= max(10, n**0.5)  # a very frequent row is one of a few cases that a model is to learn
    repeated, expected_once = sizes[rare] > 1, np.exp(-from_neighbours[rare])
    if repeated.sum() * expected_once.sum() <= MIN_ODDS_RATIO * (~repeated).sum() * (1 - expected_once).sum():
        return None
    return np.where(rare & (sizes > 1), n + pd.factorize(hashes)[0], np.arange(n))


def merged(groupings: list[Any]) -> Indices | None:
    """An id per row, shared by all rows that a chain of these groupings connects."""
    codes = [pd.factorize(ids)[0] for ids in groupings if ids is not None]
    if not codes:
        return None
    n = len(codes[0])
    firsts = np.concatenate([np.unique(each, return_index=True)[1][each] for each in codes])
    links = sparse.coo_matrix((np.ones(len(firsts)), (np.tile(np.arange(n), len(codes)), firsts)), (n, n))
    count, ids = connected_components(links, directed=False)
    return ids.astype(np.int64) if count < n else None


def _hashed_cells(X: Any) -> Iterator[tuple[Any, Any]]:
    """Batches of whole columns, as each cell's row and a hash of its value and column."""
    if sparse.issparse(X):
        entries = X.tocoo()
        yield entries.row, hash_array(hash_array(entries.data) + entries.col.astype(np.uint64))
        return
    for place, (_, values) in enumerate(pd.DataFrame(X, copy=False).items()):
        yield np.arange(len(values)), hash_array(hash_pandas_object(values, index=False).to_numpy() + place)


def _counts(values: Any) -> Any:
    codes = pd.factorize(values)[0]
    return np.bincount(codes)[codes]
