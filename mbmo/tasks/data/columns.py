"""One column's cells, read as text, numbers or dates. What a column is, `inference` decides."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mbmo.arrays import Array, Indices, Mask
from mbmo.errors import InputError
from mbmo.tasks.data import dates
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.dataset import MAX_NUMBER
from mbmo.tasks.data.spelling import MISSING, fitting_marks, quantity, shown_mark

SAMPLE = 200  # values that a column's kind is judged by

Kind = Enum("Kind", "NUMBERS DATES CATEGORIES MIXED")  # models from releases up to 0.2 look for it here


@dataclass
class Column:
    cells: Cells
    name: str
    markers: Collection[str] = MISSING  # of missing values
    decimal: str | None = None  # the mark, if neither the column nor the file shows it

    def __post_init__(self) -> None:
        self.raw = self.cells.columns[self.name]
        self.is_text, self.is_dated = self.raw.type == pa.large_string(), pa.types.is_timestamp(self.raw.type)
        self.is_duration = pa.types.is_duration(self.raw.type)

    def _cleaned(self, cells: Any) -> Any:
        """Each cell as text without spaces around it, or null if it is missing."""
        texts = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
        return pc.if_else(pc.is_in(texts, pa.array(["", *self.markers], texts.type)), None, texts)

    @cached_property
    def _distinct(self) -> tuple[Indices, NDArray[Any]]:
        coded = pc.dictionary_encode(self.raw, null_encoding="encode")
        coded = coded if isinstance(coded, pa.Array) else coded.combine_chunks()
        merged = self._cleaned(coded.dictionary).fill_null("").dictionary_encode()
        return np.asarray(merged.indices)[np.asarray(coded.indices)], np.asarray(merged.dictionary)

    @property
    def spellings(self) -> NDArray[Any]:
        """The different texts, in the order in which they first come. "" is missing."""
        return self._distinct[1]

    @property
    def codes(self) -> Indices:
        """Each cell's place in `spellings`."""
        return self._distinct[0]

    @cached_property
    def sample(self) -> list[str]:
        """A sample of the different texts, spread over the whole column since files are often sorted."""
        return list(spread(self.spellings[self.spellings != ""]))

    @cached_property
    def missing(self) -> Mask:
        return (self.spellings == "")[self.codes] if self.plain is None else np.isnan(self.plain)

    @cached_property
    def plain(self) -> Array | None:
        """The numbers, if the column has nothing else. Most columns need no slower reading than this."""
        numbers = self._cast() if self.is_text else None if self.is_dated else np.asarray(self.raw)
        if numbers is None or self.is_duration:
            return None
        numbers = numbers if numbers.dtype in (np.float32, np.float64) else numbers.astype(float)
        return None if (abs(numbers) > MAX_NUMBER).any() else self._unmarked(numbers)

    def _cast(self) -> Array | None:
        texts, marks = self.raw, self.cells.decimal_marks
        marks = self.decimal or marks if len(marks) > 1 else marks
        if marks[0] == "," and pc.any(pc.match_substring(texts, ".")).as_py():
            return None

        def cast(cells: Any, is_padded: bool) -> Any:
            cells = self._cleaned(cells) if is_padded else cells
            return (pc.replace_substring(cells, ",", ".") if marks == "," else cells).cast(pa.float64())

        for is_padded in (False, True):
            with suppress(pa.ArrowInvalid):
                if len(texts) > 50 * SAMPLE:  # failing on every cell of a long column would be slow
                    cast(texts[:SAMPLE], is_padded)
                return np.asarray(cast(texts, is_padded))
        return None

    def _unmarked(self, numbers: Array) -> Array:
        """The numbers with NaN for each numeric marker, however that is written: -200 or -200,0."""
        marked = [
            read[0] for marker in self.markers if marker not in MISSING and (read := quantity(marker, "."))
        ]
        return np.where(np.isin(numbers, marked), np.nan, numbers) if marked else numbers

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark. None if it matters and nothing shows it, as with 1,234."""
        marks = self.cells.decimal_marks
        if known := shown_mark(self.sample) or (marks if len(marks) == 1 else self.decimal):
            return known
        suspects = {","} if marks == ".," else {",", "."}  # only with semicolons might 1.000 be a thousand
        unclear = any(suspects & set(text) and len(fitting_marks(text)) == 2 for text in self.spellings)
        return None if unclear else marks[0]

    @cached_property
    def quantities(self) -> tuple[Array, NDArray[Any]]:
        """Each spelling's number and unit. A word has NaN and None."""
        mark = self.mark or self.cells.decimal_marks[0]
        read = [quantity(text, mark) for text in self.spellings]
        pairs = [each if each and abs(each[0]) <= MAX_NUMBER else (np.nan, None) for each in read]
        numbers = np.array([number for number, _ in pairs], dtype=float)
        return numbers, np.array([unit for _, unit in pairs], dtype=object)

    def numbers(self, advice: str = "") -> Array:
        """The numbers of a column in which any other text or unit is a mistake."""
        if self.plain is not None:
            return self.plain
        if self.is_duration:
            return np.asarray(np.asarray(self.raw) / np.timedelta64(1, "s"))
        if self.mark is None:
            unclear = np.array(["." in text or "," in text for text in self.spellings])[self.codes]
            self.refuse(
                unclear, "may have a decimal mark or a thousands separator; write it as 1234 or 1.2340"
            )
        numbers, units = self.quantities
        counts = Counter(unit for unit in units if unit is not None)
        usual = max(counts, key=counts.__getitem__, default="")
        wrong = (units != usual) & (self.spellings != "") & (numbers != 0)
        example = f"1234{self.mark}5 {usual}".strip()
        self.refuse(
            wrong[self.codes], f"is not a number like the others ({example}); correct or empty it{advice}"
        )
        return numbers[self.codes]

    def days(self, day_first: bool | None) -> Array:
        """Each cell's days since 1970, and NaN for what is no date."""
        if self.is_dated:
            return dates.in_days(np.asarray(self.raw))
        if self.plain is not None:
            return dates.numbers_as_days(self.plain.astype(float))
        return dates.parsed(self.spellings, bool(day_first))[self.codes]

    def about(self, rows: Mask, problem: str) -> str:
        """A message that names the place and the text of the first cell among `rows`, followed by the problem."""
        place, cell = self.cells.place(row := int(rows.argmax())), self.spellings[self.codes[row]][:60]
        return f"{self.cells.path}, {place}, column {self.name!r}: {cell!r} {problem}"

    def refuse(self, rows: Mask, problem: str) -> None:
        if rows.any():
            raise InputError(self.about(rows, problem))


def spread(values: Any, size: int = SAMPLE) -> Any:
    """Up to `size` of the values, evenly spaced from the first to the last."""
    return values[_places(len(values), size)]


@lru_cache(maxsize=8)
def _places(length: int, size: int) -> Indices:
    return np.linspace(0, length - 1, min(size, length), dtype=int)
