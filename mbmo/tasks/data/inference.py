"""The kind of a column that the user has not declared, told mainly from its values."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from mbmo.tasks.data import dates
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.columns import Column, spread
from mbmo.tasks.data.dataset import Dataset
from mbmo.tasks.data.fields import INDEX, MAX_CATEGORIES, Field
from mbmo.tasks.data.spelling import MISSING, spelt, unit_of, words

FEW_VALUES = 10
MANY_VALUES = 100  # a column with more different values is text, unless they are codes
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
    if column.plain is not None:
        if name in cells.nominal or field.kind == "category" or not (marker := _far_value(column.plain)):
            return field, column
        field = field.remarking(
            f"{marker} is likely to mean missing; missing = [] overrules that", missing=(marker,)
        )
    elif (
        column.is_text and field.kind in ("", "target", "category") and (values := _markers_as_values(column))
    ):
        field = replace(field, keep=tuple(sorted(values.union(field.keep))))
    else:
        return field, column
    return field, field.column(cells, name)


def _far_value(numbers: NDArray[Any]) -> str | None:
    """A repeated value such as -200 or 9999 that lies far from all others."""
    lowest, highest = (end.reduce(numbers, initial=np.nan) for end in (np.fmin, np.fmax))
    for sign, value, form in ((1, lowest, r"-\d+"), (-1, highest, "99+")):
        if not re.fullmatch(form, spelt(value)) or np.count_nonzero(numbers == value) < 3:
            continue
        gaps = np.unique(abs(numbers[sign * numbers > sign * value] - value))[: FEW_VALUES + 1]
        if len(gaps) > FEW_VALUES and (gaps[0] > 5 * np.ptp(gaps) or (value <= -9 and gaps[0] >= -value)):
            return spelt(value)
    return None


def _markers_as_values(column: Column) -> frozenset[str]:
    """The usual markers of missing values that are real values in this column.

    NA is a value among codes such as EU and AS. So is any marker among categories, in a format that has its own
    way to say that a value is missing.
    """
    if not column.missing.any():
        return frozenset()
    written = MISSING.intersection(replace(column, markers=()).spellings) - {""}
    if column.cells.is_typed and _written_kind(column) == "category":
        return written
    return written & {"NA"} if all(re.fullmatch("[A-Z]{2}", text) for text in column.sample) else frozenset()


def inferred(field: Field, column: Column, labels: Dataset, is_alone: bool) -> Field:
    """The field with its inferred kind. The labels show which columns would give the target away.

    `is_alone` says that this is the only column beside the target. Its numbers are then meant as the target's
    cause, however closely they follow it.
    """
    if column.name in column.cells.index or INDEX_NAME.fullmatch(column.name):
        return Field("identifier", remark=INDEX)
    if column.missing.all():
        return Field("ignored", remark="empty")
    field = replace(field, kind="category" if column.name in column.cells.nominal else _written_kind(column))
    if field.kind == "number":
        values = field.fitted(column).measured(column)[0] if column.plain is None else column.plain
    else:
        values = np.where(column.missing, np.nan, column.codes)
    if values.min() == values.max() and len(column.spellings) == 1:  # being missing is a second value
        return Field("ignored", remark="one value throughout")
    if not (is_alone and labels.is_regression) and _is_copy(values, field.kind, labels):
        return Field("ignored", remark="a copy of the target")

    is_named = ID_NAME.search(name := words(column.name)) or SUBJECT_NAME.fullmatch(name)
    is_whole = field.kind == "number" and column.plain is not None and not (spread(values) % 1 > 0).any()
    if is_whole and not is_named and not is_alone and _counts_rows(values, labels):
        return Field("identifier")
    if field.kind != "category" and not (is_whole and is_named):
        return field
    count, is_code = len(column.spellings), are_codes(column)
    if count > min(max(FEW_VALUES, np.count_nonzero(~column.missing) / 2), MAX_CATEGORIES):
        return replace(field, kind="identifier" if is_code or is_named else "text")
    is_prose = count > FEW_VALUES and np.mean([text.count(" ") for text in column.sample]) > 4
    return replace(field, kind="text" if is_prose or (count > MANY_VALUES and not is_code) else "category")


def are_codes(column: Column) -> bool:
    """Whether the values are like C-1042 or a hash, and not like words."""
    return all(map(_CODE.fullmatch, column.sample))


def _written_kind(column: Column) -> str:
    """The kind that most of the column's different values are written as. If none is, they are categories."""
    if column.is_dated or column.is_duration:
        return "date" if column.is_dated else "duration"
    if column.plain is not None:
        known = column.plain[~column.missing] if column.missing.any() else column.plain
        return _kind_of_numbers(column, spread(known).astype(float))
    texts = [text for text in column.sample if text not in MISSING]
    units = Counter(map(unit_of, texts))
    other_words = units.pop(None, 0)
    hours, seconds = (np.array(list(map(parse, texts))) for parse in (dates.hours, dates.seconds))
    # Many different words or units are tickets or addresses, and not untidy numbers.
    is_tidy = len(units) <= FEW_VALUES and other_words <= 2 * FEW_VALUES
    fitting = {
        "date": sum(bool(dates.DATE.match(text)) for text in texts),
        "time": 0 if (hours > 24).any() else np.isfinite(hours).sum(),
        # "90 min" alone is a number with a unit.
        "duration": np.isfinite(seconds).sum() - 0.5 * (len(units) == 1),
        "number": units.total() if is_tidy else 0,
    }
    best = max(fitting, key=fitting.__getitem__)
    return best if fitting[best] > len(texts) / 2 else "category"


