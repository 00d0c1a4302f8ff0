"""Regret: 1 − HV / HV*, where HV* is the hypervolume of the best known set of `budget` points.

Objectives are scaled so that the best known front spans [0, 1], and the reference point is 1.1.
`python -m experiments.peers.regret` measures the scales in results/scales.json again, except those of the
test functions, which were measured once together with the peers' results in results/elsewhere.jsonl.
"""

import json
from pathlib import Path

import numpy as np

import mbmo
from experiments.peers.bbob import BBOB
from experiments.peers.lookups import LOOKUPS
from experiments.peers.problems import AWKWARD, LARGE, REAL, case
from mbmo.pareto import hypervolume, nondominated
from mbmo.space import Space

SCALES = Path(__file__).parent / "results" / "scales.json"
REFERENCE = 1.1


def scales():
    known = json.loads(SCALES.read_text())
    known |= dict.fromkeys(AWKWARD, known["dtlz2_52"])
    return known | {name: known[original] for name, (original, _) in LARGE.items()}


def regret(values, scale):
    ideal, nadir = np.array(scale["ideal"]), np.array(scale["nadir"])
    scaled = (np.reshape(values, (-1, len(ideal))) - ideal) / (nadir - ideal)
    return 1 - hypervolume(scaled, np.full(len(ideal), REFERENCE)) / scale["best_hypervolume"]


def best_subset_hypervolume(front, size):
    """Exact, by dynamic programming over a two-objective front that is sorted by its first objective."""
    width, height = REFERENCE - front[:, 0], front[:, 1]
    # gain[i, j]: what point j adds when point i is the one before it.
    gain = np.triu(width * (height[:, None] - height), 1)
    best = width * (REFERENCE - height)
    for _ in range(size - 1):
        best = np.where(gain > 0, best[:, None] + gain, best).max(axis=0)
    return best.max()


def measure_scale(problem):
    """Pool every point that five long NSGA-II runs and five dense local searches evaluate."""
    seen, space = [], Space(problem.space)

    def score(points):
        seen.append(problem.at(points))
        return -seen[-1]

    for seed in range(5):
        rng = np.random.default_rng(seed)
        found = mbmo.NSGA2(200, 100).search(score, space, rng.random((1, space.dimension)), rng)
        mbmo.BulkSearch(8000, 6).search(score, space, found, rng)
    return scale_of(np.vstack(seen), problem.budget)


def scale_of(values, budget):
    front = values[nondominated(values)]
    ideal, nadir = front.min(axis=0), front.max(axis=0)
    scaled = (front[front[:, 0].argsort()] - ideal) / (nadir - ideal)
    best = best_subset_hypervolume(scaled, budget)
    return {"ideal": ideal.tolist(), "nadir": nadir.tolist(), "best_hypervolume": best}


def coco_scale(function):
    """COCO's best known front has any number of points, so no run of 100 can reach a regret of zero."""
    ideal, nadir = function.ideal(), function.nadir()
    beyond_nadir = REFERENCE**2 - 1  # which the front's two ends, (0, 1) and (1, 0), dominate
    return {
        "ideal": ideal,
        "nadir": nadir,
        "best_hypervolume": function.best_known_hypervolume() + beyond_nadir,
    }


if __name__ == "__main__":
    measured = {name: measure_scale(case(name)) for name in REAL}
    measured |= {name: coco_scale(case(name).truth) for name in BBOB}
    measured |= {name: scale_of(case(name).truth.everything(), 100) for name in LOOKUPS}
    SCALES.write_text(json.dumps(json.loads(SCALES.read_text()) | measured, indent=1) + "\n")
