"""A table as every format's reader delivers it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mbmo.arrays import Indices, Mask
from mbmo.errors import InputError
from mbmo.tasks.data.dataset import first_few
from mbmo.tasks.data.spelling import name_key, spelt

MAX_COLUMNS = 50_000
MAX_CELLS = 200_000_000


@dataclass(frozen=True)
class Cells:
    path: Path
    columns: dict[str, Any]  # Arrow arrays of numbers, timestamps, durations or text
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    has_header: bool = True
    is_typed: bool = True  # the format tells text from numbers, and from missing values
    is_arff: bool = False
    decimal_marks: str = ".,"  # those that are possible, the usual one first
    nominal: frozenset[str] = frozenset()  # columns that the file declares as categories
    index: frozenset[str] = frozenset()  # columns that hold the names of the rows
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, path: Path, columns: Iterable[tuple[str, Any]], **fields: Any) -> Self:
        """The cells of (title, values) pairs. A column of vectors becomes name[0], name[1] and so on."""
        named: dict[str, Any] = {}
        for place, (title, values) in enumerate(columns, start=1):
            for suffix, cells in _simplified(path, values):
                if (name := (title.strip() or f"column {place}") + suffix) in named:
                    raise InputError(f"{path} has several columns named {name!r}; give each its own name")
                named[name] = cells
            check_size(path, len(values), len(named))
        return cls(path, named, **fields)

    @classmethod
    def in_memory(cls, name: str, table: Any) -> Self:
        """The cells of a data frame or an array. Rows are counted from 0, as in Python."""
        frame = pd.DataFrame(table)
        return cls.of(
            Path(name),
            ((str(column), _as_arrow(values)) for column, values in frame.items()),
            place="row {}".format,
            has_header=all(isinstance(column, str) for column in frame),
            nominal=frozenset(
                str(column) for column, kind in frame.dtypes.items() if isinstance(kind, pd.CategoricalDtype)
            ),
        )

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def take(self, rows: Indices) -> Self:
        columns = {name: values.take(rows) for name, values in self.columns.items()}
        return replace(self, columns=columns, place=lambda row: self.place(rows[row]))

    def find(self, name: str, role: str, by_place: bool = True) -> str:
        """The column that a user means: by its name, in any letter case, or else by its place from 1."""
        if name in self.columns:
            return name
        names = list(self.columns)
        if len(alike := [each for each in names if name_key(each) == name_key(name)]) == 1:
            return alike[0]
        if by_place and name.isdecimal() and 1 <= int(name) <= len(names):
            return names[int(name) - 1]
        have = f"its columns are {first_few(map(repr, names), 40)}"
        lack = f"it has no header: give 1 to {len(names)}"
        raise InputError(f"{self.path} has no column {name!r} {role}; {have if self.has_header else lack}")


def check_size(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{path} has more cells than the limit of {MAX_CELLS:,}; use a sample of its rows")


def _as_arrow(values: pd.Series) -> Any:
    if values.dtype.kind in "iuf" and isinstance(values.dtype, np.dtype):
        return pa.array(values.to_numpy(), from_pandas=True)
    with suppress(pa.ArrowException, OverflowError):  # objects of several types
        array = pa.array(values, from_pandas=True)
        if not isinstance(getattr(array, "dictionary", array), pa.ExtensionArray):  # periods and intervals
            return array
    return _as_text(values, values.isna().to_numpy())


def _as_text(cells: Iterable[Any], missing: Mask) -> Any:
    return pa.array(list(map(spelt, cells)), pa.large_string(), mask=missing)


def _simplified(path: Path, values: Any) -> list[tuple[str, Any]]:
    """The column in one of the types of `Cells`, or the entries of its vectors. Each has its name's suffix."""
    kind = values.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_duration(kind):
        return [("", values)]
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return [("", values.cast(pa.timestamp(getattr(kind, "unit", "ms"))))]  # in UTC
    if pa.types.is_decimal(kind):  # by way of text, which rounds as a CSV file's numbers are rounded
        return [("", values.cast(pa.string()).cast(pa.float64()))]
    with suppress(pa.ArrowException):
        return [("", values.cast(pa.large_string()))]
    try:
        matrix = _matrix(path, values)
    except InputError:
        raise
    except (pa.ArrowException, TypeError, ValueError, IndexError):  # no vectors, so it is read as text
        return [("", _as_text(values.to_pylist(), np.asarray(values.is_null())))]
    return [(f"[{place}]", pa.array(entry, from_pandas=True)) for place, entry in enumerate(matrix.T)]


def _matrix(path: Path, values: Any) -> Any:
    """A matrix from a column of equally long lists, or of Spark's vectors. A missing row is all NaN."""
    if pa.types.is_struct(values.type) and {"type", "size", "indices", "values"} == set(values.type.names):
        vectors = values.drop_null().to_pylist()
        check_size(path, len(values), vectors[0]["size"] or 0)
        filled = np.array(
            [
                np.bincount(np.array(v["indices"], int), v["values"], v["size"])
                if v["type"] == 0
                else v["values"]
                for v in vectors
            ]
        )
    else:
        (size,) = pc.unique(pc.list_value_length(values.drop_null())).to_pylist()
        filled = np.asarray(pc.list_flatten(values)).reshape(-1, size)
    matrix = np.full(
        (len(values), filled.shape[1]), np.nan, np.float32 if filled.dtype == np.float32 else float
    )
    matrix[np.asarray(values.is_valid())] = filled
    return matrix
