"""Compare mbmo's importances, fANOVA and PED-ANOVA with the true shares, on the trials of one search each.

python -m experiments.importances.run
"""

from pathlib import Path

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.importance import FanovaImportanceEvaluator, PedAnovaImportanceEvaluator, get_param_importances

import mbmo
from experiments.importances.problems import PROBLEMS, problem
from experiments.store import RunStore
from experiments.tables import print_table

STORE = RunStore(Path(__file__).parent / "results.jsonl")
NAMES = [*PROBLEMS, "lcbench-167185", "rbv2_rpart-40499"]
SEEDS = range(100, 106)  # the model was set up on lower ones, without the SVM and on other YAHPO tasks
METHODS = ["mbmo", "fANOVA", "PED-ANOVA"]


def distribution(parameter):
    if isinstance(parameter, mbmo.Categorical):
        return CategoricalDistribution(parameter.choices)
    kind = IntDistribution if isinstance(parameter, mbmo.Integer) else FloatDistribution
    return kind(parameter.low, parameter.high, log=parameter.log)


def as_optuna(study):
    """With the complete trials, since Optuna's evaluators ignore pruned and failed ones."""
    copy = optuna.create_study()
    for trial in study.trials:
        if trial.values and not trial.stopped:
            used = {name: distribution(study.space.parameters[name]) for name in trial.params}
            copy.add_trial(
                optuna.create_trial(params=trial.params, distributions=used, value=trial.values["loss"])
            )
    return copy


def measure(task, seed):
    """Each method's largest error in a share. A share that it does not give counts as 0."""
    study = task.search(seed)
    truth, copy = task.shares(study.best.params), as_optuna(study)
    found = [
        study.importances()["loss"].dropna().to_dict(),
        get_param_importances(copy, evaluator=FanovaImportanceEvaluator(seed=seed)),
        get_param_importances(copy, evaluator=PedAnovaImportanceEvaluator()),
    ]
    errors = [max(abs(shares.get(name, 0) - truth.get(name, 0)) for name in task.space) for shares in found]
    pixel = np.ptp([trial.values["loss"] for trial in study.trials if trial.values]) / 100
    covered = [
        low - pixel <= task.loss(study.best.params | {name: value}) <= high + pixel
        for name, effect in study.effects().on("loss").items()
        for value, low, high in list(zip(effect.values, *effect.band, strict=True))[::4]
    ]
    return dict(zip(METHODS, errors, strict=True)) | {"covered": np.mean(covered) if covered else None}


def main():
    optuna.logging.set_verbosity(optuna.logging.ERROR)

    rows = []
    for name in NAMES:
        task = problem(name)
        runs = [STORE.measured({"problem": name, "seed": seed}, measure, task, seed) for seed in SEEDS]
        errors = 100 * np.array([[run[method] for run in runs] for method in METHODS])
        covered = [run["covered"] for run in runs if run["covered"] is not None]
        cells = [f"{each.mean():.0f} ({each.max():.0f})" for each in errors]
        rows.append([name, *cells, f"{np.mean(covered):.0%}", len(runs) - len(covered)])
    title = "The largest error in a share, in points: mean (worst)"
    print_table(title, ["problem", *METHODS, "truth within mbmo's band", "runs that cannot tell"], rows)


if __name__ == "__main__":
    main()
