"""The exact solver of the dual problem, a block of variables at a time."""

from dataclasses import dataclass

import numpy as np

from mbmo_solvers.kernel import Array, Points, kernel_product
from mbmo_solvers.precision import precision_for_hinge_loss
from mbmo_solvers.svm.block import MAX_BLOCK, choose, improve, slopes
from mbmo_solvers.svm.dual import Dual, step_budget
from mbmo_solvers.svm.gradient import CachedRows, FreshRows
from mbmo_solvers.svm.model import Solution
from mbmo_solvers.threads import Threads
from mbmo_solvers.tiles import suits_tiles

_GAP_SHARE = 0.3  # A block is solved until this share of the gap is left.
_WHOLE_SHARE = 1e-3  # The same share, for a block that has all violators.
_SHRUNK_SHARE = 0.5  # of the variables: the likely support is solved first only if it has fewer
_SHRUNK_GAP_SHARE = 0.02  # The active variables are solved alone until this share of the gap is left.
_MAX_FRESH_NONZERO_SHARE = 0.1  # Rows recur in a fit, so a cache pays sooner than in a prediction.
_MIN_SHRINKING_ROWS = 3000  # Only a larger problem solves its active variables alone.
_MAX_WHOLE_ROWS = 256  # A problem of this size is one block.
_MAX_STRETCHES = MAX_BLOCK // 5  # Each gives a block two violators, and room for three recent variables.
_MIN_SCREENED_ROWS = 20_000  # A problem of this size starts with the likely support.
_SAMPLE_STEP = 10  # The sample that finds the likely support has every tenth row.
_PROBES = 64  # the most support vectors on which the rounding error is measured
_SAFE_DISTANCE = 100  # in units of the rounding error


def solve(
    exact: Points,
    y: Array,
    lo: Array,
    hi: Array,
    epsilon: float,
    tol: float,
    megabytes: float,
    threads: Threads,
) -> Solution:
    """Maximise yᵀβ − ½βᵀKβ − ε·Σ|β| subject to lo ≤ β ≤ hi and Σβ = 0, until U − L < tol."""
    points = precision_for_hinge_loss(exact, np.maximum(-lo, hi).mean())
    dual = Dual(np.zeros(len(y)), y.copy(), lo, hi)
    # Steps within a block gain less than LIBSVM's, and cost less.
    solver = BlockSolver(epsilon, threads, steps_left=10 * step_budget(len(y)))
    if len(y) >= _MIN_SCREENED_ROWS:
        solver.start_with_likely_support(points, dual, tol, megabytes)
    upper, lower = solver.run(points, dual, tol, megabytes)

    support = np.flatnonzero(dual.beta)
    if points is not exact and (error := _rounding_error(exact, dual, y, support)) > tol / 2:
        # Variables far from violating stay at their bounds, whatever their last digits.
        rising, falling = np.empty(len(y)), np.empty(len(y))
        slopes(dual, epsilon, rising, falling)
        near = np.flatnonzero(np.maximum(rising - lower, upper - falling) > -_SAFE_DISTANCE * error)
        dual.g[near] = y[near] - kernel_product(exact[near], exact[support], dual.beta[support], threads)
        upper, lower = solver.run(exact, dual, tol, megabytes)

    support = np.flatnonzero(dual.beta)
    free = np.flatnonzero((lo < dual.beta) & (dual.beta < hi) & (dual.beta != 0))
    bias = (dual.g[free] - epsilon * np.sign(dual.beta[free])).mean() if len(free) else (upper + lower) / 2
    return Solution(support, dual.beta[support], bias, converged=upper - lower < tol)


