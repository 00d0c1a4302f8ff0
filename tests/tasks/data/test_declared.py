import gzip
import json
from datetime import date
from io import BytesIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mbmo.errors import InputError
from mbmo.tasks.data import read_dataset

HEADER = [
    "% a comment",
    "@RELATION sales",
    "@attribute age numeric",
    "@attribute\t'the pay'\tinteger",
    "@attribute colour string",
    "@attribute bought { no, yes}",
    "@data",
]


LABELS = np.arange(30) % 2
NOISE = np.random.default_rng(0).normal(size=(30, 3))


def parquet(metadata=None, options=None, **columns):
    pq.write_table(pa.table(columns, metadata=metadata), file := BytesIO(), **options or {})
    return file.getvalue()


def lists(rows, kind=np.float64):
    return pa.array([list(row) for row in rows], pa.list_(pa.from_numpy_dtype(kind)))


def arff(attributes, rows):
    return ["@relation r", *(f"@attribute {each}" for each in attributes), "@data", *rows]


def test_arff_gives_the_same_as_csv(write, table, rows):
    arff = write([*HEADER, *(f"{age}, {pay},'{colour}',{label}" for age, pay, colour, label in rows[1:])])
    assert read_dataset(arff).checksum() == read_dataset(table(rows), target="bought").checksum()


def test_arff_with_nominal_numbers_dates_accents_and_sparse_rows(write):
    header = ["@relation r", "@attribute a {1,2}", '@attribute d date "yyyy-MM-dd"', "@attribute x real"]
    body = ["2,1970-01-03,?,'thé, vert'", "{1 1970-01-02,3 café}", "1,1970-01-05,4,'thé, vert'"]
    dataset = read_dataset(
        write([*header, "@attribute y {café,'thé, vert'}", "@data", *body * 4, "2,?,1,café"])
    )
    assert dataset.features["a"][:2].tolist() == ["2", "1"]
    np.testing.assert_equal(dataset.features[["d", "x"]][:2].to_numpy(), [[2, np.nan], [1, 0]])
    assert dataset.labels[:2].tolist() == ["thé, vert", "café"]


@pytest.mark.parametrize("line", ["1,2,red,maybe", "1,2,red", "old,2,red,no"])
def test_a_bad_arff_line_is_named(write, line):
    with pytest.raises(InputError, match="line 9 is not valid ARFF"):
        read_dataset(write([*HEADER, "1,2,red,no", line, "1,2,red,no"]))


@pytest.mark.parametrize("classes", [["hid", "hId", "hud"], ["NA", "EU", "null"], ["01", "02", "1"]])
def test_declared_classes_and_categories_hold(write, classes):
    kind, other = f"{{{','.join(classes)}}}", np.repeat(classes, 10).tolist()
    rows = map(",".join, zip(other, classes * 10, strict=True))
    for content in arff([f"x {kind}", f"y {kind}"], rows), parquet(x=other, y=classes * 10):
        dataset = read_dataset(write(content), target="y")
        assert dataset.labels.tolist() == classes * 10
        assert dataset.features["x"].cat.categories.size == 3
        assert not any("missing" in note for note in dataset.notes)
        again = dataset.layout.read(write(["x,y", *(f"{name},?" for name in other)]))
        assert again.equals(dataset.features)


def test_an_arff_target_is_of_its_declared_kind(write):
    rows = [f"{x},{i % 5 / 2}" for i, x in enumerate(NOISE[:, 0])]
    assert read_dataset(write(arff(["x real", "y numeric"], rows))).is_regression
    assert not read_dataset(write(arff(["x real", "y {0.0,0.5,1.0,1.5,2.0}"], rows))).is_regression


def test_the_last_attribute_is_no_default_if_another_is_the_class(write):
    path = write(arff(["class {0,1}", "x {0,1,2}"], [f"{i % 2},{i % 3}" for i in range(30)]))
    with pytest.raises(InputError, match=r"'class' before its last.*--target"):
        read_dataset(path)


def test_a_declared_date_format_tells_day_and_month_apart(write):
    rows = [f"0{1 + i % 3}/02/1970,{i % 2}" for i in range(30)]
    for form, days in {"dd/MM/yyyy": [31, 32, 33], "MM/dd/yyyy": [1, 32, 60]}.items():
        assert (
            read_dataset(write(arff([f'd date "{form}"', "y {0,1}"], rows))).features["d"][:3].tolist()
            == days
        )


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_gives_the_same_as_csv_whatever_its_name(write, table, rows, pack):
    rows[1][0], rows[2][2], rows[3][1] = "", "", "0.1"
    age, pay, colour, bought = zip(*rows[1:], strict=True)
    content = parquet(
        age=pa.array([int(cell) if cell else None for cell in age], pa.int8()),
        pay=np.array(pay, dtype=np.float32),
        colour=[cell or None for cell in colour],
        bought=list(bought),
    )
    dataset = read_dataset(write(pack(content), "a[1].csv"), target="bought")
    assert dataset.features["pay"].dtype == np.float64
    assert dataset.checksum() == read_dataset(table(rows), target="bought").checksum()


