"""The printed results of `mbmo tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mbmo.cli.front import print_as_json, print_summary, settings
from mbmo.cli.printing import print_table
from mbmo.folder import FRONT
from mbmo.tasks.ensembles.members import is_ensemble, members_of, single_front, solvers_of
from mbmo.tasks.folder import extras_of
from mbmo.tasks.metrics import Metric, Score
from mbmo.tasks.training import Trained, all_rows, expected_seconds, measured_rows
from mbmo.trials import Trial

if TYPE_CHECKING:
    from mbmo.study import Study
    from mbmo.tasks.task import Task

MAX_ROWS = 8  # printed rows of the front
MAX_COLUMNS = 20  # columns whose importances are printed
MIN_SAVING = 1.5  # a printed row must be so many times as cheap as the row above
CLEARLY_BETTER = 2.0  # standard errors, for the best of many models to have beaten the baseline


def print_task_front(study: "Study", task: "Task", folder: Path | None, as_json: bool) -> None:
    front = study.front
    metric, cost = task.metric, task.cost
    guess, baseline, test_baseline = task.baseline()
    is_useful = (
        bool(front)
        and _beats(front[0], metric, baseline)
        and _holds_up(front[0], metric, baseline, test_baseline)
    )
    fits = _fit_seconds(task, front[0]) if front else {}
    if as_json:
        print_as_json(
            study,
            front=[described(trial, metric) for trial in front],
            baseline={metric.name: baseline.value, metric.test_name: test_baseline.value},
            beats_baseline=is_useful,
            fit_seconds=fits,
        )
        return
    if front:
        shown = notable(front, task, baseline) if is_useful else front[:1]
        print(f"\nPareto front of validation {metric.label} against {cost.label}, ± a standard error")
        headers = [
            "",
            "trial",
            metric.label,
            f"test {metric.label}",
            cost.unit,
            "solver",
            "rows",
            "parameters",
        ]
        (single, *_) = single_front(study.results, study.goals) or front
        if is_useful and is_ensemble(front[0]) and single not in shown:
            shown = sorted([*shown, single], key=lambda trial: _loss(trial, metric))
        rows = [["*" if trial is front[0] else "", *_row(trial, task)] for trial in shown]
        print_table(headers, rows, text_columns=["", "solver", "parameters"])
        rest = (
            f" All {len(front):,} points are in {folder / FRONT}."
            if folder and len(front) > len(shown)
            else ""
        )
        alone = f", and --single takes trial {single.number}" if is_ensemble(front[0]) else ""
        print(f"* is the most accurate, which mbmo fit takes{alone}.{rest}")
        quick, slow = roughly(fits["measured"]), roughly(fits["all_rows"])
        print(
            f"Training it takes {quick}, " + ("also" if quick == slow else f"or {slow}") + " with --all-rows."
        )
        print(
            f"Always predicting {guess}: {metric.label} {baseline.value:{metric.spec}}, "
            f"test {metric.label} {test_baseline.value:{metric.spec}}"
        )
        if not is_useful:
            print("No model beats that by more than chance. The features may say nothing of the target.")
    print_summary(study)


def print_model(trained: Trained) -> None:
    task, trial = trained.task, trained.trial
    metric, cost, test_score = task.metric, task.cost, trained.test_score
    if members := members_of(trial):
        print(f"trial {trial.number}: an ensemble of {len(members)} models")
        rows = [[f"{member.weight:.0%}", *_row(member.trial, task)] for member in members]
        headers = ["weight", "trial", metric.label, cost.unit, "solver", "rows", "parameters"]
        print_table(headers, [row[:3] + row[4:] for row in rows], text_columns=["solver", "parameters"])
    else:
        print(f"trial {trial.number}: {trained.learner!r}")
    score, cost_value = trial.values[metric.name], trial.values[cost.name]
    print(f"measured: validation {metric.label} {score:{metric.spec}}, {cost_value:{cost.spec}} {cost.unit}")
    tested = (
        "no rows left to test on" if test_score is None else f"test {metric.label} {test_score:{metric.spec}}"
    )
    print(f"trained on {trained.rows:,} rows in {trained.seconds:.3g} s: {tested}")
    if trained.threshold is not None:
        last = trained.model[-1]
        label, output = last.classes_.tolist()[last.positive], "margin" if last.on_margin else "probability"
        rates = trained.test_recall_and_precision()
        found = ": test recall {:.1%}, precision {:.1%}".format(*rates) if rates else ""
        print(f"predicts {label!r} from a {output} of {trained.threshold:.3g} on{found}")


def print_importances(rises: dict[str, Score], metric: Metric) -> None:
    print(f"\nHow much worse the test {metric.label} gets if a column is shuffled")
    rows = [
        [name, _rounded(rise.value, 3, metric), _rounded(rise.standard_error, 2, metric)]
        for name, rise in rises.items()
    ]
    print_table(["column", "worse by", "±"], rows[:MAX_COLUMNS], text_columns=["column"])
    if len(rows) > MAX_COLUMNS:
        print(f"--json lists all {len(rows):,} columns.")


def roughly(seconds: float) -> str:
    if seconds < 1:
        return "under a second"
    amount, unit = (seconds, "s") if seconds < 120 else (seconds / 60, "minutes")
    return f"about {float(f'{amount:.2g}'):,.0f} {unit}"


def notable(front: list[Trial], task: "Task", baseline: Score) -> list[Trial]:
    """The trials to print: the most accurate, then the cheapest for each drop in accuracy beyond noise."""
    metric, cost = task.metric, task.cost.name
    useful = [trial for trial in front if _beats(trial, metric, baseline)]
    noises = 1.0
    while True:
        shown, rest = useful[:1], useful[1:]
        while rest:
            worst = _loss(rest[0], metric) + noises * _noise(rest[0], metric)
            alike = [trial for trial in rest if _loss(trial, metric) <= worst]
            if MIN_SAVING * alike[-1].values[cost] < shown[-1].values[cost]:
                shown.append(alike[-1])
            rest = rest[len(alike) :]
        if len(shown) <= MAX_ROWS:
            return shown
        noises *= 1.3


def described(trial: Trial, metric: Metric) -> dict[str, Any]:
    errors = {f"{name}_se": trial.standard_error(name) for name in trial.values}
    params = dict(trial.params)
    return {
        "number": trial.number,
        "step": trial.step,
        **trial.values,
        **extras_of(trial, metric.name),
        **errors,
        "solver": params.pop("solver"),
        "params": params,
    }


def _fit_seconds(task: "Task", trial: Trial) -> dict[str, float]:
    rows = {"measured": measured_rows(task, trial), "all_rows": all_rows(task)}
    return {name: expected_seconds(task, trial, count) for name, count in rows.items()}


def _loss(trial: Trial, metric: Metric) -> float:
    return metric.loss(trial.values[metric.name])


def _noise(trial: Trial, metric: Metric) -> float:
    return max(trial.standard_error(metric.name) or 0, 1e-3 * abs(_loss(trial, metric)), 1e-12)


def _beats(trial: Trial, metric: Metric, baseline: Score) -> bool:
    return _loss(trial, metric) + CLEARLY_BETTER * _noise(trial, metric) < metric.loss(baseline.value)


def _holds_up(trial: Trial, metric: Metric, baseline: Score, test_baseline: Score) -> bool:
    """Whether the test rows confirm a trial's lead on the baseline. The best of hundreds can lead by luck."""
    if (test := extras_of(trial, metric.name).get(metric.test_name)) is None:
        return True
    lead = metric.loss(baseline.value) - _loss(trial, metric)
    return metric.loss(test_baseline.value) - metric.loss(test) > min(
        lead / 2, 2 * CLEARLY_BETTER * _noise(trial, metric)
    )


