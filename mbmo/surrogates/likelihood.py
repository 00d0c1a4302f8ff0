"""The Gaussian process's marginal likelihood, with its gradient derived by hand.

x    inputs (n, f) in [0, 1]            w, z    x and y after their warps (warps.py)
y    outputs (n,) in [0, 1]             u       w over the length scales ℓ
K    correlations of u with the roughness ρ (kernel.py), plus PPᵀ for the terms P of a trend in w (trend.py),
     plus the noise ratio g on the diagonal
β, σ²   the process's mean and variance, at their closed-form optima given K
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from mbmo.arrays import Array
from mbmo.surrogates.hyperparameters import SHARED, Hyperparameters
from mbmo.surrogates.kernel import distances, mixture, parts


@dataclass(frozen=True)
class Solution:
    """K factorised and solved for z."""

    whitener: Array  # L⁻¹, where K = LLᵀ
    weights: Array  # K⁻¹(z − β)
    mean: float
    variance: float

    @classmethod
    def of(cls, covariance: Array, noise: float, z: Array) -> "Solution":
        whitener = inverse_factor(covariance, noise)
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
    w = hyper.warped(x)
    u, terms = w / hyper.lengths, hyper.trend.terms(w)
    s = distances(u, u)
    (smooth, decay), roughness = parts(s), hyper.roughness
    correlations = mixture(s, smooth, decay, roughness)  # from here on, `smooth` has its weight
    covariance = correlations + terms @ terms.T
    if hyper.fidelity:
        levels = hyper.fidelity.inputs(x)
        covariance = hyper.fidelity.covariance(covariance, levels, levels)
    solution = Solution.of(covariance, hyper.noise, hyper.outputs(y))
    whitener, by_z = solution.whitener, solution.weights / solution.variance
    value = len(y) / 2 * (1 + np.log(2 * np.pi * solution.variance)) - np.log(whitener.diagonal()).sum()

    by_covariance = whitener.T @ whitener - np.outer(by_z, solution.weights)  # twice ∂/∂K
    by_noise, by_fidelity = hyper.noise / 2 * by_covariance.trace(), np.empty(0)
    if hyper.fidelity:
        by_covariance, by_fidelity = hyper.fidelity.gradient(levels, covariance, by_covariance)
    pull = by_covariance * (smooth + 3 * roughness * decay)  # the factor is −6/5 of ∂K/∂‖u − v‖²
    by_u = 5 / 3 * (pull @ u - pull.sum(axis=1)[:, None] * u)
    by_w, by_sizes, by_decay = hyper.trend.gradient(w, terms, by_covariance @ terms)
    by_odds = ((1 - roughness) * np.vdot(by_covariance, correlations) - np.vdot(by_covariance, smooth)) / 2

    gradient = np.zeros(len(hyper.theta) - len(by_fidelity))
    by_feature, shared = gradient[:-SHARED].reshape(3, -1), gradient[-SHARED:]
    by_feature[0] = -(by_u * u).sum(axis=0) - by_sizes
    shared[:4] = by_odds, by_noise, by_sizes.sum(), by_decay
    if hyper.input_warp:
        by_feature[1:] = hyper.input_warp.gradient(x, w, by_w + by_u / hyper.lengths)
    if hyper.output_warp:
        value -= hyper.output_warp.log_slope(y)
        shared[4:] = hyper.output_warp.gradient(y, by_z)
    return float(value), np.append(gradient, by_fidelity)
