import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

from mbmo.tasks.data import demo_dataset, memory_dataset
from mbmo.tasks.encodings import Relevance, encoder
from mbmo.tasks.problems import problem_of
from mbmo.tasks.task import Task


def preprocessor_of(features):
    return encoder("range", features)


def test_a_table_is_filled_scaled_and_encoded_by_the_fitted_rows_alone():
    table = pd.DataFrame({"x": [2, 6, np.nan, 10], "colour": pd.Categorical(["red", "", "red", "pink"])})
    fitted = preprocessor_of(table).fit(table[:3])
    assert fitted.transform(table).tolist() == [[0, 0, 0, 1], [1, 0, 1, 0], [0.5, 1, 0, 1], [2, 0, 0, 0]]
    assert b"mbmo" not in pickle.dumps(fitted)


@pytest.mark.parametrize(
    ("features", "is_sparse"),
    [
        (demo_dataset().features, False),
        (sparse.csr_matrix(np.eye(50) * 7), False),
        (sparse.csr_matrix(np.arange(4000.0).reshape(2, 2000)), False),
        (sparse.csr_matrix(sparse.eye(2000) * 7), True),
        (pd.DataFrame({"a": pd.Categorical(list("abc"))}), False),
        (pd.DataFrame({"a": pd.Categorical(map(str, range(2000))), "x": np.arange(2000.0)}), True),
    ],
)
def test_only_wide_or_large_rows_of_mostly_zeros_stay_sparse(features, is_sparse):
    X = preprocessor_of(features).fit_transform(features)
    assert X.format == "csr" if is_sparse else isinstance(X, np.ndarray)
    assert (X.dtype, X.min(), X.max()) == (np.float64, 0, pytest.approx(1))


@pytest.mark.parametrize("encoding", ["trees", "range"])
@pytest.mark.parametrize("length", [2, 12], ids=["names", "sentences"])
def test_text_is_learned_from_the_fitted_rows_alone(rng, encoding, length):
    y = np.arange(600) % 2
    fillers = rng.choice([f"word{letter}" for letter in "abcdefghijklmnopqrst"], (600, length))
    texts = [" ".join([*row, ["awful", "great"][label]]) for row, label in zip(fillers, y, strict=True)]
    table = pd.DataFrame({"review": pd.Series([*texts[:-1], "zebra zebra"], dtype=object)})
    fitted = encoder(encoding, table).fit(table[:400])
    model = RidgeClassifier().fit(fitted.transform(table[:400]), y[:400])
    assert model.score(fitted.transform(table[400:]), y[400:]) > 0.95
    assert b"ebr" not in pickle.dumps(fitted)


def test_a_linear_model_of_dates_survives_new_year(rng):
    days = pd.DataFrame({"day": pd.date_range("2021-03-01", periods=400)})
    y = np.arange(400) / 100 + rng.normal(size=400)
    X = memory_dataset(days, y).features
    model = make_pipeline(encoder("range", X), Ridge(1e-4)).fit(X[:300], y[:300])
    assert "day (month)" in X and abs(np.diff(model.predict(X[300:]))).max() < 1


@pytest.mark.parametrize("ramps", [1, 8])
def test_relevance_lets_a_kernel_ignore_noise(rng, ramps):
    X = np.c_[rng.normal(size=(900, 30)), np.zeros(900)]
    y = np.sin(2 * X[:, 0]) + X[:, 1] ** 2
    weighted = make_pipeline(Relevance(is_regression=True, ramps=ramps), SVR()).fit(X[:600], y[:600])
    assert weighted.score(X[600:], y[600:]) > 0.7 > 0.3 > SVR().fit(X[:600], y[:600]).score(X[600:], y[600:])


@pytest.mark.parametrize("scaling", ["relevance", "ramps"])
def test_a_folds_scaling_does_not_see_its_validation_labels(rng, scaling):
    dataset, params = memory_dataset(rng.normal(size=(200, 5)), rng.normal(size=200)), {"solver": "smo"}
    first, second = Task(problem_of(dataset, 0)), Task(problem_of(dataset, 0))
    training, validation = first.split.folds[1]
    second.split.y[validation] += 5
    for rows, are_same in (training, True), (None, False):
        encoded = [
            task.encoded(params | {"scaling": scaling}, rows).take(validation) for task in (first, second)
        ]
        assert np.array_equal(*encoded) == are_same
