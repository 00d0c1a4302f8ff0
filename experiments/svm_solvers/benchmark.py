"""Time the SVM solvers and their peers (Linux). Run it again to resume; report.py prints tables.

python -m experiments.svm_solvers.benchmark
"""

import argparse
import ctypes
import multiprocessing
import resource
import signal
import statistics
import sys
import time
import warnings
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path
from typing import Any

import psutil
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

from experiments.store import RunStore
from experiments.svm_solvers.contenders import PREFER_FLOAT32, build, warm_up
from experiments.svm_solvers.data import Sample, sample
from experiments.svm_solvers.plan import Run, runs

RESULTS = Path(__file__).parent / "results.jsonl"
REPEAT_BELOW = 1.5  # seconds; a fit that has no seeds to take a median over is then timed three times


def measure(run: Run, data: Sample) -> dict[str, Any]:
    X, y, test_X, test_y = data
    if run.contender in PREFER_FLOAT32:
        X, test_X = X.astype("float32"), test_X.astype("float32")
    if run.part == "classes":
        test_X, test_y = test_X[:2000], test_y[:2000]
    warm_up(run.contender)
    model = build(run.contender, run.case.C, run.case.gamma, **run.settings)
    resident = psutil.Process().memory_info().rss

    def timed(method: Any, *arguments: Any) -> float:
        clock = time.perf_counter if run.part == "threads" else time.process_time
        start = clock()
        method(*arguments)
        return clock() - start

    signal.setitimer(signal.ITIMER_PROF, run.cap)  # in CPU seconds
    seconds = [timed(model.fit, X, y)]
    signal.setitimer(signal.ITIMER_PROF, 0)
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if seconds[0] < REPEAT_BELOW and "seed" not in run.settings:
        seconds += [timed(model.fit, X, y) for _ in range(2)]
    predictions = []
    predict_seconds = timed(lambda: predictions.append(model.predict(test_X)))
    return {
        "seconds": statistics.median(seconds),
        "predict_seconds": predict_seconds,
        "error": root_mean_squared_error(test_y, predictions[0])
        if run.part == "regression"
        else float((predictions[0] != test_y).mean()),
        "megabytes": max(peak - resident, 0) >> 20,
        "capped": False,
    }


def measure_in_child(run: Run) -> dict[str, Any]:
    """A process of its own has its own peak of memory, and can be stopped inside native code."""
    data = sample(run.case.data, run.case.rows)
    ctypes.CDLL(None).malloc_trim(0)  # Else the child would reuse freed memory unnoticed.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        start = time.monotonic()
        try:
            return child.submit(measure, run, data).result()
        except BrokenProcessPool:
            if time.monotonic() - start < run.cap:  # a crash, not the alarm
                raise
            return {"seconds": run.cap, "capped": True}


def was_too_slow(run: Run, store: RunStore) -> bool:
    """In the poker picture, a solver that has broken the cap gets no more rows."""
    return run.part == "poker" and bool(store.runs(part="poker", contender=run.contender, capped=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=RESULTS, help="delete lines from it to time them again")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no run after this long")
    parser.add_argument("--parts", nargs="+", choices=sorted({run.part for run in runs()}), help="only these")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    threadpool_limits(1)
    warnings.simplefilter("ignore")  # LinearSVC often stops at its iteration cap.
    store = RunStore(options.out)
    planned = [run for run in runs() if not options.parts or run.part in options.parts]
    for name in {run.contender for run in planned}:
        warm_up(name)

    for run in planned:
        if store.runs(**run.key) or was_too_slow(run, store):
            continue
        if time.monotonic() > deadline:
            sys.exit("Out of time. Run the same command again to go on.")
        store.measured(run.key, measure_in_child, run)


if __name__ == "__main__":
    main()
