"""The page's words on learning curves: which trainings were cut short, and what their early steps were worth."""

import numpy as np

from mbmo.arrays import Array
from mbmo.report.labels import counted, listed
from mbmo.study import Results
from mbmo.trials import State, Trial

MIN_COMPLETE = 8  # trainings, for a correlation
EARLY_SHARES = (0.1, 0.25, 0.5)  # of a typical training


def trainings(results: Results) -> list[Trial]:
    """The trials that have a learning curve of the main objective."""
    main = results.goals.main
    return [trial for trial in results.trials if trial.curve and trial.curve.is_defined([main])]


def stopping(results: Results) -> str:
    trials = trainings(results)
    paused = sum(trial.state == State.PAUSED for trial in trials)
    stopped = sum(trial.stopped and trial.state != State.PAUSED for trial in trials)
    resumed = sum(bool(trial.pauses) for trial in trials)
    parts = [
        f"{count:,} {one if count == 1 else many} {what}"
        for count, one, many, what in [
            (stopped, "was", "were", "stopped early"),
            (paused, "is", "are", "paused"),
            (resumed, "was", "were", "resumed"),
        ]
        if count
    ]
    return f"Of {counted(len(trials), 'training')}, {listed(parts or ['none was stopped early'], 'and')}."


def foresight(results: Results) -> str:
    """How well early steps have ranked the trainings that ran to their end, by Spearman's correlation."""
    main, curves = results.goals.main, []
    for trial in trainings(results):
        assert trial.curve
        values = trial.curve.table([main])[:, 0]
        if trial.state == State.OK and not trial.stopped:
            curves.append((np.array(trial.curve.steps)[np.isfinite(values)], values[np.isfinite(values)]))
    length = np.median([steps[-1] for steps, _ in curves] or [0])
    first = np.median([steps[0] for steps, _ in curves] or [0])
    figures, counts = [], []
    for step in sorted({int(max(share * length, first)) for share in EARLY_SHARES}):
        going = [(steps, values) for steps, values in curves if steps[0] <= step < steps[-1]]
        early = np.array([values[steps <= step][-1] for steps, values in going])
        final = np.array([values[-1] for _, values in going])
        if len(going) >= MIN_COMPLETE and len(set(early)) > 1 and len(set(final)) > 1:
            figures.append(f"{np.corrcoef(_ranks(early), _ranks(final))[0, 1]:.2f} at step {step:,}")
            counts.append(len(going))
    if not figures:
        return "Too few trainings have run to their end to say how well early steps predict it."
    return (
        f"Among the {max(counts):,} that ran to their end, the rank correlation of {main} with its final value "
        f"was {listed(figures, 'and')}. Near 1, early steps predict the end, and near 0 or below they do not."
    )


def _ranks(values: Array) -> Array:
    """The values' ranks, with ties at their mean. `scipy.stats` would take most of a second to import."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2
