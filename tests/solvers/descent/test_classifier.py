"""The contract that both gradient learners keep."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from mbmo_solvers.descent import DivergenceError, KernelLogisticRegression, LineSearch, NeuralNetwork, loops

OPTIMIZERS = ["gd", "momentum", "adam"]


@pytest.fixture(params=[KernelLogisticRegression(n_landmarks=30), NeuralNetwork(10, batch_size=32)], ids=repr)
def model(request):
    return clone(request.param).set_params(max_epochs=20, line_search=LineSearch(), random_state=0)


@parametrize_with_checks(
    [
        KernelLogisticRegression(max_epochs=50),
        KernelLogisticRegression(max_epochs=30, n_landmarks=15, line_search=LineSearch()),
        NeuralNetwork(max_epochs=30),
        NeuralNetwork(max_epochs=30, optimizer="momentum", batch_size=16, line_search=LineSearch()),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_curves_have_an_entry_per_epoch_and_validation_changes_no_result(model, data):
    X, y = data
    alone = clone(model).fit(X[:80], y[:80])
    model.fit(X[:80], y[:80], X_val=X[80:], y_val=y[80:])
    assert len(model.loss_curve_) == len(model.seconds_curve_) == len(model.validation_curve_) == 20
    assert model.validation_curve_[-1] == pytest.approx(log_loss(y[80:], model.predict_proba(X[80:])))
    assert model.loss_curve_ == alone.loss_curve_
    assert alone.validation_curve_ == []


@pytest.mark.parametrize("share", [1, 0.1, 0.02])
def test_sparse_input_gives_the_same_model(model, share):
    X = sparse.random_array((90, 200), density=share, rng=0, format="csr")
    y, dense = np.arange(90) % 3, X.toarray()
    expected = clone(model).fit(dense, y).predict_proba(dense)
    np.testing.assert_allclose(model.fit(X, y).predict_proba(X), expected, atol=1e-8)


def test_both_precisions_reach_about_the_same_loss(model, data):
    single, double = (clone(model).set_params(dtype=dtype).fit(*data) for dtype in ("float32", "float64"))
    assert (single.weights_.dtype, double.weights_.dtype) == (np.float32, np.float64)
    assert single.loss_ == pytest.approx(double.loss_, rel=1e-3)


def test_many_classes_of_one_row_each_keep_their_columns(model, data):
    X, y = data[0], data[1].copy()
    y[:40] = np.arange(10, 50)
    probabilities = model.fit(X, y).predict_proba(X)
    assert probabilities.shape == (120, 43)
    assert log_loss(y, probabilities) < np.log(43)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("factor", [1e5, 1e200])
@pytest.mark.filterwarnings("error")
def test_a_diverging_fit_raises_and_leaves_no_model(model, data, optimizer, factor):
    model.fit(*data).set_params(optimizer=optimizer, learning_rate_factor=factor)
    with pytest.raises(DivergenceError, match="Lower the learning rate"):
        model.fit(*data)
    with pytest.raises(NotFittedError):
        model.predict(data[0])


def test_after_one_fit_nothing_more_is_compiled(model, data):
    model.fit(*data)
    X, y = data
    for optimizer in OPTIMIZERS:
        for dtype in ("float32", "float64"):
            mostly_zeros = sparse.csr_matrix(X * (X > 1.2), dtype=dtype)
            mostly_zeros.data.flags.writeable = False
            for rows in (np.asfortranarray(X, dtype), mostly_zeros, mostly_zeros.toarray()):
                model.set_params(optimizer=optimizer, dtype=dtype, max_epochs=4).fit(rows, y).predict(rows)
    assert {len(dispatcher.signatures) for dispatcher, _ in loops._LOOPS} == {2}


def test_the_search_is_tuned_through_nested_parameters(model, data):
    assert len(clone(model).set_params(line_search__interval=2).fit(*data).search_steps_) == 10


def test_bad_validation_rows_are_named(model, data):
    X, y = data
    with pytest.raises(ValueError, match="got only X_val"):
        model.fit(X, y, X_val=X)
    with pytest.raises(ValueError, match=r"only classes that y has; got \[3\]"):
        model.fit(X, y, X_val=X, y_val=y + 1)
