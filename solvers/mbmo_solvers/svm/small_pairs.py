"""SMO's steps on the small pairs of many classes, thousands of pairs in one compiled call.

Each such pair is a single block. Setting it up from Python would take far longer than solving it.
"""

from itertools import combinations_with_replacement

import numpy as np

from mbmo_solvers.compiled import compiled
from mbmo_solvers.kernel import Array, centre_of, embed, kernel
from mbmo_solvers.svm.block import take_steps
from mbmo_solvers.svm.dual import Dual
from mbmo_solvers.svm.model import Solution
from mbmo_solvers.svm.one_vs_one import Pairs
from mbmo_solvers.threads import Threads

MIN_CLASSES = 11  # the fewest classes for which small pairs are solved here
_MAX_PAIR_ROWS = 1024  # the most rows of a pair that counts as small
_GROUP_ROWS = 384  # Small classes share their matrix products, in groups of about this size.
_MAX_STEPS = 10**7


def solve_small_pairs(
    pairs: Pairs, gamma: float, C: float, tol: float, threads: Threads
) -> dict[int, Solution]:
    """Solutions on the examples' rows, by the number of each small pair."""
    numbers = np.array(pairs.numbers, np.intp)
    numbers = numbers[pairs.sizes[numbers] <= _MAX_PAIR_ROWS]
    if np.count_nonzero(pairs.class_sizes) < MIN_CLASSES or not len(numbers):
        return {}
    X, labels, earlier, later = (
        pairs.examples.X,
        pairs.examples.y,
        pairs.earlier[numbers],
        pairs.later[numbers],
    )
    points, by_class = embed(X, gamma, centre_of(X)), np.argsort(labels, kind="stable")
    sizes = np.where(pairs.class_sizes < _MAX_PAIR_ROWS, pairs.class_sizes, 0)
    group_of = np.cumsum(sizes) // _GROUP_ROWS

    def solve(groups: tuple[int, ...]) -> dict[int, Solution]:
        own = numbers[(group_of[earlier] == groups[0]) & (group_of[later] == groups[1])]
        if not len(own):
            return {}
        own_sizes = sizes * np.isin(group_of, groups)
        rows, starts = by_class[own_sizes[labels[by_class]] > 0], np.append(0, np.cumsum(own_sizes))
        room, some = pairs.sizes[own].sum(), points[rows]
        ends, support, beta = np.zeros(len(own) + 1, np.intp), np.empty(room, np.intp), np.empty(room)
        bias, converged = np.empty(len(own)), np.empty(len(own), bool)
        problem = (
            kernel(some, some),
            C * pairs.examples.weights[rows],
            starts,
            pairs.earlier[own],
            pairs.later[own],
        )
        _solve_all(*problem, tol, (ends, support, beta, bias, converged))
        support = rows[support[: ends[-1]]]
        found = zip(*(part.tolist() for part in (own, ends[:-1], ends[1:], bias, converged)), strict=True)
        return {number: Solution(support[a:b], beta[a:b], *rest) for number, a, b, *rest in found}

    parts = threads.map(solve, combinations_with_replacement(np.unique(group_of).tolist(), 2))
    return {number: solution for part in parts for number, solution in part.items()}


@compiled
def _solve_all(
    K: Array,
    bounds: Array,
    starts: Array,
    earlier: Array,
    later: Array,
    tol: float,
    results: tuple[Array, Array, Array, Array, Array],
) -> None:
    """Solve each pair. K's rows are sorted by class, and each class begins at its entry of `starts`."""
    ends, support, coefficients, bias, converged = results
    for pair in range(len(earlier)):
        first, second = starts[earlier[pair]], starts[later[pair]]
        negatives = starts[earlier[pair] + 1] - first
        size = negatives + starts[later[pair] + 1] - second
        y, lo, hi, Q = np.empty(size), np.empty(size), np.empty(size), np.empty((size, size))
        second -= negatives
        for i in range(size):
            row = i + (first if i < negatives else second)
            y[i], lo[i], hi[i] = (-1.0, -bounds[row], 0.0) if i < negatives else (1.0, 0.0, bounds[row])
            for j in range(size):
                Q[i, j] = K[row, j + (first if j < negatives else second)]
        beta = np.zeros(size)
        bias[pair], converged[pair] = _solve_one(Q, y, Dual(beta, np.zeros(size), lo, hi), tol)
        end = ends[pair]
        for i in range(size):
            support[end], coefficients[end] = i + (first if i < negatives else second), beta[i]
            end += beta[i] != 0
        ends[pair + 1] = end


@compiled
def _solve_one(Q: Array, y: Array, dual: Dual, tol: float) -> tuple[float, bool]:
    """Return (U + L) / 2, and whether U − L < tol."""
    beta, g, lo, hi = dual
    steps_left = np.zeros(1, np.int64)
    steps_left[0] = _MAX_STEPS
    while True:
        upper, lower, before = -np.inf, np.inf, steps_left[0]
        for i in range(len(y)):
            total = y[i]
            for j in range(len(y)):
                total -= Q[i, j] * beta[j]
            g[i] = total
            upper = max(upper, total if beta[i] < hi[i] else -np.inf)
            lower = min(lower, total if beta[i] > lo[i] else np.inf)
        middle, gap = (upper + lower) / 2, upper - lower
        if gap >= tol:
            for i in range(len(y)):
                g[i] -= middle
            take_steps(Q, dual, gap, max(0.9 * tol / gap, 1e-4), steps_left)
        if steps_left[0] == before:
            return middle, gap < tol
