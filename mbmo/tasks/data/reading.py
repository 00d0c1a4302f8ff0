"""Reading a data file, in the format that its content shows."""

from itertools import islice
from pathlib import Path

from mbmo.errors import InputError
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.dataset import Dataset, check_test_labels
from mbmo.tasks.data.declared import read_arff, read_parquet
from mbmo.tasks.data.delimited import read_delimited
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
    if test and (_format(path) == "LIBSVM") != (_format(test) == "LIBSVM"):
        raise InputError(f"{path} and {test} must both be LIBSVM files or both be tables")
    if _format(path) == "LIBSVM":
        if target or groups or drop:
            raise InputError(f"--target, --groups and --drop are for tables; {path} is a LIBSVM file")
        dataset = read_libsvm(path, test)
    else:
        from mbmo.tasks.data.table import table_dataset

        cells = read_cells(path, target)
        dataset = table_dataset(cells, read_cells(test, target) if test else None, target, groups, drop)
    if dataset.test:
        check_test_labels(str(test), dataset.test.labels, dataset.labels)
    return dataset


def read_cells(path: Path, target: str | None) -> Cells:
    readers = {"ARFF": read_arff, "Parquet": read_parquet}
    reader = readers.get(_format(path))
    return reader(path) if reader else read_delimited(path, target)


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
