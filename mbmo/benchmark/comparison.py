"""The whole comparison: many runs on workers, each stored as it ends."""

import json
import logging
import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import asdict, astuple, dataclass
from itertools import product
from pathlib import Path
from time import sleep
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import track

from mbmo.arrays import Array
from mbmo.benchmark import statistics
from mbmo.benchmark.charts import box_plots
from mbmo.benchmark.problems import PROBLEMS
from mbmo.benchmark.protocol import BASELINES, BATCH_SIZES, OPTIMIZERS, VARIANTS, Run
from mbmo.errors import InputError, RunError, listing, require, require_count
from mbmo.files import write_whole
from mbmo.report.pictures import save_picture
from mbmo.trials import Outcome, State
from mbmo.trials.trials import MAX_ATTEMPTS
from mbmo.workers import Limits, Workers, as_workers, available_cores
from mbmo_solvers.extras import require_extras

METHODS = (*VARIANTS, *BASELINES)


@dataclass(frozen=True)
class Comparison:
    """The tables that `bench` returns.

    Attributes
    ----------
    indicators : DataFrame
        A row per run.
    medians : DataFrame
        A row per problem, method and batch size.
    tests : DataFrame
        The Wilcoxon tests against the baselines, and against batches of one.
    """

    indicators: pd.DataFrame
    medians: pd.DataFrame
    tests: pd.DataFrame


def bench(
    out: str | os.PathLike[str],
    *,
    problems: Sequence[str] = tuple(PROBLEMS),
    methods: Sequence[str] = METHODS,
    points: Sequence[int] = BATCH_SIZES,
    replications: int = 20,
    optimizer: str = "fast",
    workers: Any = None,
    part: tuple[int, int] | None = None,
    progress: bool = False,
) -> Comparison | None:
    """Compare the search methods on test problems, and write tables and box plots.

    Each run has 40 evaluations per parameter. The first 4 per parameter are a design that all methods share.
    It needs the extras `pymoo` and `pictures`.

    Parameters
    ----------
    out : str or path-like
        The folder for the results. Runs that are in it already are not repeated.
    problems : sequence of str, default=all
        Among `"gomop22"`, `"gomop25"`, `"gomop52"`, `"gomop55"`, `"zdt1"`, `"zdt2"`, `"zdt3"`, `"dtlz2_52"` and
        `"dtlz2_55"`.
    methods : sequence of str, default=all
        Among `"ehvi"`, `"parego-ei"`, `"parego-lcb"`, `"mspot-mean"`, `"mspot-lcb"`, `"mspot-ei"`, `"sms-ego"`,
        `"eps-ego"`, and the baselines `"random"` and `"nsga2"`.
    points : sequence of int, default=(1, 4)
        The batch sizes to run each method with. The baselines have none.
    replications : int, default=20
        The number of runs of each method and batch size on each problem.
    optimizer : {"fast", "published"}, default="fast"
        The infill optimiser. `"fast"` is `BulkSearch`. `"published"` is `FocusSearch`, or `NSGA2` for MSPOT.
    workers : int or workers, default=None
        Where the runs take place, as for `tune`. By default, in a process on each available core.
    part : (int, int), default=None
        `(k, n)` does only the kth of n parts of the runs, as in a job array. When all parts are done, call
        `bench` without `part` to get the tables.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    Comparison or None
        None with `part`. Otherwise it holds three data frames, which are also written as CSV files.
        `indicators` has each run's hypervolume, R2 and epsilon indicator, where lower is better. `medians` has
        their medians, and `tests` has Wilcoxon tests against the baselines and against batches of one.

    Examples
    --------
    ```python
    result = mbmo.bench("bench", problems=["zdt1"], methods=["ehvi", "random"], replications=5)
    print(result.medians)
    ```
    """
    for name, given, known in (("problems", problems, PROBLEMS), ("methods", methods, METHODS)):
        require(given and set(given) <= set(known), name, f"among {listing(known)}", given)
    require(optimizer in OPTIMIZERS, "optimizer", f"one of {listing(OPTIMIZERS)}", optimizer)
    require_count("replications", replications)
    require(points, "points", "a list of batch sizes", points)
    for size in points:
        require_count("points", size)
    k, parts = part or (1, 1)
    require(1 <= k <= parts, "part", "a number from 1 to the number of parts, and that number", part)
    require_extras("the benchmark", "pymoo", "pictures")
    workers = as_workers(available_cores() if workers is None else workers)

    folder = Path(out)
    try:
        (folder / "runs").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    paths = {}
    for replication, problem, method, size in product(range(replications), problems, methods, points):
        run = Run(problem, method, 1 if method in BASELINES else size, replication, optimizer)
        paths[run] = folder / "runs" / f"{'-'.join(map(str, astuple(run)))}.json"

    # By a hash, so that the slow runs are dealt out evenly.
    own = [run for run in paths if crc32(repr(run).encode()) % parts == k - 1]
    missing = [run for run in own if not paths[run].exists()]
    results = _fronts(missing, workers)
    for run, front in track(
        results, "runs", len(missing), console=Console(stderr=True), disable=not progress
    ):
        write_whole(paths[run], json.dumps(front).encode())
    if part:
        return None
    return _summarise({run: np.array(json.loads(path.read_text())) for run, path in paths.items()}, folder)


def _fronts(runs: Sequence[Run], workers: Workers) -> Iterator[tuple[Run, Any]]:
    """Each run with its front, in the order in which the runs end."""
    waiting, losses = deque(runs), Counter[Run]()
    running: dict[Future[Outcome], Run] = {}
    with workers.start(_front) as pool:
        while waiting or running:
            if hasattr(pool, "expect"):  # so that an adaptive cluster starts workers
                pool.expect(len(waiting) + len(running))
            for _ in range(min(len(waiting), len(pool.slots()) - len(running))):
                run = waiting.popleft()
                running[pool.submit(asdict(run), Limits())] = run
            if not running:  # no worker has joined yet
                sleep(1)
            for future in wait(running, 1, FIRST_COMPLETED).done:
                run, outcome = running.pop(future), future.result()
                losses[run] += outcome.state == State.LOST
                if outcome.state == State.LOST and losses[run] < MAX_ATTEMPTS:
                    waiting.append(run)
                elif outcome.state == State.OK:
                    yield run, outcome.returned
                else:
                    raise RunError(f"{run} failed: {outcome.message}")


def _front(fields: dict[str, Any]) -> Array:
    return Run(**fields).front()


def _summarise(fronts: dict[Run, Array], folder: Path) -> Comparison:
    table = statistics.indicators(fronts)
    groups = table.groupby(["problem", "method", "points"], sort=False, as_index=False)
    comparison = Comparison(table, groups[list(statistics.INDICATORS)].median(), statistics.tests(table))
    for name, frame in vars(comparison).items():
        frame.to_csv(folder / f"{name}.csv", index=False, float_format="%.5g")
    try:
        for indicator in statistics.INDICATORS:
            save_picture(box_plots(table, indicator), folder / f"{indicator}.png", png_scale=1.5)
    except RunError as error:
        logging.getLogger("mbmo").error("the tables are written, but not the box plots: %s", error)
    return comparison
