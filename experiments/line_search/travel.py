"""Every optimiser with and without the line search, on all rows of LPMC and NTS. Run it on an idle machine.

rates     the best learning rate of each plain training
tuned     the search's parameters for each model and optimiser, which mbmo finds on LPMC
races     each setting of the search against the plain training, at the default rate and at the best
low_rates the epochs that the network saves at rates far below the default
"""

import math
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import mbmo
from experiments.line_search.cases import Case, all_cases, race
from experiments.line_search.command import run_parts
from experiments.store import RunStore
from mbmo_solvers.descent import LineSearch

TUNING_SEED = 0
TUNING_DATA = "lpmc"
TUNING_BUDGET = 14
SEEDS = [1, 2, 3]
LOW_RATES = [0.1, 0.01]
SEARCH_SPACE = {
    "growth": mbmo.Real(1.05, 2),
    "armijo": mbmo.Real(1e-6, 0.9, log=True),
    "max_step": mbmo.Real(1, 4),
    "interval": mbmo.Integer(1, 32, log=True),
}
MOMENTS = {"moments": mbmo.Categorical(["keep", "reset", "extrapolate"])}


def find_best_rate(case: Case) -> dict[str, float]:
    """Climb over the powers of 2, and then of √2, to the factor on the default rate with the lowest loss."""

    @cache
    def loss(exponent: float) -> float:
        training = case.train(TUNING_SEED, 2**exponent)
        return math.inf if training is None else float(training.losses.min())

    best = 2.0
    for stride in (1, 0.5):
        while (better := min(best, best - stride, best + stride, key=loss)) != best:
            best = better
    return {"rate_factor": 2**best}


def tune_search(case: Case, rate_factor: float) -> dict[str, Any]:
    """Maximise the speed-up in CPU time. The search may want a lower learning rate than the plain training."""
    space = SEARCH_SPACE | ({} if case.optimizer == "gd" else MOMENTS)
    start = {name: getattr(LineSearch(), name) for name in space} | {"rate_share": 0.7}
    space |= {"rate_share": mbmo.Real(0.25, 1.25, log=True)}
    study = mbmo.Study(space, {"speed-up": mbmo.Objective("max", log=True)}, seed=TUNING_SEED)
    study.enqueue(start)
    study.enqueue(start | {"interval": 20})
    plain = case.train(TUNING_SEED, rate_factor)
    for _ in range(TUNING_BUDGET):
        (trial,) = study.ask(1)
        if searched := case.train(TUNING_SEED, *_rate_and_search(rate_factor, trial.params)):
            outcome = race(plain, searched)
            plain_seconds, seconds = outcome["seconds"]
            # A training that stalls above the plain one's loss is charged all of its time.
            charged = seconds if outcome["reached"] else searched.seconds[-1]
            study.tell(trial, {"speed-up": plain_seconds / charged})
        else:
            study.fail(trial, "diverged")
    return {"params": dict(study.front[0].params)}


def _rate_and_search(best_rate: float, params: dict[str, Any]) -> tuple[float, LineSearch]:
    settings = dict(params)
    return best_rate * settings.pop("rate_share"), LineSearch(**settings)


def race_searches(case: Case, seed: int, rate_factor: float, tuned: dict[str, Any] | None) -> dict[str, Any]:
    """Trainings that diverge are left out."""
    plain = case.train(seed, rate_factor)
    if plain is None:
        return {"outcomes": {}}
    trainings = {
        "plain": plain,
        "published": case.train(seed, rate_factor, LineSearch.published()),
        "default": case.train(seed, rate_factor, LineSearch()),
        "tuned": tuned and case.train(seed, *_rate_and_search(rate_factor, tuned)),
    }
    finished = {name: training for name, training in trainings.items() if training}
    result: dict[str, Any] = {"outcomes": {name: race(plain, each) for name, each in finished.items()}}
    if seed == SEEDS[0]:
        result["curves"] = {name: each.outline() for name, each in finished.items()}
    return result


def count_epochs(case: Case, rate_factor: float) -> dict[str, list[int]]:
    outcomes = race_searches(case, SEEDS[0], rate_factor, None)["outcomes"]
    return {name: outcome["epochs"] for name, outcome in outcomes.items()}


def rates(results: Path) -> dict[Case, float]:
    store = RunStore(results / "rates.jsonl")
    return {case: store.measured(case.key, find_best_rate, case)["rate_factor"] for case in all_cases()}


def tuned(results: Path) -> dict[Case, dict[str, Any]]:
    store = RunStore(results / "tuned.jsonl")
    return {
        case: store.measured(case.key, tune_search, case, best)["params"]
        for case, best in rates(results).items()
        if case.data == TUNING_DATA
    }


def races(results: Path) -> None:
    store = RunStore(results / "races.jsonl")
    best_rates, searches = rates(results), tuned(results)
    for seed in SEEDS:
        for case, best in best_rates.items():
            if seed != SEEDS[0] and case.model != "network":
                continue  # The kernel model is convex, and a seed only draws its landmarks.
            settings = {"default": (1.0, None), "best": (best, searches[replace(case, data=TUNING_DATA)])}
            for rate, setting in settings.items():
                store.measured(case.key | {"rate": rate, "seed": seed}, race_searches, case, seed, *setting)


def low_rates(results: Path) -> None:
    store = RunStore(results / "low-rates.jsonl")
    for case in all_cases():
        if case.model == "network":
            for factor in LOW_RATES:
                store.measured(case.key | {"rate_factor": factor}, count_epochs, case, factor)


if __name__ == "__main__":
    run_parts(__doc__, [rates, tuned, races, low_rates])