def _rounded(value: float, digits: int, metric: Metric) -> str:
    """The value in the metric's format, rounded to `digits` if that format counts significant digits.

    This gives 1300 where .2g would give 1.3e+03.
    """
    return format(float(f"{value:.{digits}g}") if metric.spec.endswith("g") else value, metric.spec)


def _row(trial: Trial, task: "Task") -> list[str]:
    metric, cost, params = task.metric, task.cost, dict(trial.params)
    solver, share = params.pop("solver"), params.pop("share", 1)
    noise, test = trial.standard_error(metric.name) or 0, extras_of(trial, metric.name).get(metric.test_name)
    cost_value, cost_error = trial.values[cost.name], trial.standard_error(cost.name)
    described = settings(params if trial.step is None else {"step": trial.step} | params)
    return [
        str(trial.number),
        f"{trial.values[metric.name]:{metric.spec}} ±{_rounded(noise, 2, metric)}".rstrip("%"),
        "" if test is None else f"{test:{metric.spec}}",
        f"{cost_value:{cost.spec}} " + (f"±{cost_error / cost_value:.0%}" if cost_error else "").ljust(4),
        solver,
        f"{share:.1%}",
        ", ".join(f"{n} {name}" for name, n in solvers_of(trial).items())
        if is_ensemble(trial)
        else described,
    ]
