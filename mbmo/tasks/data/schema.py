"""A table's schema, which converts the training file and every later file or data frame alike."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbmo.errors import InputError
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.columns import Column
from mbmo.tasks.data.dataset import Dataset, first_few, widened
from mbmo.tasks.data.fields import FEATURE_KINDS, INDEX, Field
from mbmo.tasks.data.formats import read_table
from mbmo.tasks.data.header import Hints
from mbmo.tasks.data.targets import texts_of, with_labels, without_total


@dataclass(frozen=True)
class Schema:
    """The fields of a table's columns. Saved models hold a schema, so a new attribute needs a default."""

    source: str  # the training file's name
    fields: dict[str, Field]  # of all its columns, in their order
    has_header: bool = True
    groups: str | None = None
    time: str | None = None
    encoding: str | None = None

    def named(self, *kinds: str) -> list[str]:
        return [name for name, field in self.fields.items() if field.kind in kinds]

    def read(self, path: Path, encoding: str | None = None) -> pd.DataFrame:
        """The features of every row of a file, which need not have the target."""
        return as_frame(self._features(self._matched(self._cells(path, encoding))))

    def transform(self, X: Any) -> pd.DataFrame:
        """The features of a data frame or an array."""
        return as_frame(self._features(self._matched(Cells.in_memory("X", X))))

    def held_out(self, path: Path, training: Dataset) -> Dataset:
        classes = () if training.labels.dtype.kind in "if" else set(training.labels.tolist())
        (target,), cells = self.named("target"), self._cells(path, None, *classes)
        weights = [name for name in self.named("weight") if name in cells.columns]
        column = with_labels(self.fields[target].column(self._matched(cells, target, *weights), target))
        column = column if training.release else without_total(column)
        labels = (
            texts_of(column, classes).astype(training.labels.dtype) if classes else widened(column.numbers())
        )
        values = self._features(column.cells, are_categories_checked=False)
        features = as_frame(values)
        counts = features[training.category_columns].isna().sum()
        unseen = first_few(f"{name!r} ({count:,})" for name, count in counts.items() if count)
        notes = [
            *column.cells.notes,
            *([f"categories that the training file lacks: {unseen}"] if unseen else []),
        ]
        test = Dataset(path.name, features, labels, notes=tuple(notes), as_read=values)
        return replace(test, weights=weights_of(Column(column.cells, *weights))) if weights else test

    def table(self) -> tuple[str, ...]:
        """The lines that describe the schema to the user. Columns that are read alike share a line."""
        alike = defaultdict(list)
        for name, field in self.fields.items():
            units = [f"in {first_few(map(repr, field.units), 4)}"] if field.units and any(field.units) else []
            cycles = [f"with its {', '.join(field.cycles)}"] if field.cycles else []
            unused = ["left out"] if field.kind == "identifier" else []
            alike[field.kind, "; ".join(filter(None, [*units, *cycles, *unused, field.remark]))].append(
                repr(name)
            )
        return tuple(
            f"{kind:<11}{first_few(names, 8)}{f' ({details})' if details else ''}"
            for (kind, details), names in sorted(
                alike.items(), key=lambda row: row[0][0] not in FEATURE_KINDS
            )
        )

    def _cells(self, path: Path, encoding: str | None, *classes: str) -> Cells:
        used = self.named(*FEATURE_KINDS)
        known = frozenset(classes).union(*(self.fields[name].categories or () for name in used)) - {""}
        name = max(used, key=len) if self.has_header else None
        cells = read_table(path, Hints(name, known, min(len(used), 2), encoding or self.encoding))
        if not cells.rows:
            raise InputError(f"{path} has no rows of data")
        return cells

    def _matched(self, cells: Cells, *more: str) -> Cells:
        """The features and `more` under the training file's names: by name, or by place without a header."""
        if cells.has_header and self.has_header:
            role = f"to match that of {self.source}"
            found = {
                name: cells.find(name, role, by_place=False) for name in [*self.named(*FEATURE_KINDS), *more]
            }
            return replace(cells, columns={name: cells.columns[own] for name, own in found.items()})
        index = [name for name, field in self.fields.items() if field.remark == INDEX]
        for lacking in ([], self.named("target"), index + self.named("target", "weight")):
            names = [name for name in self.fields if name not in lacking or name in more]
            if len(names) == len(cells.columns):
                return replace(cells, columns=dict(zip(names, cells.columns.values(), strict=True)))
        raise InputError(
            f"{cells.path} has {len(cells.columns)} columns and {self.source} has {len(self.fields)}; "
            "unless both have a header, they need the same columns in the same order"
        )

    def _features(self, matched: Cells, are_categories_checked: bool = True) -> dict[str, Any]:
        features: dict[str, Any] = {}
        for name in self.named(*FEATURE_KINDS):
            field = self.fields[name]
            is_checked = are_categories_checked or field.kind != "category"
            features |= field.features(field.column(matched, name), is_checked)
        return features


def as_frame(features: dict[str, Any]) -> pd.DataFrame:
    wide = {name: each.astype(float) for name, each in features.items() if each.dtype == np.float32}
    return pd.DataFrame(features | wide, copy=False)


def weights_of(column: Column) -> Any:
    weights = column.numbers().astype(float)
    column.refuse(~(weights >= 0) | ~weights.any(), "is no weight; each must be 0 or more, and some above 0")
    return weights
