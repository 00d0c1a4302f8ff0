"""The convolutional network with and without the line search, in wall time. Run it on an idle machine.

fronts    mbmo tunes each optimiser for error and time, once with the search and once without
repeats   the most accurate configurations on new seeds, with the search switched on and off
"""

from functools import cache
from pathlib import Path
from typing import Any

import mbmo
from experiments.line_search.command import run_parts
from experiments.line_search.convolutional import MAX_EPOCHS, SPLIT, Images, error, load_images, train
from experiments.store import RunStore
from mbmo_solvers.descent import LineSearch

TUNING_SECONDS = 170
# Tuning seeds each training with its trial's number.
SEEDS = [1001, 1002, 1003]
SIDES = ["plain", "search"]
# A usual learning rate for each optimiser. Both sides start there.
USUAL_RATES = {"sgd": 0.3, "momentum": 0.05, "adam": 0.005}
OBJECTIVES = {"error": mbmo.Objective(log=True), "seconds": mbmo.Objective(log=True, cost=True)}

_load_once = cache(load_images)


def space_of(optimizer: str, side: str) -> dict[str, Any]:
    rate = USUAL_RATES[optimizer]
    space: dict[str, Any] = {
        "rate": mbmo.Real(rate / 10, rate * 10, log=True, default=rate),
        "decay": mbmo.Real(0.6, 1, default=0.85),
        "batch_size": mbmo.Integer(32, 512, log=True, default=128),
    }
    if side == "search":
        space |= {
            "armijo": mbmo.Real(1e-6, 0.1, log=True, default=1e-4),
            "max_step": mbmo.Real(1.1, 4, log=True, default=1.5),
            "interval": mbmo.Integer(1, 10, log=True, default=2),
            "search_rows": mbmo.Integer(500, SPLIT["training"], log=True, default=2000),
        }
        if optimizer != "sgd":
            space["moments"] = mbmo.Categorical(["keep", "reset", "extrapolate"], default="keep")
    return space


def tune(images: dict[str, Images], optimizer: str, side: str) -> dict[str, Any]:
    def objective(params: dict[str, Any], trial: Any) -> None:
        for epoch, state in enumerate(train(images["training"], optimizer, params, trial.number), 1):
            model = state.pop("model")
            errors = {"error": error(model, images["validation"]), "test_error": error(model, images["test"])}
            trial.report(epoch, errors | state, seconds=state["seconds"])
            if trial.should_stop():
                break

    space = space_of(optimizer, side)
    study = mbmo.tune(objective, space, OBJECTIVES, max_steps=MAX_EPOCHS, time_budget=TUNING_SECONDS, seed=0)
    front = [
        {
            "trial": entry.number,
            "epoch": entry.step,
            **entry.values,
            **entry.extras,
            "params": dict(entry.params),
        }
        for entry in study.front
    ]
    epochs = [len(trial.curve.steps) for trial in study.trials if trial.curve]
    return {"trials": len(epochs), "epochs": sum(epochs), "front": front}


def repeat(images: dict[str, Images], optimizer: str, params: dict[str, Any], seed: int) -> dict[str, Any]:
    *_, last = train(images["training"], optimizer, params, seed)
    return {"test_error": error(last.pop("model"), images["test"]), **last}


def variants(plain: dict[str, Any], searched: dict[str, Any]) -> dict[str, dict[str, Any]]:
    on_all_rows = plain | {"search_rows": SPLIT["training"]}
    return {
        "plain": plain,
        "published": on_all_rows | LineSearch.published().get_params(),
        "default": on_all_rows | LineSearch().get_params(),
        "tuned": searched,
        "tuned, search off": {name: searched[name] for name in plain},
    }


def fronts(results: Path) -> None:
    store = RunStore(results / "mnist-fronts.jsonl")
    for optimizer in USUAL_RATES:
        for side in SIDES:
            store.measured({"optimizer": optimizer, "side": side}, tune, _load_once(), optimizer, side)


def repeats(results: Path) -> None:
    studies, store = RunStore(results / "mnist-fronts.jsonl"), RunStore(results / "mnist-repeats.jsonl")
    for seed in SEEDS:
        for optimizer in USUAL_RATES:
            both = [studies.runs(optimizer=optimizer, side=side)[0]["front"] for side in SIDES]
            most_accurate = [min(front, key=lambda entry: entry["error"])["params"] for front in both]
            for variant, params in variants(*most_accurate).items():
                key = {"optimizer": optimizer, "variant": variant, "seed": seed}
                store.measured(key, repeat, _load_once(), optimizer, params, seed)


if __name__ == "__main__":
    run_parts(__doc__, [fronts, repeats])
