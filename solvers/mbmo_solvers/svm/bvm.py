"""The ball vector machine: a ball of fixed radius that is pulled towards the points outside it.

The squared radius is κ. The centre has one coordinate more than the points, and u is its square.
"""

import math
from dataclasses import replace

import numpy as np

from mbmo_solvers.compiled import compiled
from mbmo_solvers.kernel import Array, kernel_product
from mbmo_solvers.svm.cache import NOBODY, RowCache, Rows, lacks
from mbmo_solvers.svm.core_set import BATCH, MAX_CORE, Ball, CoreSetSolver, Pool

_FRUITLESS_BATCHES = 10  # batches in a row without a violator, which end a stage
_BATCHES_AT_ONCE = 200  # batches that are drawn for one compiled call


class FixedBall(Ball):
    """BVM's ball. It makes the same random search throughout, with two ways of knowing a candidate's m.

    While the core is small, m is computed for the candidates alone, at a cost independent of n. Once a
    batch takes as many kernel values as a whole row of K, it is cheaper to keep m up to date on all rows.
    """

    def start(self) -> None:
        self._pool = Pool(self.y, _FRUITLESS_BATCHES, self.rng)
        self._cache: RowCache | None = None
        self.core, self.alpha = self.rng.integers(len(self.y), size=1), np.ones(1)
        self._core_points = self.points[self.core]
        self._position = np.full(len(self.y), NOBODY)
        self._position[self.core] = 0
        self._q_and_u = np.full(2, self.kappa)

    def enclose(self, slack: float) -> bool:
        reach = (1 + slack) ** 2 * self.kappa
        while self._cache is None and self._may_go_on():
            if self._pool.is_small or BATCH * len(self.core) > len(self.y):
                self._track_all_rows()
            elif not self._pull_once(reach):
                break
        fruitless = np.zeros(1, np.intp)
        while self._cache is not None and fruitless[0] < _FRUITLESS_BATCHES and self._may_go_on():
            batches, cursor = self._pool.draw(_BATCHES_AT_ONCE), np.zeros(1, np.intp)
            centre = (self.alpha, self._m, self._q_and_u)
            self._cache.run(_pull_all, batches, cursor, fruitless, *centre, self.y, self.C, reach)
            self.steps_left -= cursor
        self.q = self._q_and_u[0]
        return self._may_go_on()

    def _may_go_on(self) -> bool:
        return bool(self.steps_left[0] > 0 and np.count_nonzero(self.alpha) < MAX_CORE)

    def _pull_once(self, reach: float) -> bool:
        """Step towards the farthest violator of the first batch that has any. Return whether one had."""
        for batch, m in self.search(self._pool, self._core_points):
            positions = self._position[batch]
            m += np.where(positions == NOBODY, 0, self.alpha[positions]) / self.C
            if _squared_distance(self._q_and_u, m.min(), self.kappa) > reach:
                break
        else:
            return False
        i = batch[m.argmin()]
        if self._position[i] == NOBODY:
            self._position[i] = len(self.core)
            self.core, self.alpha = np.append(self.core, i), np.append(self.alpha, 0.0)
            self._core_points = self._core_points.followed_by(self.points[i : i + 1])
        _pull(self.alpha, self._position[i], m.min(), self._q_and_u, self.kappa)
        self.steps_left -= 1
        return True

    def _track_all_rows(self) -> None:
        beta = self.alpha * self.y[self.core]
        self._m = self.y * (kernel_product(self.points, self._core_points, beta) + beta.sum())
        self.core, self.alpha = np.arange(len(self.y)), np.bincount(self.core, self.alpha, len(self.y))
        self._m += self.alpha / self.C
        points = self.points
        if isinstance(points.rows, np.ndarray):  # Single rows of K come faster from contiguous columns.
            points = replace(points, rows=np.asfortranarray(points.rows))
        self._cache = RowCache(points, self.megabytes, everyone=True)


@compiled
def _squared_distance(q_and_u: Array, m_i: float, kappa: float) -> float:
    return float(kappa + q_and_u[0] - 2 * m_i + q_and_u[1])


@compiled
def _pull(alpha: Array, i: int, m_i: float, q_and_u: Array, kappa: float) -> float:
    """Move the centre straight towards point i until the ball touches it. Return the old centre's share."""
    tau = math.sqrt(kappa / _squared_distance(q_and_u, m_i, kappa))
    for k in range(len(alpha)):
        alpha[k] *= tau
    alpha[i] += 1 - tau
    q_and_u[0] = tau**2 * q_and_u[0] + 2 * tau * (1 - tau) * m_i + (1 - tau) ** 2 * kappa
    q_and_u[1] *= tau**2
    return tau


@compiled
def _pull_all(
    rows: Rows,
    batches: Array,
    cursor: Array,
    fruitless: Array,
    alpha: Array,
    m: Array,
    q_and_u: Array,
    y: Array,
    C: float,
    reach: float,
) -> bool:
    """Work through the batches from `cursor` on, with m known on all rows. Return False for a missing row."""
    kappa = 2 + 1 / C
    while cursor[0] < len(batches) and fruitless[0] < _FRUITLESS_BATCHES:
        i = batches[cursor[0], 0]
        for candidate in batches[cursor[0]]:
            if m[candidate] < m[i]:
                i = candidate
        if _squared_distance(q_and_u, m[i], kappa) <= reach:
            fruitless[0] += 1
        elif lacks(rows, i, i):
            return False
        else:
            row, tau = rows.values[rows.slot_of[i]], _pull(alpha, i, m[i], q_and_u, kappa)
            weight = (1 - tau) * y[i]
            for k in range(len(m)):
                m[k] = tau * m[k] + weight * y[k] * (row[k] + 1.0)
            m[i] += (1 - tau) / C
            fruitless[0] = 0
        cursor[0] += 1
    return True


class BVM(CoreSetSolver):
    """The ball vector machine of Tsang, Kocsor and Kwok, a classifier with the squared hinge loss.

    It is like `CVM`, but the ball's radius is fixed and each step has a closed form, so no quadratic program is
    solved. However small `tol` is, it ends only near the optimum.

    Parameters
    ----------
    C, gamma, tol, cache_size, random_state, probability
        As for `CVM`.
    """

    _ball = FixedBall
