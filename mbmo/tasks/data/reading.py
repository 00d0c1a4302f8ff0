"""Reading a data file, in the format that its content shows."""

from itertools import islice
from pathlib import Path

from mbmo.errors import InputError
from mbmo.tasks.data.dataset import Dataset, check_labels, check_test_labels
from mbmo.tasks.data.libsvm import is_libsvm, read_libsvm
from mbmo.tasks.data.source import FORMATS, lines_of, opened

FIRST_LINES = 200


def read_dataset(
    path: Path,
    test: Path | None = None,
    target: str | None = None,
    groups: str | None = None,
    drop: tuple[str, ...] = (),
) -> Dataset:
    """The file's rows, and the test file's with the same columns. Bad input raises `InputError`."""
    for each in filter(None, (path, test)):
        _format(each)
    if target or groups or drop:
        raise InputError(f"--target, --groups and --drop are for tables; {path} is a LIBSVM file")
    dataset = read_libsvm(path, test)
    check_labels(str(path), dataset.labels)
    if dataset.test:
        check_test_labels(str(test), dataset.test.labels, dataset.labels)
    return dataset


def _format(path: Path) -> str:
    with opened(path) as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return "Parquet"
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is a zip archive or a spreadsheet; mbmo reads {FORMATS}")
    texts = (line.strip() for line in lines_of(path))
    first = list(islice((text for text in texts if text and not text.startswith("%")), FIRST_LINES))
    if not first:
        raise InputError(f"{path} is empty; mbmo reads {FORMATS}")
    if first[0].lower().startswith("@relation"):
        return "ARFF"
    return "LIBSVM" if is_libsvm(first) else "delimited"
