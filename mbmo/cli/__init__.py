"""The `mbmo` command: argument parsing and printing only."""

import logging
import signal
import sys
from typing import Annotated

import typer

from mbmo import __version__
from mbmo.cli.bench import bench
from mbmo.cli.models import fit, predict
from mbmo.cli.portfolio import portfolio
from mbmo.cli.printing import Messages
from mbmo.cli.report import report
from mbmo.cli.run import run
from mbmo.cli.steering import enqueue, stop
from mbmo.cli.tune import tune
from mbmo.errors import InputError, MbmoError
from mbmo_solvers.extras import MissingExtraError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (tune, run, enqueue, stop, report, fit, predict, portfolio, bench):
    app.command()(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"mbmo {__version__}")
        raise typer.Exit


@app.callback()
def about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Model-based multi-objective hyperparameter tuning."""


def main() -> None:
    if sys.platform == "win32":
        # A pipe or a file would get a code page that lacks most letters.
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    else:
        from mbmo.cli.address_space import reserve_little_if_limited

        reserve_little_if_limited()
    logging.getLogger("mbmo").addHandler(Messages())
    # A batch system's request to stop gets the same orderly end as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except (MbmoError, MissingExtraError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | MissingExtraError) else 1)
