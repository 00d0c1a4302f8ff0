"""Reading training data, and the test file that goes with it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mbmo.errors import InputError, require
from mbmo.tasks.data.arff import WEIGHTS
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.columns import Column
from mbmo.tasks.data.dataset import MAX_NUMBER, Dataset
from mbmo.tasks.data.declarations import Declarations
from mbmo.tasks.data.earlier import earlier_dataset
from mbmo.tasks.data.fields import FEATURE_KINDS, Field
from mbmo.tasks.data.formats import read_file
from mbmo.tasks.data.header import Hints
from mbmo.tasks.data.libsvm import read_libsvm, with_matrix
from mbmo.tasks.data.schema import Schema
from mbmo.tasks.data.table import default_target, table_dataset, with_features
from mbmo.tasks.data.targets import as_whole, check_test_labels, labels_of


def read_dataset(
    path: Path,
    test: Path | None = None,
    target: str | None = None,
    groups: str | None = None,
    drop: tuple[str, ...] = (),
    categories: tuple[str, ...] = (),
    time: str | None = None,
    task: str | None = None,
    weights: str | None = None,
    encoding: str | None = None,
    schema: dict[str, Any] | None = None,
    release: int | None = None,
) -> Dataset:
    """The file's rows, and the test file's with the same columns. Bad input raises `InputError`.

    `schema` is the content of a columns.toml, which the other arguments overrule. `release` is 1 or 2 to read
    as 0.1 or 0.2 did, for their results folders.
    """
    declared = Declarations.of(schema or {})
    targets = [name for name, field in declared.columns.items() if field.kind == "target"]
    target = target or next(iter(targets), None)
    task, encoding = task or declared.task, encoding or declared.encoding
    content = read_file(path, Hints(target, encoding=encoding, is_earlier=bool(release)))
    if isinstance(content, Cells):
        if target is None:
            target = list(content.columns)[-1] if release == 1 else default_target(content)
        declared = replace(declared, task=task, encoding=encoding)
        declared = _with_options(declared, content, target, groups, drop, categories, time, weights)
        dataset = (
            earlier_dataset(content, declared, release) if release else table_dataset(content, declared, test)
        )
    elif target or groups or drop or categories or time or weights or schema:
        raise InputError(f"options that name columns, such as --target, are for tables; {path} is LIBSVM")
    else:
        dataset = read_libsvm(path, content, task)
    if test is None:
        return dataset
    assert dataset.layout
    held_out = dataset.layout.held_out(test, dataset)
    check_test_labels(held_out, dataset)
    if dataset.labels.dtype.kind == "i":
        held_out = replace(held_out, labels=as_whole(held_out.labels))
    return replace(dataset, test=replace(held_out, is_regression=dataset.is_regression))


def _with_options(
    declared: Declarations,
    cells: Cells,
    target: str,
    groups: str | None,
    drop: tuple[str, ...],
    categories: tuple[str, ...],
    time: str | None,
    weights: str | None,
) -> Declarations:
    """The declarations that the options are short for, with each column under the table's own name for it."""
    fields = {cells.find(name, "for --columns"): field for name, field in declared.columns.items()}
    if cells.is_arff and WEIGHTS in cells.columns and not weights:
        fields.setdefault(WEIGHTS, Field("weight"))
    target = cells.find(target, "for --target")
    options = {
        "category": (categories, "--categories"),
        "ignored": (drop, "--drop"),
        "group": ((groups,), "--groups"),
        "weight": ((weights,), "--weights"),
    }
    for kind, (names, option) in options.items():
        for name in filter(None, names):
            entries = [each for each in cells.columns if each.startswith(f"{name}[")]  # of a vector
            for own in entries or ([cells.find(name, f"for {option}")] if name.strip() else []):
                require(own != target or kind == "category", option, "another column than the target", name)
                fields[own] = replace(fields.get(own, Field()), kind=kind)
    is_nominal = target in fields and fields[target].kind == "category"
    fields[target] = replace(fields.get(target, Field()), kind="target")
    for kind in ("target", "weight"):
        names = tuple(name for name, field in fields.items() if field.kind == kind)
        require(len(names) <= 1, f"the kind {kind!r}", "given to one column only", names)
    if grouping := groups or declared.groups:
        declared = replace(declared, groups=cells.find(grouping, "for --groups"))
    if timing := time or declared.time:
        declared = replace(declared, time=cells.find(timing, "for --split-by-time"))
    require(
        target not in (declared.groups, declared.time), "the groups and the time", "other columns", target
    )
    return replace(declared, columns=fields, task=declared.task or ("classification" if is_nominal else None))


def memory_dataset(
    X: Any, y: Any, groups: Any = None, task: str | None = None, categories: tuple[Any, ...] = ()
) -> Dataset:
    """A data set from a data frame, an array or a sparse matrix. An array's `categories` count from 0."""
    given = (each for each in (X, y, groups) if each is not None)
    sizes = [each.shape[0] if hasattr(each, "shape") else len(each) for each in given]
    require(len(set(sizes)) == 1, "the rows of X, y and groups", "equal in number", sizes)
    answers = Cells.in_memory("y", y if isinstance(y, pd.Series | pd.DataFrame) else {"y": list(y)})
    require(len(answers.columns) == 1, "y", "one label per row", (answers.rows, len(answers.columns)))
    column = Column(answers, next(iter(answers.columns)), markers=())
    column.refuse(column.missing, "is no label; every row needs one")
    dataset = replace(
        labels_of(column, task, column.name in column.cells.nominal),
        name="X",
        groups=None if groups is None else pd.factorize(np.asarray(groups))[0],
    )
    if sparse.issparse(X):
        dataset = with_matrix(dataset, X)
        if categories or not (abs(dataset.features.data) <= MAX_NUMBER).all():
            raise InputError("a sparse X can hold no categories, NaN or infinity; pass a data frame")
        return dataset
    cells = Cells.in_memory("X", X)
    fields = {
        cells.find(str(name), "for categories", by_place=False): Field("category") for name in categories
    }
    # A program has put an array together, so all its numbers are meant as they are.
    for name in [] if hasattr(X, "columns") else cells.columns:
        if not (column := Column(cells, name)).is_text:
            column.numbers()  # which refuses infinity, as scikit-learn does
            fields.setdefault(name, Field("number", missing=()))
    dataset = with_features(
        dataset, cells, Declarations(fields, groups=None if hasattr(X, "columns") else False)
    )
    assert isinstance(dataset.layout, Schema)
    unused = {name: field for name, field in dataset.layout.fields.items() if field.kind not in FEATURE_KINDS}
    notes = [f"left out ({field.remark or field.kind}): {name!r}" for name, field in unused.items()]
    return replace(dataset, notes=(*dataset.notes, *notes))


def demo_dataset() -> Dataset:
    from sklearn.datasets import load_digits

    X, labels = load_digits(return_X_y=True)
    return with_matrix(Dataset("handwritten digits", None, labels), X)
