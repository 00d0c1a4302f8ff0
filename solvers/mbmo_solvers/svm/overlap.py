"""Rows that a cell borrows from its neighbours. Without them, its model would know nothing beyond its border."""

import numpy as np
from scipy.spatial import KDTree

from mbmo_solvers.kernel import Array, Matrix
from mbmo_solvers.threads import Threads

_NEIGHBOURS = 12  # the nearest cells, to which a cell offers its rows
_BORROWED_SHARE = 0.5  # of a cell's own rows
_MAX_CENTRE_VALUES = 2**24  # Centres are dense. Sparse rows with too many columns for that get no overlap.


def with_overlap(X: Matrix, cells: list[Array], threads: Threads) -> list[Array]:
    """Each cell's rows, and the others that are nearest to its border."""
    if len(cells) == 1 or len(cells) * X.shape[1] > max(X.size, _MAX_CENTRE_VALUES):
        return cells
    centres = np.array(threads.map(lambda rows: np.ones(len(rows)) @ X[rows] / len(rows), cells))
    _, nearest = KDTree(centres).query(centres, min(_NEIGHBOURS + 1, len(cells)))

    def distances(cell: int) -> Array:
        """The distances (neighbours, rows) from a cell's rows to the plane halfway to each neighbour's centre."""
        directions = centres[nearest[cell, 1:]] - centres[cell]
        lengths = np.linalg.norm(directions, axis=1, keepdims=True) + np.finfo(float).tiny
        normals = directions / lengths
        return np.asarray(lengths / 2 + normals @ centres[cell, :, None] - normals @ X[cells[cell]].T)

    offers: list[list[tuple[Array, Array]]] = [[] for _ in cells]
    for cell, by_neighbour in enumerate(threads.map(distances, range(len(cells)))):
        for neighbour, distance in zip(nearest[cell, 1:], by_neighbour, strict=True):
            if neighbour != cell:  # which equal centres could cause
                offers[neighbour].append((cells[cell], distance))

    def widen(cell: int) -> Array:
        if not offers[cell]:
            return cells[cell]
        rows, distance = map(np.concatenate, zip(*offers[cell], strict=True))
        count = min(int(_BORROWED_SHARE * len(cells[cell])), len(rows))
        return np.concatenate([cells[cell], rows[np.argpartition(distance, count - 1)[:count]]])

    return threads.map(widen, range(len(cells)))
