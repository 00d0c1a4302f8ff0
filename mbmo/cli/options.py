"""Options that several commands share."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mbmo.errors import InputError

WorkersOption = Annotated[int | None, Option(help="Local processes.", show_default="the available cores")]
SchedulerOption = Annotated[str | None, Option(metavar="ADDRESS", help="Use this dask scheduler's workers.")]
ClusterOption = Annotated[Path | None, Option(metavar="PROFILE", help="Start workers as batch jobs.")]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]
FolderArgument = Annotated[Path, Argument(metavar="DIR", help="The --out folder of mbmo tune.")]


def chosen_workers(workers: int | None, scheduler: str | None, cluster: Path | None, out: Path | None) -> Any:
    """The library's `workers` argument."""
    from mbmo.workers import Cluster

    if sum(option is not None for option in (workers, scheduler, cluster)) > 1:
        raise InputError("give only one of --workers, --scheduler and --cluster")
    if cluster:
        return Cluster(cluster, out / "jobs") if out else Cluster(cluster)
    return workers if scheduler is None else scheduler


def protect(inputs: Iterable[Path | str | None], *outputs: Path) -> None:
    """Refuse to write over a file that the command reads."""
    for output in outputs:
        if any(path and Path(path).resolve() == output.resolve() for path in inputs):
            raise InputError(f"{output} is an input, and would be overwritten; choose another --out")


@contextmanager
def named_as_options() -> Iterator[None]:
    """Turn the library's "time_budget must be …" into "--time-budget must be …"."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"^\w+(?= must)", lambda name: f"--{name[0].replace('_', '-')}", str(error))
        raise InputError(message) from None
