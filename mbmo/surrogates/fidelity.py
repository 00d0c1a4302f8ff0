"""How the Gaussian process relates cheap results to the real thing, which it learns from the study's own trials.

For a fidelity t in [0, 1], such as the step or the share of the rows, the covariance A of two points becomes

    a^(t + t′ − 2) · (1 + d)·exp(−d) · (A + c·[same configuration]),    d = |tᵖ − t′ᵖ| / ℓ.

ℓ is how far a cheap result can be trusted, and p whether the order of configurations changes early or late.
The factor a lets them fan out or draw together. c is a training's own luck, which it keeps from step to step.
"""

from dataclasses import dataclass

import numpy as np

from mbmo.arrays import Array, Indices

# The median, the deviation of the logarithm, and the bounds of ℓ, p, a and c. The prior is wary: the first
# step and the last have a correlation of 0.4.
PRIORS = [(0.5, 0.7, 0.03, 30.0), (1.0, 0.5, 0.2, 5.0), (1.0, 1.0, 0.05, 100.0), (0.03, 1.5, 1e-6, 3.0)]
COLUMNS = 2  # the number of columns of `FidelityKernel.inputs`


@dataclass(frozen=True)
class FidelityKernel:
    columns: Indices  # the features that are fidelities
    length: float
    power: float
    growth: float
    luck: float

    def inputs(self, x: Array) -> Array:
        """The kernel's inputs (n, 2) for features (n, f): t, and a number that tells configurations apart."""
        others = np.rint(np.delete(x, self.columns, axis=1) * 2**20)
        weights = np.arange(1, others.shape[1] + 1) ** 7 % 1_000_003  # whole numbers, so that sums are exact
        return np.column_stack([x[:, self.columns].mean(axis=1).clip(1e-9), others @ weights])

    def covariance(self, plain: Array, left: Array, right: Array) -> Array:
        """The covariance (n, k) between two sets of rows of `inputs`, given their plain covariance A (n, k)."""
        distances = abs(self._gaps(left[:, 0], right[:, 0]))
        covariance: Array = plain + self.luck * (left[:, 1, None] == right[:, 1])
        covariance *= (1 + distances) * np.exp(-distances)
        covariance *= self._amplitudes(left)[:, None]
        covariance *= self._amplitudes(right)
        return covariance

    def variance(self, plain: Array, inputs: Array) -> Array:
        """The diagonal (n,) of `covariance`, from that of A."""
        return np.asarray(self._amplitudes(inputs) ** 2 * (plain + self.luck))

    def gradient(self, inputs: Array, covariance: Array, by_covariance: Array) -> tuple[Array, Array]:
        """The gradients in A and in log (ℓ, p, a, c), given twice a function's gradient in the covariance.

        Like the given gradient, the one in A is doubled.
        """
        t, amplitudes = inputs[:, 0], self._amplitudes(inputs)
        gaps, by_log = self._gaps(t, t), by_covariance * covariance
        distances = abs(gaps)
        by_plain = by_covariance * np.outer(amplitudes, amplitudes) * (1 + distances) * np.exp(-distances)
        by_position = -(by_log * gaps / (1 + distances)).sum(axis=1) * t**self.power / self.length
        own = [
            -by_position.sum(),
            by_position @ np.log(t) * self.power,
            by_log.sum(axis=1) @ (t - 1),
            self.luck * by_plain[inputs[:, 1, None] == inputs[:, 1]].sum() / 2,
        ]
        return by_plain, np.array(own)

    def _gaps(self, left: Array, right: Array) -> Array:
        return np.subtract.outer(left**self.power / self.length, right**self.power / self.length)

    def _amplitudes(self, inputs: Array) -> Array:
        return np.asarray(self.growth ** (inputs[:, 0] - 1))
