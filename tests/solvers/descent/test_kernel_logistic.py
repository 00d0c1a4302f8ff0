import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.datasets import load_digits
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from mbmo_solvers.descent import KernelLogisticRegression, LineSearch

OWN_COLUMNS = {0: [0, 1, 2], 2: [2, 5]}
GAMMA, ALPHA = 0.3, 1e-3


def converged(**settings):
    defaults = {"gamma": GAMMA, "alpha": ALPHA, "max_epochs": 1500, "line_search": LineSearch()}
    return KernelLogisticRegression(**defaults | settings, random_state=0)


def kernels(X, Z, class_columns):
    columns = [(class_columns or {}).get(label, slice(None)) for label in range(3)]
    return np.array([rbf_kernel(X[:, c], Z[:, c], gamma=GAMMA) for c in columns])


@pytest.mark.parametrize("class_columns", [None, OWN_COLUMNS])
@pytest.mark.parametrize("penalty", ["rkhs", "l2"])
def test_the_exact_model_has_the_optimum_that_lbfgs_finds(data, penalty, class_columns):
    X, y, unseen = data[0][:60], data[1][:60], data[0][60:]
    K, one_hot = kernels(X, X, class_columns), np.eye(3)[y].T

    def objective(flat):
        a = flat.reshape(3, -1)
        scores = np.einsum("cij,cj->ci", K, a)
        half_penalty_gradient = scores if penalty == "rkhs" else a
        loss = -(one_hot * log_softmax(scores, axis=0)).sum() / 60 + ALPHA * (a * half_penalty_gradient).sum()
        gradient = np.einsum("cij,cj->ci", K, softmax(scores, axis=0) - one_hot) / 60
        return loss, (gradient + 2 * ALPHA * half_penalty_gradient).ravel()

    options = {"ftol": 1e-15, "gtol": 1e-10, "maxiter": 2000}
    best = minimize(objective, np.zeros(180), jac=True, method="L-BFGS-B", options=options)
    expected = softmax(np.einsum("cij,cj->ic", kernels(unseen, X, class_columns), best.x.reshape(3, -1)), 1)

    model = converged(penalty=penalty, class_columns=class_columns, n_landmarks=None).fit(X, y)
    assert model.loss_ == pytest.approx(best.fun, rel=1e-5)
    np.testing.assert_allclose(model.predict_proba(unseen), expected, atol=2e-3)


@pytest.mark.parametrize("optimizer", ["gd", "momentum", "adam"])
def test_landmarks_give_scikit_learns_nystroem_and_logistic_regression(data, optimizer):
    X, y = data
    model = converged(n_landmarks=25, optimizer=optimizer, max_epochs=400).fit(X, y)
    features = Nystroem(gamma=GAMMA, n_components=25).fit(model.landmarks_).transform(X)
    peer = LogisticRegression(C=1 / (2 * ALPHA * len(y)), fit_intercept=False, tol=1e-10).fit(features, y)
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(features), atol=1e-4)


@pytest.mark.parametrize("rows", [None, np.array([5, 80, 3, 41])])
@pytest.mark.parametrize(("n_classes", "class_columns"), [(3, OWN_COLUMNS), (5, None)])
def test_the_gradient(data, n_classes, class_columns, rows, assert_gradient_matches_finite_differences):
    X, y = data[0], np.arange(120) % n_classes
    model = converged(n_landmarks=8, class_columns=class_columns, max_epochs=1).fit(X, y)
    weights = np.random.default_rng(0).normal(size=len(model.weights_))
    assert_gradient_matches_finite_differences(model._objective(X, y, 0.01), weights, rows)


def test_a_trial_step_from_stored_scores_equals_a_fresh_evaluation(data):
    model = converged(n_landmarks=8, max_epochs=1).fit(*data)
    objective = model._objective(*data, 0.01)
    start, end = np.random.default_rng(0).normal(size=(2, len(model.weights_)))
    cheap = objective.along(objective.at(start), objective.at(end))(2.5)
    fresh = objective.at(start + 2.5 * (end - start))
    assert cheap.loss == pytest.approx(fresh.loss)
    np.testing.assert_allclose(cheap.gradient(), fresh.gradient())


def test_the_default_rate_is_one_over_the_bound_on_the_curvature(data):
    X, y = data
    bound = np.linalg.eigvalsh(rbf_kernel(X, gamma=GAMMA))[-1] / (2 * len(y)) + 2 * ALPHA
    assert converged(max_epochs=1).fit(X, y).learning_rate_ == pytest.approx(1 / bound, rel=1e-3)


def test_the_default_search_needs_under_a_fifth_of_the_epochs():
    X, y = load_digits(return_X_y=True)
    model = KernelLogisticRegression(n_landmarks=50, max_epochs=2000, random_state=0)
    plain_loss = model.fit(X[:400], y[:400]).loss_
    assert model.set_params(max_epochs=400, line_search=LineSearch()).fit(X[:400], y[:400]).loss_ < plain_loss


def test_columns_and_classes_may_be_given_by_name(data):
    X, y = data
    frame, modes = pd.DataFrame(X, columns=list("abcdef")), np.array(["bus", "car", "walk"])[y]
    named = converged(class_columns={"bus": ["a", "b", "c"], "walk": ["c", "f"]}, max_epochs=5)
    numbered = converged(class_columns=OWN_COLUMNS, max_epochs=5)
    assert named.fit(frame, modes).loss_ == pytest.approx(numbered.fit(X, y).loss_)


@pytest.mark.parametrize(
    ("class_columns", "message"),
    [
        ({7: [0]}, r"among the classes \[0, 1, 2\]; got \[7\]"),
        ({0: [6]}, r"from 0 to 5; got \[6\]"),
        ({0: []}, "one or more columns"),
        ({0: [True, False]}, r"got \[True, False\]"),
    ],
)
def test_bad_class_columns_are_named(data, class_columns, message):
    with pytest.raises(ValueError, match=message):
        converged(class_columns=class_columns).fit(*data)
