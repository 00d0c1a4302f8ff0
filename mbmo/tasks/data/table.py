"""From a table's cells to its schema, and to features, labels, groups and times."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mbmo.arrays import Array
from mbmo.errors import InputError
from mbmo.tasks.data import dates, related
from mbmo.tasks.data.arff import WEIGHTS
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.columns import Column, spread
from mbmo.tasks.data.dataset import SAMPLE_ROWS, Dataset, first_few
from mbmo.tasks.data.declarations import Declarations
from mbmo.tasks.data.fields import FEATURE_KINDS, INDEX, Field
from mbmo.tasks.data.inference import TIME_NAME, inferred, with_markers
from mbmo.tasks.data.schema import Schema, as_frame, weights_of
from mbmo.tasks.data.spelling import words
from mbmo.tasks.data.targets import labels_of, with_labels

MAX_TIMES = 3  # columns that are tried as the time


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


def table_dataset(cells: Cells, declared: Declarations, test: Any = None) -> Dataset:
    """The declarations have the table's own names, and one target. `test` is the path of a test file."""
    (target,) = (name for name, field in declared.columns.items() if field.kind == "target")
    field, column = with_markers(declared.columns[target], cells, target)
    column = with_labels(column)
    dataset = labels_of(column, declared.task, target in cells.nominal)
    declared = replace(declared, columns=declared.columns | {target: field})
    return Table(column.cells, declared, replace(dataset, notes=dataset.notes + column.cells.notes)).split(
        test
    )


