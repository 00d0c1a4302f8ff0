"""The tuners, with their own defaults. Each takes a worker and a seed, and goes on until the worker ends it."""

from functools import partial

import mbmo
from experiments.learning_curves.rivals import (
    PRUNERS,
    run_primo,
    run_pruned_tpe,
    run_random,
    run_syne_tune,
    run_tpe_with_epochs,
)

OBJECTIVES = {
    "error": {"error": "min"},
    "front": {"error": "min", "seconds": mbmo.Objective(log=True, cost=True)},
}


def run_mbmo(worker, seed, mode, **options):
    study = mbmo.Study(worker.space, OBJECTIVES[mode], max_steps=worker.steps, seed=seed, **options)
    trainings = {}
    while True:
        (trial,) = study.ask(1, seconds_left=worker.seconds_left)
        for epoch, error, seconds in trainings.setdefault(trial.number, worker.train(trial.params)):
            study.report(trial, epoch, {"error": error}, seconds=seconds)
            if study.should_stop(trial):
                break
        study.tell(trial)


# A name that ends in "-front" is given both objectives. Every run is scored in both modes.
OURS = {f"mbmo-{mode}": partial(run_mbmo, mode=mode) for mode in OBJECTIVES}
OURS |= {f"mbmo-resumable-{mode}": partial(run_mbmo, mode=mode, resumable=True) for mode in OBJECTIVES}
PEERS = {f"tpe-{name}": partial(run_pruned_tpe, pruner=name) for name in PRUNERS} | {
    "random": partial(run_random, halving=False),
    "random-halving": partial(run_random, halving=True),
    "tpe-epochs-front": partial(run_tpe_with_epochs, log=False),
    "tpe-log-epochs-front": partial(run_tpe_with_epochs, log=True),
    "ashacqr": partial(run_syne_tune, mode="error"),
    "moasha-front": partial(run_syne_tune, mode="front"),
    "moasha-ranked-front": partial(run_syne_tune, mode="front", ranked=True),
    "primo-error": partial(run_primo, mode="error"),
    "primo-front": partial(run_primo, mode="front"),
}
TUNERS = OURS | PEERS
