from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mbmo.errors import InputError
from mbmo.tasks.data import memory_dataset, read_dataset

X = np.random.default_rng(0).normal(size=(30, 3))
y = np.arange(30) % 2


def test_a_data_frame_gives_the_same_as_its_file(table, rows):
    rows[1][0], rows[2][2] = "", ""
    from_file, frame = read_dataset(path := table(rows), target="bought"), pd.read_csv(path)
    for each in frame, frame.convert_dtypes(), frame.astype(object), frame.astype({"colour": "category"}):
        assert memory_dataset(each.iloc[:, :3], each["bought"]).checksum() == from_file.checksum()
        assert from_file.layout.transform(each.iloc[:, ::-1].set_index(y)).equals(from_file.features)
    assert from_file.layout.transform(frame.to_numpy()).equals(from_file.features)


def test_types():
    frame = pd.DataFrame(
        {
            "day": pd.date_range("1970-01-01 01:00", periods=30, tz="Europe/Berlin"),
            "flag": np.arange(30) % 3 == 0,
            "fee": [Decimal(i % 7) / 10 for i in range(30)],
            "code": ["007", "7", "12"] * 10,
            "size": pd.Categorical([1, 2, 4] * 10),
            "vector": list(X[:, :2]),
        }
    )
    assert memory_dataset(frame, y).features.filter(regex=r"^[^(]*$").iloc[0].tolist() == [
        0,
        "true",
        0,
        "007",
        "1",
        *X[0, :2],
    ]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (pd.period_range("2020-01", periods=30, freq="M"), "date"),
        ([f"{2000 + i // 4}-Q{i % 4 + 1}" for i in range(30)], "date"),
        (pd.cut(X[:, 0], 3), "category"),
        (pd.to_timedelta(X[:, 0], "h").round("s"), "duration"),
    ],
)
def test_a_model_from_a_file_takes_the_data_frame_that_was_saved(tmp_path, values, kind):
    (frame := pd.DataFrame({"x": values, "y": y})).to_csv(tmp_path / "data", index=False)
    dataset = read_dataset(tmp_path / "data", target="y")
    assert dataset.layout.fields["x"].kind == kind
    assert dataset.layout.transform(frame).equals(dataset.features)


def test_a_mixture_of_text_and_numbers_is_no_vector():
    assert list(memory_dataset(pd.DataFrame({"code": ["12", 1.5, "7"] * 10}), y).features) == ["code"]


def test_other_rows_get_the_training_categories(table, rows):
    for row, code in zip(rows[1:], ["01067", "80331", ""] * 10, strict=True):
        row[0] = code
    dataset = read_dataset(table(rows), target="bought", categories=("age",))
    codes = dataset.layout.transform(pd.DataFrame({"age": [1067, None, 5], "pay": 1, "colour": "Red"}))["age"]
    assert codes.dtype == dataset.features["age"].dtype
    np.testing.assert_equal(codes.tolist(), ["01067", "", np.nan])


def test_arrays_and_sparse_matrices():
    np.testing.assert_equal(memory_dataset(X, y).layout.transform(X[:1].tolist()).to_numpy(), X[:1])
    assert memory_dataset(X.round(), y, categories=(2,)).category_columns == ["2"]
    dataset = memory_dataset(sparse.coo_array(X), X[:, 0] + 1)
    assert dataset.is_regression
    np.testing.assert_equal(dataset.features.toarray(), X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, y[1:]), "equal in number"),
        ((X, y, [1]), "equal in number"),
        ((X, [None, *y[1:]]), "row 0.*no label"),
        ((X, np.c_[y, y]), "one label per row"),
        ((X + np.inf, y), "row 0, column '0'"),
        ((sparse.csr_matrix(X * np.nan), y), "NaN"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        memory_dataset(*arguments)
