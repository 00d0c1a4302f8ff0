"""Writing results."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mbmo.errors import RunError

if TYPE_CHECKING:
    import pandas as pd


def write_whole(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that a full disk or a kill leaves the old one."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from None


def as_csv(table: "pd.DataFrame") -> str:
    """The table as CSV, with an apostrophe before any text that a spreadsheet would take for a formula."""

    def as_text(cell: Any) -> Any:
        risky = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r"
        return f"'{cell}" if risky else cell

    texts = table.select_dtypes(exclude="number")
    safe = table.copy()
    safe[texts.columns] = texts.map(as_text)
    return str(safe.rename(columns=as_text).to_csv(index=False, lineterminator="\n"))
