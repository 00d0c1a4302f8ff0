"""What a delimited file's first lines show: its separator, a title above the table, and the header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from mbmo.tasks.data.spelling import MISSING, category_key, fitting_marks, name_key

MAX_TITLE_ROWS = 50  # a table must start within so many rows
JUDGED_COLUMNS = 100  # so many of the last columns decide whether a row is a header


@dataclass(frozen=True)
class Hints:
    """What is known of a table before it is read."""

    name: str | None = None  # of one of its columns
    values: frozenset[str] = frozenset()  # the training file's categories and classes
    min_columns: int = 2
    encoding: str | None = None
    # Read as releases up to 0.2 did: they took hidden sheets, merged cells and damaged bytes as they came.
    is_earlier: bool = False


def separator_of(text: str) -> str:
    """The character that most lines have equally often. Sniffers would split 1,5;2,5;a at the commas."""
    lines = [line for line in re.sub(r'"[^"]*"', '""', text).split("\n") if line.strip()]

    def agreeing(separator: str) -> int:
        return max(Counter(line.count(separator) for line in lines if separator in line).values(), default=0)

    best = max("\t;|,", key=agreeing)
    spaced = re.compile(r'"" [^\s;|,]')  # as R's write.table writes, perhaps with decimal commas
    return best if sum(best in line and not spaced.match(line) for line in lines) > len(lines) / 2 else " "


def first_row(rows: list[list[str]], width: int, hints: Hints) -> tuple[int, bool]:
    """Where the table starts, and whether that row is a header. The rows have no empty cells at their ends."""
    filled = [len(cells) - cells.count("") for cells in rows[:MAX_TITLE_ROWS]]
    if hints.name and not hints.name.isdecimal():
        key = f"\t{name_key(hints.name)}\t"
        naming = [row for row, cells in enumerate(rows) if key in "\t" + name_key("\t".join(cells)) + "\t"]
        fullest = max((row for row in naming if row < MAX_TITLE_ROWS), key=filled.__getitem__, default=None)
        if fullest is not None and (len(naming) == 1 or _is_header(rows[fullest:])):
            return fullest, True

    def is_known(word: str) -> bool:
        return word in hints.values or category_key(word) in hints.values

    start = next((row for row, count in enumerate(filled) if count > width / 2 or len(rows[row]) == width), 0)
    is_data = (words := _words(rows[start])) and all(map(is_known, words))
    if not is_data and len(rows) > start + 1 and _is_header(rows[start:]):
        return start, True
    while start and all(
        is_known(w) or any(w in row for row in rows[start:]) for w in _words(rows[start - 1])
    ):
        start -= 1  # no title, but a row with many values missing
    return start, False


def _is_header(rows: list[list[str]]) -> bool:
    """Whether the first row is unlike those below it."""
    first = rows[0]
    if len(first) > 3 and first == [str(place) for place in range(len(first))]:  # as pandas names columns
        return True
    columns = list(zip_longest(*rows, fillvalue=""))[: len(first)][-JUDGED_COLUMNS:]
    above_numbers = [top for top, *below in columns if top not in MISSING and _mostly_numbers(below)]
    if not above_numbers:  # all is text, and a name shows only by not coming again
        return not MISSING.issuperset(first) and all(top not in below for top, *below in columns if top)
    if len(_words(above_numbers)) >= len(above_numbers) / 2:
        return True
    # The names may be years, say. Then the last one is a word, and the only cell of its column not to repeat.
    once = [cell for cell, count in Counter(columns[-1]).items() if count == 1]
    return once == [first[-1]] and not fitting_marks(first[-1]) and len(set(first)) == len(first)


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return len(_words(cells)) < sum(cell not in MISSING for cell in cells) / 2


def _words(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell not in MISSING and not fitting_marks(cell)]
