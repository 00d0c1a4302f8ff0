"""The Gaussian process's correlation: a mixture of a smooth kernel and a rough one.

k(s) = (1 − ρ)·exp(−s²/6) + ρ·(1 + s)·exp(−s), the squared exponential and Matérn-3/2, with s = √5‖u − v‖.
The first pins a smooth objective down with few points, and the second keeps a rough one from seeming known.
"""

import numpy as np

from mbmo.arrays import Array

_NOTHING = -50  # the lowest exponent: products of smaller numbers would be subnormal, and slow


def distances(u: Array, v: Array, precision: type[np.floating] = np.float64) -> Array:
    """s for all pairs of rows. The squares come from one matrix product, which needs double precision."""
    left, right = np.empty((len(u), u.shape[1] + 2)), np.empty((len(v), v.shape[1] + 2))
    left[:, :-2], left[:, -2], left[:, -1] = -10 * u, 5 * np.vecdot(u, u), 1
    right[:, :-2], right[:, -2], right[:, -1] = v, 1, 5 * np.vecdot(v, v)
    squares = (left @ right.T).astype(precision, copy=False)
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))


def parts(s: Array) -> tuple[Array, Array]:
    """exp(−s²/6) and exp(−s)."""
    decay = np.maximum(-s, _NOTHING)
    smooth = decay * decay
    smooth *= -1 / 6
    return np.exp(np.maximum(smooth, _NOTHING, out=smooth), out=smooth), np.exp(decay, out=decay)


def mixture(s: Array, smooth: Array, decay: Array, roughness: float) -> Array:
    """The correlations k(s), in few passes over memory. Overwrites s and `smooth`."""
    s += 1
    s *= decay
    s *= roughness
    smooth *= 1 - roughness
    s += smooth
    return s


def correlations(u: Array, v: Array, roughness: float, precision: type[np.floating]) -> Array:
    s = distances(u, v, precision)
    return mixture(s, *parts(s), roughness)
