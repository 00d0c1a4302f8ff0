import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import BayesianRidge, LinearRegression

from mbmo import EHVI, InputError, RandomForest
from mbmo.surrogates import LogitNormal, Model, Normal

PAIRS = [
    (Normal(np.array([0.4]), np.array([0.3])), stats.norm(0.4, 0.3), 0),
    (
        LogitNormal(np.array([-0.5]), np.array([0.7]), -0.2, 1.0),
        stats.johnsonsb(5 / 7, 10 / 7, -0.2, 1.2),
        0.01,
    ),
]


@pytest.mark.parametrize(("ours", "scipys", "tolerance"), PAIRS)
def test_distributions_agree_with_scipy(ours, scipys, tolerance):
    thresholds = np.array([-0.5, 0.1, 0.9])
    expected = [scipys.expect(lambda y, t=t: max(t - y, 0), lb=-5, ub=1) for t in thresholds]
    np.testing.assert_allclose(ours.improvement(thresholds)[:, 0], expected, atol=1e-6, rtol=tolerance)
    np.testing.assert_allclose([ours.mean[0], ours.std[0]], [scipys.mean(), scipys.std()])
    np.testing.assert_allclose(ours.quantile(-1), scipys.ppf(stats.norm.cdf(-1)))
    np.testing.assert_allclose(stats.norm.cdf(ours.z_score(0.6)), scipys.cdf(0.6))


@pytest.mark.parametrize(("scale", "tolerance"), [(1e-3, 1e-5), (0.7, 0.01), (2, 0.07), (5, 0.15)])
def test_the_logit_normals_improvement_is_close_from_floor_to_ceiling(scale, tolerance):
    ours, thresholds = LogitNormal(np.array([-0.5]), np.array([scale]), 0.0, 1.0), np.linspace(0.05, 1.2, 24)
    z = stats.norm.ppf((np.arange(400_000) + 0.5) / 400_000)
    expected = np.maximum(thresholds[:, None] - 1 / (1 + np.exp(0.5 - scale * z)), 0).mean(axis=1)
    np.testing.assert_allclose(ours.improvement(thresholds)[:, 0], expected, rtol=tolerance, atol=1e-6)


def test_a_lower_bound_is_imputed_as_the_median_of_the_truncated_prediction(rng):
    X = rng.random((20, 1))
    y = X[:, 0] + 0.1 * rng.standard_normal(20)
    model = Model(BayesianRidge().fit(X, y), X, y)
    at, bounds = np.full((3, 1), 0.5), np.array([-5, 0.6, 50])
    mean, std = model.surrogate.predict(at, return_std=True)
    expected = stats.truncnorm((bounds - mean) / std, np.inf, mean, std).median()
    np.testing.assert_allclose(model.impute(at, bounds), expected)


def test_the_forest_is_unsure_between_its_observations():
    X, y = np.array([[0.0], [0.1], [0.9], [1.0]]), np.array([0.0, 0, 1, 1])
    mean, std = (
        RandomForest(200, random_state=0).fit(X, y).predict(np.array([[0.05], [0.5]]), return_std=True)
    )
    np.testing.assert_allclose([mean, std], [[0, 0.5], [0, 0.5]], atol=0.1)


def test_a_regressor_without_a_standard_deviation_is_refused():
    with pytest.raises(InputError, match="return_std"):
        EHVI(surrogate=LinearRegression())
