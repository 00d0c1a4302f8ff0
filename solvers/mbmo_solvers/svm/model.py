"""What training finds, and the one predictor."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from mbmo_solvers.kernel import Array, Matrix, embed_both, kernel_product


@dataclass(frozen=True)
class Solution:
    """Coefficients `beta` on the candidates numbered `support`, and a bias.

    A whole fit's solution has a column of `beta` and a bias per output: a pair of classes, or the regression.
    """

    support: Array
    beta: Matrix
    bias: Any = 0.0
    converged: bool = True


class Model(Protocol):
    @property
    def outputs(self) -> int: ...

    @property
    def converged(self) -> bool: ...

    def margins(self, X: Matrix) -> Array:
        """f(x) as (rows, outputs)."""


@dataclass(frozen=True)
class Expansion:
    """f(x) = k(x, `basis`) @ `coef` + `intercept`"""

    gamma: float
    basis: Matrix  # (vectors, columns)
    coef: Matrix  # (vectors, outputs)
    intercept: Array
    converged: bool

    @classmethod
    def of(cls, solution: Solution, candidates: Matrix, gamma: float) -> "Expansion":
        return cls(gamma, candidates[solution.support], solution.beta, solution.bias, solution.converged)

    @property
    def outputs(self) -> int:
        return len(self.intercept)

    def margins(self, X: Matrix) -> Array:
        margins = kernel_product(*embed_both(X, self.basis, self.gamma), self.coef)
        margins += self.intercept
        return margins

    def __getstate__(self) -> dict[str, Any]:
        """A dense basis is stored without its zeros, and in float32 if that loses nothing."""
        if not isinstance(self.basis, np.ndarray):
            return vars(self)
        is_stored = self.basis != 0
        values = self.basis[is_stored]
        with np.errstate(over="ignore"):
            short = values.astype(np.float32)
        values = short if np.array_equal(short, values) else values
        return vars(self) | {"basis": (self.basis.shape, np.packbits(is_stored), values)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(state["basis"], tuple):
            shape, bits, values = state["basis"]
            basis = np.zeros(shape)
            basis[np.unpackbits(bits, count=basis.size).view(bool).reshape(shape)] = values
            state = state | {"basis": basis}
        self.__dict__.update(state)
