"""What a model believes about one objective at k points. Y is the objective, Φ and φ the standard normal's."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from mbmo.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class Normal:
    location: Array  # (k,)
    scale: Array  # (k,), positive

    @property
    def mean(self) -> Array:
        return self.location

    @property
    def std(self) -> Array:
        return self.scale

    def quantile(self, z: float | Array) -> Array:
        """The value (k,) that Y stays below with probability Φ(z)."""
        return self.location + z * self.scale

    def z_score(self, value: float | Array) -> Array:
        """The inverse of `quantile`."""
        return (value - self.location) / self.scale

    def improvement(self, thresholds: Array) -> Array:
        """E max(t − Y, 0) = σ(zΦ(z) + φ(z)), as (len(thresholds), k)."""
        z = self.z_score(thresholds[:, None])
        return np.asarray(self.scale * (z * ndtr(z) + np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)))

    def widened(self, factor: float) -> Self:
        return replace(self, scale=self.scale * factor)

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, location=self.location[rows], scale=self.scale[rows])


@dataclass(frozen=True)
class LogNormal(Normal):
    """Y = floor + exp(Z), where Z is normal with the given location and scale."""

    floor: float

    @property
    def mean(self) -> Array:
        return self.quantile(self.scale / 2)

    @property
    def std(self) -> Array:
        return np.asarray((self.mean - self.floor) * np.sqrt(np.expm1(np.minimum(self.scale**2, 50))))

    def quantile(self, z: float | Array) -> Array:
        return self.floor + np.exp(np.minimum(super().quantile(z), 50))

    def z_score(self, value: float | Array) -> Array:
        return super().z_score(np.log(np.maximum(value - self.floor, 1e-300)))

    def improvement(self, thresholds: Array) -> Array:
        """E max(t − Y, 0) = (t − floor)Φ(z) − (E Y − floor)Φ(z − σ)."""
        z = self.z_score(thresholds[:, None])
        reach = np.maximum(thresholds - self.floor, 0)[:, None]
        return np.asarray(reach * ndtr(z) - (self.mean - self.floor) * ndtr(z - self.scale))


Distribution = Normal  # LogNormal answers the same questions
