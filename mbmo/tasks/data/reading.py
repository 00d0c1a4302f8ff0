"""Reading training data, and the test file that goes with it."""

from pathlib import Path

from sklearn.datasets import load_digits

from mbmo.errors import InputError
from mbmo.tasks.data.dataset import Dataset, check_test_labels
from mbmo.tasks.data.formats import format_of, read_cells
from mbmo.tasks.data.libsvm import matrix_dataset, read_libsvm


def read_dataset(
    path: Path,
    test: Path | None = None,
    target: str | None = None,
    groups: str | None = None,
    drop: tuple[str, ...] = (),
) -> Dataset:
    """The file's rows, and the test file's with the same columns. Bad input raises `InputError`."""
    if test and (format_of(path) == "LIBSVM") != (format_of(test) == "LIBSVM"):
        raise InputError(f"{path} and {test} must both be LIBSVM files or both be tables")
    if format_of(path) == "LIBSVM":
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


def demo_dataset() -> Dataset:
    return matrix_dataset("handwritten digits", *load_digits(return_X_y=True))
