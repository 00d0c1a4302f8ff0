import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel

from mbmo_solvers.nystroem import NystroemMap, kmeans_landmarks

X = np.random.default_rng(0).normal(size=(1000, 3))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_features_give_the_nystroem_approximation(dtype):
    Z = X[:20]
    features = NystroemMap.on(Z, 0.5).transform(X, dtype)
    cross = rbf_kernel(X, Z, gamma=0.5)
    assert features.dtype == dtype
    expected = cross @ np.linalg.solve(rbf_kernel(Z, gamma=0.5), cross.T)
    assert np.allclose(features @ features.T, expected, atol=1e-5)


def test_a_singular_kernel_matrix_gives_fewer_features():
    assert NystroemMap.on(np.tile(X[:5], (4, 1)), 0.5).transform(X).shape == (1000, 5)


@pytest.mark.parametrize("empty_columns", [None, 0, 500])
def test_landmarks_are_about_as_good_as_scikit_learns_centres(empty_columns):
    X = np.random.default_rng(0).normal(size=(240, 3))  # few enough that none is left out
    rows = X if empty_columns is None else sparse.csr_array(np.pad(X, [(0, 0), (0, empty_columns)]))
    landmarks = kmeans_landmarks(rows, 30, np.random.default_rng(0))
    assert sparse.issparse(landmarks) == (empty_columns == 500)
    inertia = cdist(X, sparse.csr_array(landmarks).toarray()[:, :3], "sqeuclidean").min(axis=1).sum()
    assert inertia < 1.25 * KMeans(30, random_state=0).fit(X).inertia_


def test_an_empty_cluster_moves_to_a_row():
    rows = np.tile(X[:3], (10, 1))
    assert np.allclose(cdist(kmeans_landmarks(rows, 8, np.random.default_rng(0)), rows).min(axis=1), 0)


def test_few_rows_are_their_own_landmarks():
    assert np.array_equal(kmeans_landmarks(X[:5], 8, np.random.default_rng(0)), X[:5])
