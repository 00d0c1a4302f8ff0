"""The kind of a column that the user has not declared, told mainly from its values."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbmo.tasks.data import dates
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.columns import Column, spread
from mbmo.tasks.data.dataset import Dataset
from mbmo.tasks.data.fields import INDEX, MAX_CATEGORIES, Field
from mbmo.tasks.data.spelling import MISSING, spelt, unit_of, words

FEW_VALUES = 10
MANY_VALUES = 100
INDEX_NAME = re.compile(r"Unnamed: 0(\.\d)?|__index_level_\d+__|__null_dask_index__|\.\.\.1|row[._]?names")
ID_NAME = re.compile(
    r"\b(id|uuid|guid)\b|^(index|idx|level 0|row|obs|no|nr|number|)$"
    r"|^(row|record|case|sample|serial|order|invoice|account|s|sl|sr) ?(id|no|nr|num|number|key)$"
)
SUBJECT_NAME = re.compile(
    r"(subj|subject|patient|participant|person|individual|respondent|household|user|customer|client|speaker|student"
    r"|employee|animal)(?P<number> ?(id|no|nr|num|number|key|code|name))?"
)
TIME_NAME = re.compile(r"\b(date|datetime|time|timestamp|ts|at|day|week|month|year|period|t)$")
_CODE = re.compile(r"[A-Za-z_ #-]*\d[\dA-Za-z_-]*|[A-Za-z_-]*\d\S*|[\dA-Za-z_-]{16,}")


def with_markers(field: Field, cells: Cells, name: str) -> tuple[Field, Column]:
    """The field with its markers of missing values, and the column as the field reads it."""
    column = field.column(cells, name)
    if field.missing is not None:
        return field, column
    if column.plain is not None and name not in cells.nominal and field.kind != "category":
        if (marker := _numeric_marker(column.plain)) is None:
            return field, column
        field = field.remarking(
            f"{marker} is likely to mean missing; missing = [] overrules that", missing=(marker,)
        )
    elif (
        column.is_text
        and field.kind in ("target", "category", "")
        and len(column.spellings) <= MAX_CATEGORIES
    ):
        written = MISSING.intersection(replace(column, markers=()).spellings) - {""}
        is_code = all(re.fullmatch("[A-Z]{2}", text) for text in column.sample)  # then NA is like EU and AS
        is_declared = cells.is_typed and _kind_of(column) == "category"
        if not (keep := written if is_declared else written & {"NA"} if is_code else ()):
            return field, column
        field = replace(field, keep=tuple(sorted({*keep, *field.keep})))
    else:
        return field, column
    return field, field.column(cells, name)


def _numeric_marker(numbers: NDArray[Any]) -> str | None:
    """A repeated value such as -200 or 9999 that lies far from all others."""
    for sign, value in ((1, np.fmin.reduce(numbers)), (-1, np.fmax.reduce(numbers))):
        if (
            re.fullmatch(r"-\d+" if sign > 0 else r"99+", text := spelt(value))
            and (numbers == value).sum() > 2
        ):
            others = np.unique(sign * numbers[sign * numbers > sign * value])[: FEW_VALUES + 1]
            if len(others) > FEW_VALUES and (
                others[0] - sign * value > 5 * np.ptp(others) or value <= -9 < 0 <= others[0]
            ):
                return text
    return None


def inferred(field: Field, column: Column, labels: Dataset) -> Field:
    """The field with a kind. The labels show which columns would give the target away."""
    if column.name in column.cells.index or INDEX_NAME.fullmatch(column.name):
        return Field("identifier", remark=INDEX)
    if column.missing.all():
        return Field("ignored", remark="empty")
    kind = "category" if column.name in column.cells.nominal else _kind_of(column)
    values = column.plain if kind == "number" and column.plain is not None else None
    values = np.where(column.missing, np.nan, column.codes) if values is None else values
    if values.min() == values.max():  # NaN is unequal, since being missing is a second value
        return Field("ignored", remark="one value throughout")
    if kind in ("number", "category") and _is_copy(field, column, values, labels, kind):
        return Field("ignored", remark="a copy of the target")
    is_named = ID_NAME.search(name := words(column.name)) or SUBJECT_NAME.fullmatch(name)
    if kind == "number" and column.plain is not None and not (spread(values) % 1 > 0).any():
        if not is_named:
            return replace(field, kind="identifier" if _counts_rows(values, labels) else "number")
    elif kind != "category":
        return replace(field, kind=kind)

    count, is_code = len(column.spellings), are_codes(column)
    if count > max(FEW_VALUES, np.count_nonzero(~column.missing) / 2) or count > MAX_CATEGORIES:
        return replace(field, kind="identifier" if is_code or is_named else "text")
    is_prose = count > FEW_VALUES and np.mean([text.count(" ") for text in column.sample]) > 4
    return replace(field, kind="text" if is_prose or (count > MANY_VALUES and not is_code) else "category")


def are_codes(column: Column) -> bool:
    """Whether the values are like C-1042 or a hash, and not like words."""
    return all(map(_CODE.fullmatch, column.sample))


def _kind_of(column: Column) -> str:
    """The kind that the cells' spelling shows. Whatever is no measurement is a category here."""
    if column.is_dated or column.is_duration:
        return "date" if column.is_dated else "duration"
    if column.plain is not None:
        numbers = spread(column.plain[~column.missing] if column.missing.any() else column.plain).astype(
            float
        )
        is_compact = len(numbers) and numbers.max() < 1e8 and not (numbers % 1).any()
        if len(numbers) and numbers.min() > 1e7 and (is_compact or TIME_NAME.search(words(column.name))):
            return "number" if np.isnan(dates.numbers_as_days(numbers)).any() else "date"
        texts = column.raw.take(spread(np.arange(len(column.raw)))).to_pylist() if column.is_text else []
        digits = "".join(f" {text}" for text in texts if text)
        is_code = re.search(r" 0\d+( |$)", digits) or (
            column.cells.is_typed and digits.replace(" ", "").isdecimal()
        )
        return "category" if is_code else "number"
    texts = [text for text in column.sample if text not in MISSING]
    units = Counter(map(unit_of, texts))
    numbers = len(texts) - units[None] if len(units) <= FEW_VALUES and units[None] <= 2 * FEW_VALUES else 0
    hours = np.array(list(map(dates.hours, texts)))
    fitting = {
        "date": sum(bool(dates.DATE.match(text)) for text in texts),
        "time": 0 if (hours > 24).any() else np.count_nonzero(hours <= 24),
        # With a single unit, 90 min is a number like any other.
        "duration": np.count_nonzero(~np.isnan(list(map(dates.seconds, texts))))
        - 0.5 * (len(units.keys() - {None}) == 1),
        "number": numbers if column.is_text else len(texts),
    }
    best = max(fitting, key=fitting.__getitem__)
    return best if fitting[best] > len(texts) / 2 else "category"


