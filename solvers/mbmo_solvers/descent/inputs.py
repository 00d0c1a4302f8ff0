"""The network's input rows, held in whichever form multiplies faster with the first layer."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from mbmo_solvers.descent.loops import loop
from mbmo_solvers.descent.objective import Floats, Rows
from mbmo_solvers.kernel import Array, Matrix, to_dense

# Below about this share of nonzeros, skipping the zeros beats a dense matrix product.
_SPARSE_SHARE = 0.25


class DenseRows:
    """Rows in an array: the inputs, or the output of a hidden layer."""

    def __init__(self, values: Floats) -> None:
        self.values = values

    def __getitem__(self, rows: Rows | slice) -> "DenseRows":
        return DenseRows(self.values[rows] if isinstance(rows, slice) else self.values.take(rows, axis=0))

    def times(self, matrix: Floats) -> Floats:
        return self.values @ matrix

    def transposed_times(self, matrix: Floats, out: Floats) -> None:
        np.matmul(self.values.T, matrix, out=out)


class SparseRows:
    """Rows in compressed form. Each has its own start and end, so that choosing rows copies no values."""

    def __init__(self, starts: Rows, ends: Rows, columns: Array, values: Floats) -> None:
        self._parts = starts, ends, columns, values

    def __getitem__(self, rows: Rows | slice) -> "SparseRows":
        starts, ends, columns, values = self._parts
        return SparseRows(starts[rows], ends[rows], columns, values)

    def times(self, matrix: Floats) -> Floats:
        product = np.zeros((len(self._parts[0]), matrix.shape[1]), matrix.dtype)
        _add_product(*self._parts, matrix, product)
        return product

    def transposed_times(self, matrix: Floats, out: Floats) -> None:
        out.fill(0)
        _add_transposed_product(*self._parts, matrix, out)


Inputs: TypeAlias = DenseRows | SparseRows


def as_inputs(X: Matrix, dtype: DTypeLike) -> Inputs:
    """Choose the form by the share of nonzeros, whichever form X came in."""
    n_rows, n_columns = X.shape
    nonzero = None if sparse.issparse(X) else X != 0
    count = X.nnz if nonzero is None else np.count_nonzero(nonzero)
    if count >= _SPARSE_SHARE * n_rows * n_columns:
        return DenseRows(np.ascontiguousarray(to_dense(X), dtype))
    if nonzero is None:
        bounds, columns, values = X.indptr, X.indices, X.data
    else:  # Several times faster than SciPy's conversion, which would cost as much as two epochs.
        cells = np.flatnonzero(nonzero)
        bounds = cells.searchsorted(np.arange(n_rows + 1) * n_columns)
        columns, values = cells % n_columns, X.take(cells)
    bounds = bounds.astype(np.intp)
    return SparseRows(bounds[:-1], bounds[1:], columns.astype(np.uint32), values.astype(dtype))


_SPARSE_PRODUCT = "intp[::1], intp[::1], uint32[::1], real[::1], real[:, ::1], real[:, ::1]"


@loop(_SPARSE_PRODUCT)
def _add_product(starts: Rows, ends: Rows, columns: Any, values: Any, matrix: Floats, out: Floats) -> None:
    for i in range(len(starts)):
        # Four nonzeros at a time, to read and write the output row a quarter as often.
        leftover = ends[i] - (ends[i] - starts[i]) % 4
        for k in range(starts[i], leftover, 4):
            a, b, c, d = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
            p, q, r, s = values[k], values[k + 1], values[k + 2], values[k + 3]
            for j in range(out.shape[1]):
                out[i, j] += p * matrix[a, j] + q * matrix[b, j] + r * matrix[c, j] + s * matrix[d, j]
        for k in range(leftover, ends[i]):
            column, value = columns[k], values[k]
            for j in range(out.shape[1]):
                out[i, j] += value * matrix[column, j]


@loop(_SPARSE_PRODUCT)
def _add_transposed_product(
    starts: Rows, ends: Rows, columns: Any, values: Any, matrix: Floats, out: Floats
) -> None:
    for i in range(len(starts)):
        for k in range(starts[i], ends[i]):
            column, value = columns[k], values[k]
            for j in range(out.shape[1]):
                out[column, j] += value * matrix[i, j]
