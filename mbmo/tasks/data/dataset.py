"""Labelled rows, ready to be split."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from mbmo.arrays import Array, Indices
from mbmo.tasks.data.copies import copies, merged

MAX_NUMBER = np.float64(1e300)  # beyond it, sums and ranges overflow
SAMPLE_ROWS = 1000  # rows of `Dataset.sample`


class Layout(Protocol):
    """How a data set's features are found in other rows of its kind."""

    def read(self, path: Path, encoding: str | None = None) -> Any:
        """The features of a file's rows."""

    def transform(self, X: Any) -> Any:
        """The features of rows that the user has loaded."""

    def held_out(self, path: Path, training: "Dataset") -> "Dataset":
        """The features and labels of a test file."""


@dataclass(frozen=True)
class Dataset:
    name: str
    features: Any  # n rows: a CSR matrix, an array, or a data frame of floats, categories and text
    labels: NDArray[Any]  # numbers or text
    groups: NDArray[Any] | None = None  # rows of one group stay on one side of every split
    test: "Dataset | None" = None  # from a file of its own, with the same columns
    notes: tuple[str, ...] = ()  # what was decided or left out while reading
    layout: Layout | None = None
    is_regression: bool = False  # the labels are then floats
    times: Array | None = None  # later rows validate and test
    queries: Indices | None = None  # a LIBSVM file's qid
    # The file's column for each feature that has another name.
    sources: dict[str, str] = field(default_factory=dict)
    columns: tuple[str, ...] = ()  # the lines of the schema's table
    release: int | None = None  # 1 or 2 if it was read as 0.1 or 0.2 did, and is to be split as they did
    why_split: str = ""  # which split suits the rows, and why
    as_read: Any = None  # a table's columns, by name, where the checksum needs more than `features` keeps
    weights: Array | None = None  # of the rows, in training and in every score
    sample: Any = None  # some rows as a user would pass them to the layout, to time a whole model on

    @property
    def category_columns(self) -> list[str]:
        return category_columns(self.features)

    def inseparable(self) -> Indices | None:
        """An id per row, equal for rows that must stay on one side of every split. None if no rows must."""
        return merged([self.groups, self.queries, copies(self.features)])

    def checksum(self) -> str:
        """A hash of the values alone: the file's name, compression, spelling and column order do not count."""
        if hasattr(self.features, "columns"):
            columns = dict(self.features.items()) | (self.as_read or {})
            parts = sorted(_digest(np.asarray(values)) for values in columns.values())
        else:
            X = sparse.csr_matrix(self.features)
            parts = [_digest(part) for part in (X.indptr, X.indices, X.data)]
        parts += [
            _digest(part) for part in (self.labels, self.groups, self.times, self.weights) if part is not None
        ]
        return hashlib.sha256(b"".join(parts)).hexdigest()[:16]

    def describe(self) -> str:
        rows, columns = self.features.shape
        if self.is_regression:
            low, median, high = np.quantile(self.labels, [0, 0.5, 1])
            task, labels = "regression", f"labels: from {low:.6g} to {high:.6g}, with median {median:.6g}"
        else:
            classes, sizes = np.unique(self.labels, return_counts=True)
            each = [f"{shown(label)} ({size:,})" for label, size in zip(classes, sizes, strict=True)]
            task, labels = f"{len(classes)} classes", f"classes: {first_few(each)}"
        split = [f"split: {self.why_split}"] if self.why_split else []
        lines = [
            f"{self.name}: {rows:,} rows, {columns:,} features, {task}",
            labels,
            *self.notes,
            *self.columns,
            *split,
        ]
        for name, ids in {"groups": self.groups, "queries": self.queries}.items():
            lines[0] += "" if ids is None else f", {len(np.unique(ids)):,} {name}"
        text = "\n  ".join(lines)
        return f"{text}\ntest file {self.test.describe()}" if self.test else text


def _digest(values: NDArray[Any]) -> bytes:
    """A hash that is the same for equal values, whatever their type in memory. Adding zero turns −0 into 0."""
    if values.dtype.kind in "OTU":
        return hashlib.sha256(json.dumps(values.tolist()).encode()).digest()
    numbers = widened(values).astype("<f8") + 0.0
    numbers[np.isnan(numbers)] = np.inf  # NaN has many bit patterns
    return hashlib.sha256(numbers.data).digest()


def widened(values: NDArray[Any]) -> NDArray[Any]:
    """32-bit floats as the decimals that they stand for: 0.1, and not 0.10000000149."""
    if values.dtype != np.float32:
        return values
    return np.asarray(pa.array(values).cast(pa.string()).cast(pa.float64()))


def shown(label: Any) -> str:
    return repr(str(label)) if isinstance(label, str) else f"{label:.15g}"


def first_few(items: Iterable[str], count: int = 10) -> str:
    more = len(items := list(items)) - count
    return ", ".join(items[:count]) + (f" and {more:,} more" if more > 0 else "")


def text_columns(X: Any) -> list[str]:
    return [name for name, kind in X.dtypes.items() if kind == "object"] if hasattr(X, "columns") else []


def category_columns(X: Any) -> list[str]:
    return list(X.select_dtypes("category")) if hasattr(X, "columns") else []
