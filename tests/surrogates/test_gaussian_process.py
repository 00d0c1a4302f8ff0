import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern

from mbmo import GaussianProcess
from mbmo.surrogates.likelihood import Hyperparameters, Prior, negative_log_likelihood


@pytest.fixture
def data(rng):
    X = rng.random((30, 3))
    y = np.sin(5 * X[:, 0]) + X[:, 1] ** 2 + 0.05 * rng.standard_normal(30)
    return X, (y - y.min()) / np.ptp(y)


def oracle(gp, X, z, noise=None):
    """scikit-learn's process with our hyperparameters, on inputs warped by the textbook formula."""
    hyper, solution = gp.hyperparameters_, gp.solution_
    lengths = np.sqrt(3 / 5) * hyper.per_feature[0]
    mixture = (1 - hyper.roughness) * RBF(lengths) + hyper.roughness * Matern(lengths, nu=1.5)
    kernel = ConstantKernel(solution.variance) * mixture
    alpha = solution.variance * (hyper.noise if noise is None else noise)
    return GaussianProcessRegressor(kernel, alpha=alpha, optimizer=None).fit(X, z - solution.mean)


def test_predictions_and_likelihood_are_those_of_scikit_learn(data, rng):
    X, y = data
    gp = GaussianProcess(warp_inputs=False, warp_output=False).fit(X, y)
    reference, new = oracle(gp, X, y), rng.random((20, 3))
    mean, std = reference.predict(new, return_std=True)
    np.testing.assert_allclose(gp.predict(new, return_std=True), (mean + gp.solution_.mean, std), atol=1e-7)
    value, _ = negative_log_likelihood(gp.hyperparameters_, X, y)
    assert -value == pytest.approx(reference.log_marginal_likelihood_value_)


def test_a_warped_process_is_a_plain_one_on_warped_data(data, rng):
    X, y = data
    gp = GaussianProcess().fit(X, y)
    (_, a, b), shift = gp.hyperparameters_.per_feature, gp.hyperparameters_.shift
    new = rng.random((20, 3))
    reference = oracle(gp, 1 - (1 - X**a) ** b, np.log(y + shift))
    mean, std = reference.predict(1 - (1 - new**a) ** b, return_std=True)
    expected = np.exp(mean + gp.solution_.mean + std) - shift
    np.testing.assert_allclose(gp.distribution(new).quantile(1), expected, atol=2e-3)


@pytest.mark.parametrize("warps", [(True, True), (True, False), (False, True), (False, False)])
def test_gradients_match_finite_differences(data, rng, warps):
    def likelihood(theta):
        return negative_log_likelihood(Hyperparameters(theta, *warps), *data)

    theta = Prior.for_features(3).mean + 0.3 * rng.standard_normal(12)
    theta[-2] = np.log(0.01)
    expected = approx_fprime(theta, lambda t: likelihood(t)[0], 1e-6)
    np.testing.assert_allclose(likelihood(theta)[1], expected, rtol=1e-3, atol=1e-3)


def test_believing_equals_conditioning_on_the_predictions(data, rng):
    X, y = data
    gp = GaussianProcess(warp_inputs=False, warp_output=False).fit(X, y)
    pending, new = rng.random((4, 3)), rng.random((20, 3))
    noise = np.r_[np.full(30, gp.hyperparameters_.noise), np.full(4, 1e-7)]
    mean, std = oracle(gp, np.vstack([X, pending]), np.r_[y, gp.predict(pending)], noise).predict(new, True)
    believer = gp.believing(pending[:1]).believing(pending[1:])
    np.testing.assert_allclose(believer.predict(new, True), (mean + gp.solution_.mean, std), atol=1e-6)


def test_it_learns_the_noise_and_which_input_is_idle(rng):
    X = rng.random((150, 2))
    y = np.sin(6 * X[:, 0]) + 0.1 * rng.standard_normal(150)
    gp = GaussianProcess(warp_inputs=False, warp_output=False).fit(X, y)
    assert np.sqrt(gp.hyperparameters_.noise * gp.solution_.variance) * np.ptp(y) == pytest.approx(
        0.1, rel=0.25
    )
    assert gp.hyperparameters_.per_feature[0, 1] > 5 * gp.hyperparameters_.per_feature[0, 0]


def test_it_finds_the_log_scale_of_a_skewed_objective(rng):
    X = rng.random((40, 2))
    wave = np.sin(6 * X[:, 0]) + np.cos(5 * X[:, 1])
    assert GaussianProcess().fit(X, np.exp(2 * wave)).hyperparameters_.shift < 0.01
    assert GaussianProcess().fit(X, wave).hyperparameters_.shift > 0.5


@pytest.mark.parametrize("y", [np.full(6, 3.0), np.array([1.0, 2, 3, 1, 2, 3]) * 1e12])
def test_repeated_rows_and_constant_values_give_finite_predictions(y):
    X = np.repeat([[0.2], [0.7]], 3, axis=0)
    mean, std = GaussianProcess().fit(X, y).predict(np.array([[0.2], [0.5]]), return_std=True)
    np.testing.assert_allclose(mean, y.mean(), rtol=0.2)
    assert np.isfinite(std).all()
