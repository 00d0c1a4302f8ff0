"""Print each tuner's mean regret at the end of the budget, over that of the best rival on each task.

python -m experiments.learning_curves.report
"""

import argparse
from pathlib import Path
from statistics import fmean, geometric_mean, median

from experiments.learning_curves.regret import MODES
from experiments.learning_curves.run import RESULTS, TASKS
from experiments.learning_curves.taskset import LOWEST
from experiments.learning_curves.tuners import OURS, TUNERS
from experiments.store import RunStore
from experiments.tables import print_table

MIN_REGRET = 1e-5  # every run may reach the best known value, and a ratio cannot take a zero


def mean_regrets(runs, task, mode):
    """By tuner. Where no best value is known, it is the lowest that any run has found."""
    if mode in next(iter(runs.values()))[task][0]:
        values, lowest = {tuner: [run[mode][-1] for run in runs[tuner][task]] for tuner in runs}, 0
    else:
        values = {tuner: [run["lowest"][-1] for run in runs[tuner][task]] for tuner in runs}
        lowest = LOWEST.get(task, min(map(min, values.values())))
    return {tuner: max(fmean(each) - lowest, MIN_REGRET) for tuner, each in values.items()}


def print_regrets(family, runs, mode):
    """`runs` has a list of runs for each tuner and task."""
    tasks = TASKS[family]
    regrets = [mean_regrets(runs, task, mode) for task in tasks]
    best = [min(regret for tuner, regret in each.items() if tuner not in OURS) for each in regrets]

    def row(tuner):
        ratios = [each[tuner] / rival for each, rival in zip(regrets, best, strict=True)]
        every = [run for task in tasks for run in runs[tuner][task]]
        figures = [
            *ratios,
            geometric_mean(ratios),
            fmean(ratios),
            max(ratios),
            fmean(each[tuner] for each in regrets),
        ]
        effort = [median(run[name] for run in every) for name in ("trainings", "cpu_seconds")]
        return [tuner, *(f"{figure:.3g}" for figure in [*figures, len(every) / len(tasks), *effort])]

    columns = ["geometric mean", "mean", "worst", "mean regret", "seeds", "trainings", "CPU seconds"]
    title = f"{family}: mean regret of the {mode} over the best rival's"
    print_table(title, ["tuner", *tasks, *columns], map(row, runs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    for family, tasks in TASKS.items():
        stores = {tuner: RunStore(options.results / f"{tuner}.jsonl") for tuner in TUNERS}
        runs = {tuner: {task: store.runs(task=task) for task in tasks} for tuner, store in stores.items()}
        runs = {tuner: by_task for tuner, by_task in runs.items() if all(by_task.values())}
        if runs.keys() - OURS.keys():
            for mode in MODES if family.startswith("lcbench") else ["error"]:
                print_regrets(family, runs, mode)


if __name__ == "__main__":
    main()
