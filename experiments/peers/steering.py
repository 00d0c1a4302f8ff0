"""What limits and constraints gain by steering the search, and what wide batches lose.

python experiments/peers/steering.py DATA
"""

import json
import sys
from dataclasses import replace

import numpy as np
from problems import case
from regret import regret, scales
from run import BATCH, FIRST_SEED, RESULTS
from tuners import run_mbmo

import mbmo
from mbmo.pareto import hypervolume
from mbmo.space import Space

SEEDS = range(FIRST_SEED, FIRST_SEED + 5)
BUDGET = 60
WIDE = ["gomop22", "zdt1", "zdt3", "dtlz2_52", "lcbench-167185", "rbv2_rpart-1476"]


def distance(params):
    """From a point off the unconstrained Pareto set. Within 0.3 of it lies 1% of the cube."""
    return float(np.linalg.norm(np.array(list(params.values())) - 0.35))


def useful_volume(problem, scale, share, radius, steer, seed):
    """The hypervolume of the trials in the best `share` of the second objective's range and within `radius`."""
    ideal, nadir = np.array(scale["ideal"]), np.array(scale["nadir"])
    reference = ideal + np.array([1.1, share or 1.1]) * (nadir - ideal)
    objectives = {"a": "min", "b": mbmo.Objective(limit=reference[1] if steer and share else None)}
    constraints = {"distance": (None, radius)} if steer and radius else {}
    study = mbmo.Study(problem.space, objectives, constraints=constraints, seed=seed)
    for done in range(0, BUDGET, BATCH):
        trials = study.ask(BATCH, evaluations_left=BUDGET - done)
        for trial, (a, b) in zip(trials, problem.truth([trial.params for trial in trials]), strict=True):
            study.tell(trial, {"a": a, "b": b, "distance": radius and distance(trial.params)})
    kept = [list(t.values.values()) for t in study.trials if not radius or t.extras["distance"] <= radius]
    return hypervolume(np.reshape(kept, (-1, 2)), reference) / np.prod(reference - ideal)


def measurements(data):
    bounded = [("zdt3", 0.25, None), ("lcbench-167185", 0.25, None), ("rbv2_rpart-1476", 0.25, None)]
    for name, share, radius in [*bounded, ("dtlz2_52", None, 0.3)]:
        problem, scale = case(name, data), scales(data)[name]
        for steer, label in ((True, "steered"), (False, "filtered")):
            volumes = [useful_volume(problem, scale, share, radius, steer, seed) for seed in SEEDS]
            yield f"{name}, {'limit' if share else 'constraint'}, {label}", np.median(volumes)
    for name in WIDE:
        problem, scale = replace(case(name, data), budget=220), scales(data)[name]
        # With 220 points a run can pass the best 100, so regret is against the whole front here.
        whole = scale | {"best_hypervolume": volume_of_whole_front(problem, scale)}
        for batch in (1, 20):
            regrets = [regret(problem.truth(run_mbmo(problem, seed, batch)), whole) for seed in SEEDS[:3]]
            yield f"{name}, regret with batches of {batch}", np.median(regrets)


def volume_of_whole_front(problem, scale):
    found = []

    def score(points):
        found.append(problem.at(points))
        return -found[-1]

    rng, space = np.random.default_rng(0), Space(problem.space)
    mbmo.BulkSearch(6000, 8).search(score, space, rng.random((50, space.dimension)), rng)
    return max(scale["best_hypervolume"], 1 - regret(np.vstack(found), scale | {"best_hypervolume": 1}))


if __name__ == "__main__":
    figures = {}
    for name, figure in measurements(sys.argv[1]):
        figures[name] = round(figure, 4)
        print(name, figures[name], flush=True)
    (RESULTS / "steering.json").write_text(json.dumps(figures, indent=1) + "\n")
