"""Training rows with their targets and weights."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from mbmo_solvers.compiled import compiled
from mbmo_solvers.kernel import Array, Matrix


@dataclass(frozen=True)
class Examples:
    X: Matrix
    y: Array  # class numbers, the signs of one pair of classes, or a regression's targets
    weights: Array  # positive factors of C

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array) -> "Examples":
        X = self.X[rows] if sparse.issparse(self.X) else self.X.take(rows, axis=0)
        return Examples(X, self.y[rows], self.weights[rows])

    def distinct(self) -> "Examples":
        """Equal examples as one, with the sum of their weights, in an order that depends on their values alone.

        The problem stays the same and gets smaller, and a weight of 2 gives the very model of a repeated row.
        """
        keys = _row_hashes(self.X, self.y)
        order = np.argsort(keys)
        keys = keys[order]
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        first = self[order[starts]]
        return Examples(first.X, first.y, np.add.reduceat(self.weights[order], starts))


def canonical(X: Matrix) -> Matrix:
    """X, with sorted and distinct column numbers if it is sparse. The caller's matrix is left as it is."""
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def checked_weights(sample_weight: ArrayLike | None, rows: int) -> Array:
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(rows, 1.0 if sample_weight is None else sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have the shape {(rows,)}, got {weights.shape}")
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative, got {weights.min()}")
    if not weights.any():
        raise ValueError("sample_weight must have a weight above zero, got only zeros")
    return np.asarray(weights)


def _row_hashes(X: Matrix, y: Array) -> Array:
    """A 64-bit hash of each example. Of a million different ones, two collide once in 37 million data sets."""
    if sparse.issparse(X):
        values, starts, columns = X.data, X.indptr, X.indices
    else:
        values, starts, columns = X, np.arange(len(X) + 1) * X.shape[1], np.arange(0)
    bits = np.ascontiguousarray(values).reshape(-1).view(np.uint64)
    bits.flags.writeable = False  # The caller's may not be, and each kind of array is compiled by itself.
    hashes = np.add(y, 0.0, dtype=np.float64).view(np.uint64)
    _add_hashes(hashes, bits, starts.astype(np.intp), columns.astype(np.intp))
    return hashes


@compiled
def _add_hashes(hashes: Array, bits: Array, starts: Array, columns: Array) -> None:
    """Sum over each row's nonzeros, so that dense rows, which have no `columns`, hash like sparse ones."""
    for i in range(len(hashes)):
        total = _mix(hashes[i])
        for k in range(starts[i], starts[i + 1]):
            if bits[k] << np.uint64(1):  # neither 0 nor −0
                column = columns[k] if len(columns) else k - starts[i]
                total += _mix(bits[k] + np.uint64(column + 1) * np.uint64(0x9E3779B97F4A7C15))
        hashes[i] = total


@compiled
def _mix(bits: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
