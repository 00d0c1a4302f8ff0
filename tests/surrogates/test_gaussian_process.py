import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import eval_sh_legendre, expit, logit
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, PairwiseKernel

from mbmo import GaussianProcess
from mbmo.surrogates.hyperparameters import Hyperparameters, Prior
from mbmo.surrogates.likelihood import negative_log_likelihood
from mbmo.surrogates.trend import BOWL


@pytest.fixture
def data(rng, monkeypatch):
    monkeypatch.setattr("mbmo.surrogates.trend.FEW", 0)  # so that three features have the whole trend
    X = rng.random((30, 3))
    y = np.sin(5 * X[:, 0]) + X[:, 1] ** 2 + 0.05 * rng.standard_normal(30)
    return X, (y - y.min()) / np.ptp(y)


def oracle(gp, X, z, noise=None):
    """scikit-learn's process with our hyperparameters, on inputs warped by the textbook formula."""
    hyper, solution = gp.hyperparameters_, gp.solution_
    lengths = np.sqrt(3 / 5) * hyper.lengths

    def trend(u, v, gamma):
        sizes, decay = hyper.trend.sizes, hyper.trend.decay
        terms = [[sizes * decay ** (k - 1) * eval_sh_legendre(k, x) for k in (1, 2, 3)] for x in (u, v)]
        return np.vdot(*terms) + BOWL**2 * terms[0][1].sum() * terms[1][1].sum()

    mixture = (1 - hyper.roughness) * RBF(lengths) + hyper.roughness * Matern(lengths, nu=1.5)
    kernel = ConstantKernel(solution.variance) * (mixture + PairwiseKernel(metric=trend))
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
    inputs, output = gp.hyperparameters_.input_warp, gp.hyperparameters_.output_warp
    a, b, width = inputs.a, inputs.b, 1 + output.below + output.above
    new = rng.random((20, 3))
    reference = oracle(gp, 1 - (1 - X**a) ** b, logit((y + output.below) / width))
    mean, std = reference.predict(1 - (1 - new**a) ** b, return_std=True)
    expected = width * expit(mean + gp.solution_.mean + std) - output.below
    np.testing.assert_allclose(gp.distribution(new).quantile(1), expected, atol=2e-3)


@pytest.mark.parametrize("warps", [(True, True), (True, False), (False, True), (False, False)])
@pytest.mark.parametrize("fidelities", [[], [2]])
def test_gradients_match_finite_differences(data, rng, warps, fidelities):
    X, y = data[0].copy(), data[1]
    X[:10, :2] = X[10:20, :2]  # the same configurations, at other fidelities

    def likelihood(theta):
        return negative_log_likelihood(Hyperparameters(theta, *warps, np.array(fidelities, dtype=int)), X, y)

    theta = Prior.for_data(30, 3, has_fidelity=bool(fidelities)).mean
    theta += 0.3 * rng.standard_normal(len(theta))
    theta[10] = np.log(0.01)
    expected = approx_fprime(theta, lambda t: likelihood(t)[0], 1e-6)
    np.testing.assert_allclose(likelihood(theta)[1], expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("is_telling", [True, False])
def test_it_learns_whether_cheap_results_predict_the_real_thing(rng, is_telling):
    def f(x, t):
        real, other = np.sin(6 * x[:, 0]) + x[:, 1], np.cos(9 * x[:, 1]) - x[:, 0]
        return real if is_telling else t * real + (1 - t) * other

    x, gp = rng.random((40, 2)), GaussianProcess(warp_inputs=False, warp_output=False)
    gp.fidelities = np.array([2])
    X = np.vstack([np.column_stack([x, np.zeros(40)]), np.column_stack([x[:7], np.ones(7)])])
    mean, std = gp.fit(X, f(X, X[:, 2])).predict(np.column_stack([x[7:], np.ones(33)]), return_std=True)
    assert (np.median(abs(mean - f(x[7:], 1))) < 0.03, np.median(std) < 0.03) == (is_telling, is_telling)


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
    assert gp.hyperparameters_.lengths[1] > 5 * gp.hyperparameters_.lengths[0]


@pytest.mark.parametrize(
    ("scale", "close"),
    [
        (lambda z: z, [False, False]),
        (np.exp, [True, False]),
        (lambda z: -np.exp(z), [False, True]),
        (expit, [True, True]),
    ],
)
def test_it_finds_where_an_objective_levels_out(scale, close, rng):
    X = rng.random((40, 2))
    warp = (
        GaussianProcess()
        .fit(X, scale(3 * np.sin(6 * X[:, 0]) + 3 * np.cos(5 * X[:, 1])))
        .hyperparameters_.output_warp
    )
    assert [warp.below < 0.05, warp.above < 0.05] == close


def test_separate_effects_carry_over_to_corners_that_no_trial_is_near(rng):
    def effects(X):
        return ((X - 0.4) ** 2 * np.arange(1, 9)).sum(axis=1)

    X, corners = rng.random((40, 8)), rng.integers(2, size=(50, 8)).astype(float)
    np.testing.assert_allclose(
        GaussianProcess().fit(X, effects(X)).predict(corners), effects(corners), rtol=0.1
    )


@pytest.mark.parametrize("y", [np.full(6, 3.0), np.array([1.0, 2, 3, 1, 2, 3]) * 1e12])
def test_repeated_rows_and_constant_values_give_finite_predictions(y):
    X = np.repeat([[0.2], [0.7]], 3, axis=0)
    mean, std = GaussianProcess().fit(X, y).predict(np.array([[0.2], [0.5]]), return_std=True)
    np.testing.assert_allclose(mean, y.mean(), rtol=0.2)
    assert np.isfinite(std).all()


def test_fewer_trials_than_features_show_that_all_features_curve_the_same_way(rng):
    X = 0.5 + rng.uniform(0.4, 1, (20, 1)) * rng.uniform(-0.5, 0.5, (20, 60))
    y = ((X - 0.5) ** 2).sum(axis=1)
    corners = rng.integers(2, size=(10, 60)).astype(float)
    assert GaussianProcess().fit(X, y).predict(corners).min() > y.max()
