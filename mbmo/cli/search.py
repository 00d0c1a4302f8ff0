"""What `mbmo tune` and `mbmo run` do alike: checking the options of a search, running it, and ending."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path

import typer

from mbmo.cli.options import protect
from mbmo.errors import InputError, RunError
from mbmo.folder import FILES, REPORT, Folder
from mbmo.study import Study
from mbmo.tuning import INTERRUPTED, StopWhenStalled
from mbmo.tuning.plan import Callback

EXIT_INTERRUPTED = 130


def check_out(out: Path, *inputs: Path | None) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"--out must be a folder; {out} is a file")
    protect(inputs, *(out / name for name in FILES))


def stopping(patience: int | None) -> list[Callback]:
    return [] if patience is None else [StopWhenStalled(patience)]


@contextmanager
def searching(study: Study, folder: Folder | None, as_json: bool, advice: str) -> Iterator[None]:
    """The context of a search. It writes the folder however the block ends.

    Writing comes last, so that a failure there hides no result. `advice` is the error for a run that ends with an
    empty front.
    """
    if isinstance(sys.stdout, TextIOWrapper):  # a name that the locale lacks must not hide the front
        sys.stdout.reconfigure(errors="backslashreplace")
    if folder and study.trials:
        print(f"resuming {folder.path} after {len(study.trials)} trials", file=sys.stderr)
    with study.exclusive():
        try:
            yield
        finally:
            if folder and study.trials:
                folder.write()
    if folder and not as_json:
        print(f"Open {folder.path / REPORT}. To carry on, run the command again with a larger budget.")
    if study.stop_reason == INTERRUPTED:
        raise typer.Exit(EXIT_INTERRUPTED)
    if not study.front:
        raise RunError(advice)
