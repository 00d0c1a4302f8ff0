"""Monotone changes of scale, on which an objective varies more evenly. Gradients are in the logarithms."""

from dataclasses import dataclass

import numpy as np

from mbmo.arrays import Array

_EDGE = 1e-4  # keeps the input warp's slope finite at the bounds


@dataclass(frozen=True)
class InputWarp:
    """Kumaraswamy's distribution function w = 1 − (1 − xᵃ)ᵇ, for each feature of x (n, f) in [0, 1]."""

    a: Array
    b: Array

    def __call__(self, x: Array) -> Array:
        return np.asarray(1 - (1 - _squeezed(x) ** self.a) ** self.b)

    def gradient(self, x: Array, w: Array, by_w: Array) -> tuple[Array, Array]:
        """The gradients in a and b, of a function whose gradient in w is given."""
        log_power = self.a * np.log(_squeezed(x))
        rest = -np.expm1(log_power)  # 1 − xᵃ
        shared = by_w * self.b * (1 - w)
        return (shared * log_power * (1 - rest) / rest).sum(axis=0), -(shared * np.log(rest)).sum(axis=0)


@dataclass(frozen=True)
class OutputWarp:
    """The logit z = log (y − floor)/(ceiling − y) of y in [0, 1], with floor = −below and ceiling = 1 + above.

    With one bound close it is a logarithm, and with none as good as linear. Both are close for an error rate
    that levels out at the best possible and at chance.
    """

    below: float
    above: float

    def __call__(self, y: Array) -> Array:
        return np.log((y + self.below) / (1 + self.above - y))

    def log_slope(self, y: Array) -> float:
        """Σ log dz/dy."""
        return float(np.log(1 / (y + self.below) + 1 / (1 + self.above - y)).sum())

    def gradient(self, y: Array, by_z: Array) -> tuple[float, float]:
        """The gradients in the two gaps, of a function whose gradient in z is given, minus `log_slope`."""
        rise, fall = 1 / (y + self.below), 1 / (1 + self.above - y)
        share = rise / (rise + fall)
        return self.below * float(rise @ (share + by_z)), self.above * float(fall @ (1 - share - by_z))


def _squeezed(x: Array) -> Array:
    return _EDGE + (1 - 2 * _EDGE) * x
