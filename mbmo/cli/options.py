"""Options that several commands share."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mbmo.errors import InputError, require

if TYPE_CHECKING:
    from mbmo.tuning import Plan

OUT_NEEDED = "give --out DIR, the folder for the results"

OutOption = Annotated[Path | None, Option(help="The folder for the results. A study in it is resumed.")]
BudgetOption = Annotated[
    int | None, Option(help="Evaluations in all.", show_default="100, if there is no time budget")
]
TimeBudgetOption = Annotated[float | None, Option(metavar="SECONDS", help="Tuning time in all.")]
TrialMemoryOption = Annotated[float | None, Option(metavar="BYTES", help="Stop larger trials, as in 4e9.")]
MethodOption = Annotated[str, Option(help="ehvi, parego, sms-ego, eps-ego, mspot or random.")]
BatchSizeOption = Annotated[int | None, Option(help="Propose and await this many trials at a time.")]
SeedOption = Annotated[int, Option(min=0, max=2**32 - 1, help="For all of mbmo's random choices.")]
PatienceOption = Annotated[
    int | None, Option(metavar="TRIALS", help="Stop when so many trials have not improved the front.")
]
RemeasureOption = Annotated[bool, Option(help="Spend the last of the budget on measuring the front again.")]
WorkersOption = Annotated[int | None, Option(help="Local processes.", show_default="the available cores")]
SchedulerOption = Annotated[str | None, Option(metavar="ADDRESS", help="Use this dask scheduler's workers.")]
ClusterOption = Annotated[Path | None, Option(metavar="PROFILE", help="Start workers as batch jobs.")]
EncodingOption = Annotated[
    str | None,
    Option(help="The encoding of a text file that is not in Unicode or Windows-1252, such as cp1251."),
]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]
FolderArgument = Annotated[Path, Argument(metavar="DIR", help="The --out folder of mbmo tune.")]


def trial_timeout(default: str) -> Any:
    return Option(metavar="SECONDS", help="Stop longer trials.", show_default=default)


def chosen_workers(
    workers: int | None,
    scheduler: str | None,
    cluster: Path | None,
    out: Path | None,
    plan: "Plan | None" = None,
    gpus: str | None = None,
    threads: int | None = None,
) -> Any:
    """The library's `workers` argument. Without a plan, the default is left to the library."""
    from mbmo.workers import Cluster, LocalWorkers, as_workers

    if sum(option is not None for option in (workers, scheduler, cluster)) > 1:
        raise InputError("give only one of --workers, --scheduler and --cluster")
    if gpus is not None and (scheduler is not None or cluster):
        raise InputError("--gpus is for local workers; a cluster's profile asks for its own")
    if cluster:
        if threads is not None:
            raise InputError("--threads does not go with --cluster, whose profile sets the cores")
        return Cluster(cluster, out / "jobs") if out else Cluster(cluster)
    if gpus is not None:
        require(
            re.fullmatch(r"\d+( *[,+] *\d+)*", gpus), "gpus", "devices' numbers, as in 0,1 or 0+1,2+3", gpus
        )
        pool: Any = LocalWorkers(
            workers, gpus=[list(map(int, group.split("+"))) for group in gpus.split(",")]
        )
    else:
        given = next(
            (each for each in (scheduler, workers) if each is not None), plan and plan.default_workers
        )
        pool = None if given is None else as_workers(given)
    return pool if threads is None else replace(pool, threads=threads)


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
