"""Which steps of learning curves count as results. A noisy curve is judged by its course, not by its luck."""

from dataclasses import replace

import numpy as np

from mbmo.arrays import Array
from mbmo.trials.curve import Curve
from mbmo.trials.goals import Goals
from mbmo.trials.measurements import Measurements
from mbmo.trials.trial import State, Trial

MAX_STEPS_OF_A_TRIAL = 10_000  # the most on the front: of more, only those that are 0.1% apart are kept
NUMBER, ROW, TIME, LOSSES = range(4)  # the columns of a table of steps; the last is the first of several


def smoothed(losses: Array) -> Array:
    """The losses (n,) of one curve without their luck. A curve that turns at most once is left as it is.

    Each is raised to its neighbourhood's mean plus that mean's standard error, by at most five times the noise.
    """
    rows = np.flatnonzero(np.isfinite(losses))
    before, y, after = losses[rows[:-2]], losses[rows], losses[rows[2:]]
    turns = abs(y[1:-1] - y[1:-1].clip(np.minimum(before, after), np.maximum(before, after)))
    if np.count_nonzero(turns) < 2:
        return losses
    # Noise of deviation σ puts a value σ/√π from the median of three, on average. One turn may be overfitting.
    noise = np.sqrt(np.pi) * np.sort(turns)[:-1].mean()
    positions = np.arange(len(y))
    reach = np.minimum(np.maximum(positions // 4, 2), positions)  # a curve changes ever more slowly
    start, end = positions - reach, np.minimum(positions + reach + 1, len(y))
    sums = np.r_[np.cumsum(y[::-1])[::-1], 0]  # from the end, lest a huge first value round the others away
    estimates = losses.copy()
    estimates[rows] = np.clip(
        (sums[start] - sums[end]) / (end - start) + noise / np.sqrt(end - start), y, y + 5 * noise
    )
    return estimates


def smoothed_table(curve: Curve, goals: Goals) -> Array:
    """A curve's values (n, len(goals.names)), `smoothed` unless they are the cost or state their own error."""
    table = curve.table(goals.names)
    for j, (name, objective) in enumerate(goals.objectives.items()):
        if not (objective.cost or f"{name}_se" in curve.columns):
            table[:, j] = objective.sign * smoothed(objective.sign * table[:, j])
    return table


def smoothed_at(curve: Curve, row: int, goals: Goals) -> dict[str, float]:
    """The objectives of a report that smoothing changes."""
    return _changes(curve, row, goals, smoothed_table(curve, goals)[row])


def _changes(curve: Curve, row: int, goals: Goals, values: Array) -> dict[str, float]:
    pairs = zip(goals.objectives, values.tolist(), strict=False)
    return {name: value for name, value in pairs if name != goals.cost and value != curve.columns[name][row]}


def best_row(curve: Curve, goals: Goals) -> int | None:
    """The report that stands for a trial: its best in the first objective that is no cost, within the limits."""
    _, usable, accepted = goals.judge(curve.table(goals.names))
    losses = goals.judge(smoothed_table(curve, goals))[0]
    rows = np.flatnonzero(accepted if accepted.any() else usable)
    keys = [*losses[rows].T[::-1], losses[rows, goals.names.index(goals.main)]]
    return int(rows[np.lexsort(keys)[0]]) if len(rows) else None


class BestSteps:
    """The non-dominated reports: with `now` among all reports, and otherwise among those made before each."""

    def __init__(self, goals: Goals, measurements: Measurements, now: bool) -> None:
        self._goals, self._measurements = goals, measurements
        self._compared = LOSSES if now else TIME  # and the columns after it
        self._signs = np.array([objective.sign for objective in goals.objectives.values()])
        self.forget()

    def forget(self) -> None:
        self._ended: Array = np.empty((0, LOSSES + len(self._goals.objectives)))
        self._sifted: set[int] = set()  # the trials that `_ended` stands for
        self._open: dict[int, tuple[int, Array]] = {}  # by trial: its curve's revision, and its best reports
        self._speed_factors: dict[str, float] = dict(self._measurements.speed_factors)

    def of(self, trials: list[Trial], max_count: int | None) -> list[Trial]:
        """The non-dominated reports of these trials, each as a copy of its trial at that step."""
        if self._speed_factors != self._measurements.speed_factors:
            self.forget()
        counting = [
            trial for trial in trials if trial.curve and trial.state != State.FAILED and not trial.forbidden
        ]
        if ended := [t for t in counting if t.state == State.OK and t.number not in self._sifted]:
            self._ended = self._unbeaten([self._ended, *map(self._table, ended)])
            for trial in ended:
                self._sifted.add(trial.number)
                del self._open[trial.number]
        # The others are kept apart, since they may yet fail.
        others = [self._table(trial) for trial in counting if trial.state != State.OK]
        table = self._unbeaten([self._ended, *others]) if others else self._ended
        if max_count and len(table) > max_count:
            table = table[
                table[:, -1].argsort()[np.linspace(0, len(table) - 1, max_count).round().astype(int)]
            ]
        return [self.at(trials[int(r[NUMBER])], int(r[ROW]), self._signs * r[LOSSES:]) for r in table]

    def _table(self, trial: Trial) -> Array:
        assert trial.curve
        goals, curve = self._goals, trial.curve
        revision, table = self._open.get(trial.number, (-1, self._ended[:0]))
        if revision != curve.revision:
            accepted = goals.judge(curve.table(goals.names))[2]
            losses, rows = goals.judge(smoothed_table(curve, goals))[0], np.arange(len(curve))
            table = np.column_stack([np.full(len(rows), trial.number), rows, curve.times, losses])
            table = _thinned(self._unbeaten([table[accepted]]))
            self._open[trial.number] = curve.revision, table
        if goals.cost and self._speed_factors:
            table = table.copy()
            speed_factor = self._measurements.speed_factor(trial.host, trial.worker)
            table[:, LOSSES + goals.names.index(goals.cost)] /= speed_factor
        return table

    def _unbeaten(self, tables: list[Array]) -> Array:
        import moocore  # a fifth of a worker's start, which never gets here

        table = np.vstack(tables)
        if table.shape[1] - self._compared == 1 or not len(table):
            return table[np.argsort(table[:, -1], kind="stable")[:1]]
        return np.asarray(table[moocore.is_nondominated(table[:, self._compared :])])

    def at(self, trial: Trial, row: int, estimates: Array | None = None) -> Trial:
        """A copy of the trial at one of its reports, whose smoothed values may be known already."""
        assert trial.curve
        goals, curve = self._goals, trial.curve
        extras = curve.report(row)
        values = {name: extras.pop(name) for name in goals.objectives}
        return replace(
            trial,
            values=self._measurements.calibrated(values, trial.host, trial.worker),
            smoothed=smoothed_at(curve, row, goals)
            if estimates is None
            else _changes(curve, row, goals, estimates),
            extras={name: v for name, v in trial.extras.items() if name not in curve.columns} | extras,
            step=curve.steps[row],
            finished=curve.times[row],
        )


def _thinned(table: Array) -> Array:
    if len(table) <= MAX_STEPS_OF_A_TRIAL:
        return table
    buckets = np.floor(1000 * np.log1p(table[:, ROW]))
    return np.asarray(table[np.diff(buckets, append=np.inf) > 0])
