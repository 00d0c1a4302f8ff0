"""ARFF and Parquet, the formats that declare their columns."""

import re
import shutil
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from mbmo.errors import InputError
from mbmo.tasks.data.cells import Cells, Row
from mbmo.tasks.data.source import lines_of, opened

_ATTRIBUTE = r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
_INTEGER_OR_DATE = re.compile(_ATTRIBUTE + r"(?:integer|date)\b.*")


def read_arff(path: Path) -> Cells:
    # liac-arff, as scikit-learn ships it. SciPy's reader takes no strings, accents or sparse rows.
    from sklearn.externals import _arff

    line = 0

    def lines() -> Iterator[str]:
        nonlocal line
        for text in lines_of(path):
            line += 1
            # The reader refuses dates, and would cut off the fractions that Weka allows in integer columns.
            yield _INTEGER_OR_DATE.sub(r"\1string", text).strip().replace("\t", " ")

    try:
        content = _arff.load(lines(), return_type=_arff.DENSE_GEN)
        names = [name for name, _ in content["attributes"]]
        nominal = frozenset(name.strip() for name, kind in content["attributes"] if isinstance(kind, list))
        rows = ((line, ["" if cell is None else str(cell) for cell in cells]) for cells in content["data"])
        height = sum(not text.startswith(("@", "%", "\n")) for text in lines_of(path))
        return Cells.of(path, names, rows, height, nominal=nominal, last_is_target=True)
    except InputError:
        raise
    except (_arff.ArffException, ValueError) as error:
        cause = re.sub(r",? (at|in) line -?\d+", "", str(error))[:200]
        raise InputError(f"{path}, line {line} is not valid ARFF: {cause}") from None


def read_parquet(path: Path) -> Cells:
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with TemporaryDirectory() as folder, duckdb.connect(config={**offline, "threads": 1}) as database:
        # DuckDB would take the user's file name for a pattern, and cannot decompress a whole file.
        copy = Path(folder, "table.parquet")
        with opened(path) as source, copy.open("wb") as sink:
            shutil.copyfileobj(source, sink)
        try:
            database.execute("SET enable_progress_bar = false")  # it would print to standard output
            table = "read_parquet(?, hive_partitioning = false)"
            [(height,)] = database.execute(f"SELECT count(*) FROM {table}", [str(copy)]).fetchall()
            result = database.execute(f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM {table}", [str(copy)])
            names = [column[0] for column in result.description]
            batches = iter(lambda: result.fetchmany(1000), [])
            rows: Iterator[Row] = enumerate(chain.from_iterable(batches), start=1)
            return Cells.of(path, names, rows, height, counted_in="row")
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].replace(str(copy), path.name)
            raise InputError(f"cannot read {path} as a Parquet file: {cause}") from None
