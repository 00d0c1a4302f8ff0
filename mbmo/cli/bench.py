"""`mbmo bench`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mbmo.cli.options import SchedulerOption, WorkersOption, chosen_workers, named_as_options
from mbmo.cli.printing import print_table


def bench(
    out: Annotated[Path, Option(help="The folder for the results. Runs in it are not repeated.")] = Path(
        "bench"
    ),
    problems: Annotated[str | None, Option(help="Such as zdt1,gomop22.", show_default="all nine")] = None,
    methods: Annotated[str | None, Option(help="Such as ehvi,parego-ei,nsga2.", show_default="all")] = None,
    points: Annotated[
        list[int] | None, Option(help="A batch size; may be repeated.", show_default="1 and 4")
    ] = None,
    replications: Annotated[int, Option(help="Runs of each method on each problem.")] = 20,
    optimizer: Annotated[str, Option(help="The infill optimiser: fast or published.")] = "fast",
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Compare the methods on the GOMOP, ZDT and DTLZ problems."""
    from mbmo.benchmark import comparison

    lists = {"problems": problems, "methods": methods}
    subset: dict[str, Any] = {
        name: text.lower().replace(",", " ").split() for name, text in lists.items() if text
    }
    if points:
        subset["points"] = points
    with named_as_options():
        pool = chosen_workers(workers, scheduler)
        result = comparison.bench(
            out, **subset, replications=replications, optimizer=optimizer, workers=pool, progress=True
        )

    medians = result.medians.pivot_table("hypervolume", ["method", "points"], "problem", sort=False)
    print("Median hypervolume that a run lacks against all runs together")
    rows = [[method, str(size), *map("{:.4f}".format, row)] for (method, size), row in medians.iterrows()]
    print_table(["method", "points", *medians.columns], rows, text_columns=["method"])
    print(f"All indicators, the tests and box plots are in {out}.")
