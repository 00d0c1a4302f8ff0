"""How the studies improved, and whether they still do."""

from dataclasses import dataclass

import numpy as np

from mbmo import pareto
from mbmo.arrays import unit_scaled
from mbmo.pareto.extremes import MARGIN, default_reference, winsorised
from mbmo.report.labels import shown, time_unit
from mbmo.report.scales import good_range
from mbmo.report.subject import Subject
from mbmo.report.table import TrialTable
from mbmo.trials import Trial

MAX_STEPS = 100  # improvements that are drawn for a study
MIN_TRIALS = 20  # with fewer, it is too early to say whether more trials would pay
MIN_SPANNING = 5  # the best results whose range a hypervolume covers, if the front is smaller
RECENT = 1 / 3  # the last share of a run, whose gain decides whether more trials would pay
MIN_GAIN = 0.01  # the least progress, as a share of the hypervolume or of the range of the good results


@dataclass(frozen=True)
class BestSoFar:
    """The best value so far, or the share of the best hypervolume, after each improvement."""

    spent: list[float]
    levels: list[float]
    trials: list[Trial]
    end: float  # what was spent in all

    @property
    def before_recent(self) -> int:
        """The index of the last improvement before the recent part of the run, or −1."""
        return int(np.searchsorted(self.spent, (1 - RECENT) * self.end, side="right")) - 1


class Progress:
    """The studies' improvement over their budgets, which are in time if workers ran the trials, else in trials."""

    def __init__(self, table: TrialTable) -> None:
        self._table, subjects = table, table.subjects
        self.timed = all(any(trial.duration for trial in subject.trials) for subject in subjects)
        self._size, self.unit = time_unit(max(s.clock for s in subjects)) if self.timed else (1, "trials")
        self.single = len(table.objectives) == 1
        finals = self._final_shares() if not self.single and any(s.front for s in subjects) else {}
        for (_, entry), row in zip(table.kept, table.rows, strict=True):
            row["spent"] = round(self._spent_on(entry.trial), 4)
        self.growths = {
            study: self._best_so_far(subject, finals.get(study, 0))
            for study, subject in enumerate(subjects)
            if subject.front
        }

    @property
    def leader(self) -> int:
        """The study that has come furthest."""
        sign = self._table.goals.objectives[self._table.objectives[0]].sign if self.single else -1
        return min(self.growths, key=lambda study: sign * self.growths[study].levels[-1], default=0)

    def _spent_on(self, trial: Trial) -> float:
        return (trial.finished or trial.started) / self._size if self.timed else trial.number + 1

    def verdict(self, study: int) -> str:
        subject, growth = self._table.subjects[study], self.growths.get(study)
        if growth is None and subject.evaluations >= MIN_TRIALS:
            return "It is hard to say while no trial is on the front."
        if growth is None or subject.evaluations < MIN_TRIALS:
            return "It is too early to say."
        if growth.before_recent < 0:
            return "Probably. The first results came only in the last third of the run."
        before, now = growth.levels[growth.before_recent], growth.levels[-1]
        if before == now:
            return "Probably not. The last third of the run found nothing better."
        if self.single:
            (name,), best = self._table.objectives, growth.trials[-1]
            values = [trial.values for trial in (*subject.results, growth.trials[growth.before_recent], best)]
            losses = subject.goals.minimised(values)[:, 0]
            pays = losses[-2] / 2 - losses[-1] / 2 > MIN_GAIN / 2 * good_range(losses[:-2])
            pays = pays and abs(now - before) > (best.standard_error(name) or 0)
            gain = f"took {name} from {shown(before)} to {shown(now)}"
            if shown(before) == shown(now):
                gain = f"improved {name} by {abs(now - before):.2g}"
        else:
            share = 1 - before / now
            pays = share > MIN_GAIN
            gain = f"added {f'{share:.1%}' if share >= 0.001 else 'under 0.1%'} of the front's hypervolume"
        return f"{'Probably' if pays else 'Probably not'}. The last third of the run {gain}."

    def _best_so_far(self, subject: Subject, final_share: float) -> BestSoFar:
        growth = subject.growth(None if self.single else self._reference)
        trials, counts = growth.steps(MAX_STEPS)
        if self.single:
            levels = [trial.values[self._table.objectives[0]] for trial in trials]
        else:
            levels = (final_share * np.nan_to_num(growth.shares(counts))).tolist()
        spent = np.maximum.accumulate([self._spent_on(trial) for trial in trials]).tolist()
        return BestSoFar(
            spent, levels, trials, subject.clock / self._size if self.timed else len(subject.trials)
        )

    def _final_shares(self) -> dict[int, float]:
        """Each study's hypervolume as a share of the largest. This also sets the reference point.

        The reference is just beyond the fronts: a far one would make every early front look nearly final.
        """
        goals, kept = self._table.goals, self._table.kept
        spanning = [(study, e) for study, e in kept if e.on_front or e.merit < MIN_SPANNING]
        values = goals.minimised([entry.trial.values for _, entry in spanning])
        reference = goals.in_user_units(default_reference(values)[None])
        self._reference = dict(zip(goals.objectives, reference[0].tolist(), strict=True))
        if len(self._table.subjects) == 1:
            return {0: 1.0}
        scaled, studies = unit_scaled(winsorised(values) / 2), np.array([study for study, _ in spanning])
        corner = np.full(values.shape[1], 1 + MARGIN)
        volumes = {int(study): pareto.hypervolume(scaled[studies == study], corner) for study in set(studies)}
        return {study: volume / max(volumes.values()) for study, volume in volumes.items()}
