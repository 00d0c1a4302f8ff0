"""Cells of the input space, from a tree of k-means splits. A tree keeps the cost per row nearly constant."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mbmo_solvers.kernel import Array, Matrix, centre_of, embed, inner_products, row_blocks, to_dense
from mbmo_solvers.nystroem import kmeans_landmarks
from mbmo_solvers.threads import ONE_THREAD, Threads

_MAX_BRANCHES = 64  # of one split
_ROWS_PER_CENTRE = 40  # in the sample that k-means sees
_MAX_OVERSIZE = 1.5  # A cell may have this many times the rows that were asked for.
_MAX_SHARE = 0.8  # of the rows in one branch; beyond it the tree would get deep


@dataclass(frozen=True)
class Split:
    """A row x belongs to the branch with the largest (x − `shift`)·direction − offset."""

    shift: Array | None
    directions: Matrix
    offsets: Array

    def scores(self, X: Matrix) -> Array:
        if self.shift is not None:
            X = to_dense(X) - self.shift
        scores = inner_products(X, self.directions)
        scores -= self.offsets
        return scores

    def branches(self, X: Matrix, threads: Threads = ONE_THREAD) -> list[Array]:
        """The row numbers in each branch."""
        blocks = row_blocks(X.shape[0], len(self.offsets))
        best = np.concatenate(threads.map(lambda rows: self.scores(X[rows]).argmax(axis=1), blocks))
        ends = np.cumsum(np.bincount(best, minlength=len(self.offsets)))
        return np.split(np.argsort(best.astype(np.uint8), kind="stable"), ends[:-1])

    def only(self, branches: list[int]) -> "Split":
        return Split(self.shift, self.directions[branches], self.offsets[branches])


@dataclass(frozen=True)
class Partition:
    """A single cell, or a split and the partition of each of its branches."""

    split: Split | None = None
    branches: tuple["Partition", ...] = ()

    def cells(self, X: Matrix) -> list[Array]:
        """The row numbers in each cell."""
        if self.split is None:
            return [np.arange(X.shape[0])]
        parts = self.split.branches(X) if X.shape[0] else [np.arange(0)] * len(self.branches)
        cells = []
        for branch, rows in zip(self.branches, parts, strict=True):
            cells += [rows] if branch.split is None else [rows[cell] for cell in branch.cells(X[rows])]
        return cells


def partition(
    X: Matrix, cell_size: int, rng: np.random.Generator, threads: Threads = ONE_THREAD
) -> tuple[Partition, list[Array]]:
    """Cells of about `cell_size` rows, and the row numbers in each. Equal rows stay together, however many."""
    count = X.shape[0]
    if count > _MAX_OVERSIZE * cell_size:
        split = _by_centres(X, count / cell_size, rng)
        parts = split.branches(X, threads)
        if max(map(len, parts)) > _MAX_SHARE * count:
            split = _at_median(X, rng)
            parts = split.branches(X, threads)
    if count <= _MAX_OVERSIZE * cell_size or max(map(len, parts)) == count:
        return Partition(), [np.arange(count)]

    def divide(task: tuple[Array, np.random.Generator]) -> tuple[Partition, list[Array]]:
        rows, own_rng = task
        if len(rows) <= _MAX_OVERSIZE * cell_size:
            return Partition(), [rows]
        branch, cells = partition(X[rows], cell_size, own_rng)
        return branch, [rows[cell] for cell in cells]

    kept = [number for number, rows in enumerate(parts) if len(rows)]
    below = threads.map(divide, zip([parts[number] for number in kept], rng.spawn(len(kept)), strict=True))
    tree = Partition(split.only(kept), tuple(branch for branch, _ in below))
    return tree, [cell for _, cells in below for cell in cells]


def _by_centres(X: Matrix, cells: float, rng: np.random.Generator) -> Split:
    """The Voronoi cells of k-means centres: as many as make the levels of the tree branch alike."""
    levels = math.ceil(math.log(cells, _MAX_BRANCHES))
    centres = kmeans_landmarks(X, max(2, round(cells ** (1 / levels))), rng, _ROWS_PER_CENTRE)
    shift = None if sparse.issparse(centres) else centre_of(centres)
    points = embed(centres, 0.5, shift)
    return Split(shift, points.rows, points.half_norms)


def _at_median(X: Matrix, rng: np.random.Generator) -> Split:
    """Two halves along a random direction, for rows that k-means cannot divide: sparse ones, or with outliers."""
    directions = np.zeros((2, X.shape[1]))
    directions[1] = rng.normal(size=X.shape[1])
    heights = np.sort(X @ directions[1])
    # Between two rows that differ by more than rounding, so that each falls on one side in any batch.
    gaps = np.flatnonzero(np.diff(heights) > 1e-9 * np.abs(heights[1:]))
    below = gaps[np.abs(gaps - len(heights) // 2).argmin()] if len(gaps) else None
    return Split(
        None, directions, np.array([0, np.inf if below is None else heights[below : below + 2].mean()])
    )
