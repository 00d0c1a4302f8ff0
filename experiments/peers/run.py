"""Run tuners on problems, each run under a cap on time and memory. Runs that are on file are skipped.

python -m experiments.peers.run --tuners mbmo --first-seed 4000 --seeds 5
"""

import argparse
import time
from itertools import product
from pathlib import Path

import numpy as np

from experiments.peers.bbob import BBOB
from experiments.peers.lookups import LOOKUPS
from experiments.peers.problems import AWKWARD, LARGE, REAL, case
from experiments.peers.regret import regret, scales
from experiments.peers.tuners import TUNERS
from experiments.store import RunStore
from mbmo import LocalWorkers
from mbmo.benchmark import PROBLEMS
from mbmo.workers import Limits

RESULTS = Path(__file__).parent / "results"
CAP = Limits(seconds=1800, memory=16e9)
FIRST_SEED = 1000  # mbmo's defaults were chosen on seeds below this
BATCH = 4


def store(name):
    return RunStore(RESULTS / f"{name}.jsonl")


def one_run(job):
    problem = case(job["problem"])
    began = time.process_time()
    tried = TUNERS[job["tuner"]](problem, job["seed"], BATCH)
    seconds = time.process_time() - began
    values = problem.truth(tried)
    lacking = regret(values[np.isfinite(values).all(axis=1)], scales()[job["problem"]])
    return {"regret": round(lacking, 5), "cpu_seconds": round(seconds, 2)}


def capped_run(pool, job):
    outcome = pool.submit(job, CAP).result()
    return outcome.returned or {"unfinished": outcome.message}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuners", nargs="+", choices=TUNERS, default=list(TUNERS))
    parser.add_argument(
        "--problems", nargs="+", default=[*BBOB, *PROBLEMS, *REAL, *AWKWARD, *LOOKUPS, *LARGE]
    )
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with LocalWorkers(1).start(one_run) as pool:
        for seed, tuner, problem in product(seeds, options.tuners, options.problems):
            key = {"problem": problem, "seed": seed}
            store(tuner).measured(key, capped_run, pool, key | {"tuner": tuner})


if __name__ == "__main__":
    main()
