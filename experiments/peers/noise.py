"""Tune noisy problems, and judge what each tuner returns by its true values. Runs on file are skipped.

python -m experiments.peers.noise --tuners mbmo --seeds 3
"""

import argparse
from itertools import product
from statistics import geometric_mean, median

import numpy as np

import mbmo
from experiments.peers.problems import Case, case
from experiments.peers.regret import regret, scales
from experiments.peers.run import BATCH, FIRST_SEED, store
from experiments.peers.tuners import run_optuna
from experiments.tables import print_table
from mbmo.pareto import nondominated

STORE = store("noise")
PROBLEMS = ["dtlz2_52", "lcbench-167185", "rbv2_rpart-40499"]
LEVELS = [0.05, 0.2]  # the noise's standard deviation, as a share of the true front's range


class NoisyCase(Case):
    """Keeps what it has told the tuner."""

    def __init__(self, problem, scale, level):
        ranges = np.subtract(scale["nadir"], scale["ideal"])
        super().__init__(problem.space, problem.truth, noise=level * ranges)
        self.names, self.told = ["f0", "f1"], []

    def observe(self, configurations, rng):
        values = super().observe(configurations, rng)
        self.told += list(values)
        return values


# A tuner returns the configurations of its front, and the one that it holds best in the first objective.


def by_hand(problem, seed, **options):
    study = mbmo.Study(problem.space, dict.fromkeys(problem.names, "min"), seed=seed, **options)
    rng = np.random.default_rng(seed)
    for done in range(0, problem.budget, BATCH):
        trials = study.ask(BATCH, evaluations_left=problem.budget - done)
        for trial, values in zip(trials, problem.observe([t.params for t in trials], rng), strict=True):
            study.tell(trial, dict(zip(problem.names, values, strict=True)))
    return [trial.params for trial in study.front], study.pick("f0").params


def by_optuna(problem, seed, sampler):
    """As `best_trials` does, this goes by the measured values."""
    tried = run_optuna(problem, seed, BATCH, sampler)
    told = np.array(problem.told)
    return [tried[row] for row in np.flatnonzero(nondominated(told))], tried[told[:, 0].argmin()]


TUNERS = {
    "mbmo": by_hand,
    "GPSampler": lambda problem, seed: by_optuna(problem, seed, "GPSampler"),
    "TPESampler": lambda problem, seed: by_optuna(problem, seed, "TPESampler"),
    "random": lambda problem, seed: by_hand(problem, seed, method="random"),
}


def one_run(tuner, problem, level, seed):
    scale = scales()[problem]
    noisy = NoisyCase(case(problem), scale, level)
    front, picked = TUNERS[tuner](noisy, seed)
    best, worst = scale["ideal"][0], scale["nadir"][0]
    pick = (noisy.truth([picked])[0, 0] - best) / (worst - best)
    return {"pick": round(pick, 5), "front": round(regret(noisy.truth(front), scale), 5)}


def print_regrets(measure, problems):
    """Medians, and mbmo's ratio to the best peer."""
    for level in LEVELS:
        rows, ratios = [], []
        for problem in problems:
            runs = (STORE.runs(tuner=tuner, problem=problem, level=level) for tuner in TUNERS)
            ours, *peers = medians = [median(run[measure] for run in each) for each in runs]
            ratios.append(ours / min(peers))
            rows.append([problem, *(f"{value:.3f}" for value in medians), f"{ratios[-1]:.2f}"])
        rows.append(["geometric mean", *[""] * len(TUNERS), f"{geometric_mean(ratios):.2f}"])
        print_table(f"Regret of the {measure} with {level:.0%} noise", ["problem", *TUNERS, "ratio"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuners", nargs="+", choices=TUNERS, default=["mbmo"])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
    for seed, tuner, problem, level in product(seeds, options.tuners, PROBLEMS, LEVELS):
        key = {"tuner": tuner, "problem": problem, "level": level, "seed": seed}
        STORE.measured(key, one_run, *key.values())
    print_regrets("front", PROBLEMS)
    print_regrets("pick", PROBLEMS[1:])  # in DTLZ2's first objective, a whole face of the cube is optimal


if __name__ == "__main__":
    main()
