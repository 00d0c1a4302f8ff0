"""LASVM: online dual ascent on a working set S that each row joins once per epoch, and may leave."""

import numpy as np

from mbmo_solvers.checks import COUNT, FLAG, Seed
from mbmo_solvers.compiled import compiled
from mbmo_solvers.kernel import Array, centre_of, embed
from mbmo_solvers.precision import precision_for_hinge_loss
from mbmo_solvers.svm.cache import NOBODY, RowCache, Rows, lacks
from mbmo_solvers.svm.classifier import ClassWeight, SupportVectorSolver
from mbmo_solvers.svm.dual import Dual, extremes, pair_step, step_budget
from mbmo_solvers.svm.examples import Examples
from mbmo_solvers.svm.model import Solution
from mbmo_solvers.threads import Threads

_BLOCK = 128  # rows whose kernel values are computed together, ahead of their turn
_SEEDS_PER_CLASS = 5  # rows of each class that S starts with


class LASVM(SupportVectorSolver):
    """The online SVM classifier of Bordes, Ertekin, Weston and Bottou.

    Each epoch visits all rows in random order, with one Process and one Reprocess step for each. At the end, the
    problem is solved on the working set. It has the methods and attributes of `SMO`.

    Parameters
    ----------
    C, gamma
        As for `SMO`.
    tol : float, default=1e-3
        The largest violation of the optimality conditions that may remain on the working set.
    epochs : int, default=1
        The number of passes over the rows.
    fit_intercept : bool, default=True
        Whether the model has a bias.
    cache_size
        As for `SMO`.
    random_state : int, Generator or RandomState, default=None
        Seeds the order of the rows, and the folds of `probability`.
    class_weight, probability
        As for `SMO`.
    """

    _rules = SupportVectorSolver._rules | {"epochs": COUNT, "fit_intercept": FLAG}

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        tol: float = 1e-3,
        epochs: int = 1,
        fit_intercept: bool = True,
        cache_size: float = 1024,
        random_state: Seed = None,
        *,
        class_weight: ClassWeight = None,
        probability: bool = False,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.tol = tol
        self.cache_size = cache_size
        self.random_state = random_state
        self.class_weight = class_weight
        self.probability = probability
        self.epochs = epochs
        self.fit_intercept = fit_intercept

    def _solve(self, pair: Examples, rng: np.random.Generator, threads: Threads) -> Solution:
        X, y = pair.X, pair.y
        points = precision_for_hinge_loss(embed(X, self.gamma_, centre_of(X)), self.C * pair.weights.mean())
        cache = RowCache(points, self.cache_size)
        dual = Dual(*np.zeros((4, 0)))
        seeds = [rng.permutation(np.flatnonzero(y == sign))[:_SEEDS_PER_CLASS] for sign in (1, -1)]
        dual = self._visit(cache, dual, pair, np.concatenate(seeds), reprocess=False)
        for _ in range(self.epochs):
            for block in np.array_split(rng.permutation(len(y)), len(y) // _BLOCK + 1):
                dual = self._visit(cache, dual, pair, block, reprocess=True)

        steps_left = step_budget(len(y))
        cache.run(_finish, dual, float(self.tol), bool(self.fit_intercept), steps_left)
        _, upper, _, lower = extremes(dual)
        bias = (upper + lower) / 2 if self.fit_intercept else 0.0
        return Solution(cache.members, dual.beta, bias, converged=steps_left[0] > 0)

    def _visit(self, cache: RowCache, dual: Dual, pair: Examples, block: Array, reprocess: bool) -> Dual:
        """Process and Reprocess for a block of rows. Members of the cache outside S have lo = hi = 0."""
        y, newcomers = pair.y, block[~np.isin(block, cache.members, kind="table")]
        rows = cache.extend(newcomers)
        g = y[newcomers] - _dot_rows(rows, dual.beta)
        zeros = np.zeros(len(newcomers))
        dual = Dual(*map(np.concatenate, zip(dual, Dual(zeros, g, zeros, zeros), strict=True)))

        position_of = np.empty(len(y), np.intp)
        position_of[cache.members] = np.arange(len(cache))
        visits, turn = (
            (position_of[block], float(self.C) * pair.weights[block] * y[block]),
            np.zeros(1, np.intp),
        )
        cache.run(_take_turns, dual, *visits, float(self.tol), bool(self.fit_intercept), reprocess, turn)
        return dual.subset(cache.keep(dual.lo < dual.hi))


@compiled
def _dot_rows(rows: Array, beta: Array) -> Array:
    """rows @ beta, accumulated in float64 without a float64 copy of the rows."""
    products = np.zeros(len(rows))
    for i in range(len(rows)):
        total = 0.0
        for j in range(len(beta)):
            total += rows[i, j] * beta[j]
        products[i] = total
    return products


@compiled
def _take_turns(
    rows: Rows,
    dual: Dual,
    visited: Array,
    bounds: Array,
    tol: float,
    biased: bool,
    reprocess: bool,
    turn: Array,
) -> bool:
    """Even turns Process and odd turns Reprocess, so that work resumes in place after a missing row."""
    while turn[0] < 2 * len(visited):
        k = turn[0] // 2
        if turn[0] % 2 == 0:
            if not _process(rows, dual, visited[k], bounds[k], biased):
                return False
        elif reprocess:
            i, upper, j, lower = _violators(dual, biased)
            if upper - lower > tol:
                if not _step(rows, dual, i, j):
                    return False
                i, upper, j, lower = _violators(dual, biased)
            _evict(dual, upper, lower, biased)
        turn[0] += 1
    return True


@compiled
def _finish(rows: Rows, dual: Dual, tol: float, biased: bool, steps_left: Array) -> bool:
    while steps_left[0] > 0:
        i, upper, j, lower = _violators(dual, biased)
        _evict(dual, upper, lower, biased)
        if not upper - lower > tol:
            break
        if not _step(rows, dual, i, j):
            return False
        steps_left[0] -= 1
    return True


@compiled
def _process(rows: Rows, dual: Dual, t: int, bound: float, biased: bool) -> bool:
    """Let t join S, with β between 0 and `bound`, and step on it if that gains anything."""
    if dual.lo[t] < dual.hi[t]:
        return True
    i, upper, j, lower = extremes(dual) if biased else (NOBODY, 0.0, NOBODY, 0.0)
    i, j, slope = (t, j, dual.g[t] - lower) if bound > 0 else (i, t, upper - dual.g[t])
    dual.lo[t], dual.hi[t] = min(0.0, bound), max(0.0, bound)
    if slope > 0 and not _step(rows, dual, i, j):
        dual.lo[t] = dual.hi[t] = 0.0
        return False
    return True


@compiled
def _violators(dual: Dual, biased: bool) -> tuple[int, float, int, float]:
    """The worst violators, as `extremes` gives them. Without a bias U ≥ 0 ≥ L, and only the worse is named."""
    i, upper, j, lower = extremes(dual)
    if biased:
        return i, upper, j, lower
    upper, lower = max(upper, 0.0), min(lower, 0.0)
    return (i, upper, NOBODY, lower) if upper > -lower else (NOBODY, upper, j, lower)


@compiled
def _step(rows: Rows, dual: Dual, i: int, j: int) -> bool:
    """Step on the pair, or on one variable if the other is NOBODY. Return False if a row is missing."""
    beta, g, lo, hi = dual
    t = max(i, j)
    if lacks(rows, t, t if NOBODY in (i, j) else min(i, j)):
        return False
    if NOBODY not in (i, j):
        pair_step(rows, dual, i, j)
        return True
    row, target = rows.values[rows.slot_of[t]], min(max(beta[t] + g[t], lo[t]), hi[t])
    step, beta[t] = target - beta[t], target
    for k in range(len(g)):
        g[k] -= step * row[k]
    return True


@compiled
def _evict(dual: Dual, upper: float, lower: float, biased: bool) -> None:
    """Remove from S the members with β = 0 that no step would now move."""
    beta, g, lo, hi = dual
    if not biased:
        upper = lower = 0.0
    for k in range(len(g)):
        if (beta[k] == 0) & (g[k] <= lower):
            hi[k] = 0.0
        if (beta[k] == 0) & (g[k] >= upper):
            lo[k] = 0.0
