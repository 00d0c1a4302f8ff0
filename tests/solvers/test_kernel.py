import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from mbmo_solvers.kernel import embed, embed_both, kernel, kernel_product, rbf_kernel, scale_gamma


def expected_kernel(X, Z, gamma):
    return np.exp(-gamma * cdist(X, Z, "sqeuclidean"))


@pytest.mark.parametrize("density", [0.01, 0.5])
@pytest.mark.parametrize("left", [np.asarray, sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("right", [np.asarray, sparse.csr_array])
def test_every_mix_of_formats_gives_the_kernel(density, left, right):
    rng = np.random.default_rng(0)
    X, Z = (rng.normal(size=(rows, 200)) * (rng.random((rows, 200)) < density) for rows in (30, 20))
    np.testing.assert_allclose(rbf_kernel(left(X), right(Z), 0.01), expected_kernel(X, Z, 0.01), rtol=1e-12)


@pytest.mark.parametrize(("dtype", "rtol", "reach"), [(np.float32, 5e-6, 43), (np.float64, 1e-12, 350)])
def test_the_exponential_is_accurate_down_to_where_it_becomes_zero(dtype, rtol, reach):
    exponents = np.concatenate([np.linspace(0, reach, 10_000), [2 * reach, 1e6, 1e30]])
    origin, points = (embed(np.sqrt(e)[:, None], 1.0, None).astype(dtype) for e in (np.zeros(1), exponents))
    values = kernel(origin, points)[0]
    assert values.dtype == dtype
    assert values[0] == 1
    np.testing.assert_allclose(values[:-3], np.exp(-exponents[:-3]), rtol=rtol)
    assert not values[-3:].any()


def test_far_from_the_origin_nothing_cancels():
    X = np.random.default_rng(0).normal(size=(50, 3)) + 1e8
    values = rbf_kernel(X, X, 1.0)
    np.testing.assert_allclose(values, expected_kernel(X, X, 1.0), rtol=1e-10)
    assert values.max() <= 1


@pytest.mark.parametrize("shape", [(1100,), (1100, 3)])
def test_the_product_in_blocks_is_the_whole_product(shape):
    rng = np.random.default_rng(0)
    X, Z, coef = rng.normal(size=(300, 2)), rng.normal(size=(1100, 2)), rng.normal(size=shape)
    assert np.allclose(kernel_product(*embed_both(X, Z, 0.5), coef), expected_kernel(X, Z, 0.5) @ coef)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_scale_gamma_is_scikit_learns(form):
    X, y = np.random.default_rng(0).normal(3, 2, size=(20, 3)), np.arange(20) % 2
    ours, theirs = (SVC(gamma=gamma).fit(X, y) for gamma in (scale_gamma(form(X)), "scale"))
    assert np.allclose(ours.decision_function(X), theirs.decision_function(X))
