"""SVMPerf's basis: vectors Z anywhere in the input space, each sought to represent one cutting plane."""

import numpy as np
from scipy.linalg import solve_triangular

from mbmo_solvers.kernel import Array, Points, kernel, to_dense

_STARTS = 3  # tries at finding a new basis vector, each from a random row
_STEPS = 30  # the most fixed-point iterations of one try
_NEGLIGIBLE = 1e-12


class LearnedBasis:
    """Z, the Cholesky factor G of k(Z, Z), and the training rows' features F = k(X, Z)·G⁻ᵀ."""

    def __init__(self, points: Points, capacity: int) -> None:
        self.points, self.capacity, self.size = points, capacity, 0
        self._vectors = np.zeros((capacity, points.rows.shape[1]), points.dtype)
        self._half_norms = np.zeros(capacity, points.dtype)
        self._factor = np.zeros((capacity, capacity))
        self._features = np.empty((capacity, len(points)), points.dtype)
        # A smaller pivot would be mostly rounding error, and dividing by it would spoil the features.
        self._least_pivot = 1e-8 if points.dtype == np.float64 else 1e-4

    @property
    def vectors(self) -> Points:
        return Points(self._vectors, self._half_norms)[: self.size]

    @property
    def features(self) -> Array:
        """Fᵀ, as (size, rows)."""
        return self._features[: self.size]

    def coefficients(self, w: Array) -> Array:
        """β = G⁻ᵀw: the linear model w on the features, as a kernel model on Z."""
        return self._solve(w, "T")

    def grow(self, v: Array, projection: Array, rng: np.random.Generator) -> bool:
        """Try to add the vector that best represents what Z misses of Σ vᵢφ(xᵢ), given Fᵀv."""
        rows = np.flatnonzero(v)
        if not len(rows):
            return False
        terms = [(self.points[rows], v[rows]), (self.vectors, -self.coefficients(projection))]
        terms = [(points, weights.astype(points.dtype)) for points, weights in terms]
        for start in rng.choice(rows, _STARTS):
            z = _peak(terms, to_dense(self.points.rows[start : start + 1]))
            if z is not None and self._append(z):
                return True
        return False

    def _append(self, z: Points) -> bool:
        new_row = self._solve(kernel(z.astype(float), self.vectors.astype(float))[0], "N")
        pivot = 1 - new_row @ new_row
        if pivot <= self._least_pivot:
            return False
        k, root = self.size, np.sqrt(pivot)
        self._features[k] = (kernel(z, self.points)[0] - new_row.astype(z.dtype) @ self.features) / root
        self._vectors[k], self._half_norms[k] = z.rows[0], z.half_norms[0]
        self._factor[k, :k], self._factor[k, k] = new_row, root
        self.size += 1
        return True

    def _solve(self, right_side: Array, transpose: str) -> Array:
        factor = self._factor[: len(right_side), : len(right_side)]
        return np.asarray(solve_triangular(factor, right_side, transpose, lower=True, check_finite=False))


def _peak(terms: list[tuple[Points, Array]], z: Array) -> Points | None:
    """A local maximum of r(z)², where r(z) = Σ aₗ·k(sₗ, z), by damped fixed-point iteration from z."""
    best, best_height, last_height = None, _NEGLIGIBLE, 0.0
    damping, has_fallen = 0.1, False
    for _ in range(_STEPS):
        point = Points(z, np.einsum("ij,ij->i", z, z) / 2)
        parts = [(points.rows, weights * kernel(point, points)[0]) for points, weights in terms]
        r = sum(float(part.sum()) for _, part in parts)
        if abs(r) < _NEGLIGIBLE:
            break
        if abs(r) > best_height:
            best, best_height = point, abs(r)
        has_fallen, last_height = has_fallen or abs(r) < last_height, abs(r)
        damping = 0.1 if has_fallen else min(damping + 0.1, 1.0)
        step = damping * (sum(part @ rows for rows, part in parts) / r - z)
        if np.vdot(step, step) / 2 < 1e-6:  # γ‖Δz‖², as points are scaled by √(2γ)
            break
        z = z + step
    return best
