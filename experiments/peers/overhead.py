"""The tuner's own CPU seconds, on one thread and beside Optuna's GPSampler. Run it on an idle machine.

python -m experiments.peers.overhead
"""

from dataclasses import replace
from functools import partial

import numpy as np
import psutil
from pymoo.problems import get_problem
from threadpoolctl import threadpool_limits

import mbmo
from experiments.peers.problems import case
from experiments.peers.regret import regret, scales
from experiments.peers.run import BATCH, FIRST_SEED, store
from experiments.peers.tuners import TUNERS, run_mbmo
from experiments.tables import markdown_frame
from mbmo.methods import METHODS


def timed(function, *arguments):
    with mbmo.timed() as timer:
        result = function(*arguments)
    return result, timer.seconds


def whole_run(tuner, name, seeds):
    """The median regret and CPU seconds of 100 evaluations in batches of four."""
    problem = case(name)
    runs = [timed(tuner, problem, FIRST_SEED + seed, BATCH) for seed in range(seeds)]
    regrets = [regret(problem.truth(tried), scales()[name]) for tried, _ in runs]
    return {"regret": round(np.median(regrets), 4), "seconds": round(np.median([s for _, s in runs]), 2)}


def one_proposal(results, points):
    """The first `ask` of a study that holds random results of DTLZ2 in ten parameters."""
    problem, names = get_problem("dtlz2", n_var=10, n_obj=2), [f"x{i}" for i in range(10)]
    study = mbmo.Study(dict.fromkeys(names, mbmo.Real(0, 1)), {"a": "min", "b": "min"}, seed=FIRST_SEED)
    X = np.random.default_rng(FIRST_SEED).random((results, 10))
    for x, (a, b) in zip(X, problem.evaluate(X), strict=True):
        study.add(dict(zip(names, x, strict=True)), {"a": a, "b": b})
    seconds = timed(study.ask, points)[1]
    return {
        "seconds": round(seconds, 3),
        "process_megabytes": round(psutil.Process().memory_info().rss / 1e6),
    }


def measurements():
    for method in METHODS:
        yield f"zdt1, {method}", whole_run(partial(run_mbmo, method=method), "zdt1", seeds=5)
    for name in ("dtlz2_52", "dtlz2_55"):
        yield f"{name}, ehvi", whole_run(run_mbmo, name, seeds=3)
    for results, points in ((200, 128), (1000, 1), (10_000, 1)):
        runs = sorted((one_proposal(results, points) for _ in range(5)), key=lambda run: run["seconds"])
        yield f"{points} from {results} results", runs[2]  # the median
    TUNERS["GPSampler"](replace(case("zdt1"), budget=12), 0, BATCH)  # loads PyTorch, untimed
    yield "zdt1, GPSampler", whole_run(TUNERS["GPSampler"], "zdt1", seeds=1)


if __name__ == "__main__":
    with threadpool_limits(1):
        for name, figures in measurements():
            store("overhead").replace({"case": name}, figures)
    print(markdown_frame(store("overhead").frame()))
