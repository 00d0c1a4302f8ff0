"""What the Gaussian process learns, and what it expects of it. likelihood.py has the symbols."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mbmo.arrays import Array, Indices
from mbmo.surrogates import fidelity
from mbmo.surrogates.trend import Trend
from mbmo.surrogates.warps import InputWarp, OutputWarp

SHARED = 6  # entries of θ that belong to no one feature
MIN_NOISE_SHARE = 3e-3  # less noise than this share of the outputs' variance keeps the usual prior


class Hyperparameters:
    """A view of the vector that the optimiser moves:

    θ = log (ℓ₁…ℓ_f, a₁…a_f, b₁…b_f, ρ/(1 − ρ), g, the trend's size and decay, the gaps below and above y).

    If some features are `fidelities`, the four of fidelity.py come last.
    """

    def __init__(self, theta: Array, warp_inputs: bool, warp_output: bool, fidelities: Indices) -> None:
        values, own = np.split(np.exp(theta), [len(theta) - len(fidelity.PRIORS) * bool(len(fidelities))])
        self.theta = theta
        self.fidelity = fidelity.FidelityKernel(fidelities, *own) if len(own) else None
        self.lengths, a, b = values[:-SHARED].reshape(3, -1)
        odds, self.noise, size, decay, below, above = values[-SHARED:].tolist()
        self.roughness = odds / (1 + odds)
        self.trend = Trend(size / self.lengths, decay)
        self.input_warp = InputWarp(a, b) if warp_inputs else None
        self.output_warp = OutputWarp(below, above) if warp_output else None

    def warped(self, x: Array) -> Array:
        return self.input_warp(x) if self.input_warp else x

    def inputs(self, x: Array) -> Array:
        """The columns of u, those of P, and any of the fidelity kernel."""
        w = self.warped(x)
        return np.concatenate(
            [w / self.lengths, self.trend.terms(w), *([self.fidelity.inputs(x)] if self.fidelity else [])],
            axis=1,
        )

    def outputs(self, y: Array) -> Array:
        return self.output_warp(y) if self.output_warp else y


@dataclass(frozen=True)
class Prior:
    """Independent priors on θ, normal on each side of the mean, and its bounds."""

    mean: Array
    std: Array
    std_above: Array  # the standard deviation above the mean
    bounds: Array

    @classmethod
    def for_data(cls, rows: int, features: int, noise_share: float = 0, has_fidelity: bool = False) -> Self:
        """The prior for data of this size. `noise_share` is the share of the variance known to be noise."""
        # Distances in the cube grow like √f, and the length scales must keep up.
        length = (0.5 * np.sqrt(features), 1.0, 0.01, 1000.0)
        warp = (1.0, 0.6, 0.2, 5.0)
        roughness = (0.3, 2.5, 1e-4, 1000.0)
        # Few rows cannot tell noise from detail, and detail that passes for noise is never looked into.
        noise = (float(10 ** np.interp(rows, [30, 65], [-4, -2])), 3.0, 1e-8, 10.0)
        size = (0.35, 1.0, 1e-3, 100.0)
        decay = (0.6, 0.5, 0.05, 1.5)
        gap = (1.0, 2.0, 1e-6, 100.0)
        if noise_share > MIN_NOISE_SHARE:
            # The process varies more than its values at the trials do. Free warps would fit the noise.
            noise = (min(0.3 * noise_share, 3), 1.0, *noise[2:])
            warp, gap = (1.0, 0.3, *warp[2:]), (5.0, 1.5, *gap[2:])
        table = [length] * features + [warp] * 2 * features + [roughness, noise, size, decay, gap, gap]
        median, std, low, high = np.array(table + fidelity.PRIORS * has_fidelity).T
        # The more features there are, the likelier it is that one does not matter.
        std_above = np.r_[np.full(features, np.clip(np.sqrt(features / 6), 1, 3)), std[features:]]
        return cls(np.log(median), std, std_above, np.log(np.column_stack([low, high])))

    def penalty(self, theta: Array) -> tuple[float, Array]:
        std = np.where(theta > self.mean, self.std_above, self.std)
        distance = (theta - self.mean) / std
        return 0.5 * float(distance @ distance), distance / std
