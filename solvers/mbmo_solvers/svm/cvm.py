"""The core vector machine: the smallest ball around a growing core set."""

import numpy as np

from mbmo_solvers.kernel import Array, Points
from mbmo_solvers.svm.cache import RowCache
from mbmo_solvers.svm.core_set import MAX_CORE, Ball, CoreSetSolver, Pool
from mbmo_solvers.svm.dual import Dual, optimise

_FIRST_POINTS = 20  # the size of the first core set
_FRUITLESS_BATCHES = 7  # batches in a row without a violator, which end a stage


class CoreCache(RowCache):
    """Rows of Q among the core points."""

    def __init__(self, points: Points, megabytes: float, y: Array, kappa: float) -> None:
        super().__init__(points, megabytes)
        self.y, self.kappa = y.astype(points.dtype), kappa

    def _compute(self, positions: Array, left: Points, columns: slice, out: Array | None = None) -> Array:
        block = super()._compute(positions, left, columns, out)
        own, others = self.members[positions, None], self.members[columns]
        block += 1
        block *= self.y[own] * self.y[others]
        block[own == others] = self.kappa
        return block


class SmallestBall(Ball):
    """The smallest ball around the core. Its squared radius is κ − q."""

    def start(self) -> None:
        self._cache = CoreCache(self.points, self.megabytes, self.y, self.kappa)
        self._pool = Pool(self.y, _FRUITLESS_BATCHES, self.rng)
        shuffled = self.rng.permutation(len(self.y))
        is_positive = self.y[shuffled] > 0
        rank_in_class = np.where(is_positive, np.cumsum(is_positive), np.cumsum(~is_positive))
        first = shuffled[np.argsort(rank_in_class, kind="stable")[:_FIRST_POINTS]]
        self.alpha = np.full(len(first), 1 / len(first))
        self._m = self._join(first) @ self.alpha
        self._minimise_q()

    def enclose(self, slack: float) -> bool:
        while (violator := self._find_violator(slack)) is not None:
            if len(self.core) >= MAX_CORE or self.steps_left[0] <= 0:
                return False
            self.alpha = np.append(self.alpha, 0.0)
            self._m = np.append(self._m, self._join(np.array([violator])) @ self.alpha)
            self._minimise_q()
        return bool(self.steps_left[0] > 0)

    def _find_violator(self, slack: float) -> int | None:
        """The farthest point outside the widened ball, from the first batch that has any."""
        least_m = self.q - slack * (2 + slack) * (self.kappa - self.q) / 2
        for batch, m in self.search(self._pool, self._cache.member_points):
            if m[farthest := m.argmin()] < least_m:
                return int(batch[farthest])
        return None

    def _join(self, newcomers: Array) -> Array:
        """Move points from the pool to the core for good, and return their rows of Q."""
        for row in newcomers:
            self._pool.remove(row)
        rows = self._cache.extend(newcomers)
        self.core = self._cache.members
        return rows

    def _minimise_q(self) -> None:
        ones = np.ones(len(self.core))
        dual = Dual(self.alpha, -self._m, lo=0 * ones, hi=ones)
        self._cache.run(optimise, dual, self.kappa * ones, self.tol * self.kappa / 2, self.steps_left)
        self._m = -dual.g
        self.q = float(self.alpha @ self._m)


class CVM(CoreSetSolver):
    """The core vector machine of Tsang, Kwok and Cheung, a classifier with the squared hinge loss.

    It treats the SVM as a smallest enclosing ball. It adds one far point at a time to a core set, and solves the
    problem on that set. It has the methods and attributes of `SMO`, but takes no weights.

    Parameters
    ----------
    C, gamma
        As for `SMO`.
    tol : float or "auto", default="auto"
        Training stops when a random search finds no point beyond `1 + tol` times the ball's radius. Useful values
        are tiny, especially for a large `C` and many rows. `"auto"` starts from the original program's formula,
        and is refined if that is too coarse. A fit warns if `tol` was too coarse to rule out a useless model.
    cache_size
        As for `SMO`.
    random_state : int, Generator or RandomState, default=None
        Seeds the search for far points, and the folds of `probability`.
    probability
        As for `SMO`.
    """

    _ball = SmallestBall
