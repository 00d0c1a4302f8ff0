"""Options that several commands share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Option

from mbmo.errors import InputError

WorkersOption = Annotated[int | None, Option(help="Local processes.", show_default="the available cores")]
SchedulerOption = Annotated[str | None, Option(metavar="ADDRESS", help="Use this dask scheduler's workers.")]


def chosen_workers(workers: int | None, scheduler: str | None) -> int | str | None:
    if workers is not None and scheduler is not None:
        raise InputError("give either --workers or --scheduler")
    return workers if scheduler is None else scheduler


@contextmanager
def named_as_options() -> Iterator[None]:
    """Turn the library's "time_budget must be …" into "--time-budget must be …"."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"^\w+(?= must)", lambda name: f"--{name[0].replace('_', '-')}", str(error))
        raise InputError(message) from None