def _kind_of_numbers(column: Column, sample: NDArray[Any]) -> str:
    """Whether a column of plain numbers is a "date", a "category" or a "number".

    20240131 is a date, and so is Unix time or a spreadsheet's day under a telling name. 01234 is a category.
    """
    if len(sample) and sample.min() >= dates.EXCEL_1970 and np.isfinite(dates.numbers_as_days(sample)).all():
        name, is_compact = words(column.name), 1e7 < sample.min() < 1e8 and not (sample % 1).any()
        if is_compact or re.search(r"\b(date|day)$", name) or (sample.min() > 1e8 and TIME_NAME.search(name)):
            return "date"
    if not column.is_text or (sample % 1).any():
        return "number"
    cells = column.raw.take(spread(np.arange(len(column.raw))))
    if column.cells.is_typed:  # whoever stored digits as text meant them as codes
        return "number" if pc.any(pc.match_substring_regex(cells, r"\d[.,eE]|-\d")).as_py() else "category"
    return "category" if pc.any(pc.match_substring_regex(cells, r"^ *0\d+ *$")).as_py() else "number"


def _is_copy(values: NDArray[Any], kind: str, labels: Dataset) -> bool:
    """Whether the column matches the classes one to one, or rises or falls with a quantity without exception."""
    if kind != "number" and (labels.is_regression or kind != "category"):
        return False
    matches = _is_monotone if labels.is_regression else _is_one_to_one
    for rows in (spread(np.arange(len(values))), slice(None)):  # a sample clears most columns
        known = ~np.isnan(values[rows])
        if known.mean() <= 0.5 or not matches(values[rows][known], labels.labels[rows][known]):
            return False
    return True


def _is_monotone(x: NDArray[Any], y: NDArray[Any]) -> bool:
    """Whether x only rises, or only falls, with y.

    x must change three times, or as often as y does, since one rare flag may be on the highest label by chance.
    """
    steps = (np.diff(each[np.lexsort((each, y))]) for each in (x, -x))
    return any(
        (each >= 0).all() and np.count_nonzero(each) >= min(len(pd.unique(y)) - 1, 3) for each in steps
    )


def _is_one_to_one(x: NDArray[Any], y: NDArray[Any]) -> bool:
    starts_alike = np.array_equal(x == x[0], y == y[0])  # which is quicker to tell
    return starts_alike and np.array_equal(pd.factorize(x)[0], pd.factorize(y.astype(object))[0])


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
