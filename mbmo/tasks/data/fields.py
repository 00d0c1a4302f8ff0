"""What a schema says of one column, and the features that it makes of the column's cells."""

import logging
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mbmo.arrays import Array, Mask
from mbmo.errors import InputError
from mbmo.tasks.data import dates
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.columns import Column
from mbmo.tasks.data.dataset import first_few
from mbmo.tasks.data.spelling import MISSING, category_key, quantity, spelt

logger = logging.getLogger("mbmo")

FEATURE_KINDS = ("number", "date", "time", "duration", "category", "text")
KINDS = (*FEATURE_KINDS, "identifier", "group", "weight", "target", "ignored")
INDEX = "the index"  # the remark on a column that names the rows, which other files may lack
MAX_CATEGORIES = 10_000  # a column with more values is read as text
MAX_WORDS = 100  # words that get a category of their own in a column of numbers
MAX_MISFITS = 0.05  # the share of another file's cells that count as missing if they do not fit the field
_PREFIXES = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "B": 1e9, "T": 1e12, "c": 1e-2, "m": 1e-3}


@dataclass(frozen=True)
class Field:
    """How one column is read. Saved models hold fields, so a new attribute needs a default."""

    kind: str = ""  # empty until it is inferred
    units: dict[str, float] | None = None  # each unit's factor. None accepts any unit
    missing: tuple[str, ...] | None = None  # markers besides the usual ones, such as NA
    keep: tuple[str, ...] = ()  # usual markers that are values here
    decimal: str | None = None
    day_first: bool | None = None
    remark: str = ""
    # `fitted` takes the rest from the training file.
    categories: tuple[str, ...] | None = None  # in a column of numbers, the words among them
    cycles: tuple[str, ...] = ()
    is_order_assumed: bool = False  # no training date showed whether its day comes first

    def column(self, cells: Cells, name: str) -> Column:
        markers = (
            MISSING.difference(self.keep).union(self.missing or ()) if self.keep or self.missing else MISSING
        )
        return Column(cells, name, markers, self.decimal)

    def remarking(self, remark: str, **changes: Any) -> Self:
        is_new = remark not in self.remark
        return replace(
            self, remark=f"{self.remark}; {remark}".strip("; ") if is_new else self.remark, **changes
        )

    def fitted(self, column: Column) -> Self:
        """The field with what it needs to convert other files as it converts this column."""
        if self.kind in ("category", "text"):
            count = len(column.spellings)
            if count > MAX_CATEGORIES or (self.kind == "text" and count > len(column.codes) / 2):
                return replace(self, kind="text")
            return replace(self, categories=tuple(sorted(set(self._keys(column)))))
        field = self._with_units(column) if self.kind == "number" else self
        if self.kind == "date" and column.is_text and any(map(dates.YEAR_LAST.match, column.sample)):
            field = self._with_order(column)
        values, words = field.measured(column)
        if self.kind == "date":
            field = replace(field, cycles=dates.cycles_in(values))
        if words is None:
            return field
        common = [word for word, _ in Counter(words[words != ""]).most_common(MAX_WORDS)]
        remark = f"with a category for {first_few(map(repr, common), 3)}"
        return field.remarking(remark, categories=("", *sorted(common)))

    def _with_units(self, column: Column) -> Self:
        if column.plain is not None:
            decimal = "," if column.cells.decimal_marks == "," else self.decimal
            return replace(self, units=self.units or {"": 1}, decimal=decimal)
        numbers, written = column.quantities
        units = sorted(set(written[numbers != 0]) - {None})
        field = replace(
            self, units=self.units or _factors(units), decimal=column.mark or column.cells.decimal_marks[0]
        )
        return field if column.mark else field.remarking(f"decimal = {field.decimal!r} is assumed")

    def _with_order(self, column: Column) -> Self:
        if (shown := dates.shown_order(column.spellings)) is not None:
            return replace(self, day_first=shown)
        if self.day_first is not None:
            return replace(self, is_order_assumed=True)
        # Read the wrong way, daily or monthly dates have a long gap.
        days = {order: np.sort(column.days(order)) for order in (True, False)}
        day_first = min(days, key=lambda order: np.nanmax(np.diff(days[order]), initial=0))
        remark = f"day_first = {str(day_first).lower()} is assumed"
        return self.remarking(remark, day_first=day_first, is_order_assumed=True)

    def measured(self, column: Column) -> tuple[Array, Any]:
        """Each cell as a number, and each cell's word or unit if the numbers do not say all."""
        if self.kind == "number" and column.plain is not None and "" in (self.units or [""]):
            factor = (self.units or {}).get("", 1)
            return column.plain if factor == 1 else factor * column.plain, None
        if self.kind == "duration" and column.is_duration:
            return column.numbers(), None
        if self.kind == "date":
            values = column.days(self._order(column))
        elif self.kind == "number":
            numbers, units = column.quantities
            factors = [(self.units or {unit: 1}).get(unit, np.nan) for unit in units]
            values = np.where(numbers == 0, 0, numbers * factors)[column.codes]
        else:
            parse = dates.hours if self.kind == "time" else dates.seconds
            values = np.array(list(map(parse, column.spellings)), dtype=float)[column.codes]
        words = np.full(len(values), "", dtype=object)
        # Units that no factor relates are told apart by the category.
        if self.units and len(self.units.keys() - {""}) > 1 and set(self.units.values()) == {1}:
            words = np.where(np.isnan(values), "", column.quantities[1][column.codes])
        unread = np.flatnonzero(np.isnan(values) & ~column.missing)
        if len(unread):
            words[unread] = list(map(category_key, column.spellings[column.codes[unread]]))
        return values, words if (words != "").any() else None

    def _order(self, column: Column) -> bool | None:
        if not column.is_text or self.is_order_assumed:
            return self.day_first
        order = self.day_first if (shown := dates.shown_order(column.spellings)) is None else shown
        if order is None:
            unclear = np.array([bool(dates.YEAR_LAST.match(text)) for text in column.spellings])[column.codes]
            column.refuse(unclear, "may start with the day or the month, and no row tells; write 2024-01-31")
        return order

    def features(self, column: Column, is_checked: bool = False) -> dict[str, Any]:
        """The column's features by name: floats, categories or text.

        `is_checked` is for another file's column, whose cells must fit the field.
        """
        name = column.name
        if self.kind == "category":
            return {name: self._categorical(column, is_checked)}
        if self.kind == "text":
            repeated = {f"{name} (category)": self._categorical(column, False)} if self.categories else {}
            texts = np.array([unicodedata.normalize("NFKC", text) for text in column.spellings], dtype=object)
            return {name: pd.Series(texts[column.codes], dtype=object), **repeated}
        values, words = self.measured(column)
        features: dict[str, Any] = {name: values}
        if self.cycles:
            cycles = dates.cycles(values)
            features |= {f"{name} ({cycle})": cycles[cycle] for cycle in self.cycles}
        if self.categories:
            features[f"{name} (word)"] = _coded(
                [""] * len(values) if words is None else words, self.categories
            )
        if words is not None and is_checked:
            self._check(column, ~pd.Index(words).isin(["", *(self.categories or ())]) & np.isnan(values))
        return features

    def _check(self, column: Column, misfits: Mask) -> None:
        units = " or ".join(f"in {unit!r}" if unit else "without a unit" for unit in self.units or ())
        problem = f"is not a {self.kind} {units}".strip() + ", as in the training file"
        # Where the training file had words, new ones are to be expected. Another unit never is.
        has_unit = ~np.isnan(column.quantities[0])[column.codes]
        if misfits.mean() > 0.5 or (misfits & (has_unit | (not self.categories))).mean() > MAX_MISFITS:
            column.refuse(misfits, problem)
        if misfits.any():
            _warn(column, misfits, problem)

    def _keys(self, column: Column) -> list[str]:
        """Each spelling's category. Yes and yes are one, unless the training file's format declares both."""
        keys = list(map(category_key, column.spellings))
        if self.categories is None:
            return list(column.spellings) if column.cells.is_typed and len(set(keys)) < len(keys) else keys
        known = set(self.categories)
        keys = [text if text in known else key for text, key in zip(column.spellings, keys, strict=True)]
        if known.issuperset(keys):
            return keys
        by_value = {_value(category): category for category in self.categories}
        return [key if key in known else by_value.get(_value(key), key) for key in keys]

    def _categorical(self, column: Column, is_checked: bool) -> pd.Categorical:
        """The column as a categorical, in which a category that the training file lacks becomes NaN."""
        keys = self._keys(column)
        values = _coded(keys, self.categories or sorted(set(keys))).take(column.codes)
        if is_checked and (unknown := values.isna() & ~column.missing).any():
            known = first_few(map(repr, filter(None, self.categories or ())), 5)
            problem = f"is none of the training file's categories ({known})"
            # One new value is common enough. Nothing but new values means that they are written another way.
            if (unknown | column.missing).all() and (len(column.sample) > 1 or unknown.sum() > 5):
                raise InputError(f"{column.about(unknown, problem)}, and nor is any other cell of the column")
            _warn(column, unknown, problem)
        return values


def _warn(column: Column, rows: Mask, problem: str) -> None:
    logger.warning("%s; such cells (%d) count as missing", column.about(rows, problem), rows.sum())


def _coded(texts: Any, categories: Any) -> pd.Categorical:
    index = pd.Index(list(categories))
    return pd.Categorical.from_codes(index.get_indexer(pd.Index(texts, dtype=object)), index)


def _value(category: str) -> str:
    """A key that is the same for 01234 and 1234, and for true and 1: spreadsheets and databases rewrite them."""
    read = quantity(category, ".")
    return spelt(read[0]) if read and not read[1] else {"true": "1", "false": "0"}.get(category, category)


def _factors(units: list[str]) -> dict[str, float]:
    """Each unit's factor.

    Units that differ only in a prefix, as g and kg or $ and $k do, get the prefix's factor. Others get 1.
    """
    for base in (min(units, key=len), min(units, key=len)[1:]) if len(units) > 1 else ():
        known = {
            unit: factor for prefix, factor in _PREFIXES.items() for unit in (prefix + base, base + prefix)
        }
        if known.keys() >= set(units):
            return {unit: known[unit] for unit in units}
    return dict.fromkeys(units or [""], 1)
