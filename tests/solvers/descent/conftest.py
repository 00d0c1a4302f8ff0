import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import make_classification


@pytest.fixture
def data():
    """120 rows of 6 columns in three classes."""
    X, y = make_classification(120, 6, n_informative=4, n_classes=3, random_state=0)
    return X / X.std(), y


@pytest.fixture
def assert_gradient_matches_finite_differences():
    def check(objective, weights, rows=None):
        numeric = approx_fprime(weights, lambda w: objective.at(w, rows).loss, 1e-7)
        assert np.abs(numeric).max() > 1e-2
        np.testing.assert_allclose(objective.at(weights, rows).gradient(), numeric, atol=1e-6)

    return check
