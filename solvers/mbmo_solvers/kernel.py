"""The RBF kernel k(x, z) = exp(−γ‖x − z‖²), for dense and sparse rows.

With u = √(2γ)·x and v = √(2γ)·z the exponent is u·v − ½‖u‖² − ½‖v‖², so a block of kernel values is
one matrix product and one pass over its result.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from mbmo_solvers.compiled import compiled
from mbmo_solvers.lanes import decay
from mbmo_solvers.threads import ONE_THREAD, Threads
from mbmo_solvers.tiles import add_kernel_sums, suits_tiles, tile

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # rows, as a two-dimensional array or a SciPy CSR matrix

# With a larger share of nonzeros than this, dense products beat sparse ones.
_DENSE_SHARE = 1 / 40
# Kernel values per block: few enough to stay in the processor's cache between passes.
_BLOCK_VALUES = 2**17
_CENTRE_ROWS = 32  # the most rows that `centre_of` takes the median of


@dataclass(frozen=True, slots=True)
class Points:
    """Rows made ready for `kernel`: shifted, and scaled by √(2γ)."""

    rows: Matrix
    half_norms: Array

    def __len__(self) -> int:
        return len(self.half_norms)

    def __getitem__(self, index: Array | slice) -> "Points":
        # `take` is faster than indexing, but would first copy an array that is not in C order.
        is_plain = (
            isinstance(index, np.ndarray)
            and isinstance(self.rows, np.ndarray)
            and self.rows.flags.c_contiguous
        )
        return Points(self.rows.take(index, axis=0) if is_plain else self.rows[index], self.half_norms[index])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.half_norms.dtype

    def followed_by(self, other: "Points") -> "Points":
        return Points(stack([self.rows, other.rows]), np.concatenate([self.half_norms, other.half_norms]))

    def astype(self, dtype: DTypeLike) -> "Points":
        return Points(self.rows.astype(dtype, copy=False), self.half_norms.astype(dtype, copy=False))


def stays_sparse(X: Matrix) -> bool:
    """Whether X is a sparse matrix with so few nonzeros that it is best left that way."""
    return bool(sparse.issparse(X) and X.nnz < _DENSE_SHARE * X.shape[0] * X.shape[1])


def stack(parts: list[Matrix]) -> Matrix:
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.concatenate(parts)


def to_dense(X: Matrix) -> Array:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def centre_of(X: Matrix) -> Array | None:
    """The shift that keeps the exponent's terms small, or None where it would fill a sparse matrix.

    It is the median of some rows. So a column that mostly has one value becomes mostly zero, which tiles skip.
    """
    if stays_sparse(X) or not X.shape[0]:
        return None
    sample = np.sort(to_dense(X[:: X.shape[0] // _CENTRE_ROWS + 1]), axis=0)
    return np.asarray(sample[len(sample) // 2], float)


def embed(X: Matrix, gamma: float, centre: Array | None) -> Points:
    """Prepare rows in float64. Points that meet in `kernel` must share `gamma` and `centre`."""
    scale = math.sqrt(2 * gamma)
    if centre is None and sparse.issparse(X):
        rows = sparse.csr_array(X, dtype=float) * scale
        return Points(rows, rows.multiply(rows).sum(axis=1) / 2)
    rows = np.subtract(to_dense(X), 0.0 if centre is None else centre, dtype=float, order="C")
    rows *= scale
    return Points(rows, np.einsum("ij,ij->i", rows, rows) / 2)


def inner_products(left: Matrix, right: Matrix, out: Array | None = None) -> Array:
    """left·rightᵀ as a dense C-ordered array."""
    if out is None:
        out = np.empty((left.shape[0], right.shape[0]), left.dtype)
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        np.matmul(left, right.T, out=out)
    else:  # SciPy converts the second factor, so that should be the one with few rows.
        out[:] = to_dense(right @ left.T).T
    return out


def kernel(left: Points, right: Points, out: Array | None = None) -> Array:
    """The kernel values of every left point with every right point, in the points' precision."""
    values = inner_products(left.rows, right.rows, out)
    _exponentiate(values, left.half_norms, right.half_norms)
    return values


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    """Cut `rows` rows of `width` values into blocks that are cheap to hold and to multiply."""
    height = max(128, _BLOCK_VALUES // max(width, 1))
    return (slice(start, start + height) for start in range(0, rows, height))


def kernel_product(left: Points, right: Points, coef: Matrix, threads: Threads = ONE_THREAD) -> Array:
    """kernel(left, right) @ coef in float64, without ever holding the kernel matrix."""
    product = np.zeros((len(left), *coef.shape[1:]))

    def by_tiles(rows: slice) -> None:
        tiles = tile(left.rows, left.half_norms, np.arange(rows.start, min(rows.stop, len(left))))
        sums, weights = product[rows].reshape(-1), np.array(coef, float).reshape(-1)
        add_kernel_sums(sums, tiles, right.rows, right.half_norms, np.arange(len(right)), weights)

    def by_products(share: slice) -> None:
        some_left, sums = left[share], product[share]
        for columns in row_blocks(len(right), width=128):
            some_right, some_coef = right[columns], coef[columns]
            for rows in row_blocks(len(some_left), len(some_right)):
                sums[rows] += kernel(some_left[rows], some_right) @ some_coef

    has_one_output = isinstance(coef, np.ndarray) and coef.shape[1:] in ((), (1,))
    is_tiled = has_one_output and isinstance(left.rows, np.ndarray) and suits_tiles(right.rows)
    threads.map(by_tiles if is_tiled else by_products, threads.shares(len(left)))
    return product


def embed_both(X: Matrix, Z: Matrix, gamma: float) -> tuple[Points, Points]:
    """Prepare rows X to meet the basis Z."""
    centre = None if stays_sparse(X) else centre_of(Z)
    return embed(X, gamma, centre), embed(Z, gamma, centre)


def rbf_kernel(X: Matrix, Z: Matrix, gamma: float) -> Array:
    """The whole matrix k(X, Z) in float64."""
    return kernel(*embed_both(X, Z, gamma))


def scale_gamma(X: Matrix, weights: Array | None = None) -> float:
    """scikit-learn's gamma="scale": one over the number of columns times the variance of all entries."""
    row_shares = np.full(X.shape[0], 1 / X.shape[0]) if weights is None else weights / weights.sum()
    shares = row_shares / X.shape[1]
    if sparse.issparse(X):
        variance = (shares @ X.multiply(X)).sum() - (shares @ X).sum() ** 2
    else:
        X = X - X[shares.argmax(), 0]  # so that equal entries give exactly zero
        X -= (shares @ X).sum()
        variance = shares @ np.einsum("ij,ij->i", X, X)
    return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0


@compiled
def _exponentiate(products: Array, left_half_norms: Array, right_half_norms: Array) -> None:
    for i in range(products.shape[0]):
        row, left_half_norm = products[i], left_half_norms[i]
        for j in range(len(row)):
            row[j] = decay(row[j] - (left_half_norm + right_half_norms[j]))
