"""From a table's cells to its schema, and to features, labels, groups and times."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbmo.arrays import Array
from mbmo.errors import InputError
from mbmo.tasks.data import dates, related
from mbmo.tasks.data.arff import WEIGHTS
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.columns import Column
from mbmo.tasks.data.dataset import SAMPLE_ROWS, Dataset, first_few
from mbmo.tasks.data.declarations import Declarations
from mbmo.tasks.data.fields import FEATURE_KINDS, Field
from mbmo.tasks.data.inference import inferred, with_markers
from mbmo.tasks.data.schema import Schema, as_frame, weights_of
from mbmo.tasks.data.spelling import words
from mbmo.tasks.data.targets import labels_of, with_labels, without_total


def default_target(cells: Cells) -> str:
    *others, last = (name for name in cells.columns if not (cells.is_arff and name == WEIGHTS))
    named = [name for name in cells.columns if words(name) in ("class", "target", "label")]
    if not cells.has_header or (cells.is_arff and (not named or last in named)):
        return last
    raise InputError(
        f"{cells.path} has {f'a column {named[0]!r} before its last' if cells.is_arff else 'a header'}, so name "
        f"the column to predict with --target; its last column is {last!r}, and the first are "
        f"{first_few(map(repr, others))}"
    )


def table_dataset(cells: Cells, declared: Declarations, test: Path | None) -> Dataset:
    """The data set of a training table. The declarations must use the table's own names, and have one target."""
    (target,) = (name for name, field in declared.columns.items() if field.kind == "target")
    field, column = with_markers(declared.columns[target], cells, target)
    column = without_total(with_labels(column))
    labels = labels_of(column, declared.task, target in cells.nominal)
    labels = replace(labels, notes=labels.notes + column.cells.notes)
    declared = replace(declared, columns=declared.columns | {target: field})
    return with_features(labels, column.cells, declared, test)


def with_features(labels: Dataset, cells: Cells, declared: Declarations, test: Path | None = None) -> Dataset:
    """Infers the kinds, the groups and the time that are not declared, and converts the columns."""
    fields, columns = _fields(labels, cells, declared)
    schema = Schema(cells.path.name, fields, cells.has_header, encoding=declared.encoding)
    groups = declared.groups or next(iter(schema.named("group")), None)
    schema = replace(schema, groups=groups, time=declared.time or None)
    features = {name: fields[name].features(columns[name]) for name in schema.named(*FEATURE_KINDS)}
    table, why_groups, why_time = Table(labels, columns, features), "as declared", "as declared"

    is_open = not groups and declared.groups is None and labels.groups is None
    candidates = [columns[name] for name in related.possible_subjects(schema)] if is_open else []
    if subjects := list(filter(related.is_named_subject, candidates)):
        schema, why_groups = _grouped(schema, subjects, declared), "since its name is that of a subject"
    dataset = table.dataset(schema)
    if declared.time is None:
        time, why_time = related.time_of(dataset, schema, test)
        schema = replace(schema, time=time)
    candidates = [] if schema.groups or schema.time else candidates
    if subjects := [column for column in candidates if related.acts_as_subject(column, dataset)]:
        schema, why_groups = _grouped(schema, subjects, declared), "since they resemble each other"
    dataset = dataset if schema == dataset.layout else table.dataset(schema)

    reasons = [f"the latest rows by {schema.time!r} validate and test, {why_time}"] if schema.time else []
    reasons += [f"rows of one {schema.groups!r} stay together, {why_groups}"] if schema.groups else []
    return replace(dataset, why_split="; ".join(reasons) or f"at random, {why_time}")


def _fields(
    labels: Dataset, cells: Cells, declared: Declarations
) -> tuple[dict[str, Field], dict[str, Column]]:
    fields, columns = {}, {}
    is_alone = sum(declared.columns.get(name, Field()).kind != "target" for name in cells.columns) == 1
    for name in cells.columns:
        field = declared.columns.get(name, Field())
        is_used = field.kind in ("", *FEATURE_KINDS)
        field, columns[name] = (
            with_markers(field, cells, name) if is_used else (field, field.column(cells, name))
        )
        fields[name] = field if field.kind else inferred(field, columns[name], labels, is_alone)
    written = [name for name, field in fields.items() if field.kind == "date" and columns[name].is_text]
    day_first = dates.shown_order(text for name in written for text in columns[name].spellings)
    fields |= {
        name: replace(fields[name], day_first=day_first) for name in written if fields[name].day_first is None
    }
    used = {
        name: field.fitted(columns[name]) for name, field in fields.items() if field.kind in FEATURE_KINDS
    }
    return fields | used, columns


def _grouped(schema: Schema, subjects: list[Column], declared: Declarations) -> Schema:
    """The schema, grouped by the subject with the fewest values, such as the household and not its members."""
    names, fields = (
        [each.name for each in sorted(subjects, key=lambda each: len(each.spellings))],
        dict(schema.fields),
    )
    for name in names:
        # No model can recognise a new subject, but the words of its name may tell something.
        is_wording = fields[name].kind == "text" and not fields[name].categories
        if not (is_wording or declared.columns.get(name, Field()).kind):
            fields[name] = Field("group" if name == names[0] else "identifier")
    return replace(schema, fields=fields, groups=names[0])


@dataclass(frozen=True)
class Table:
    """A training file's labels and columns, and the features of each column that may be used."""

    labels: Dataset
    columns: dict[str, Column]
    features: dict[str, dict[str, Any]]

    def dataset(self, schema: Schema) -> Dataset:
        columns, labels = self.columns, self.labels
        if not (used := schema.named(*FEATURE_KINDS)):
            found = "; ".join(" ".join(row.split()) for row in schema.table())
            raise InputError(f"{schema.source} has no column to learn from: {found}")
        values = {feature: each for name in used for feature, each in self.features[name].items()}
        counts = {name: np.count_nonzero(columns[name].missing) for name in used}
        gaps = first_few(f"{name!r} ({count:,})" for name, count in counts.items() if count)
        return replace(
            labels,
            features=as_frame(values),
            layout=schema,
            columns=schema.table(),
            notes=(*labels.notes, f"missing values: {gaps}") if gaps else labels.notes,
            groups=related.group_numbers(columns[schema.groups]) if schema.groups else labels.groups,
            times=self._times(schema.time, schema.fields[schema.time]) if schema.time else None,
            weights=next((weights_of(columns[name]) for name in schema.named("weight")), None),
            sources={feature: name for name in used for feature in self.features[name] if feature != name},
            sample=pd.DataFrame({name: self._first_cells(name, schema.fields[name]) for name in used}),
            as_read={name: each for name, each in values.items() if each.dtype == np.float32},
        )

    def _times(self, name: str, field: Field) -> Array:
        if field.kind in ("date", "number"):
            return related.as_times(self.features[name][name])
        column = self.columns[name]
        times, _ = Field("date" if column.plain is None else "number").fitted(column).measured(column)
        column.refuse(np.isnan(times) & ~column.missing, "is neither a date nor a number, as a time must be")
        return related.as_times(times)

    def _first_cells(self, name: str, field: Field) -> Any:
        """The first cells of a column, as pandas would read them."""
        column = self.columns[name]
        is_plain = field.kind == "number" and column.plain is not None
        return np.asarray((column.plain if is_plain else column.raw)[:SAMPLE_ROWS])  # type: ignore[index]
