"""Weka's ARFF format. No library with wheels reads its strings, sparse rows and instance weights."""

import re
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mbmo.errors import InputError
from mbmo.tasks.data.cells import Cells, check_size
from mbmo.tasks.data.delimited import as_columns
from mbmo.tasks.data.source import lines_of

WEIGHTS = "instance weight"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(
    rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|numeric|real|integer|string|date)(.*)"
)
_VALUE = re.compile(rf"\s*((?:\d+\s+)?(?:{_QUOTED})|[^,]*?)\s*,")
_WEIGHT = re.compile(r"[,\s]\s*\{\s*([\d.eE+-]+)\s*\}$")


def read_arff(path: Path, text: bytes) -> Cells:
    stripped = enumerate(map(str.strip, lines_of(text)), start=1)
    lines, numbers = ((n, line) for n, line in stripped if line and not line.startswith("%")), array("q")
    attributes: list[tuple[str, str, str]] = []

    def invalid(number: int, cause: str) -> InputError:
        return InputError(f"{path}, line {number} is not valid ARFF: {cause}")

    for number, line in lines:
        if match := _ATTRIBUTE.match(line):
            attributes.append((_unquoted(match[1]) or "", match[2], match[3].strip(" \t'\"")))
        elif line.lower().startswith("@data") and attributes:
            break
        elif not line.lower().startswith("@relation"):
            raise invalid(number, "an attribute must be numeric, nominal, a string or a date")
    check_size(path, text.count(b"\n"), len(attributes))
    nominal = {name: _values(kind[1:-1]) for name, kind, _ in attributes if kind.startswith("{")}
    zeros = [nominal.get(name, ["0"])[0] for name, _, _ in attributes]

    def rows() -> Iterator[list[Any]]:
        for number, line in lines:
            numbers.append(number)
            weight = _WEIGHT.search(line) if line.endswith("}") else None
            try:
                cells = _row(line[: weight.start()].rstrip(", \t") if weight else line, zeros)
            except (ValueError, IndexError):
                raise invalid(number, f"it needs a value for each of {len(zeros)} attributes") from None
            yield [*cells, weight[1] if weight else "1"]

    *texts, weights = as_columns(rows(), len(attributes) + 1)
    columns = []
    for (name, kind, form), cells in zip(attributes, texts, strict=True):
        values = _typed(cells, kind.lower(), form, nominal.get(name))
        if (row := pc.index(pc.and_(cells.is_valid(), values.is_null()), True).as_py()) >= 0:
            raise invalid(numbers[row], f"{cells[row].as_py()!r} is no value of {name!r}")
        columns.append((name, values))
    is_weighted = pc.any(pc.not_equal(weights, "1")).as_py()
    return Cells.of(
        path,
        columns + [(WEIGHTS, weights)] * bool(is_weighted),
        place=lambda row: f"line {numbers[row]}",
        is_arff=True,
        nominal=frozenset(map(str.strip, nominal)),
    )


def _row(line: str, zeros: list[str | None]) -> list[str | None]:
    if not line.startswith("{"):
        return [cell for cell, _ in zip(_values(line), zeros, strict=True)]
    cells = list(zeros)
    for entry in filter(None, _VALUE.findall(line[1:-1] + ",")):
        place, value = entry.split(maxsplit=1)
        cells[int(place)] = _unquoted(value)
    return cells


def _values(text: str) -> list[Any]:
    if not any(sign in text for sign in "'\"? \t"):  # as most rows are
        return [cell or None for cell in text.split(",")]
    cells = _VALUE.findall(text + ",") if "'" in text or '"' in text else map(str.strip, text.split(","))
    return list(map(_unquoted, cells))


def _unquoted(cell: str) -> str | None:
    if cell.startswith(("'", '"')):
        return re.sub(
            r"\\(.)", lambda match: {"n": "\n", "t": "\t", "r": "\r"}.get(match[1], match[1]), cell[1:-1]
        )
    return None if cell in ("?", "") else cell


def _typed(cells: Any, kind: str, form: str, values: list[str | None] | None) -> Any:
    """The attribute's cells, with null for any that does not fit it."""
    if values:
        return pc.if_else(pc.is_in(cells, pa.array(values, cells.type)), cells, None)
    if order := kind == "date" and re.match(r"([dM])\1?\W[dM]{1,2}\W", form):
        options = {"format": "mixed", "dayfirst": order[1] == "d", "utc": True, "errors": "coerce"}
        return pa.array(pd.to_datetime(cells.to_numpy(), **options))
    if kind in ("date", "string"):
        return cells
    is_number = pc.match_substring_regex(cells, r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)$")
    return pc.if_else(is_number, cells, None).cast(pa.float64())