def test_parquet_types_and_names_hold(write):
    days = pa.array(range(30), pa.date32())
    tickets = ["20037", "A/5 20111", "PC 7"] * 10
    content = parquet(
        flag=pa.array([True, False, False] * 10, pa.bool_()),
        day=days,
        ticket=tickets,
        qqy=NOISE[:, 1],
        qqY=LABELS,
    )
    dataset = read_dataset(write(content), target="qqY")
    assert dataset.features[["flag", "day", "ticket", "qqy"]].iloc[1].tolist() == [
        "false",
        1,
        "a/5 20111",
        NOISE[1, 1],
    ]
    assert dataset.labels.tolist() == LABELS.tolist()


@pytest.mark.parametrize("name", ["__index_level_0__", "who"])
def test_the_index_of_a_parquet_file_is_no_feature(write, name):
    metadata = {"pandas": json.dumps({"index_columns": [name]})}
    path = write(parquet(metadata, x=NOISE[:, 0], y=LABELS, **{name: np.arange(30) ** 4}))
    assert list(read_dataset(path, target="y").features) == ["x"]


def test_lists_and_spark_vectors_are_features(write):
    matrix = NOISE * np.where(LABELS[:, None], 1, [0, 1, 0])
    parts = {
        "type": pa.array(LABELS.astype(np.int8)),
        "size": pa.array([None if dense else 3 for dense in LABELS], pa.int32()),
        "indices": lists([[] if dense else [1] for dense in LABELS], np.int32),
        "values": lists([row[row != 0] for row in matrix]),
    }
    vectors = pa.StructArray.from_arrays(list(parts.values()), list(parts))
    for column in lists(matrix), vectors:
        path = write(parquet(features=column, x=NOISE[::-1, 0], y=LABELS))
        np.testing.assert_equal(read_dataset(path, target="y", drop=("x",)).features.to_numpy(), matrix)
        assert list(read_dataset(path, target="y", drop=("features",)).features) == ["x"]


def test_a_folder_of_parts(write, tmp_path):
    for label, town in enumerate(["Bonn", "Ulm"]):
        (tmp_path / "parts" / f"y={label}").mkdir(parents=True)
        write(parquet(x=NOISE[:, label], town=[town, "Kiel"] * 15), f"parts/y={label}/part-0.parquet")
    write(b"", "parts/_SUCCESS")
    write(b"a checksum", "parts/y=0/.part-0.parquet.crc")
    dataset = read_dataset(tmp_path / "parts", target="y")
    assert dataset.labels.tolist() == [0] * 30 + [1] * 30
    assert dataset.features["x"].tolist() == [*NOISE[:, 0], *NOISE[:, 1]]
    assert dataset.features["town"].cat.categories.tolist() == ["bonn", "kiel", "ulm"]
    write(parquet(other=LABELS), "parts/y=1/part-1.parquet")
    with pytest.raises(InputError, match="different columns"):
        read_dataset(tmp_path / "parts", target="y")


@pytest.mark.parametrize(
    "damage", [lambda content: content[:-10], lambda content: content[:-60] + content[-8:]]
)
def test_a_damaged_parquet_file(write, damage):
    with pytest.raises(InputError, match=r"data\.txt as a Parquet file"):
        read_dataset(write(damage(parquet(y=LABELS))), target="y")


def test_arff_instance_weights_are_the_weights(write):
    rows = [f"{i % 7},{i % 2}, {{{1 + i % 3}}}" if i % 5 else f"{{0 {i % 7}}} {{0.5}}" for i in range(30)]
    dataset = read_dataset(write(arff(["x real", "y {0,1}"], rows)))
    assert list(dataset.features) == ["x"] and dataset.labels[:3].tolist() == [0, 1, 0]
    assert dataset.weights[:3].tolist() == [0.5, 2, 3]


ODD_COLUMNS = {
    "categorical booleans": pa.array([True, False, False] * 10).dictionary_encode(),
    "a struct with a size": pa.array([{"size": 10**6 + i % 3, "name": "a"} for i in range(30)]),
    "a map": pa.array([[("a", i % 3)] for i in range(30)], pa.map_(pa.string(), pa.int8())),
    "lists of words": pa.array([["a"] * (i % 3) for i in range(30)]),
    "pairs of words": pa.array([["a", "bc"[i % 3 > 0]] for i in range(30)]),
    "lists of any length": pa.array([[1.0] * (i % 3) for i in range(30)]),
    "bytes": pa.array([bytes([255, i % 3]) for i in range(30)]),
    "half floats": pa.array(NOISE[:, 0].astype(np.float16)),
    "times": pa.array(range(30), pa.time32("s")),
    "durations": pa.array(range(30), pa.duration("ms")),
    "large integers": pa.array([2**64 - 1 - 4096 * (i % 3) for i in range(30)], pa.uint64()),
}


@pytest.mark.parametrize("name", ODD_COLUMNS)
def test_any_parquet_column_is_read(write, name):
    dataset = read_dataset(path := write(parquet(odd=ODD_COLUMNS[name], y=LABELS)), target="y")
    assert dataset.features["odd"].nunique() > 1
    assert dataset.layout.read(path).equals(dataset.features)


def test_sparks_timestamps_reach_the_year_9999(write):
    days = [date(2020, 1, 1 + i) for i in range(29)] + [date(9999, 12, 31)]
    stamps = pa.array(days).cast(pa.timestamp("us"))
    path = write(parquet(options={"use_deprecated_int96_timestamps": True}, until=stamps, y=LABELS))
    assert read_dataset(path, target="y").features["until"].round().tolist() == [
        (day - date(1970, 1, 1)).days for day in days
    ]
