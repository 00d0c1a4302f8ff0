"""The Gaussian process's marginal likelihood and priors, with gradients derived by hand.

x    inputs (n, f) in [0, 1]            u = w(x)/ℓ    warped inputs over their length scales
y    outputs (n,) in [0, 1]             z             log(y + shift), or y itself
K    correlations of u with the roughness ρ (kernel.py), plus the noise ratio g on the diagonal
β, σ²   the process's mean and variance, at their closed-form optima given K
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from mbmo.arrays import Array
from mbmo.surrogates.kernel import distances, mixture, parts

_EDGE = 1e-4  # keeps the warp's slope finite at the bounds


@dataclass(frozen=True)
class Hyperparameters:
    """A view of the vector θ = log (ℓ₁…ℓ_f, a₁…a_f, b₁…b_f, ρ/(1 − ρ), g, shift) that the optimiser moves."""

    theta: Array
    warp_inputs: bool
    warp_output: bool

    @cached_property
    def per_feature(self) -> Array:
        """Rows ℓ, a and b."""
        return np.exp(self.theta[:-3]).reshape(3, -1)

    @cached_property
    def roughness(self) -> float:
        return float(1 / (1 + np.exp(-self.theta[-3])))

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
    """Independent priors on θ, normal on each side of the mean, and its bounds."""

    mean: Array
    std: Array
    std_above: Array  # the mean
    bounds: Array

    @classmethod
    def for_features(cls, count: int) -> "Prior":
        # Distances in the cube grow like √f, and the length scales must keep up.
        length = (0.5 * np.sqrt(count), 1.0, 0.01, 1000.0)
        warp = (1.0, 0.4, 0.2, 5.0)
        roughness = (0.3, 2.5, 1e-4, 1000.0)
        noise = (1e-4, 3.0, 1e-8, 10.0)
        shift = (1.0, 2.0, 1e-3, 100.0)
        median, std, low, high = np.array([length] * count + [warp] * 2 * count + [roughness, noise, shift]).T
        # The more features there are, the likelier it is that one does not matter.
        std_above = np.r_[np.full(count, np.clip(np.sqrt(count / 6), 1, 3)), std[count:]]
        return cls(np.log(median), std, std_above, np.log(np.column_stack([low, high])))

    def penalty(self, theta: Array) -> tuple[float, Array]:
        std = np.where(theta > self.mean, self.std_above, self.std)
        distance = (theta - self.mean) / std
        return 0.5 * float(distance @ distance), distance / std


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


def negative_log_likelihood(hyper: Hyperparameters, x: Array, y: Array) -> tuple[float, Array]:
    """−log p(y | θ) = n/2·(1 + log 2πσ²) + ½ log|K| − Σ log dz/dy, and its gradient in θ."""
    u, z = hyper.inputs(x), hyper.outputs(y)
    s = distances(u, u)
    (smooth, decay), roughness = parts(s), hyper.roughness
    correlations = mixture(s, smooth, decay, roughness)  # from here on, `smooth` has its weight
    slope = smooth + 3 * roughness * decay  # −6/5 of ∂K/∂‖u − v‖²
    solution = Solution.of(correlations, hyper.noise, z)
    whitener, weights, variance = solution.whitener, solution.weights, solution.variance
    value = len(y) / 2 * (1 + np.log(2 * np.pi * variance)) - np.log(whitener.diagonal()).sum()

    by_covariance = whitener.T @ whitener - np.outer(weights / variance, weights)  # twice ∂/∂K
    pull = by_covariance * slope
    by_u = 5 / 3 * (pull @ u - pull.sum(axis=1)[:, None] * u)

    gradient = np.zeros_like(hyper.theta)
    by_length, by_a, by_b = gradient[:-3].reshape(3, -1)
    gradient[-3] = (
        (1 - roughness) * np.vdot(by_covariance, correlations) - np.vdot(by_covariance, smooth)
    ) / 2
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
