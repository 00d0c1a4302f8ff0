"""A target's labels, whether they are classes or quantities, and the checks that a model can be tuned on them."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from mbmo.errors import InputError, listing, require
from mbmo.tasks.data.columns import Column
from mbmo.tasks.data.dataset import Dataset, first_few, shown, widened
from mbmo.tasks.data.spelling import category_key, unit_of, words

TASKS = ("classification", "regression")
MIN_ROWS = 12
MAX_CLASSES = 200  # the SVMs train one model for each pair
MAX_GRADES = 10  # up to so many different whole numbers are classes, however they are distributed
MAX_UNKNOWN_LABELS = 0.05  # of a test file's rows: more than rare classes explain
_ADVICE = ", or give --task classification if that is a class"
_CLASS_NAME = re.compile(r"\b(class|category|code|id|type|group|cluster|range|band)$")
_QUANTITY_NAME = re.compile(r"\b(age|price|cost|amount|total|count|cnt|quantity|qty|(n|num|number) \w+)s?\b")


def labels_of(column: Column, task: str | None, is_nominal: bool = False) -> Dataset:
    """A data set that has no features yet, from the target's column."""
    suggested = task or ("classification" if is_nominal else _task_of(column))
    if suggested is None:
        raise InputError(
            f"{column.cells.path}, column {column.name!r}, has {len(column.spellings):,} different whole numbers, "
            "which could be classes or quantities; give --task classification or --task regression"
        )
    labels = widened(column.numbers(_ADVICE)) if suggested == "regression" else classes_of(column)
    return labelled(column.cells.path, labels, task, suggested, column.name)


def _task_of(column: Column) -> str | None:
    if column.plain is None and not column.is_duration:
        units = [unit_of(text) for text in column.sample]
        is_word = np.isnan(column.quantities[0])[column.codes]
        # A rare word among numbers is a mistake, which reading them will point out.
        has_strays = "" in units and 0 < is_word.sum() <= max(2, len(is_word) / 50)
        if not has_strays and (units.count(None) >= len(units) / 2 or len(units) <= MAX_GRADES):
            return "classification"
    values = pd.unique(numbers := column.numbers(_ADVICE))
    if (
        len(values) <= MAX_CLASSES
        and column.raw.type != "double"
        and all(map(str.isdecimal, column.spellings))
    ):
        is_padded = any(re.match(r"0\d", text) for text in column.spellings)
        if is_padded or values.min() > 2**53 or (column.is_text and column.cells.is_typed):
            return "classification"
    return "regression" if column.cells.is_arff and len(values) > 2 else suggested_task(numbers, column.name)


def suggested_task(labels: NDArray[Any], title: str = "") -> str | None:
    """The task for numeric labels, or None if neither they nor their column's name settle it."""
    (values, sizes), name = np.unique(labels, return_counts=True), words(title)
    if len(values) <= MAX_GRADES / 2 or _CLASS_NAME.search(name):
        return "classification"
    if (values % 1).any() or _QUANTITY_NAME.search(name):
        return "regression"
    if len(values) <= min(MAX_GRADES, len(labels) / 2):
        return "classification"
    # Neighbouring quantities are about equally frequent, and thin out at the ends. Codes have no neighbours.
    heights = np.log(sizes) - np.log(sizes).mean()
    is_smooth = sizes.max() > 5 * sizes.min() and heights[1:] @ heights[:-1] > 0.45 * heights @ heights
    is_scattered = np.mean(sizes == 1) > 0.2 or MAX_CLASSES < len(values) < 0.9 * np.ptp(values)
    return "regression" if is_smooth or is_scattered else None


