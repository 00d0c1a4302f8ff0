import gzip

import duckdb
import numpy as np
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


@pytest.fixture
def parquet(tmp_path):
    def save(relation):
        relation.write_parquet(str(tmp_path / "saved"))
        return (tmp_path / "saved").read_bytes()

    return save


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


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_gives_the_same_as_csv_whatever_its_name(write, table, rows, parquet, pack):
    rows[0][0], rows[1][0] = 'a"ge; --', ""
    csv = table(rows)
    typed = duckdb.read_csv(str(csv), sep=",", quotechar="", dtype={"bought": "VARCHAR"})
    write(b"matches the pattern", "year=2024/a1.parquet")
    dataset = read_dataset(write(pack(parquet(typed)), "year=2024/a[1]*'.parquet"), target="bought")
    assert list(dataset.features) == rows[0][:3]
    assert dataset.checksum() == read_dataset(csv, target="bought").checksum()


def test_parquet_types(write, parquet):
    query = "SELECT i % 3 = 0, DATE '1970-01-01' + i::INT, i / 3, i % 2 AS y FROM range(20) t(i)"
    dataset = read_dataset(write(parquet(duckdb.sql(query))), target="y")
    assert dataset.features.iloc[1].tolist() == ["false", 1, 1 / 3]


def test_a_cut_off_parquet_file(write, parquet):
    with pytest.raises(InputError, match=r"data\.txt as a Parquet file"):
        read_dataset(write(parquet(duckdb.sql("FROM range(20)"))[:-10]), target="range")
