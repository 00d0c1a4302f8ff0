"""CSV and its relatives: which character separates the cells, and which row is the header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from mbmo.errors import InputError
from mbmo.tasks.data.cells import Cells, Row
from mbmo.tasks.data.source import lines_of
from mbmo.tasks.data.spelling import MISSING, fitting_marks, name_key

FIRST_ROWS = 200  # the layout is judged from these
TITLE_ROWS = 50
JUDGED_COLUMNS = 100


def read_delimited(path: Path, known_name: str | None, least_columns: int) -> Cells:
    separator = _separator("".join(islice(lines_of(path), FIRST_ROWS)))
    rows = _rows(path, separator)
    head = list(islice(rows, FIRST_ROWS))
    trimmed = [_trimmed(cells) for _, cells in head]
    usual = _commonest(len(cells) for _, cells in head)
    width = max((len(_trimmed(cells)) for _, cells in head if len(cells) == usual), default=0)
    if width < least_columns:
        raise InputError(
            f"{path} is neither a LIBSVM file (label index:value ...) nor a table of two or more columns, "
            "with commas, semicolons, tabs, bars or spaces between them"
        )
    start, has_header = _first_row(trimmed, width, known_name)
    names = trimmed[start] if has_header else [""] * width
    return Cells.of(
        path,
        names,
        _of_width(path, chain(head[start + has_header :], rows), len(names)),
        height=sum(not line.isspace() for line in lines_of(path)),
        has_header=has_header,
        last_is_target=not has_header,
        decimal_marks=",." if separator == ";" else ".,",
        notes=(f"skipped the text above line {head[start][0]}",) if start else (),
    )


def _separator(text: str) -> str:
    """The character that most lines have equally often. In a tie, as in 1,5;2,5;a, commas are decimal marks.

    Sniffers know nothing of decimal commas, and split that line at them.
    """
    lines = [line for line in re.sub(r'"[^"]*"', '""', text).split("\n") if line.strip()]

    def agreeing(separator: str) -> int:
        return max(Counter(line.count(separator) for line in lines if separator in line).values(), default=0)

    best = max("\t;|,", key=agreeing)
    return best if sum(best in line for line in lines) > len(lines) / 2 else " "


def _rows(path: Path, separator: str) -> Iterator[Row]:
    """The rows that are not empty, each with the line that it starts on."""
    reader = csv.reader(lines_of(path), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{path}, line {line}: {error}; a cell that starts with " must end with ", and double any inside'
        ) from None


def _first_row(rows: list[list[str]], width: int, known_name: str | None) -> tuple[int, bool]:
    """Where the table starts, below any title, and whether that row is a header."""
    filled = [sum(map(bool, cells)) for cells in rows[:TITLE_ROWS]]
    start = next((row for row, count in enumerate(filled) if count > width / 2 or len(rows[row]) == width), 0)
    if known_name and not known_name.isdecimal():
        naming = [row for row, cells in enumerate(rows) if name_key(known_name) in map(name_key, cells)]
        fullest = max((row for row in naming if row < TITLE_ROWS), key=filled.__getitem__, default=None)
        if fullest is not None and (len(naming) == 1 or _is_header(rows[fullest:])):
            return fullest, True
    return start, len(rows) > start + 1 and _is_header(rows[start:])


def _is_header(rows: list[list[str]]) -> bool:
    """Whether the first row is unlike those below it."""
    first = rows[0]
    if len(first) > 3 and first == [str(place) for place in range(len(first))]:  # as pandas names columns
        return True
    columns = list(zip_longest(*rows, fillvalue=""))[: len(first)][-JUDGED_COLUMNS:]
    above_numbers = [top for top, *below in columns if top not in MISSING and _mostly_numbers(below)]
    if not above_numbers:  # all is text, and a name shows only by not coming again
        return all(top not in below for top, *below in columns if top)
    if sum(not fitting_marks(top) for top in above_numbers) >= len(above_numbers) / 2:
        return True
    # The names may be years, say. Then the last one is a word, and the only cell of its column not to repeat.
    once = [cell for cell, count in Counter(columns[-1]).items() if count == 1]
    return once == [first[-1]] and not fitting_marks(first[-1]) and len(set(first)) == len(first)


def _mostly_numbers(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if cell not in MISSING]
    return sum(bool(fitting_marks(cell)) for cell in present) > len(present) / 2


def _of_width(path: Path, rows: Iterable[Row], width: int) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) == width:
            yield line, cells
        elif len(_trimmed(cells)) <= width < len(cells):
            yield line, cells[:width]
        else:
            raise InputError(
                f"{path}, line {line} starts with {cells[0][:40]!r} and has {len(cells)} cells, but the table "
                f"has {width} columns; give every row as many, and quote a cell that holds the separator"
            )


def _trimmed(cells: Sequence[str]) -> list[str]:
    """Without spaces around the cells, and without empty cells at the end."""
    texts = [cell.strip() for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _commonest(values: Iterable[int]) -> int:
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value), default=0)
