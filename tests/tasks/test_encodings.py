import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline

from mbmo.tasks.data import demo_dataset, memory_dataset
from mbmo.tasks.encodings import encoder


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
