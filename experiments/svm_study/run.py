"""Tune each SVM solver on its own, with the share of rows as a parameter and on all rows.

    python -m experiments.svm_study.run --size few-cores --workers 1

Finished runs are stored and the others have journals, so the same command carries on where it was stopped.
"""

import argparse
import fcntl
import sys
from dataclasses import replace
from pathlib import Path

import mbmo
from experiments.data import data_files
from experiments.store import RunStore
from experiments.svm_study import tuning
from experiments.svm_study.design import (
    ALL_ROWS,
    CVM_STARTS_TIGHT,
    EXACT,
    EXACT_FACTOR,
    SIZES,
    SUBSAMPLED,
    Budget,
    Design,
    Entry,
    two_class_dataset,
)
from mbmo.space import Params
from mbmo.tasks.learners import SETTINGS
from mbmo.tasks.problems import problem_of
from mbmo.tasks.task import Task

RESULTS = Path(__file__).parent / "results"


def run_entry(entry: Entry, design: Design, store: RunStore, args: argparse.Namespace) -> None:
    """Within a replication all solvers get the same split."""
    if store.runs(**entry._asdict(), mode=ALL_ROWS):
        return
    earlier = forerunners(entry) if design.warm_starts else []
    for each in earlier:
        run_entry(each, design, store, args)
    problem = problem_of(two_class_dataset(entry.dataset), entry.replication, split_version=1)  # 2:1:1
    journals = args.journals / args.size
    journals.mkdir(parents=True, exist_ok=True)

    def journal(of: Entry, mode: str) -> Path:
        return journals / f"{of.dataset}-{of.replication}-{of.solver}-{mode}.jsonl"

    def tune(mode: str, budget: Budget, first: list[Params], sources: list[Path]) -> dict:
        task = Task(
            problem, [entry.solver], seed=entry.replication, subsample=mode == SUBSAMPLED, preparing=False
        )
        if design.warm_starts and entry.solver == EXACT and entry.replication == 1:
            budget = replace(
                budget, evaluations=EXACT_FACTOR * budget.evaluations, seconds=EXACT_FACTOR * budget.seconds
            )
        sources = [path for path in sources if path.exists()]  # the results may be from another machine
        workers = args.scheduler or args.workers
        refine = (
            bool(first) and entry.replication == 1 and entry.solver != "libsvm" and not starts_tight(entry)
        )
        return tuning.summary(
            tuning.tuned(task, design, budget, journal(entry, mode), workers, first, sources, refine), task
        )

    with journal(entry, "").with_suffix(".turn").open("w") as turn:
        fcntl.lockf(
            turn, fcntl.LOCK_EX
        )  # several parts may need this entry: one runs it, and the others wait
        key, sources = entry._asdict(), [journal(each, SUBSAMPLED) for each in earlier]
        store.measured(key | {"mode": SUBSAMPLED}, tune, SUBSAMPLED, design.subsampled, [], sources)
        first, sources = [], []
        if design.warm_starts:
            first = first_on_all_rows(entry, store)
            sources = [journal(each, ALL_ROWS) for each in earlier if each.solver == entry.solver]
            sources.append(journal(entry, SUBSAMPLED))
        store.measured(
            key | {"mode": ALL_ROWS}, tune, ALL_ROWS, design.all_rows[entry.dataset], first, sources
        )


def forerunners(entry: Entry) -> list[Entry]:
    """The same solver's last replication, and the exact solver on the same split."""
    last = [entry._replace(replication=entry.replication - 1)] if entry.replication > 1 else []
    return last + ([entry._replace(solver=EXACT)] if entry.solver != EXACT else [])


def starts_tight(entry: Entry) -> bool:
    return entry.solver == "cvm" and entry.dataset in CVM_STARTS_TIGHT


def first_on_all_rows(entry: Entry, store: RunStore) -> list[Params]:
    """LIBSVM solves the same problem as the exact solver, and takes its front. The others take their last one."""

    def front(of: Entry) -> list[Params]:
        return [point for run in store.runs(**of._asdict(), mode=ALL_ROWS) for point in run["front"]]

    exact = front(entry._replace(solver=EXACT))
    if entry.solver == "libsvm" and exact:  # on a large data set, it may finish only its first fit
        start = tuning.lowest_c(exact, tuning.NEARLY_BEST)
        return [start, *(params for params in tuning.accurate_first(exact) if params != start)]
    if own := tuning.accurate_first(front(entry._replace(replication=entry.replication - 1))):
        first = own[:1] + own[:0:-2]  # then every other point, and the quick ones first
    else:
        first = tuning.starts(entry.solver, exact) if exact else []
    if starts_tight(entry) and exact:
        start = tuning.lowest_c(exact, tuning.GOOD)
        tightest = SETTINGS["ball_tol"].parameter.low
        first.insert(0, {"C": start["C"], "gamma": start["gamma"], "ball_tol": tightest})
    return first


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", choices=SIZES, default="published")
    parser.add_argument("--datasets", type=lambda names: names.split(","), metavar="A,B", help="only these")
    parser.add_argument("--replications", type=int)
    parser.add_argument("--journals", type=Path, default=Path("run/svm-study"))
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--part", type=int, nargs=2, metavar=("K", "N"), default=(1, 1), help="the Kth of N")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=int, help="local processes of each run; by default, all cores")
    where.add_argument("--scheduler", metavar="ADDRESS", help="use this dask scheduler's workers")
    args = parser.parse_args()
    if unknown := set(args.datasets or ()) - set(SIZES[args.size].all_rows):
        parser.error(f"--size {args.size} does not have {', '.join(sorted(unknown))}")
    return args


def main() -> None:
    args = arguments()
    design = replace(SIZES[args.size], replications=args.replications or SIZES[args.size].replications)
    entries = [entry for entry in design.entries() if entry.dataset in (args.datasets or design.all_rows)]
    for name in {entry.dataset for entry in entries}:  # before hours have been spent
        data_files(f"svm/{name}")
    k, parts = args.part
    for entry in entries[k - 1 :: parts]:
        run_entry(entry, design, RunStore(args.results / f"{args.size}.jsonl"), args)


if __name__ == "__main__":
    try:
        main()
    except mbmo.MbmoError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("stopped; run the same command to carry on")