def _is_copy(field: Field, column: Column, values: NDArray[Any], labels: Dataset, kind: str) -> bool:
    """Whether the column matches the classes one to one, or rises or falls with a quantity without exception."""
    if labels.is_regression and kind != "number":
        return False
    if labels.is_regression and column.plain is None:
        values = replace(field, kind=kind).fitted(column).measured(column)[0]
    for rows in (spread(np.arange(len(values))), slice(None)):  # a sample clears most columns
        x, y = values[rows][known := ~np.isnan(values[rows])], labels.labels[rows][known]
        if known.mean() <= 0.5:
            return False
        if labels.is_regression:
            steps = [np.diff(sign * x[np.lexsort((sign * x, y))]) for sign in (1, -1)]
            if not any(
                (each >= 0).all() and np.count_nonzero(each) >= min(len(pd.unique(y)) - 1, 3)
                for each in steps
            ):
                return False
        elif not np.array_equal(pd.factorize(x)[0], pd.factorize(y.astype(object))[0]):
            return False
    return True


def _counts_rows(values: NDArray[Any], labels: Dataset) -> bool:
    """Whether whole numbers are row numbers, which would tell a classifier how the file was sorted.

    An evenly spaced temperature or year is a feature.
    """
    if labels.is_regression or len(pd.unique(spread(values))) < len(spread(values)):
        return False
    steps = np.diff(values[order := values.argsort()])
    if not (steps > 0).all() or np.median(steps) > steps.min():
        return False
    ordered = labels.labels[order]
    is_sorted = np.count_nonzero(ordered[1:] != ordered[:-1]) < 2 * len(np.unique(ordered))
    return bool(is_sorted or (values[order[0]] in (0, 1) and steps.max() == 1))
