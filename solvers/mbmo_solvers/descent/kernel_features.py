"""The features k(X, Z)·W in which a kernel model on the landmarks Z is linear."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from mbmo_solvers.descent.objective import Floats
from mbmo_solvers.kernel import (
    Matrix,
    embed_both,
    kernel,
    kernel_product,
    rbf_kernel,
    row_blocks,
    scale_gamma,
)

# Relative to the largest. Only eigenvalues that are rounding noise go, so that the exact kernel is exact.
_EIGENVALUE_CUTOFF = 1e-12


@dataclass(frozen=True)
class KernelFeatures:
    """The RBF kernel's features on some columns, or on all if they are None. No `whitening` stands for W = I."""

    columns: tuple[int, ...] | None
    landmarks: Matrix
    gamma: float
    whitening: Floats | None

    @classmethod
    def on(
        cls, X: Matrix, landmarks: Matrix, columns: tuple[int, ...] | None, gamma: float | str, whiten: bool
    ) -> "KernelFeatures":
        landmarks = _select(landmarks, columns)
        gamma = scale_gamma(_select(X, columns)) if gamma == "scale" else float(gamma)
        if not whiten:
            return cls(columns, landmarks, gamma, None)
        values, vectors = linalg.eigh(rbf_kernel(landmarks, landmarks, gamma), driver="evd")
        kept = values > _EIGENVALUE_CUTOFF * values[-1]
        return cls(columns, landmarks, gamma, vectors[:, kept] / np.sqrt(values[kept]))

    @property
    def count(self) -> int:
        return int(self.landmarks.shape[0] if self.whitening is None else self.whitening.shape[1])

    def of(self, X: Matrix, dtype: str) -> Floats:
        """The features as (rows, features), worked out in float64 and stored as `dtype`."""
        points, landmarks = embed_both(_select(X, self.columns), self.landmarks, self.gamma)
        features = np.empty((len(points), self.count), dtype)
        for rows in row_blocks(len(points), len(landmarks)):
            values = kernel(points[rows], landmarks)
            features[rows] = values if self.whitening is None else values @ self.whitening
        return features

    def times(self, X: Matrix, weights: Floats) -> Floats:
        """of(X) @ weights, without forming the features."""
        coefficients = weights if self.whitening is None else self.whitening @ weights
        return kernel_product(*embed_both(_select(X, self.columns), self.landmarks, self.gamma), coefficients)


def _select(X: Matrix, columns: tuple[int, ...] | None) -> Matrix:
    return X if columns is None else X[:, list(columns)]
