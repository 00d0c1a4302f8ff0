"""The peers, with their own defaults, each driven through its ask-and-tell interface.

Those that take two objectives get the ones that are scored: the error and the logarithm of the seconds.
The results on file are of these versions, which need an environment of their own, with mbmo in it:

pip install torch==2.13.0 onnxruntime huggingface_hub
pip install optuna==5.1.0 syne-tune==0.16.0 neural-pipeline-search==0.17.0 torch==2.13.0
"""

import math
import warnings
from datetime import datetime
from itertools import count, islice

import numpy as np

import mbmo
from experiments.peers.tuners import suggest

PRUNERS = ("median", "halving", "hyperband")


def objectives(mode, error, seconds):
    return {"error": error} | ({"log_seconds": math.log(seconds)} if mode == "front" else {})


def tpe_study(seed, **options):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # Hyperband deals trials to its brackets by the study's name.
    return optuna.create_study(study_name=str(seed), sampler=optuna.samplers.TPESampler(seed=seed), **options)


def pruned_study(pruner, seed, max_steps):
    from optuna import pruners

    made = {
        "median": pruners.MedianPruner(),
        "halving": pruners.SuccessiveHalvingPruner(),
        "hyperband": pruners.HyperbandPruner(max_resource=max_steps),
    }
    return tpe_study(seed, pruner=made[pruner])


def optimize_pruned(study, space, train, timeout=None):
    """`train` takes a configuration and yields (step, error, seconds)."""
    import optuna

    def objective(trial):
        for step, error, _ in train(suggest(trial, space)):
            trial.report(error, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return error

    study.optimize(objective, timeout=timeout)


def run_pruned_tpe(worker, seed, pruner):
    optimize_pruned(pruned_study(pruner, seed, worker.steps), worker.space, worker.train)


def run_random(worker, seed, halving):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    pruner = optuna.pruners.SuccessiveHalvingPruner() if halving else optuna.pruners.NopPruner()
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed), pruner=pruner)
    optimize_pruned(study, worker.space, worker.train)


def run_tpe_with_epochs(worker, seed, log):
    """Optuna cannot prune with two objectives, so the number of epochs is a parameter."""

    def objective(trial):
        training = worker.train(suggest(trial, worker.space))
        *_, (_, error, seconds) = islice(training, trial.suggest_int("epochs", 1, worker.steps, log=log))
        return error, math.log(seconds)

    tpe_study(seed, directions=["minimize", "minimize"]).optimize(objective)


def ranked_priority():
    """Syne Tune 0.16's default priority returns the order of the trials, where MOASHA expects their ranks."""
    from syne_tune.optimizer.schedulers.multiobjective.multiobjective_priority import NonDominatedPriority

    return lambda values: np.argsort(NonDominatedPriority()(values))


def run_syne_tune(worker, seed, mode, ranked=False):
    """ASHACQR for the error and MOASHA for the front, called in the order of Syne Tune's own Tuner."""
    from syne_tune.backend.trial_status import Trial
    from syne_tune.config_space import lograndint, loguniform, randint, uniform
    from syne_tune.optimizer.baselines import ASHACQR
    from syne_tune.optimizer.scheduler import SchedulerDecision
    from syne_tune.optimizer.schedulers.multiobjective.moasha import MOASHA

    np.random.seed(seed)  # MOASHA draws from NumPy's global generator
    domains = {mbmo.Integer: (randint, lograndint), mbmo.Real: (uniform, loguniform)}
    space = {name: domains[type(p)][p.log](p.low, p.high) for name, p in worker.space.items()}
    common = {"time_attr": "epoch", "max_t": worker.steps, "random_seed": seed}
    if mode == "error":
        scheduler = ASHACQR(space, "error", **common)
    else:
        priority = ranked_priority() if ranked else None
        scheduler = MOASHA(space, ["error", "log_seconds"], multiobjective_priority=priority, **common)
    for number in count():
        trial = Trial(number, scheduler.suggest().config, datetime.now())
        scheduler.on_trial_add(trial)
        for epoch, error, seconds in worker.train(trial.config):
            result = {"epoch": epoch} | objectives(mode, error, seconds)
            if scheduler.on_trial_result(trial, result) == SchedulerDecision.STOP:
                break
        scheduler.on_trial_remove(trial)


def run_primo(worker, seed, mode):
    """PriMO with no priors, as no tuner has any. A promoted configuration pays only for its further epochs."""
    import neps
    import torch

    warnings.simplefilter("ignore")
    np.random.seed(seed)
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    kinds = {mbmo.Integer: neps.HPOInteger, mbmo.Real: neps.HPOFloat}
    space = {name: kinds[type(p)](p.low, p.high, log=p.log) for name, p in worker.space.items()}
    space["epoch"] = neps.HPOInteger(1, worker.steps, is_fidelity=True)
    optimizer = neps.AskAndTell(neps.algorithms.primo(neps.SearchSpace(space), prior_centers=None))
    paused = {}
    while True:
        trial = optimizer.ask()
        earlier = trial.metadata.previous_trial_id
        training = paused[trial.id] = paused.pop(earlier) if earlier else worker.train(trial.config)
        _, error, seconds = next(step for step in training if step[0] == trial.config["epoch"])
        optimizer.tell(trial, {"objective_to_minimize": list(objectives(mode, error, seconds).values())})
