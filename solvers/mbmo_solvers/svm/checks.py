"""Checks of what the user passes to a solver, beyond scikit-learn's own."""

import math
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from mbmo_solvers.kernel import Matrix

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None


def check_parameter(name: str, value: Any, kind: type, word: str | None) -> None:
    """Accept `word`, or a value of this kind: `bool`, or a positive `Integral` or `Real`."""
    is_flag = isinstance(value, bool | np.bool_)
    if kind is bool:
        is_valid, accepted = is_flag, "True or False"
    else:
        is_valid = not is_flag and issubclass(type(value), kind) and 0 < value < math.inf
        accepted = "a positive integer" if kind is Integral else "a positive finite number"
    if word:
        accepted += f" or {word!r}"
    if not is_valid and not (isinstance(value, str) and value == word):
        raise ValueError(f"{name} must be {accepted}, got {value!r}")


def generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)
    except (TypeError, ValueError):
        accepted = "None, a non-negative integer, a Generator or a RandomState"
        raise ValueError(f"random_state must be {accepted}, got {seed!r}") from None


def canonical(X: Matrix) -> Matrix:
    """X, with sorted and distinct column numbers if it is sparse. The caller's matrix is left as it is."""
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
