"""CSV and its relatives. Arrow parses the cells as text, once the separator and the header are chosen."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import multimode
from typing import Any

import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from mbmo.errors import InputError
from mbmo.tasks.data.cells import MAX_CELLS, Cells, check_size
from mbmo.tasks.data.header import Hints, first_row
from mbmo.tasks.data.source import lines_of
from mbmo.tasks.data.spelling import shown_mark

FIRST_ROWS = 200  # the layout is judged from these


@dataclass(frozen=True)
class Delimited:
    path: Path
    text: bytes
    hints: Hints
    separator: str
    quote: str = '"'

    def read(self) -> Cells:
        head = list(islice((row for row in self._rows() if any(map(str.strip, row[1]))), FIRST_ROWS))
        lines, sizes = [line for line, _ in head], [len(cells) for _, cells in head]
        rows = [_trimmed(cells) for _, cells in head]
        usual = max(multimode(sizes), default=0)
        width = max((len(row) for size, row in zip(sizes, rows, strict=True) if size == usual), default=0)
        if width < self.hints.min_columns:
            raise InputError(
                f"{self.path} is neither a LIBSVM file (label index:value ...) nor a table of two or more "
                "columns, with commas, semicolons, tabs, bars or spaces between them"
            )
        start, has_header = first_row(rows, width, self.hints)
        names, body = (rows[start] if has_header else [""] * width), rows[start + has_header :]
        if sizes[start] == len(names) == width - 1 and len({row[0] for row in body}) == len(body):
            names = ["", *names]  # R's write.table has no name above the names of the rows
        check_size(self.path, self.text.count(b"\n") if len(self.text) > MAX_CELLS else 0, len(names))
        above = lines[start] - (not has_header) if start or has_header else 0
        unnamed = next((place for place, name in enumerate(names) if name), 0)
        return Cells.of(
            self.path,
            zip(names, self._columns(above, len(names)), strict=True),
            place=lambda row: f"line {next(islice(self._body(above, len(names)), row, None))[0]}",
            has_header=has_header,
            is_typed=False,
            decimal_marks=shown_mark(chain(*body)) or (",." if self.separator == ";" else ".,"),
            index=frozenset(f"column {place + 1}" for place in range(unnamed)),
            notes=(f"skipped the text above line {lines[start]}",) if start else (),
        )

    def _columns(self, above: int, width: int) -> list[Any]:
        """The table's columns as Arrow arrays of text.

        Arrow reads a file with one full row on each line. Python's slower reader reads any other, or explains what
        is wrong with it.
        """
        with suppress(StopIteration, pa.ArrowInvalid):
            start = sum(map(len, islice(io.BytesIO(self.text), next(self._body(above, width))[0] - 1)))
            names = list(map(str, range(width)))
            table = read_csv(
                pa.py_buffer(self.text)[start:],
                ReadOptions(column_names=names, use_threads=False, block_size=2**22 + 2000 * width),
                ParseOptions(delimiter=self.separator, quote_char=self.quote),
                ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
            )
            if width > 1 and (
                self.quote.encode() not in self.text or self._has_plain_quotes(start, len(table))
            ):
                return list(table.columns)
        return as_columns((cells for _, cells in self._body(above, width)), width)

    def _has_plain_quotes(self, start: int, rows: int) -> bool:
        """Whether Arrow has read the quotes correctly.

        It lets a stray quote swallow lines, and takes a quote after a space for a letter.
        """
        is_padded = f"{self.separator} {self.quote}".encode() in self.text
        return not is_padded and rows == self.text.rstrip().count(b"\n", start) + 1

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """The file's rows, each with the number of the line that it starts on."""
        lines, line = lines_of(self.text), 1
        reader = csv.reader(
            lines, delimiter=self.separator, quotechar=self.quote, skipinitialspace=True, strict=True
        )
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            advice = 'a cell that starts with " must end with ", and double any inside'
            raise InputError(f"{self.path}, line {line}: {error}; {advice}") from None

    def _body(self, above: int, width: int) -> Iterator[tuple[int, list[str]]]:
        """The table's rows, all of one width. An empty line is a row only in a table of one column."""
        for line, cells in self._rows():
            if line <= above or (len(cells) < 2 <= width and not _trimmed(cells)):
                continue
            if len(cells) != width and (filled := len(_trimmed(cells))) and not filled <= width < len(cells):
                raise InputError(
                    f"{self.path}, line {line} starts with {cells[0][:40]!r} and has {len(cells)} cells, but the "
                    f"table has {width} columns; give every row as many, and quote a cell that holds the separator"
                )
            yield line, cells[:width] + [""] * (width - len(cells))


def as_columns(rows: Iterator[list[Any]], width: int) -> list[Any]:
    """Arrow arrays from rows of Python's strings, of which only a batch is in memory at a time."""
    chunks: list[list[Any]] = [[] for _ in range(width)]
    while batch := list(islice(rows, 1 + 10**6 // width)):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.large_string()))
    return [pa.chunked_array(column, pa.large_string()) for column in chunks]


def _trimmed(cells: list[str]) -> list[str]:
    """A row's cells without the spaces around them, and without the empty cells at its end."""
    texts = list(map(str.strip, cells))
    while texts and not texts[-1]:
        texts.pop()
    return texts
