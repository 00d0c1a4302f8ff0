"""A split's rows in one encoding. They are encoded when they are first needed, since most fits take few."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import make_pipeline

from mbmo.arrays import Indices
from mbmo.tasks.encodings import RELEVANCE_ROWS, SAMPLE_ROWS, Relevance, encoder
from mbmo.tasks.split import Part, Split, take

MIN_CELLS = 2**20  # cells that are encoded at once, since each call has its overhead


class EncodedRows:
    def __init__(self, split: Split, encoding: str) -> None:
        self._split = split
        # Only a range depends on every row.
        known = split.training if encoding == "range" else split.training[:SAMPLE_ROWS]
        self.encoder = encoder(encoding, split.X).fit(take(split.X, known))
        self._head = self.encoder.transform(take(split.X, slice(self._min_rows)))

    def take(self, rows: Indices) -> Any:
        done, needed = self._head.shape[0], rows.max() + 1
        if needed > done:
            more = take(self._split.X, slice(done, max(needed, done + self._min_rows)))
            self._head = stacked([self._head, self.encoder.transform(more)])
        return self._head[rows]

    @cached_property
    def test(self) -> Part:
        return self._split.test._replace(X=self.encoder.transform(self._split.test.X))

    @cached_property
    def variance(self) -> float:
        """The sum of the encoded columns' variances."""
        X = self._head[: min(SAMPLE_ROWS, self._min_rows)]
        if sparse.issparse(X):
            return float((X.multiply(X).mean(axis=0) - np.square(X.mean(axis=0))).sum())
        return float(X.var(axis=0).sum())

    @property
    def _min_rows(self) -> int:
        return max(MIN_CELLS // max(int(self._split.X.shape[1]), 1), 1000)


class WeightedRows(EncodedRows):
    """Encoded rows with a fitted `Relevance` on top. Each fold has its own, so the rows are not cached."""

    def __init__(self, plain: EncodedRows, relevance: Relevance) -> None:
        self._split, self._plain, self._relevance = plain._split, plain, relevance
        self.encoder = make_pipeline(plain.encoder, relevance)
        self._head = relevance.transform(plain._head[:RELEVANCE_ROWS])

    def take(self, rows: Indices) -> Any:
        return self._relevance.transform(self._plain.take(rows))


def stacked(blocks: list[Any]) -> Any:
    return sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.vstack(blocks)
