"""The row cache: rows of the kernel matrix of a changing set of points, within a fixed amount of memory."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mbmo_solvers.compiled import compiled
from mbmo_solvers.kernel import Array, Points, kernel, row_blocks
from mbmo_solvers.threads import ONE_THREAD, Threads

_BATCH = 128  # rows computed in one matrix product
NOBODY = -1  # in place of a member or a slot


class Rows(NamedTuple):
    """What compiled code sees of a cache: member i's row is `values[slot_of[i]]`, if it is there."""

    values: Array
    slot_of: Array
    wanted: Array  # the two members that compiled code is waiting for

    @classmethod
    def of(cls, matrix: Array) -> "Rows":
        """A whole matrix, as a cache that lacks nothing."""
        return cls(matrix, np.arange(len(matrix)), np.full(2, NOBODY))


@compiled
def lacks(rows: Rows, i: int, j: int) -> bool:
    """Whether member i's or j's row is missing. If so, the caller returns to `RowCache.run` for them."""
    rows.wanted[0], rows.wanted[1] = i, j
    return bool(rows.slot_of[i] == NOBODY or rows.slot_of[j] == NOBODY)


class RowCache:
    """Kernel rows among the `members`, a subset of `points` that may grow and shrink.

    Members are numbered by their position in `members`. A row is only as long as that list, so a small
    working set needs little memory however many points there are.

    Most rows are needed only once, and fresh memory is slow to touch. So a row that is loaded for the first
    time leaves its slot open to the next. Other rows stay until the cache is full, the oldest going first.
    """

    def __init__(
        self, points: Points, megabytes: float, *, everyone: bool = False, threads: Threads = ONE_THREAD
    ) -> None:
        self.points, self._threads = points, threads
        self.members = np.arange(len(points) if everyone else 0)
        self.member_points = points if everyone else points[self.members]
        # Never less than the two rows of one step. Pages that stay untouched cost nothing.
        size = min(max(int(megabytes * 2**20) // points.dtype.itemsize, 2 * len(points)), len(points) ** 2)
        self._memory = np.empty(size, points.dtype)
        self._values = self._memory[:0].reshape(0, 0)
        self._slot_of = np.full(len(points), NOBODY)
        self._owner = np.full(0, NOBODY)  # per slot
        self._loaded_at = np.zeros(0, np.int64)  # per slot; 0 if it is open
        self._recurs = np.zeros(len(points), bool)
        self._clock = 0
        self._widen(len(self))

    def __len__(self) -> int:
        return len(self.members)

    @property
    def megabytes_used(self) -> float:
        return float(np.count_nonzero(self._owner != NOBODY) * self._values[0].nbytes / 2**20)

    def run(self, function: Callable[..., bool], *arguments: Any) -> None:
        """Call `function(rows, *arguments)` until it returns True, loading the rows it `lacks` in between."""
        rows = Rows(self._values, self._slot_of, np.full(2, NOBODY))
        while not function(rows, *arguments):
            i, j = rows.wanted.tolist()
            if i == j:
                self._load_one(i)
            else:
                self.load(rows.wanted)

    def load(self, positions: Array) -> None:
        """Have the rows of these distinct members ready. They must fit together."""
        self._clock += 1
        slots = self._slot_of[positions]
        self._loaded_at[slots[slots != NOBODY]] = self._clock
        missing = positions[slots == NOBODY]
        if len(missing):
            slots, left = self._claim(missing), self.member_points[missing]

            def fill(columns: slice) -> None:
                self._values[:, : len(self)][slots, columns] = self._compute(missing, left, columns)

            self._threads.map(fill, row_blocks(len(self), len(missing)))
            self._loaded_at[slots[~self._recurs[self.members[missing]]]] = 0
            self.expect_again(missing)

    def expect_again(self, positions: Array) -> None:
        """Keep these members' rows from their next load on."""
        self._recurs[self.members[positions]] = True

    def subtract_rows(self, target: Array, positions: Array, weights: Array) -> None:
        """target −= Σ weights[k]·row(positions[k]), accumulated in float64."""
        cached_first = np.argsort(self._slot_of[positions] == NOBODY, kind="stable")
        batch_size = min(_BATCH, len(self._owner))
        for start in range(0, len(positions), batch_size):
            batch = cached_first[start : start + batch_size]
            self.load(positions[batch])
            _subtract_rows(target, self._values, self._slot_of[positions[batch]], weights[batch])

    def extend(self, newcomers: Array) -> Array:
        """Append these points to the members, and return their rows."""
        start = len(self)
        self.members = np.concatenate([self.members, newcomers])
        self.member_points = self.member_points.followed_by(self.points[newcomers])
        if len(self) > self._values.shape[1]:
            self._widen(min(len(self.points), len(self) + max(len(self) // 4, 2 * _BATCH)))
        positions = np.arange(start, len(self))
        new_rows = self._compute(positions, self.member_points[start:], slice(None))
        _copy_transposed(self._values, self._owner, new_rows, start)
        self._clock += 1
        self.expect_again(positions)
        slots = self._claim(positions[: len(self._owner)])
        self._values[slots, : len(self)] = new_rows[: len(slots)]
        return new_rows

    def keep(self, stays: Array) -> Array:
        """Drop the other members, filling their places from the end. Return each member's old position."""
        order = np.arange(np.count_nonzero(stays))
        holes = np.flatnonzero(~stays[: len(order)])
        order[holes] = len(order) + np.flatnonzero(stays[len(order) :])
        slots = self._slot_of[order]
        self._slot_of[: len(self)] = NOBODY
        self._slot_of[: len(order)] = slots
        self._owner[:] = NOBODY
        self._owner[slots[slots != NOBODY]] = np.flatnonzero(slots != NOBODY)
        self._loaded_at[self._owner == NOBODY] = 0
        _move_columns(self._values, self._owner, order[holes], holes)
        self.members, self.member_points = self.members[order], self.member_points[order]
        return order

    def _compute(self, positions: Array, left: Points, columns: slice, out: Array | None = None) -> Array:
        """A block of the matrix: `left` holds the points of the members at `positions`."""
        return kernel(left, self.member_points[columns], out)

    def _load_one(self, i: int) -> None:
        """Load one missing row. The bookkeeping of `load` in arrays would take as long as the row itself."""
        self._clock += 1
        slot, member = int(self._loaded_at.argmin()), self.members[i]
        if self._owner[slot] != NOBODY:
            self._slot_of[self._owner[slot]] = NOBODY
        self._owner[slot], self._slot_of[i] = i, slot
        self._loaded_at[slot], self._recurs[member] = self._clock if self._recurs[member] else 0, True
        row = self._values[slot : slot + 1, : len(self)]
        self._compute(np.array([i]), self.member_points[i : i + 1], slice(None), row)

    def _claim(self, positions: Array) -> Array:
        """Give these members the slots that are open, from the first on, or else the oldest."""
        if len(slots := np.flatnonzero(self._loaded_at == 0)[: len(positions)]) < len(positions):
            slots = np.argpartition(self._loaded_at, len(positions) - 1)[: len(positions)]
        self._forget(slots)
        self._owner[slots], self._loaded_at[slots], self._slot_of[positions] = positions, self._clock, slots
        return slots

    def _forget(self, slots: Array | slice) -> None:
        owners = self._owner[slots]
        self._slot_of[owners[owners != NOBODY]] = NOBODY

    def _widen(self, width: int) -> None:
        """Lay the same memory out for longer rows, giving up the slots that no longer fit."""
        slots = min(width, len(self._memory) // max(width, 1))
        self._forget(slice(slots, None))
        added = np.zeros(max(slots - len(self._owner), 0), np.int64)
        self._owner = np.concatenate([self._owner[:slots], added + NOBODY])
        self._loaded_at = np.concatenate([self._loaded_at[:slots], added])
        narrow, self._values = self._values, self._memory[: slots * width].reshape(slots, width)
        for slot in np.flatnonzero(self._owner != NOBODY)[::-1]:  # Backwards, as the layouts overlap.
            self._values[slot, : narrow.shape[1]] = narrow[slot]


@compiled
def _subtract_rows(target: Array, values: Array, slots: Array, weights: Array) -> None:
    # Four rows at a time, so that `target` is read and written a quarter as often.
    whole = len(slots) - len(slots) % 4
    for k in range(0, whole, 4):
        a, b, c, d = values[slots[k]], values[slots[k + 1]], values[slots[k + 2]], values[slots[k + 3]]
        wa, wb, wc, wd = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for j in range(len(target)):
            target[j] -= wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
    for k in range(whole, len(slots)):
        a, wa = values[slots[k]], weights[k]
        for j in range(len(target)):
            target[j] -= wa * a[j]


@compiled
def _copy_transposed(values: Array, owner: Array, new_rows: Array, start: int) -> None:
    """Extend the cached rows to the new members. The matrix is symmetric, so the new rows hold those values."""
    for slot in range(len(owner)):
        if owner[slot] != NOBODY:
            tail, column = values[slot, start:], new_rows[:, owner[slot]]
            for k in range(len(column)):
                tail[k] = column[k]


@compiled
def _move_columns(values: Array, owner: Array, sources: Array, targets: Array) -> None:
    for slot in range(len(owner)):
        if owner[slot] != NOBODY:
            for k in range(len(sources)):
                values[slot, targets[k]] = values[slot, sources[k]]
