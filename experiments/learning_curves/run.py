"""Run tuners on trainings with a simulated clock. Runs that are on file are skipped.

python -m experiments.learning_curves.run --tuners mbmo-error mbmo-front --seeds 5
"""

import argparse
import math
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

from threadpoolctl import threadpool_limits

from experiments.learning_curves import lcbench
from experiments.learning_curves.regret import best_known, lowest_errors, regrets
from experiments.learning_curves.simulation import FAMILIES, Finished, Worker, task_named
from experiments.learning_curves.tuners import OURS, TUNERS
from experiments.store import RunStore

RESULTS = Path(__file__).parent / "results"
TASKS = {name: family.PUBLISHED for name, family in FAMILIES.items()}
TASKS |= {f"{name}-tuning": family.TUNING for name, family in FAMILIES.items()}


def one_run(tuner, name, seed, max_cpu_seconds=math.inf):
    """Its regrets on lcbench, whose best fronts are known, and elsewhere its lowest errors."""
    worker = Worker(task_named(name), max_cpu_seconds)
    began = time.process_time()
    with threadpool_limits(1), suppress(Finished):
        tuner(worker, seed)
    if isinstance(worker.task, lcbench.Task):
        run = regrets(worker.paid, best_known(name))
    else:
        run = {"lowest": lowest_errors(worker.paid, worker.budget)}
    run |= {"trainings": worker.trainings, "epochs": len(worker.paid)}
    run["cpu_seconds"] = round(time.process_time() - began, 2)
    return run | ({"capped_at": round(worker.clock / worker.budget, 3)} if worker.capped else {})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuners", nargs="+", choices=TUNERS, default=list(OURS))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cap", type=float, default=math.inf, help="real CPU seconds for each run")
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    tasks = [task for name in options.tasks for task in TASKS[name]]
    for seed, tuner, task in product(range(options.seeds), options.tuners, tasks):
        store, key = RunStore(options.results / f"{tuner}.jsonl"), {"task": task, "seed": seed}
        store.measured(key, one_run, TUNERS[tuner], task, seed, options.cap)


if __name__ == "__main__":
    main()
