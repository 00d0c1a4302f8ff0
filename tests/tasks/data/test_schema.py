"""Untidy columns, columns.toml, and other files that must fit the schema."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from mbmo.errors import InputError
from mbmo.tasks.data import memory_dataset, read_dataset
from mbmo.tasks.data.declarations import as_toml, content_of


def column(cells, repeats=10):
    return ["x\tz\ty", *(f"{cell}\t{i % 7}\t{i % 4 // 2}" for i, cell in enumerate(cells * repeats))]


@pytest.mark.parametrize(
    ("cells", "numbers", "words"),
    [
        (["0", "$4.99", "$1,000.50"], [0, 4.99, 1000.5], None),
        (["19M", "201k", "Varies with device"], [19e6, 201e3, np.nan], ["", "", "varies with device"]),
        (["1.5 kg", "200 g", "3 kg"], [1500, 200, 3000], None),
        (["10,000+", "500+", "0"], [10_000, 500, 0], None),
        (["2", "4", "more"], [2, 4, np.nan], ["", "", "more"]),
        (["1.5", "2.5", "inf"], [1.5, 2.5, np.nan], ["", "", "inf"]),
        (["23.4 kmpl", "17.3 km/kg", "?"], [23.4, 17.3, np.nan], ["kmpl", "km/kg", ""]),
    ],
)
def test_untidy_numbers_are_numbers_and_a_category(write, cells, numbers, words):
    dataset = read_dataset(path := write(column(cells)), target="y")
    np.testing.assert_allclose(dataset.features["x"][:3], numbers)
    assert words == (dataset.features["x (word)"][:3].tolist() if "x (word)" in dataset.features else None)
    assert dataset.layout.read(path).equals(dataset.features)
    frame = pd.read_csv(path, sep="\t")
    assert memory_dataset(frame[["x", "z"]], frame["y"]).checksum() == dataset.checksum()


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        (["12.5 kg", "3 kg", "7 kg"], ["12500 g"], "line 2, column 'x': '12500 g' is not a number in 'kg'"),
        (["12%", "50%", "7%"], ["0.12"], "column 'x': '0.12' is not a number in '%'"),
        (["0.12", "0.5", "0.07"], ["12%"], "column 'x': '12%' is not a number without a unit"),
        (["2024-01-31", "2024-02-01", "2024-02-02"], ["322"], "column 'x': '322' is not a date"),
        (["2024-01-31", "2024-02-01", "2024-02-02"], ["01/02/2024"], "may start with the day or the month"),
        (["22:45", "07:10", "12:00"], ["0.9479"], "column 'x': '0.9479' is not a time"),
        (["male", "female", "male"], ["M", "F"], "column 'x': 'M' is none of the training file's categories"),
    ],
)
def test_a_column_that_does_not_fit_is_refused_by_name(write, trained, given, message):
    schema = read_dataset(write(column(trained)), target="y").layout
    with pytest.raises(InputError, match=message):
        schema.read(write(column(given, 1)))
    with pytest.raises(InputError, match="column 'x'"):
        schema.transform(pd.DataFrame({"x": given, "z": 1}))


@pytest.mark.parametrize(
    ("trained", "given"),
    [(["01234", "80331", "00501"], ["1234", "80331.0", "501"]), (["True", "False", "True"], ["1", "0", "1"])],
)
def test_categories_that_a_spreadsheet_has_rewritten_are_matched(write, trained, given):
    dataset = read_dataset(write(column(trained)), target="y")
    assert dataset.layout.read(write(column(given))).equals(dataset.features)


def test_a_few_cells_that_do_not_fit_are_missing_and_named(write, caplog):
    schema = read_dataset(write(column(["1.5", "2", "7"])), target="y").layout
    assert schema.read(write(column(["1"] * 40 + ["old"], 1)))["x"].isna().tolist() == [False] * 40 + [True]
    assert "line 42, column 'x': 'old' is not a number" in caplog.text


@pytest.fixture
def untidy(write, rng):
    table = {
        "patient": np.arange(120) // 4,
        'a "name"\\': [f"the {a} of {b}" for a, b in rng.choice(list("abcdefghijklmnopq"), (120, 2))],
        "seen": pd.date_range("2024-01-01", periods=120).strftime("%d/%m/%Y"),
        "size": rng.choice(["1,5 kg", "200 g", "n/a", "huge"], 120),
        "level": np.where(np.arange(120) % 9, rng.integers(50, size=120), -999),
        "region": rng.choice(["NA", "EU"], 120),
        "same": 1,
        "y": rng.normal(size=120).round(3),
    }
    return write(pd.DataFrame(table).to_csv(sep=";", decimal=",", index=False).encode())


def test_a_saved_schema_gives_the_same_rows_with_no_options(untidy):
    dataset = read_dataset(untidy, target="y")
    again = read_dataset(untidy, schema=tomllib.loads(as_toml(content_of(dataset))))
    assert again.features.equals(dataset.features) and again.checksum() == dataset.checksum()
    assert again.layout.groups == "patient" and again.features["level"].isna().sum() == 14


def test_declarations_overrule_inference_and_options_overrule_them(untidy):
    declared = """
        groups = false
        time = "Seen"
        [columns]
        y = "target"
        patient = "number"
        size = { kind = "number", units = { kg = 1, g = 0.001 }, missing = ["huge"] }
        level = { missing = [] }
        region = "text"
    """
    dataset = read_dataset(untidy, drop=("region",), schema=tomllib.loads(declared))
    assert dataset.groups is None and dataset.times[0] == 19723
    assert set(dataset.features["size"].dropna()) == {0.2, 1.5} and dataset.features["level"].min() == -999
    assert "patient" in dataset.features and not {"region", "size (word)"} & set(dataset.features)


def test_a_declared_unit_is_also_that_of_a_bare_number(write):
    schema = {"columns": {"x": {"unit": "kg"}}}
    dataset = read_dataset(write(column(["1.5 kg", "2", "7 kg"])), target="y", schema=schema)
    assert list(dataset.features) == ["x", "z"] and dataset.features["x"][:2].tolist() == [1.5, 2]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ('columns.size = "numeric"', "the kind of 'size' must be one of 'number'"),
        ('columns.size = { units = "kg" }', "the units of 'size' must be like"),
        ('columns.size = { na = ["x"] }', "a key of 'size' must be one of"),
        ('columns.weight = "number"', "no column 'weight' for --columns"),
        ('columns.level = "target"', "'target' must be given to one column only"),
        ('group = "patient"', "must be task, groups, time or encoding"),
        ('time = "region"', "column 'region': 'EU' is neither a date nor a number"),
        ('columns.level = "weight"', "line 2, column 'level': '-999' is no weight"),
    ],
)
def test_a_wrong_declaration_is_named(untidy, declared, message):
    with pytest.raises(InputError, match=message):
        read_dataset(untidy, target="y", schema=tomllib.loads(declared))


def test_weights_are_no_feature_and_count_in_the_checksum(table, rows):
    dataset = read_dataset(table(rows), table(rows, "test.csv"), target="bought", weights="AGE")
    assert "age" not in dataset.features and dataset.weights[1] == dataset.test.weights[1] == 27
    assert dataset.checksum() != read_dataset(table(rows), target="bought", drop=("age",)).checksum()


def test_new_words_are_expected_among_untidy_numbers_but_new_units_are_not(write):
    schema = read_dataset(write(column(["1.5", "2", "7", "unknown"])), target="y").layout
    assert schema.read(write(column(["1", "2", "ask us"])))["x"].isna().sum() == 10
    with pytest.raises(InputError, match="'3 kg' is not a number"):
        schema.read(write(column(["1", "2", "3 kg"])))
