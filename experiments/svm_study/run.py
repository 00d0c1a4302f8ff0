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
from experiments.svm_study.design import ALL_ROWS, SIZES, SUBSAMPLED, Design, Entry, two_class_dataset
from mbmo.tasks.problems import problem_of
from mbmo.tasks.task import Task

RESULTS = Path(__file__).parent / "results"


def run_entry(entry: Entry, design: Design, store: RunStore, args: argparse.Namespace) -> None:
    """Within a replication all solvers get the same split, and the same pilot."""
    name, seed, solver = entry
    if store.runs(**entry._asdict(), mode=ALL_ROWS):
        return
    problem = problem_of(two_class_dataset(name), seed, split_version=1)  # 2:1:1, as in the study
    journals, workers = args.journals / args.size, args.scheduler or args.workers
    journals.mkdir(parents=True, exist_ok=True)

    def task_of(solver: str, mode: str) -> Task:
        return Task(problem, [solver], seed=seed, subsample=mode == SUBSAMPLED, preparing=False)

    def tune(mode, budget, initial):
        task, journal = task_of(solver, mode), journals / f"{name}-{seed}-{solver}-{mode}.jsonl"
        arguments = budget, design.batch_size, initial, journal, seed, workers
        study = tuning.tuned(tuning.Validation(task), task.space, *arguments)
        store.measured(entry._asdict() | {"mode": mode}, tuning.summary, study, task)
        return study

    if not design.pilot:
        tune(SUBSAMPLED, design.subsampled, None)
        tune(ALL_ROWS, design.all_rows[name], None)
        return
    exact, journal = task_of("smo", SUBSAMPLED), journals / f"{name}-{seed}-pilot.jsonl"
    with journal.with_suffix(".turn").open("w") as turn:
        fcntl.lockf(turn, fcntl.LOCK_EX)  # one part runs the pilot, and the others wait for it
        key = {"dataset": name, "replication": seed, "mode": "pilot"}
        chosen = store.measured(key, tuning.pilot, exact, design.pilot, journal, workers)
    usual = tuning.usual_settings(solver, {"C": chosen["C"], "gamma": chosen["gamma"]})
    samples = [usual | {"share": rows / exact.rows} for rows in tuning.FIRST_ROWS]
    subsampled = tune(SUBSAMPLED, design.subsampled, samples)
    tune(ALL_ROWS, design.all_rows[name], [usual, *tuning.carried_over(subsampled)])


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
