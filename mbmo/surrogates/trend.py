"""The additive part of the Gaussian process: a polynomial in each feature, with random coefficients.

Much of what a hyperparameter does, it does whatever the others are. A stationary kernel alone has to learn that
again in every region.

With many features, the squares' coefficients also share a random mean. Ranges tend to be chosen around good
values, so the features tend to curve the same way. A few trials show that for all of them at once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import Legendre, Polynomial

from mbmo.arrays import Array

DEGREE = 3
BOWL = 1.6  # the standard deviation of that shared mean, over that of one coefficient
FEW = 12  # features, whose curvatures can be learned one by one: a shared mean would only hide the corners


def _coefficients(derivative: int) -> Array:
    """A column for each of Legendre's polynomials on [0, 1] after the constant, and a row per power."""
    table = np.zeros((DEGREE + 1, DEGREE))
    for k in range(1, DEGREE + 1):
        column = Legendre.basis(k, domain=[0, 1]).deriv(derivative).convert(kind=Polynomial).coef
        table[: len(column), k - 1] = column
    return table


_VALUES_AND_SLOPES, _DEGREES = np.array([_coefficients(0).T, _coefficients(1).T]), np.arange(DEGREE)


@dataclass(frozen=True)
class Trend:
    sizes: Array  # (f,): the standard deviation of each feature's linear coefficient, in units of σ
    decay: float  # the ratio of that deviation from one degree to the next

    @property
    def bowl(self) -> float:
        return BOWL if len(self.sizes) > FEW else 0

    def terms(self, w: Array) -> Array:
        """P (n, DEGREE·f + 1), whose columns have standard normal coefficients: the covariance is σ²PPᵀ."""
        table = self._table(self._weighted[0], w)
        return np.vstack([table.reshape(-1, len(w)), self.bowl * table[1].sum(axis=0)]).T

    def gradient(self, w: Array, terms: Array, by_terms: Array) -> tuple[Array, Array, float]:
        """The gradients in w, log sizes and log decay, of a function whose gradient in the terms is given."""
        shape = (DEGREE, -1, len(w))
        by_table = by_terms.T[:-1].reshape(shape).copy()
        by_table[1] += self.bowl * by_terms[:, -1]
        by_w = (by_table * self._table(self._weighted[1], w)).sum(axis=0).T
        by_column = np.vecdot(terms.T[:-1].reshape(shape), by_table)
        return by_w, by_column.sum(axis=0), float(_DEGREES @ by_column.sum(axis=1))

    @cached_property
    def _weighted(self) -> Array:
        return np.asarray(_VALUES_AND_SLOPES * self.decay ** _DEGREES[:, None])

    def _table(self, coefficients: Array, w: Array) -> Array:
        """The polynomials with these coefficients at w, times the sizes, as (degree, feature, row)."""
        columns = np.ascontiguousarray(w.T)
        powers = np.empty((DEGREE + 1, *columns.shape))
        powers[0] = self.sizes[:, None]
        for k in range(DEGREE):
            np.multiply(powers[k], columns, out=powers[k + 1])
        table: Array = coefficients @ powers.reshape(DEGREE + 1, -1)
        return table.reshape(DEGREE, *columns.shape)
