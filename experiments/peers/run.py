"""Run tuners on problems, each run under a cap on time and memory. Runs that are on file are skipped.

python experiments/peers/run.py DATA --tuners mbmo --first-seed 2000 --seeds 15
"""

import argparse
import json
import time
from itertools import product
from pathlib import Path

import numpy as np
from problems import AWKWARD, REAL, case
from regret import regret, scales
from tuners import TUNERS

from mbmo import LocalWorkers
from mbmo.benchmark import PROBLEMS
from mbmo.workers import Limits

RESULTS = Path(__file__).parent / "results"
CAP = Limits(seconds=1800, memory=16e9)
FIRST_SEED = 1000  # mbmo's defaults were chosen on seeds below this
BATCH = 4


def stored(tuner):
    path = RESULTS / f"{tuner}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def one_run(job):
    problem = case(job["problem"], job["data"])
    began = time.process_time()
    tried = TUNERS[job["tuner"]](problem, job["seed"], BATCH)
    seconds = time.process_time() - began
    values = problem.truth(tried)
    lacking = regret(values[np.isfinite(values).all(axis=1)], scales(job["data"])[job["problem"]])
    return {"regret": round(lacking, 5), "cpu_seconds": round(seconds, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with yahpo/ and peer-results.json")
    parser.add_argument("--tuners", nargs="+", choices=TUNERS, default=list(TUNERS))
    parser.add_argument("--problems", nargs="+", default=[*PROBLEMS, *REAL, *AWKWARD])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with LocalWorkers(1).start(one_run) as pool:
        for seed, tuner, problem in product(seeds, options.tuners, options.problems):
            key = {"problem": problem, "seed": seed}
            if not any(key.items() <= run.items() for run in stored(tuner)):
                outcome = pool.submit(key | {"tuner": tuner, "data": options.data}, CAP).result()
                line = json.dumps(key | (outcome.returned or {"unfinished": outcome.message}))
                with (RESULTS / f"{tuner}.jsonl").open("a") as file:
                    print(line, file=file)
                print(tuner, line, flush=True)


if __name__ == "__main__":
    main()
