"""The schema that 0.1 and 0.2 would have inferred, since their results folders store none. Never improve it.

A folder's checksum shows whether it gives the same rows.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mbmo.tasks.data import dates
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.columns import Column
from mbmo.tasks.data.dataset import SAMPLE_ROWS, Dataset, widened
from mbmo.tasks.data.declarations import Declarations
from mbmo.tasks.data.fields import INDEX, Field
from mbmo.tasks.data.inference import INDEX_NAME
from mbmo.tasks.data.schema import Schema, as_frame
from mbmo.tasks.data.spelling import MISSING, unit_of, words
from mbmo.tasks.data.targets import as_whole, labelled, texts_of, with_labels

_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|guid)($|[\W_])|[a-z](Id|ID)$")
_SUBJECT = "subj|subject|patient|participant|person|respondent|user|customer|client|speaker|student|animal"
_NUMBER = " ?(id|no|nr|num|number|key)"
_ROW = rf"index|idx|level 0|row|(row|record|case|sample|serial|order|invoice|account|s|sl|sr){_NUMBER}"


def earlier_dataset(cells: Cells, declared: Declarations, release: int) -> Dataset:
    """The data set as 0.1 or 0.2 read it.

    `declared` has the options, and the task that the folder's metric shows.
    """
    cells = replace(cells, is_typed=cells.is_typed and release > 1)
    keep = tuple(MISSING) if cells.is_typed else ()
    fields = {name: replace(declared.columns.get(name, Field()), keep=keep) for name in cells.columns}
    (target,) = (name for name, field in fields.items() if field.kind == "target")
    column = with_labels(fields[target].column(cells, target))
    cells, dataset = column.cells, _labels(column, declared.task or "classification")
    y = pd.factorize(dataset.labels.astype(object))[0] if dataset.labels.dtype.kind == "T" else dataset.labels
    columns = {
        name: each.column(cells, name) for name, each in fields.items() if each.kind in ("", "category")
    }
    kinds = {name: fields[name].kind or _kind(column) for name, column in columns.items()}
    order = dates.shown_order(
        text for name in kinds if kinds[name] == "date" for text in columns[name].spellings
    )
    values = {}
    for name, column in columns.items():
        field = replace(fields[name], kind=kinds[name], day_first=order)
        field = field.fitted(column) if field.kind == "category" else field
        is_index = release > 1 and (name in cells.index or INDEX_NAME.fullmatch(name))
        # 0.1 left the entries of a vector out.
        is_entry = release == 1 and name.endswith("]") and not column.is_text
        fields[name] = Field("ignored", remark=INDEX if is_index else "")
        if is_index or is_entry or field.kind == "text":
            continue
        if not _is_left_out(
            name, own := field.features(column)[name], y, dataset.is_regression, field.kind == "date", release
        ):
            fields[name], values[name] = field, own
    schema = Schema(cells.path.name, fields, cells.has_header, declared.groups or None, declared.time or None)
    if schema.groups:
        dataset = replace(dataset, groups=Column(cells, schema.groups).codes)
    if schema.time:
        field = Field("number" if _kind(column := Column(cells, schema.time)) == "number" else "date")
        dataset = replace(dataset, times=field.measured(column)[0].astype(float))
    sample = pd.DataFrame({name: np.asarray(cells.columns[name][:SAMPLE_ROWS]) for name in values})
    dataset = replace(dataset, features=as_frame(values), as_read=values, sample=sample, release=release)
    return replace(dataset, layout=schema, columns=schema.table(), why_split="as an earlier release made it")


def _labels(column: Column, task: str) -> Dataset:
    texts = column.spellings
    is_plain = all(unit_of(text) == "" for text in texts)
    if is_plain and column.is_text and column.cells.is_typed:
        is_padded = any(re.match(r"0\d", text) for text in texts)
        is_plain = not is_padded and len(pd.unique(column.numbers())) == len(texts)
    labels = widened(column.numbers()) if is_plain or task == "regression" else texts_of(column)
    return labelled(column.cells.path, labels if task == "regression" else as_whole(labels), task, task)


def _kind(column: Column) -> str:
    """The column's kind by the rules of 0.1 and 0.2.

    They refused a file with a stray word among numbers, so no results folder has such a column.
    """
    if not column.is_text:
        return "date" if column.is_dated else "number"
    texts = [text for text in column.sample if text not in MISSING]
    if column.name in column.cells.nominal and column.cells.is_arff:
        return "category"
    if texts and all(dates.DATE.match(text) and len(re.findall(r"\w+", text)) > 2 for text in texts):
        return "date"
    units = (
        {None}
        if column.cells.is_typed
        else {""}
        if column.plain is not None
        else set(column.quantities[1][column.spellings != ""])
    )
    return (
        "number"
        if len(units) == 1 and None not in units and "+" not in "".join(map(str, units))
        else "category"
    )


def _is_left_out(
    name: str, values: Any, labels: Any, is_regression: bool, is_date: bool, release: int
) -> bool:
    is_text = isinstance(values, pd.Categorical)
    cells = np.where(values == "", np.nan, values.codes) if is_text else values
    numbers, labels = cells[known := ~np.isnan(cells)], labels[known]
    if (count := len(kinds := pd.unique(numbers))) < 2:
        return not count or bool(known.all())
    is_telling = len(pd.DataFrame({"x": numbers, "y": labels}).drop_duplicates()) == count
    is_copy = (
        np.array_equal(numbers, labels) if is_regression else is_telling and len(pd.unique(labels)) == count
    )
    if (is_copy and known.mean() > 0.5) or (is_text and count > max(len(numbers) / 2, 10)):
        return True
    if is_date or (kinds != kinds.round()).any():
        return False
    span, many, distinct = np.ptp(kinds) + 1, count > min(100, len(numbers) / 2), count == len(cells)
    subject = re.fullmatch(rf"({_SUBJECT})({_NUMBER})?", words(name))
    counts_up = not is_text and numbers[0] in (0, 1) and np.isin(np.diff(numbers), (0, 1)).all()
    signs = [
        distinct and (span == count or count**2 / (2 * span) > 10),
        many and _ID_NAME.search(name),
        distinct and not np.ptp(np.diff(np.sort(kinds))),  # 0.2 added this and the rest
        (subject or _ID_NAME.search(name) or re.fullmatch(_ROW, words(name)))
        and (many or (is_telling and count > 10)),
        subject and (subject[2] or not is_text) and count > 5,
        counts_up and is_telling and count > 20,
    ]
    return any(signs[:2] if release == 1 else signs)
