"""A model's predictions of one objective at k points. Y is the objective, Φ and φ the standard normal's."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtr

from mbmo.arrays import Array, Indices, Mask

_NODES, _WEIGHTS = hermegauss(40)  # for the Gauss-Hermite quadrature of means and deviations
_WEIGHTS /= _WEIGHTS.sum()
_REACH = 30  # the table of `_truncated_normal` covers z from −_REACH to _REACH
_FINENESS = 512  # its rows per unit of z
_MIDDLE = _REACH * _FINENESS + 0.5  # its row for z = 0, plus a half so that truncation rounds


@dataclass(frozen=True)
class Normal:
    """Normal predictions of one objective Y at k points.

    Parameters
    ----------
    location : ndarray of shape (k,)
        The means.
    scale : ndarray of shape (k,)
        The standard deviations, which must be positive.

    Attributes
    ----------
    mean, std : ndarray of shape (k,)
        The mean and the standard deviation of Y.
    """

    location: Array
    scale: Array

    @property
    def mean(self) -> Array:
        return self.location

    @property
    def std(self) -> Array:
        return self.scale

    def quantile(self, z: float | Array) -> Array:
        """The values that Y stays below with probability Φ(z).

        Parameters
        ----------
        z : float or ndarray of shape (k,)
            In standard deviations. 0 gives the medians.

        Returns
        -------
        ndarray of shape (k,)
            A value per point.
        """
        return self.location + z * self.scale

    def z_score(self, value: float | Array) -> Array:
        """The inverse of `quantile`.

        Parameters
        ----------
        value : float or ndarray of shape (k,)
            A value of the objective.

        Returns
        -------
        ndarray of shape (k,)
            The z for which Y stays below `value` with probability Φ(z).
        """
        return (value - self.location) / self.scale

    def improvement(self, thresholds: Array) -> Array:
        """The expected improvement E max(t − Y, 0) on each threshold t.

        Parameters
        ----------
        thresholds : ndarray of shape (n,)
            The values to improve on.

        Returns
        -------
        ndarray of shape (n, k)
            A row per threshold, and a column per point.
        """
        z = self.z_score(thresholds[:, None])
        return np.asarray(self.scale * (z * ndtr(z) + _density(z)))

    def widened(self, factor: float) -> Self:
        """A copy whose scale is multiplied by the factor."""
        return self if factor == 1 else replace(self, scale=self.scale * factor)

    def take(self, rows: Indices | Mask) -> Self:
        """The predictions at some of the points, chosen by indices or by a mask (k,)."""
        return replace(self, location=self.location[rows], scale=self.scale[rows])


@dataclass(frozen=True)
class LogitNormal(Normal):
    """Predictions of a bounded objective Y at k points, where Z = log((Y − floor) / (ceiling − Y)) is normal.

    It has the attributes and methods of `Normal`.

    Parameters
    ----------
    location : ndarray of shape (k,)
        The means of Z.
    scale : ndarray of shape (k,)
        The standard deviations of Z, which must be positive.
    floor, ceiling : float
        The bounds of Y.
    """

    floor: float
    ceiling: float

    @property
    def mean(self) -> Array:
        return np.asarray(_WEIGHTS @ self.quantile(_NODES[:, None]))

    @property
    def std(self) -> Array:
        return np.asarray(np.sqrt(_WEIGHTS @ (self.quantile(_NODES[:, None]) - self.mean) ** 2))

    def quantile(self, z: float | Array) -> Array:
        odds_against = np.exp(np.minimum(-super().quantile(z), 50))
        return np.asarray(self.floor + (self.ceiling - self.floor) / (1 + odds_against))

    def z_score(self, value: float | Array) -> Array:
        return super().z_score(self.logit(value))

    def logit(self, value: float | Array) -> Array:
        """The value of Z for a value of Y."""
        odds = np.maximum(value - self.floor, 1e-100) / np.maximum(self.ceiling - value, 1e-100)
        return np.asarray(np.log(odds))

    def improvement(self, thresholds: Array) -> Array:
        """E max(t − Y, 0) = Φ(z)(t − E[Y | Y < t]), which has no closed form.

        The mean is taken over two values of Z that have the mean and variance of its part below the threshold.
        """
        rows = (self.z_score(thresholds[:, None]).clip(-_REACH, _REACH) * _FINENESS + _MIDDLE).astype(np.intp)
        probability, lower, upper = (column.take(rows) for column in _truncated_normal())
        # The logistic function is taken by hand and in place, since proposals spend much of their time here.
        for node in lower, upper:
            node *= -self.scale
            node -= self.location
            np.exp(np.minimum(node, 50, out=node), out=node)
            node += 1
            np.divide((self.ceiling - self.floor) / 2, node, out=node)
        gain = (thresholds - self.floor)[:, None] - lower
        gain -= upper
        return np.asarray(np.multiply(np.maximum(gain, 0, out=gain), probability, out=gain))


Distribution = Normal
"""The type of a prediction: a `Normal`, or its subclass `LogitNormal`."""


@cache
def _truncated_normal() -> tuple[Array, Array, Array]:
    """Tables over z of Φ(z), and of the mean of a standard normal below z minus and plus its deviation."""
    z = np.arange(-_REACH * _FINENESS, _REACH * _FINENESS + 1) / _FINENESS
    probability = ndtr(z)
    mean = -_density(z) / probability
    std = np.sqrt(np.maximum(1 + mean * (z - mean), 0))
    return probability, mean - std, mean + std


def _density(z: Array) -> Array:
    return np.asarray(np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi))