@dataclass(frozen=True)
class BlockSolver:
    """Runs the rounds of one problem and of its parts, which share one budget of steps."""

    epsilon: float
    threads: Threads
    steps_left: Array

    def run(self, points: Points, dual: Dual, tol: float, megabytes: float) -> tuple[float, float]:
        """Improve `dual` in place until U − L < tol or it gets no further. Return U and L."""
        count = len(points)
        rows = self._rows(points, megabytes)
        rising, falling, recent = np.empty(count), np.empty(count), np.arange(0)
        stretches = min(int(3 * count**0.5), _MAX_STRETCHES) if count > _MAX_WHOLE_ROWS else count
        while True:
            slopes(dual, self.epsilon, rising, falling)
            block, upper, lower, active = choose(rising, falling, stretches, recent[: 3 * stretches])
            gap = upper - lower
            if not gap >= tol or self.steps_left[0] <= 0:
                return upper, lower
            if count > _MIN_SHRINKING_ROWS and active < rows.shrunk_share * count:
                if rows.megabytes_used > megabytes / 2:  # The smaller problem needs the memory more.
                    rows = self._rows(points, megabytes)
                is_active = (rising > lower) | (falling < upper)
                part_tol = max(_SHRUNK_GAP_SHARE * gap, tol / 2)
                moved = self._run_part(points, dual, is_active, part_tol, megabytes - rows.megabytes_used)
            else:
                share = max(_WHOLE_SHARE if len(block) == active else _GAP_SHARE, tol / 2 / gap)
                moved, losses, recent = improve(
                    rows.among(block), block, dual, self.epsilon, lower + gap / 2, gap, share, self.steps_left
                )
                rows.add_rows(dual.g, moved, losses, recent)
            if not len(moved):  # The tolerance is finer than float64.
                return upper, lower

    def start_with_likely_support(self, points: Points, dual: Dual, tol: float, megabytes: float) -> None:
        """From β = 0, solve for the rows that a model of a sample puts near its margin or tube.

        Early rounds move many variables that later return to zero. This way, most rows never pay for those.
        """
        sample = np.arange(0, len(points), _SAMPLE_STEP)
        rough = dual.subset(sample)
        slack = (self.epsilon or 1.0) / 2
        upper, lower = self.run(points[sample], rough, max(slack / 5, tol), megabytes)
        support = np.flatnonzero(rough.beta)
        if not 0 < len(support) < _SHRUNK_SHARE * len(sample):
            return
        f = kernel_product(points, points[sample[support]], rough.beta[support], self.threads)
        residuals, reach = dual.g - f - (upper + lower) / 2, self.epsilon - slack
        is_likely = ((dual.hi > 0) & (residuals > reach)) | ((dual.lo < 0) & (residuals < -reach))
        if 0 < is_likely.mean() < _SHRUNK_SHARE:
            self._run_part(points, dual, is_likely, max(slack / 50, tol), megabytes)

    def _run_part(self, points: Points, dual: Dual, is_part: Array, tol: float, megabytes: float) -> Array:
        """Solve for some variables alone, and tell the others only of the net change. Return those that moved."""
        inside, outside = np.flatnonzero(is_part), np.flatnonzero(~is_part)
        part = dual.subset(inside)
        self.run(points[inside], part, tol, megabytes)
        change = part.beta - dual.beta[inside]
        moved: Array = inside[change != 0]
        dual.beta[inside], dual.g[inside] = part.beta, part.g
        dual.g[outside] -= kernel_product(points[outside], points[moved], change[change != 0], self.threads)
        return moved

    def _rows(self, points: Points, megabytes: float) -> FreshRows | CachedRows:
        if suits_tiles(points.rows, _MAX_FRESH_NONZERO_SHARE):
            return FreshRows(points, self.threads)
        return CachedRows(points, self.threads, megabytes)


def _rounding_error(exact: Points, dual: Dual, y: Array, support: Array) -> float:
    """How far float32 has moved the gradient from its true value, measured on some support vectors."""
    by_norm = support[np.argsort(-exact.half_norms[support])]  # Far points have the largest errors.
    probes = by_norm[:: len(support) // _PROBES + 1]
    true_g = y[probes] - kernel_product(exact[probes], exact[support], dual.beta[support])
    return float(np.abs(true_g - dual.g[probes]).max(initial=0))