class Table:
    """Infers what is not declared. `dataset` starts with the labels, and then has the features too."""

    def __init__(self, cells: Cells, declared: Declarations, labels: Dataset) -> None:
        self.cells, self.declared, self.labels = cells, declared, labels
        self.fields: dict[str, Field] = {}
        self.columns: dict[str, Column] = {}
        for name in cells.columns:
            field = declared.columns.get(name, Field())
            if field.kind in ("", *FEATURE_KINDS):
                field, self.columns[name] = with_markers(field, cells, name)
            self.fields[name] = field if field.kind else inferred(field, self.columns[name], labels)
        if not self._named(
            *FEATURE_KINDS
        ):  # as the only column, a counter or a steady cause is meant as a feature
            lone = [
                name
                for name, column in self.columns.items()
                if column.plain is not None and len(column.sample) > 1
            ]
            self.fields |= {name: Field("number") for name in lone[:1] if len(cells.columns) <= 2}
        order = dates.shown_order(
            chain(
                *(self.columns[name].spellings for name in self._named("date") if self.columns[name].is_text)
            )
        )
        self.features: dict[str, dict[str, Any]] = {}
        for name in self._named(*FEATURE_KINDS):
            field, column = self.fields[name], self.columns[name]
            if field.kind == "date" and field.day_first is None and column.is_text:
                field = replace(field, day_first=order)
            self.fields[name] = field.fitted(column)
            self.features[name] = self.fields[name].features(column)
        self.groups = declared.groups or next(iter(self._named("group")), None)
        self.time = declared.time or None

    def split(self, test: Any = None) -> Dataset:
        """The data set, with the groups and the time that an honest split needs."""
        why_groups = why_time = "as declared"
        may_group = self.groups is None and self.declared.groups is None and self.labels.groups is None
        undeclared = [
            column
            for name, column in self.columns.items()
            if not self.declared.columns.get(name, Field()).kind
            and self.fields[name].kind in ("identifier", "category", "text", "number")
            and self.fields[name].remark != INDEX
        ]
        if may_group and self._group_by([each for each in undeclared if related.is_named_subject(each)]):
            why_groups = "since its name is that of a subject"
        if self.declared.time is None:
            why_time = self._choose_time(test)
        if may_group and not (self.groups or self.time):
            dataset = self._dataset()
            if self._group_by([each for each in undeclared if related.acts_as_subject(each, dataset)]):
                why_groups = "since rows of one value resemble each other"
        reasons = [f"the latest rows by {self.time!r} validate and test, {why_time}"] if self.time else []
        reasons += [f"rows of one {self.groups!r} stay together, {why_groups}"] if self.groups else []
        dataset = self._dataset()
        assert isinstance(dataset.layout, Schema)
        why_split = "; ".join(reasons) or f"at random, {why_time}"
        counts = {name: np.count_nonzero(self.columns[name].missing) for name in self.features}
        if gaps := first_few(f"{name!r} ({count:,})" for name, count in counts.items() if count):
            dataset = replace(dataset, notes=(*dataset.notes, f"missing values: {gaps}"))
        return replace(dataset, why_split=why_split, columns=dataset.layout.table(), sample=self._sample())

    def _group_by(self, subjects: list[Column]) -> bool:
        """Takes the subject with the fewest values, such as the household and not its members."""
        for column in sorted(subjects, key=lambda column: len(column.spellings)):
            # No model can recognise a new subject, but the words of its name may tell something.
            if self.fields[column.name].kind != "text" or self.fields[column.name].categories:
                self.fields[column.name] = Field("identifier" if self.groups else "group")
                self.features.pop(column.name, None)
            self.groups = self.groups or column.name
        return bool(subjects)

    def _choose_time(self, test: Any) -> str:
        """Sets the time if there is one, and returns the reason."""
        candidates = [
            name for name in self.features if self.fields[name].kind == "date" or self._is_counter(name)
        ]
        candidates.sort(key=lambda name: -len(pd.unique(spread(self.features[name][name], 10**4))))
        if not candidates:
            return "since no column is a subject or a time"
        dataset = self._dataset()
        assert dataset.layout
        tested = test and dataset.layout.held_out(test, dataset).features
        for name in candidates[:MAX_TIMES]:
            if not related.can_split(name, times := self._times(name), dataset):
                continue
            if test and tested[name].median() > times.max():
                self.time = name
                return "since the test file's rows are later"
            if not test and (shared := related.shared_error(times, dataset)) > related.MIN_CORRELATION:
                self.time = name
                return f"since neighbours in time share their errors (correlation {shared:.2f})"
        finding = "the test file's rows are not later" if test else "no errors are shared over time"
        return f"since {finding} ({first_few(map(repr, candidates))})"

    def _is_counter(self, name: str) -> bool:
        """Whether the column counts days or years, with a row for each."""
        is_named = self.fields[name].kind == "number" and TIME_NAME.search(words(name))
        return bool(
            is_named
            and len(steps := np.unique(np.diff(np.sort(self.features[name][name])))) == 1
            and steps[0] > 0
        )

    def _times(self, name: str) -> Array:
        """A row without a time counts as early, so that it is trained on."""
        if name in self.features and self.fields[name].kind in ("date", "number"):
            return np.nan_to_num(self.features[name][name].astype(float), nan=-np.inf)
        column = self.fields[name].column(self.cells, name)
        field = Field("number" if column.plain is not None else "date").fitted(column)
        times = field.measured(column)[0].astype(float)
        column.refuse(np.isnan(times) & ~column.missing, "is neither a date nor a number, as a time must be")
        return np.nan_to_num(times, nan=-np.inf)

    def _dataset(self) -> Dataset:
        cells = self.cells
        schema = Schema(
            cells.path.name,
            dict(self.fields),
            cells.has_header,
            self.groups,
            self.time,
            self.declared.encoding,
        )
        if not self.features:
            found = "; ".join(" ".join(row.split()) for row in schema.table())
            raise InputError(f"{cells.path} has no column to learn from: {found}")
        values = {feature: each for features in self.features.values() for feature, each in features.items()}
        weights = [weights_of(Column(cells, name)) for name in self._named("weight")]
        return replace(
            self.labels,
            features=as_frame(values),
            layout=schema,
            groups=related.group_numbers(Column(cells, self.groups)) if self.groups else self.labels.groups,
            times=self._times(self.time) if self.time else None,
            weights=weights[0] if weights else self.labels.weights,
            sources={
                feature: name
                for name, features in self.features.items()
                for feature in features
                if feature != name
            },
            as_read={name: each for name, each in values.items() if each.dtype == np.float32},
        )

    def _sample(self) -> pd.DataFrame:
        """The first rows, as pandas would read them."""
        rows = {
            name: self.cells.columns[name][:SAMPLE_ROWS].to_numpy(zero_copy_only=False)
            for name in self.features
        }
        plain = {name: self.columns[name].plain for name in self._named("number")}
        return pd.DataFrame(
            rows | {name: each[:SAMPLE_ROWS] for name, each in plain.items() if each is not None}
        )

    def _named(self, *kinds: str) -> list[str]:
        return [name for name, field in self.fields.items() if field.kind in kinds]