def labelled(path: Path, labels: NDArray[Any], task: str | None, suggested: str, target: str = "") -> Dataset:
    """A data set for the task that the user names, or else for the suggested one."""
    require(task in (None, *TASKS), "the task", f"one of {listing(TASKS)}", task)
    source, count = f"{path}, column {target!r}," if target else path, len(pd.unique(labels))
    if len(labels) < MIN_ROWS:
        raise InputError(f"{source} has {len(labels)} labelled rows; tuning needs at least {MIN_ROWS}")
    if count < 2:
        raise InputError(
            f"{source} has the same value, {shown(labels[0])}, in every row; tuning needs two or more"
        )
    chosen = task or suggested
    if chosen == "classification" and count > min(MAX_CLASSES, len(labels) / 2):
        raise InputError(
            f"{source} has {count:,} distinct labels in {len(labels):,} rows; the limit is {MAX_CLASSES} "
            "classes, and half as many as rows. If the labels are quantities, use --task regression"
        )
    notes = () if task else (f"recognised as {chosen}; --task overrules that",)
    labels = labels.astype(StringDType()) if labels.dtype == object else labels
    return Dataset(path.name, None, labels, notes=notes, is_regression=chosen == "regression")


def classes_of(column: Column) -> NDArray[Any]:
    """The labels as numbers, if these would be printed as they are written. 007 and 3.10 stay text."""
    if column.plain is None or abs(column.plain).max() > 2**53:
        return texts_of(column)
    texts = [text.replace(",", ".") for text in column.spellings]
    if column.is_text and any(text not in (str(float(text)), f"{float(text):.0f}") for text in texts):
        return texts_of(column)
    is_whole = "." not in "".join(texts) and column.raw.type not in ("float", "double")
    return widened(column.plain).astype(np.int64 if is_whole else float)


def as_whole(labels: NDArray[Any]) -> NDArray[Any]:
    """Classes as integers, if they are whole numbers."""
    is_whole = labels.dtype.kind == "f" and not (labels % 1).any() and abs(labels).max() <= 2**53
    return labels.astype(np.int64) if is_whole else labels


def texts_of(column: Column, known: Collection[str] = ()) -> NDArray[Any]:
    """The labels in one spelling for each class: the training file's, or else the commonest."""
    if column.cells.is_typed and not known:
        return column.spellings[column.codes]
    commonest_last = column.spellings[np.bincount(column.codes).argsort(kind="stable")]
    best = {category_key(text): text for text in [*commonest_last, *sorted(known)]}
    unified = [text if text in known else best[category_key(text)] for text in column.spellings]
    return np.array(unified, dtype=object)[column.codes]


def with_labels(column: Column) -> Column:
    """The target's column, in a table of only those rows that have a label."""
    cells = column.cells
    if (lacking := column.missing).all():
        raise InputError(f"{cells.path} has no rows with a label in column {column.name!r}")
    if not lacking.any():
        return column
    marker = str(column.raw[row := int(lacking.argmax())].as_py() or "").strip()
    note = f"rows left out for lack of a label: {lacking.sum():,}, the first at {cells.place(row)}"
    note += f" ({marker!r})" if marker else ""
    return replace(column, cells=replace(cells.take(np.flatnonzero(~lacking)), notes=(*cells.notes, note)))


def without_total(column: Column) -> Column:
    """The target's column, without a spreadsheet's last row of sums, which would dominate any squared error."""
    cells = column.cells
    numbers = column.quantities[0][column.codes] if column.plain is None else column.plain
    last, others = numbers[-1], numbers[:-1].astype(float)
    # With few rows, or a last value like the others, the sum could match by chance.
    if (
        len(others) < MIN_ROWS
        or abs(last) <= abs(others).max()
        or not np.isclose(last, others.sum(), 1e-4, 0)
    ):
        return column
    note = f"left out, since its label is the sum of all others: {cells.place(len(others))}"
    return replace(column, cells=replace(cells.take(np.arange(len(others))), notes=(*cells.notes, note)))


def check_test_labels(test: Dataset, training: Dataset) -> None:
    """Refuse a test file that names its classes differently, as with 0/1 for −1/1."""
    if training.is_regression:
        return
    known = [shown(label) for label in np.unique(training.labels)]
    classes, sizes = np.unique(test.labels, return_counts=True)
    unknown = {shown(c): size for c, size in zip(classes, sizes, strict=True) if shown(c) not in known}
    if unknown and (len(known) == 2 or sum(unknown.values()) > MAX_UNKNOWN_LABELS * len(test.labels)):
        raise InputError(
            f"{test.name} has labels that the training file lacks: {first_few(unknown)}; "
            f"the training file has {first_few(known)}"
        )
