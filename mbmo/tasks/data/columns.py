"""What a column of text holds: numbers, dates or categories."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbmo.arrays import Array, Mask
from mbmo.tasks.data.cells import Cells, Texts
from mbmo.tasks.data.dataset import LARGEST_NUMBER
from mbmo.tasks.data.spelling import category_key, fitting_marks, quantity

SAMPLE = 200  # cells that a column is judged by
FEW_VALUES = 20
STRAY_SHARE = 0.02  # words rarer than this among numbers are mistakes, not categories
_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?(?![\d.])"  # 2024-01-31
    r"|\d\d?([-/])\d\d?\2\d\d|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d$"  # 1/31/24, 31.01.2024
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d|[A-Za-z]{3,9} \d\d?, \d{4}"  # 31 Jan 2024, Jan 31, 2024
)
_FRACTION = re.compile(r"\d[.,]\d")


class Kind(Enum):
    NUMBERS = auto()
    DATES = auto()
    CATEGORIES = auto()
    MIXED = auto()  # categories, many of which are numbers: 1, 2, 3, more


class Columns:
    """Reads the named columns of a table. All of them together decide its decimal mark."""

    def __init__(self, cells: Cells, names: Iterable[str], may_drop: bool = True) -> None:
        self.cells, self.names = cells, list(names)
        self._or_drop = ", or leave the column out with --drop" if may_drop else ""

    def kind(self, name: str) -> Kind:
        texts = self.cells.columns[name]
        present = texts[texts != ""]
        sample = _sample(present)
        if name in self.cells.nominal:
            return Kind.CATEGORIES
        if sum(bool(_DATE.match(text)) for text in sample) > len(sample) / 2:
            return Kind.DATES
        if _plain_numbers(np.array(sample, dtype=texts.dtype)) is not None:
            return Kind.NUMBERS
        return _kind_of_words_and_numbers(present)

    def are_plain_numbers(self, name: str) -> bool:
        """Whether every cell is a number, without a unit."""
        return all(_unit(text) == "" for text in distinct(self.cells.columns[name])[1])

    def values(self, name: str, kind: Kind) -> Any:
        """Floats with NaN where one is missing, or categories with "" as one of them."""
        if kind is Kind.NUMBERS:
            return self._numbers(name)
        if kind is Kind.DATES:
            return self._days(name)
        codes, spellings = distinct(self.cells.columns[name])
        return pd.Categorical([category_key(text) for text in spellings]).take(codes)

    def _numbers(self, name: str) -> Array:
        texts = self.cells.columns[name]
        present = texts != ""
        numbers = np.full(len(texts), np.nan)
        plain = _plain_numbers(texts[present]) if self._mark == "." else None
        numbers[present] = self._written_numbers(name)[present] if plain is None else plain
        if (infinite := abs(numbers) > LARGEST_NUMBER).any():
            raise self.cells.fault(
                name, infinite, f"is beyond ±{LARGEST_NUMBER}; empty the cell if it has no value"
            )
        return numbers

    def _written_numbers(self, name: str) -> Array:
        """Numbers with a decimal comma, thousands separators, or one unit or currency throughout."""
        codes, spellings = distinct(self.cells.columns[name])
        if (unclear := self._unclear(spellings)[codes]).any():
            problem = "may have a decimal mark or a thousands separator; write numbers as 1234 or 1.2340"
            raise self.cells.fault(name, unclear, problem)
        read = [quantity(text, self._mark or ".") for text in spellings]
        units = Counter(each[1] for each in read if each)
        unit = max(units, key=units.__getitem__, default="")
        wrong = np.array([not each or each[1] != unit for each in read]) & (spellings != "")
        if wrong.any():
            like = f"1234{self._mark or '.'}5 {unit}".strip()
            problem = f"is not a number like the column's others ({like}); correct or empty it{self._or_drop}"
            raise self.cells.fault(name, wrong[codes], problem)
        return np.array([each[0] if each else np.nan for each in read])[codes]

    def _unclear(self, spellings: NDArray[Any]) -> Mask:
        if self._mark:
            return np.zeros(len(spellings), dtype=bool)
        # Only a file with semicolons is suspected of writing a thousand as 1.000.
        suspects = {","} | {".", ","} - {self.cells.decimal_marks[0]}
        return np.array([bool(suspects & set(text) and fitting_marks(text)) for text in spellings])

    @cached_property
    def _mark(self) -> str | None:
        """The decimal mark that most numbers show, or None if none does: 1,234 could have either."""
        if len(self.cells.decimal_marks) == 1:
            return self.cells.decimal_marks
        votes: Counter[str] = Counter()
        for name in self.names:
            texts = self.cells.columns[name]
            marked = texts[(np.strings.find(texts, ".") >= 0) | (np.strings.find(texts, ",") >= 0)]
            votes.update(fitting_marks(text) for text in _sample(marked))
        if not votes["."] and not votes[","]:
            return None if votes[".,"] else "."
        return max(".,", key=votes.__getitem__)

    def _days(self, name: str) -> Array:
        """Days since 1970. Only year-month-day is taken, since 01/02/2024 means two different days."""
        texts = self.cells.columns[name]
        codes, spellings = distinct(texts)
        moments = pd.to_datetime(spellings, format="ISO8601", utc=True, errors="coerce")
        days = np.asarray((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1))[codes]
        if (wrong := np.isnan(days) & (texts != "")).any():
            raise self.cells.fault(
                name, wrong, f"is not a date like 2024-01-31; write dates so{self._or_drop}"
            )
        return np.asarray(days, dtype=np.float64)


def distinct(texts: Texts) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Each cell's code, and the text of each code, in the order in which they appear."""
    codes, spellings = pd.factorize(texts.astype(object))
    return codes, spellings


def _kind_of_words_and_numbers(texts: Texts) -> Kind:
    """NUMBERS means that any word among them is a mistake, which reading the column will point out."""
    codes, spellings = distinct(texts)
    sample = _sample(spellings)
    units = [_unit(text) for text in sample]
    mostly_numbers = units.count(None) < len(units) / 2
    if len(spellings) > FEW_VALUES:
        fractions = sum(bool(_FRACTION.search(text)) for text in sample) > len(sample) / 2
        return Kind.NUMBERS if mostly_numbers else Kind.MIXED if fractions else Kind.CATEGORIES
    unit, rows = Counter(np.array(units, dtype=object)[codes]).most_common(1)[0]
    if unit is not None and len(codes) - rows <= max(1, STRAY_SHARE * len(codes)):
        return Kind.NUMBERS
    return Kind.MIXED if mostly_numbers or "" in units else Kind.CATEGORIES


def _plain_numbers(texts: Texts) -> Array | None:
    with suppress(ValueError):
        numbers = texts.astype(np.float64)
        return None if (np.strings.find(texts, "_") >= 0).any() else numbers  # Python reads 1_2 as 12
    return None


def _unit(text: str) -> str | None:
    read = quantity(text, ".") or quantity(text, ",")
    return read[1] if read else None


def _sample(texts: Texts) -> list[str]:
    """Spread evenly, since files are often sorted."""
    return list(texts[np.linspace(0, len(texts) - 1, min(SAMPLE, len(texts)), dtype=int)].tolist())
