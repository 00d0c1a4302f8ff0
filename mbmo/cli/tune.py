"""`mbmo tune`. The engine is imported inside the command, so that `--help` answers at once."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mbmo.cli import options, start_up
from mbmo.cli.options import chosen_workers, named_as_options
from mbmo.errors import InputError

DEMO_SECONDS = 15 if sys.platform == "linux" else 45  # elsewhere, workers must first load their libraries


def tune(
    data: Annotated[
        Path | None, Argument(help="A table (CSV, Excel, Parquet, ARFF) or a LIBSVM file.")
    ] = None,
    out: options.OutOption = None,
    demo: Annotated[bool, Option("--demo", help="Tune on scikit-learn's handwritten digits.")] = False,
    test: Annotated[Path | None, Option(help="A test file, instead of a quarter of DATA.")] = None,
    target: Annotated[str | None, Option(help="The column to predict, in a table with a header.")] = None,
    groups: Annotated[
        str | None, Option(help="A column whose equal values stay on one side of a split.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(help="Columns that are not features, with commas between.")
    ] = None,
    categories: Annotated[
        list[str] | None, Option(help="Columns that are categories although they hold numbers.")
    ] = None,
    split_by_time: Annotated[
        str | None, Option(metavar="COLUMN", help="Validate and test on the latest rows.")
    ] = None,
    task: Annotated[
        str | None, Option(help="classification or regression.", show_default="told from the target")
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="How much each row counts, in training and in the score.")
    ] = None,
    columns: Annotated[
        Path | None, Option(metavar="FILE", help="How to read the columns: an edited DIR/columns.toml.")
    ] = None,
    encoding: options.EncodingOption = None,
    solvers: Annotated[
        str | None,
        Option(
            help="Among boosting, forest, linear, mlp, klr and svm; or single SVMs, such as smo or cells.",
            show_default="all",
        ),
    ] = None,
    metric: Annotated[
        str | None,
        Option(
            help="error, balanced-error, f1, log-loss, auc or average-precision; rmse, mae or r2.",
            show_default="error, or rmse",
        ),
    ] = None,
    cost: Annotated[str, Option(help="train-time, predict-time or size.")] = "train-time",
    warm_start: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Start from what an earlier run has found.")
    ] = None,
    budget: options.BudgetOption = None,
    time_budget: options.TimeBudgetOption = None,
    trial_timeout: Annotated[float | None, options.trial_timeout("a limit for each trial")] = None,
    trial_memory: options.TrialMemoryOption = None,
    method: options.MethodOption = "ehvi",
    batch_size: options.BatchSizeOption = None,
    seed: options.SeedOption = 0,
    patience: options.PatienceOption = None,
    remeasure: options.RemeasureOption = True,
    workers: options.WorkersOption = None,
    scheduler: options.SchedulerOption = None,
    cluster: options.ClusterOption = None,
    json: options.JsonOption = False,
) -> None:
    """Find the trade-off between a model's error and its cost, over all learners."""
    if demo == (data is not None):
        raise InputError("give either a data file or --demo")
    if not demo and out is None:
        raise InputError(options.OUT_NEEDED)
    if demo and (
        test or target or groups or drop or categories or split_by_time or task or weights or columns
    ):
        raise InputError("the options about a file's rows and columns are for a data file, not for --demo")

    is_fresh = start_up.begin()

    from mbmo.cli.search import check_out, searching, stopping
    from mbmo.cli.task_front import print_task_front
    from mbmo.methods import as_method
    from mbmo.study import load
    from mbmo.tasks.costs import named_cost
    from mbmo.tasks.data.declarations import read_toml
    from mbmo.tasks.folder import TaskFolder
    from mbmo.tasks.learners import named_learners
    from mbmo.tasks.metrics import named_metric
    from mbmo.tasks.origin import Origin
    from mbmo.tasks.resuming import Request, open_study, read_for
    from mbmo.tasks.search import run_task, task_of
    from mbmo.tuning import Plan

    if out:
        check_out(out, data, test)
    if demo and budget is None and time_budget is None:
        time_budget = DEMO_SECONDS
    with named_as_options():  # before the data, which may take a while to read
        plan = Plan(
            budget, time_budget, trial_timeout, trial_memory, batch_size, remeasure, stopping(patience)
        )
        names = None if solvers is None else solvers.split(",")
        if names is not None:
            named_learners(names)
        as_method(method)
        earlier = [load(path) for path in warm_start or []]
        request = Request(
            names, metric and named_metric(metric).name, named_cost(cost), seed, method, earlier
        )
        pool = chosen_workers(workers, scheduler, cluster, out, plan)
    if is_fresh:
        start_up.share_imports(pool)

    files = str(data) if data else None, str(test) if test else None
    origin = Origin(*files, target, groups, _names(drop), _names(categories), split_by_time, task, weights)
    origin = replace(origin, encoding=encoding, schema=read_toml(columns) if columns else None)
    dataset = read_for(out, origin)
    print(dataset.describe(), file=sys.stderr)
    with named_as_options():
        study = open_study(request, dataset, origin, out)
    print(task_of(study).split.describe(), file=sys.stderr)
    advice = "no trial gave a result; try a larger --time-budget or --trial-timeout"
    with searching(study, TaskFolder(study, out) if out else None, json, advice):
        run_task(study, plan, workers=pool, progress=True, folder=out)
        print_task_front(study, task_of(study), out, json)


def _names(lists: list[str] | None) -> tuple[str, ...]:
    return tuple(name for names in lists or [] for name in names.split(","))
