"""A file's format, as its content shows it."""

import re
from itertools import islice
from pathlib import Path

from mbmo.errors import InputError
from mbmo.tasks.data.cells import Cells
from mbmo.tasks.data.declared import read_arff, read_parquet
from mbmo.tasks.data.delimited import read_delimited
from mbmo.tasks.data.source import FORMATS, lines_of, opened

FIRST_LINES = 200
# Wider than the format, so that several labels, text labels or decimal commas get this format's message.
_LIBSVM_LINE = re.compile(r"[^\s,;\"]+(,\d+)*(?P<features>(\s+\w+:[^\s,;:]+(,\d+)?)*)")


def format_of(path: Path) -> str:
    with opened(path) as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return "Parquet"
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is a zip archive or a spreadsheet; mbmo reads {FORMATS}")
    texts = (line.strip() for line in lines_of(path))
    first = list(islice((text for text in texts if text and not text.startswith("%")), FIRST_LINES))
    if not first:
        raise InputError(f"{path} is empty; mbmo reads {FORMATS}")
    if first[0].lower().startswith("@relation"):
        return "ARFF"
    return "LIBSVM" if _is_libsvm(first) else "delimited"


def read_cells(path: Path, known_name: str | None, least_columns: int = 2) -> Cells:
    """`known_name` is that of a column, and shows which row is the header."""
    reader = {"ARFF": read_arff, "Parquet": read_parquet}.get(format_of(path))
    return reader(path) if reader else read_delimited(path, known_name, least_columns)


def without_comment(line: str) -> str:
    return line.partition("#")[0].strip()


def _is_libsvm(first_lines: list[str]) -> bool:
    matches = [_LIBSVM_LINE.fullmatch(text) for line in first_lines if (text := without_comment(line))]
    fitting = [match for match in matches if match]
    return len(fitting) > len(matches) / 2 and any(match["features"] for match in fitting)
