"""Every base optimiser with and without the line search, on LPMC, NTS and MNIST.

rates     each plain run's best learning rate
moments   keep, reset or extrapolate the moments after a jump
tuned     the search's parameters for each case, found by mbmo
races     the timed runs: run this part on an otherwise idle machine
"""

import math
from functools import cache
from pathlib import Path
from typing import Any

from cases import PUBLISHED, Case, all_cases, race
from results import OpenResults, run_parts

import mbmo
from mbmo_solvers.descent import LineSearch

TUNING_SEED = 0
SEEDS = [1, 2, 3]
TUNING_BUDGET = 20
DEFAULT = LineSearch().get_params()


def best_rate_factor(case: Case) -> float:
    """Climb over the powers of 2, and then of √2, to the rate with the lowest loss."""

    @cache
    def loss(exponent: float) -> float:
        run = case.run(TUNING_SEED, 2**exponent)
        return math.inf if run is None else float(run.losses.min())

    best = 0.0
    for stride in (1, 0.5):
        while (better := min(best, best - stride, best + stride, key=loss)) != best:
            best = better
    return 2**best


def tune_search(case: Case, rate_factor: float) -> dict[str, Any]:
    """Maximise the speed-up in CPU time. The search may want a calmer learning rate than the plain run."""
    space = {
        "growth": mbmo.Real(1.05, 2),
        "armijo": mbmo.Real(1e-6, 0.9, log=True),
        "max_step": mbmo.Real(1, 4),
        "interval": mbmo.Integer(1, 32, log=True),
        "rate_factor": mbmo.Real(rate_factor / 8, rate_factor * 1.5, log=True),
    }
    study = mbmo.Study(space, {"speed-up": mbmo.Objective("max", log=True)}, seed=TUNING_SEED)
    study.enqueue({name: DEFAULT.get(name, rate_factor / 2) for name in space})
    plain = case.run(TUNING_SEED, rate_factor)
    for _ in range(TUNING_BUDGET):
        (trial,) = study.ask(1)
        if run := case.run(TUNING_SEED, **trial.params):
            plain_seconds, seconds = race(plain, run)["seconds"]
            study.tell(trial, {"speed-up": plain_seconds / seconds})
        else:
            study.fail(trial, "diverged")
    return dict(study.front[0].params)


def race_policies(case: Case, rate_factor: float) -> dict[str, list[float]]:
    """For each way of treating the moments, each seed's speed-up in epochs; 0 where a run diverged."""
    policies = ["keep"] if case.optimizer == "gd" else ["keep", "reset", "extrapolate"]
    speed_ups: dict[str, list[float]] = {policy: [] for policy in policies}
    for seed in SEEDS:
        if plain := case.run(seed, rate_factor):
            for policy in policies:
                run = case.run(seed, rate_factor, moments=policy)
                plain_epochs, epochs = race(plain, run)["epochs"] if run else (0, 1)
                speed_ups[policy].append(plain_epochs / epochs)
    return speed_ups


def race_variants(case: Case, seed: int, rate_factor: float, tuned: dict[str, Any]) -> dict[str, Any]:
    """Race each variant of the search against the plain run. Runs that diverge are left out."""
    plain = case.run(seed, rate_factor)
    outcomes: dict[str, Any] = {}
    for name, search in {"plain": {}, "published": PUBLISHED, "default": DEFAULT, "tuned": tuned}.items():
        run = case.run(seed, **{"rate_factor": rate_factor} | search) if search else plain
        if plain and run:
            outcomes[name] = race(plain, run)
            if seed == SEEDS[0]:
                outcomes[name]["curve"] = run.outline()
            if case.data == "mnist":  # The surveys' other rows come from the same households.
                outcomes[name]["error"] = case.error_on_other_rows(run)
    return outcomes


def rates(folder: Path, results: OpenResults) -> dict[Case, float]:
    return {case: results("rates").get(str(case), best_rate_factor, case) for case in all_cases(folder)}


def moments(folder: Path, results: OpenResults) -> None:
    for case, best in rates(folder, results).items():
        for name, factor in {"best rate": best, "an eighth of it": best / 8}.items():
            results("moments").get(f"{case}/{name}", race_policies, case, factor)


def tuned(folder: Path, results: OpenResults) -> dict[Case, dict[str, Any]]:
    best_rates = rates(folder, results).items()
    return {case: results("tuned").get(str(case), tune_search, case, best) for case, best in best_rates}


def races(folder: Path, results: OpenResults) -> None:
    searches = tuned(folder, results)
    for case, best in rates(folder, results).items():
        for seed in SEEDS:
            results("races").get(f"{case}/{seed}", race_variants, case, seed, best, searches[case])


if __name__ == "__main__":
    run_parts(__doc__, [rates, moments, tuned, races])
