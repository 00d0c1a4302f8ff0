import bz2
import gzip
import lzma

import numpy as np
import pytest

from mbmo.errors import InputError
from mbmo.tasks.data import read_dataset, source

LINES = [f"{(-1) ** i} 1:{i + 1} 3:0.5" for i in range(20)]
TEXT = "\n".join(LINES).encode()


def test_values_labels_and_description(write):
    dataset = read_dataset(write(LINES))
    assert dataset.features.toarray().tolist() == [[i + 1, 0.5] for i in range(20)]
    assert dataset.labels.tolist() == [1, -1] * 10
    assert dataset.layout.indices.tolist() == [1, 3]
    assert dataset.describe().splitlines() == [
        "data.txt: 20 rows, 2 features, 2 classes",
        "  classes: -1 (10), 1 (10)",
        "  recognised as classification; --task overrules that",
    ]


def test_a_query_is_a_group(write):
    lines = [line.replace(" ", f" qid:{i // 5} ", 1) for i, line in enumerate(LINES)]
    dataset = read_dataset(write([*lines, "1 1:50", "1 1:51"]))
    assert dataset.inseparable().tolist() == [*np.repeat(range(4), 5), 4, 5]
    assert dataset.groups is None
    assert read_dataset(write(lines)).checksum() == read_dataset(write(LINES)).checksum()


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(TEXT),
        bz2.compress(TEXT),
        lzma.compress(TEXT),
        b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n\r\n"),
        TEXT.replace(b"\n", b"\r"),
        b"# a comment\n" + TEXT.replace(b" ", b"\t").replace(b"\n", b" # more\n"),
        TEXT.replace(b" 3:0.5", b" 2:0 3:5e-1").replace(b"1 1:", b"1.0 1:"),
        TEXT.replace(b" 1:", b" 0:").replace(b" 3:", b" 2:"),
        TEXT.replace(b" 3:", b" 2000000000:"),
    ],
    ids=["gzip", "bzip2", "xz", "windows", "old Mac", "comments", "spelling", "zero-based", "huge index"],
)
def test_the_same_content_has_the_same_checksum(write, content):
    assert read_dataset(write(content, "other")).checksum() == read_dataset(write(LINES)).checksum()


@pytest.mark.parametrize("line", ["1 1:2 3:0.5", "-1 1:1 3:0.5", "1 1:1"])
def test_other_content_has_another_checksum(write, line):
    assert (
        read_dataset(write([line, *LINES[1:]], "other")).checksum() != read_dataset(write(LINES)).checksum()
    )


def test_a_test_file_gets_the_training_columns(write):
    test = read_dataset(write(LINES), write(["1 1:7", "-1 2:9 3:4 8:9", "1"], "test")).test
    assert test.features.toarray().tolist() == [[7, 0], [0, 4], [0, 0]]
    assert "left out 2 features" in test.describe()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["1 0:1 2:1"], "counts features from 0, and the training file from 1"),
        (["0 1:1", "1 1:2"], "labels that the training file lacks: 0; the training file has -1, 1"),
        (["1,2,a"], "is a table, where a LIBSVM file"),
    ],
)
def test_a_test_file_that_does_not_match(write, lines, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(LINES), write(lines, "test"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 1:nan", "NaN or infinity"),
        ("1 1:1e999", "NaN or infinity"),
        ("nan 1:1", "NaN or infinity"),
        ("1,2 1:1", "several labels"),
        ("1 3:1 1:1", "sorted"),
        ("1 1:0,5", "'1 1:0,5'"),
        ("cat 1:1", "one number as the label"),
        ("1 99999999999:1", "below 2³¹"),
    ],
)
def test_a_bad_line_is_named(write, line, cause):
    with pytest.raises(InputError, match=f"data.txt, line 7: .*{cause}"):
        read_dataset(write(["", *LINES[:5], line, *LINES[5:]]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (LINES[:5], "5 labelled rows"),
        (LINES[::2] * 2, "the same value, 1,"),
        (["1 1:0", "2 1:0"] * 10, "no feature"),
        (bytes(range(256)) * 9, "is not text"),
        (gzip.compress(TEXT)[:-20], "cannot read"),
        (lzma.compress(TEXT)[:30] + bytes(50), "cannot read"),
        (b"PK\x03\x04", "unpack a zip archive"),
    ],
)
def test_a_bad_file_is_named(write, content, message):
    with pytest.raises(InputError, match=message) as error:
        read_dataset(write(content))
    assert "data.txt" in str(error.value)


def test_a_folder_a_missing_file_and_table_options(tmp_path, write):
    with pytest.raises(InputError, match="is a folder"):
        read_dataset(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        read_dataset(tmp_path / "absent")
    with pytest.raises(InputError, match="are for tables"):
        read_dataset(write(LINES), target="y")


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 200), ("MAX_LINE", 10)])
def test_compression_does_not_hide_a_size_over_the_limit(write, monkeypatch, limit, value):
    monkeypatch.setattr(source, limit, value)
    assert len(gzip.compress(TEXT)) < 200 < len(TEXT)
    with pytest.raises(InputError, match=f"limit of {value} "):
        read_dataset(write(gzip.compress(TEXT)))
