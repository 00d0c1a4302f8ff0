"""Other tables, brought into the columns and kinds of the one that a model was trained on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from mbmo.errors import InputError
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.columns import Columns, Kind
from mbmo.tasks.data.formats import format_of, read_cells


@dataclass(frozen=True)
class TableLayout:
    source: str  # the training file's name
    names: tuple[str, ...]  # of all its columns
    has_header: bool
    target: str
    kinds: dict[str, Kind]  # of the features

    def read(self, path: Path) -> pd.DataFrame:
        """The features of every row of a file, which need not have the target."""
        if format_of(path) == "LIBSVM":
            raise InputError(f"{path} is a LIBSVM file, and the model was trained on the table {self.source}")
        known_name = max(self.kinds, key=len) if self.has_header else None
        cells = read_cells(path, known_name, least_columns=min(len(self.kinds), 2))
        return self.features(self.matched(cells, with_target=False))

    def transform(self, X: Any) -> pd.DataFrame:
        """The features of a data frame or an array, whose cells are read as those of a file would be."""
        frame = pd.DataFrame(X).convert_dtypes()  # or the category 2 would be spelt 2.0
        texts = frame.astype(object).where(frame.notna(), "").astype(str)
        named = all(isinstance(name, str) for name in frame.columns)
        cells = Cells.of(
            Path("X"),
            list(map(str, frame.columns)),
            enumerate(texts.to_numpy().tolist()),
            len(frame),
            counted_in="row",
            has_header=named,
            decimal_marks=".,",
        )
        return self.features(self.matched(cells, with_target=False))

    def matched(self, cells: Cells, with_target: bool) -> Cells:
        """The columns under the training file's names: by name, or by place if a header is lacking."""
        needed = [*self.kinds, self.target] if with_target else list(self.kinds)
        if cells.has_header and self.has_header:
            role = f"to match that of {self.source}"
            return replace(
                cells,
                columns={name: cells.columns[cells.find(name, role, by_place=False)] for name in needed},
            )
        without_target = [name for name in self.names if name != self.target]
        for names in [self.names] if with_target else [self.names, without_target]:
            if len(names) == len(cells.columns):
                return replace(cells, columns=dict(zip(names, cells.columns.values(), strict=True)))
        raise InputError(
            f"{cells.path} has {len(cells.columns)} columns and {self.source} has {len(self.names)}; "
            "unless both have a header, they need the same columns in the same order"
        )

    def features(self, matched: Cells) -> pd.DataFrame:
        columns = Columns(matched, self.kinds, may_drop=False)
        return pd.DataFrame({name: columns.values(name, kind) for name, kind in self.kinds.items()})
