"""The problem on which the solvers are checked, with optima from general-purpose optimisers."""

import numpy as np
import pytest
from scipy import linalg, optimize
from sklearn.metrics.pairwise import rbf_kernel


class Problem:
    C, gamma = 1.0, 0.25

    def __init__(self, rows=200, seed=0):
        rng = np.random.default_rng(seed)
        self.X = rng.normal(size=(rows, 4))
        self.y = np.sign(self.X[:, 0] * self.X[:, 1] + 0.3 * rng.normal(size=rows))
        self.K = rbf_kernel(self.X, gamma=self.gamma)

    def fit(self, solver, **settings):
        return solver(**{"C": self.C, "gamma": self.gamma, "random_state": 0, **settings}).fit(self.X, self.y)

    def beta(self, model):
        """A model's coefficients by training row, for a basis of training rows."""
        row_of = {row.tobytes(): i for i, row in enumerate(self.X)}
        beta = np.zeros(len(self.y))
        beta[[row_of[row.tobytes()] for row in model.basis_]] = model.coef_by_pair_[:, 0]
        return beta

    def dual(self, beta):
        return self.y @ beta - beta @ self.K @ beta / 2

    def primal(self, model):
        beta, margins = model.coef_by_pair_[:, 0], self.y * model.decision_function(self.X)
        squared_norm = beta @ rbf_kernel(model.basis_, gamma=self.gamma) @ beta
        return squared_norm / 2 + self.C * np.maximum(0, 1 - margins).sum()

    def bias_free_optimum(self, K):
        """The value and the β of the dual without a bias."""
        result = optimize.minimize(
            lambda beta: (beta @ K @ beta / 2 - self.y @ beta, K @ beta - self.y),
            np.zeros(len(K)),
            jac=True,
            method="L-BFGS-B",
            bounds=np.sort([0 * self.y, self.C * self.y], axis=0).T,
            options={"ftol": 1e-15, "gtol": 1e-10},
        )
        return -result.fun, result.x

    def ball_optimum(self):
        """Q, the least q, and the β of the squared-hinge SVM."""
        Q = np.outer(self.y, self.y) * (self.K + 1) + np.eye(len(self.y)) / self.C
        lower = linalg.cholesky(Q, lower=True)
        a, _ = optimize.nnls(lower.T, linalg.solve_triangular(lower, np.ones(len(Q)), lower=True))
        return Q, 1 / a.sum(), a * self.y


@pytest.fixture(scope="session")
def small():
    return Problem()


@pytest.fixture(scope="session")
def large():
    """Too large for any solver's short cut for small problems."""
    return Problem(rows=1500, seed=1)
