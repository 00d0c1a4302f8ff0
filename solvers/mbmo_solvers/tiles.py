"""Kernel values that are used at once and never stored, for points with few nonzero columns.

One side is laid out in tiles, as (tiles, columns + 2, lanes). The two extra columns hold −½‖u‖² and 1. The other
side is compressed to its nonzeros and −½‖v‖². Their product is the exponent, and costs one instruction per
nonzero, so a value comes faster than it could be read from a cache in memory.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mbmo_solvers.compiled import compiled
from mbmo_solvers.lanes import LANE_BYTES, add_multiple, decay, load, store

Array: TypeAlias = NDArray[Any]

_MAX_NONZEROS = 64  # per row; beyond it a matrix product is faster, unless most columns are zero
_MAX_NONZERO_SHARE = 1 / 3  # A row with at most this share of nonzeros suits tiles too.
_MAX_COLUMNS = 1500  # for a tile to stay in the processor's cache
_GROUP = 16  # terms that are summed in the points' precision, before their sum goes to float64


def suits_tiles(rows: Any, nonzero_share: float = _MAX_NONZERO_SHARE) -> bool:
    if not (isinstance(rows, np.ndarray) and rows.flags.c_contiguous) or rows.shape[1] > _MAX_COLUMNS:
        return False
    sample = rows[:: len(rows) // 64 + 1]
    allowed = max(_MAX_NONZEROS, nonzero_share * rows.shape[1])
    return bool(rows.shape[1] <= allowed or np.count_nonzero(sample) <= allowed * len(sample))


@compiled
def tile(rows: Array, half_norms: Array, chosen: Array) -> Array:
    lanes, columns = LANE_BYTES // rows.itemsize, rows.shape[1]
    tiles = np.empty(((len(chosen) + lanes - 1) // lanes, columns + 2, lanes), rows.dtype)
    for number in range(len(tiles)):
        for lane in range(lanes):
            i = chosen[min(number * lanes + lane, len(chosen) - 1)]
            for column in range(columns):
                tiles[number, column, lane] = rows[i, column]
            tiles[number, columns, lane], tiles[number, columns + 1, lane] = -half_norms[i], 1
    return tiles


@compiled
def add_kernel_sums(
    sums: Array, tiles: Array, rows: Array, half_norms: Array, chosen: Array, weights: Array
) -> None:
    """sumsᵢ += Σⱼ weightsⱼ·k(the i-th point in the tiles, the point chosenⱼ)"""
    ends, places, values = _compress(rows, half_norms, chosen)
    _, height, lanes = tiles.shape
    group_sums = np.empty(lanes, rows.dtype)
    for number in range(len(tiles)):
        origin, own_sums = number * height * lanes, sums[number * lanes : (number + 1) * lanes]
        for first in range(0, len(chosen), _GROUP):
            for lane in range(lanes):
                group_sums[lane] = 0
            for j in range(first, min(first + _GROUP, len(chosen))):
                exponent = load(tiles, origin + (height - 2) * lanes)
                for k in range(ends[j], ends[j + 1]):
                    exponent = add_multiple(exponent, values[k], load(tiles, origin + places[k]))
                store(group_sums, 0, add_multiple(load(group_sums, 0), weights[j], decay(exponent)))
            for lane in range(len(own_sums)):
                own_sums[lane] += group_sums[lane]


@compiled
def fill_kernel(matrix: Array, tiles: Array, rows: Array, half_norms: Array, chosen: Array) -> None:
    """matrix = k(the points chosen, the points in the tiles). The last column repeats to fill its tile."""
    ends, places, values = _compress(rows, half_norms, chosen)
    count, height, lanes = tiles.shape
    for number in range(count):
        origin = number * height * lanes
        for j in range(len(chosen)):
            exponent = load(tiles, origin + (height - 2) * lanes)
            for k in range(ends[j], ends[j + 1]):
                exponent = add_multiple(exponent, values[k], load(tiles, origin + places[k]))
            store(matrix, (j * count + number) * lanes, decay(exponent))


@compiled
def _compress(rows: Array, half_norms: Array, chosen: Array) -> tuple[Array, Array, Array]:
    """Where each point's entries end, the place of each entry's column within a tile, and its value."""
    lanes, columns = LANE_BYTES // rows.itemsize, rows.shape[1]
    ends = np.empty(len(chosen) + 1, np.uint64)
    places = np.empty(len(chosen) * (columns + 1), np.uint32)
    values = np.empty(len(places), rows.dtype)
    ends[0] = end = 0
    for j in range(len(chosen)):
        for column in range(columns):
            places[end], values[end] = column * lanes, rows[chosen[j], column]
            end += values[end] != 0
        places[end], values[end] = (columns + 1) * lanes, -half_norms[chosen[j]]
        ends[j + 1] = end = end + 1
    return ends, places, values
