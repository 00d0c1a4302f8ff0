"""Reading a file in the format that its content shows, or a folder of such files."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from mbmo.errors import InputError
from mbmo.tasks.data.arff import read_arff
from mbmo.tasks.data.cells import Cells, check_size
from mbmo.tasks.data.delimited import FIRST_ROWS, Delimited
from mbmo.tasks.data.header import Hints, separator_of
from mbmo.tasks.data.source import FORMATS, as_utf8, content_of, lines_of
from mbmo.tasks.data.spelling import spelt

# Wider than the format, so that several labels, text labels or decimal commas get this format's message.
_LIBSVM_LINE = re.compile(r"[^\s,;\"]+(,\d+)*(?P<features>(\s+\w+:[^\s,;:]+(,\d+)?)*)")
_HIDDEN = re.compile(r"(^|/)[._][^=/]*($|/)")


def read_file(path: Path, hints: Hints) -> Cells | bytes:
    """A table, or the text of a LIBSVM file."""
    if path.is_dir():
        return _read_parts(path, replace(hints, min_columns=1))
    content = content_of(path)
    # A table's header may start with the same letters, but no text has a zero byte.
    if content.startswith(b"PAR1") and b"\0" in content:
        return _read_parquet(path, content)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(path, content, hints)
    content = as_utf8(path, content, hints.encoding, hints.is_earlier)
    stripped = map(str.strip, lines_of(content))
    first = list(islice((line for line in stripped if line and not line.startswith("%")), FIRST_ROWS))
    if not first:
        raise InputError(f"{path} is empty; {FORMATS}")
    if first[0].lower().startswith("@relation"):
        return read_arff(path, content)
    matches = [_LIBSVM_LINE.fullmatch(row) for line in first if (row := line.partition("#")[0].strip())]
    if sum(map(bool, matches)) > len(matches) / 2 and any(match and match["features"] for match in matches):
        return content
    file = Delimited(path, content, hints, separator_of("".join(islice(lines_of(content), FIRST_ROWS))))
    try:
        return file.read()
    except InputError:
        # R's write.table and Spark write a quote inside a cell as \", and Weka puts cells in single quotes.
        with suppress(InputError):
            if b'\\"' in content:
                return replace(file, text=content.replace(b'\\"', b'""')).read()
            if f"{file.separator}'".encode() in content:
                return replace(file, quote="'").read()
        raise


def read_table(path: Path, hints: Hints) -> Cells:
    if isinstance(cells := read_file(path, hints), bytes):
        raise InputError(f"{path} is a LIBSVM file, where a table is needed")
    return cells


def _read_parquet(path: Path, content: bytes) -> Cells:
    from pyarrow.parquet import ParquetFile

    try:
        # In nanoseconds, Spark's and Hive's timestamps would wrap around after the year 2262.
        file = ParquetFile(pa.BufferReader(content), coerce_int96_timestamp_unit="us")
        check_size(path, file.metadata.num_rows, len(file.schema_arrow))
        table = file.read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"cannot read {path} as a Parquet file: {error}") from None
    return Cells.of(
        path,
        zip(table.column_names, table.columns, strict=True),
        nominal=frozenset(field.name for field in table.schema if pa.types.is_dictionary(field.type)),
        index=frozenset(map(str, (table.schema.pandas_metadata or {}).get("index_columns", []))),
    )


def _read_workbook(path: Path, content: bytes, hints: Hints) -> Cells:
    """Read the first visible sheet that has the known column, or else any cell, as if it were a delimited file."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown = [
            s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible or hints.is_earlier
        ]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in shown or book.sheet_names]
    except CalamineError as error:
        raise InputError(f"cannot read {path} as a workbook ({error}); unpack a zip archive first") from None
    named = [sheet for sheet in sheets if any(hints.name in row for row in sheet.to_python(nrows=50))]
    sheet = max(named or sheets, key=lambda sheet: sheet.height > 0)
    check_size(path, sheet.height, sheet.width)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in [] if hints.is_earlier else sheet.merged_cell_ranges or []:
        for row in rows[top : bottom + 1] if bottom > top else []:  # a title is merged along one row
            row[left : right + 1] = rows[top][left : left + 1] * len(row[left : right + 1])
    text, indent = io.StringIO(newline=None), (sheet.start or (0, 0))[1]
    csv.writer(text, delimiter="\t").writerows(map(spelt, row[indent:]) for row in rows)
    cells = Delimited(path, text.getvalue().encode(), hints, "\t").read()
    return replace(cells, notes=(f"sheet: {sheet.name!r}", *cells.notes))


def _read_parts(folder: Path, hints: Hints) -> Cells:
    """One table from the parts that Spark, dask or pyarrow write. Folders such as year=2024 add a column."""
    if (folder / "_delta_log").exists():
        raise InputError(f"{folder} is a Delta table, whose files hold deleted rows; export it as Parquet")
    parts: list[Cells] = []
    for path in sorted(folder.rglob("*")):
        steps = path.relative_to(folder).as_posix().replace("__HIVE_DEFAULT_PARTITION__", "")
        if path.is_file() and path.stat().st_size and not _HIDDEN.search(steps):
            parts.append(part := read_table(path, hints))
            for name, value in re.findall(r"([^/=]+)=([^/]*)/", steps):
                part.columns[unquote(name)] = pa.repeat(unquote(value) or None, part.rows).cast(
                    pa.large_string()
                )
            if part.columns.keys() != parts[0].columns.keys():
                raise InputError(f"{parts[0].path} and {path} have different columns; name one file to read")
            check_size(folder, sum(each.rows for each in parts), len(part.columns))
    if not (filled := [part for part in parts if part.rows]):
        raise InputError(f"{folder} is a folder without a table's parts; {FORMATS}")
    try:
        table = pa.concat_tables([pa.table(part.columns) for part in filled], promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"the files in {folder} have columns of different types: {error}") from None
    columns = dict(zip(table.column_names, table.columns, strict=True))
    notes = (f"files: {len(parts):,}",)
    return replace(filled[0], path=folder, columns=columns, place=Cells.place, notes=notes)
