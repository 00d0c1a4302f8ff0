"""The Gaussian process's kernel, marginal likelihood and priors, with gradients derived by hand.

x    inputs (n, f) in [0, 1]            u = w(x)/ℓ    warped inputs over their length scales
y    outputs (n,) in [0, 1]             z             log(y + shift), or y itself
K    Matérn-5/2 correlations of u, plus the noise ratio g on the diagonal
β, σ²   the process's mean and variance, at their closed-form optima given K
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from mbmo.arrays import Array

_EDGE = 1e-4  # keeps the warp's slope finite at the bounds


@dataclass(frozen=True)
class Hyperparameters:
    """A view of the vector θ = log (ℓ₁…ℓ_f, a₁…a_f, b₁…b_f, g, shift) that the optimiser moves."""

    theta: Array
    warp_inputs: bool
    warp_output: bool

    @cached_property
    def per_feature(self) -> Array:
        """Rows ℓ, a and b."""
        return np.exp(self.theta[:-2]).reshape(3, -1)

    @property
    def noise(self) -> float:
        return float(np.exp(self.theta[-2]))

    @property
    def shift(self) -> float:
        return float(np.exp(self.theta[-1]))

    def inputs(self, x: Array) -> Array:
        """u, where w is Kumaraswamy's distribution function 1 − (1 − xᵃ)ᵇ."""
        lengths, a, b = self.per_feature
        return np.asarray((1 - (1 - _squeezed(x) ** a) ** b if self.warp_inputs else x) / lengths)

    def outputs(self, y: Array) -> Array:
        return np.log(y + self.shift) if self.warp_output else y


@dataclass(frozen=True)
class Prior:
    """Independent normal priors on θ, and its bounds."""

    mean: Array
    std: Array
    bounds: Array

    @classmethod
    def for_features(cls, count: int) -> "Prior":
        # Distances in the cube grow like √f, and the length scales must keep up.
        length = (0.5 * np.sqrt(count), 1.0, 0.01, 1000.0)
        warp = (1.0, 0.5, 0.2, 5.0)
        noise = (1e-4, 3.0, 1e-8, 10.0)
        shift = (1.0, 2.0, 1e-3, 100.0)
        median, std, low, high = np.array([length] * count + [warp] * 2 * count + [noise, shift]).T
        return cls(np.log(median), std, np.log(np.column_stack([low, high])))

    def penalty(self, theta: Array) -> tuple[float, Array]:
        distance = (theta - self.mean) / self.std
        return 0.5 * float(distance @ distance), distance / self.std


@dataclass(frozen=True)
class Solution:
    """K factorised and solved for z."""

    whitener: Array  # L⁻¹, where K = LLᵀ
    weights: Array  # K⁻¹(z − β)
    mean: float
    variance: float

    @classmethod
    def of(cls, correlations: Array, noise: float, z: Array) -> "Solution":
        whitener = inverse_factor(correlations, noise)
        ones, white = whitener.sum(axis=1), whitener @ z
        mean = float(ones @ white / (ones @ ones))
        residual = white - mean * ones
        return cls(whitener, residual @ whitener, mean, max(float(residual @ residual) / len(z), 1e-30))


def inverse_factor(matrix: Array, jitter: float) -> Array:
    """L⁻¹, where LLᵀ = matrix + jitter·I. The jitter grows until rounding errors let the factorisation pass."""
    for _ in range(12):
        padded = matrix.copy()
        padded.flat[:: len(matrix) + 1] += jitter
        factor, failed = dpotrf(padded.T, lower=True, overwrite_a=True)
        if not failed:
            return np.asarray(dtrtri(factor, lower=True, overwrite_c=True)[0])
        jitter *= 10
    raise np.linalg.LinAlgError("the covariance matrix is not positive definite")


def distances(u: Array, v: Array) -> Array:
    """s = √5‖u − v‖ for all pairs of rows, with the squares from one matrix product."""
    left = np.column_stack([-10 * u, 5 * (u * u).sum(axis=1), np.ones(len(u))])
    right = np.column_stack([v, np.ones(len(v)), 5 * (v * v).sum(axis=1)])
    squares = left @ right.T
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))


def matern(s: Array) -> Array:
    """(1 + s + s²/3)·exp(−s), in few passes over memory. Overwrites s."""
    result = s * (1 / 3)
    result += 1
    result *= s
    result += 1
    result *= np.exp(np.negative(s, out=s), out=s)
    return result


def negative_log_likelihood(hyper: Hyperparameters, x: Array, y: Array) -> tuple[float, Array]:
    """−log p(y | θ) = n/2·(1 + log 2πσ²) + ½ log|K| − Σ log dz/dy, and its gradient in θ."""
    u, z = hyper.inputs(x), hyper.outputs(y)
    s = distances(u, u)
    slope = (1 + s) * np.exp(-s)  # −6/5 of ∂K/∂‖u − v‖²
    solution = Solution.of(matern(s), hyper.noise, z)
    whitener, weights, variance = solution.whitener, solution.weights, solution.variance
    value = len(y) / 2 * (1 + np.log(2 * np.pi * variance)) - np.log(whitener.diagonal()).sum()

    by_covariance = whitener.T @ whitener - np.outer(weights / variance, weights)  # twice ∂/∂K
    pull = by_covariance * slope
    by_u = 5 / 3 * (pull @ u - pull.sum(axis=1)[:, None] * u)

    gradient = np.zeros_like(hyper.theta)
    by_length, by_a, by_b = gradient[:-2].reshape(3, -1)
    by_length -= (by_u * u).sum(axis=0)
    gradient[-2] = hyper.noise / 2 * by_covariance.trace()
    if hyper.warp_inputs:
        lengths, a, b = hyper.per_feature
        log_power = a * np.log(_squeezed(x))
        rest = -np.expm1(log_power)  # 1 − xᵃ
        shared = by_u * b / lengths * rest**b
        by_a += (shared * log_power * (1 - rest) / rest).sum(axis=0)
        by_b -= (shared * np.log(rest)).sum(axis=0)
    if hyper.warp_output:
        value += z.sum()
        gradient[-1] = hyper.shift * ((weights / variance + 1) / (y + hyper.shift)).sum()
    return float(value), gradient


def _squeezed(x: Array) -> Array:
    return _EDGE + (1 - 2 * _EDGE) * x
