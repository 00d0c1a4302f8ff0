"""Results on standard output, and messages on standard error."""

import json
import logging
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a live progress bar replaces it to print above itself.
        print(self.format(record), file=sys.stderr)


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2), flush=True)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: Sequence[str] = ()
) -> None:
    """Print a table, with numbers set to the right. Only the last column wraps, and only in a terminal."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(
            Text(header),
            justify="left" if header in text_columns else "right",
            no_wrap=header != headers[-1],
            overflow="fold",
        )
    for row in rows:
        table.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)
