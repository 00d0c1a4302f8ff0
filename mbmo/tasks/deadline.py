"""Keeping a search and the training of its model within one time budget."""

import math
import time
from bisect import bisect_right
from collections.abc import Callable

from mbmo.study import Results, Study
from mbmo.study.picking import front_of
from mbmo.tasks.ensembles.members import is_ensemble
from mbmo.tasks.search import search_of
from mbmo.tasks.task import Task
from mbmo.tasks.training import all_rows, expected_seconds, measured_rows, prepare
from mbmo.trials import Trial

GRACE = 0.25  # the share of the time budget that the final training may take beyond it
MIN_GRACE_SECONDS = 3.0
MIN_SEARCH = 0.75  # of the time budget; more rows for the final model take no more than the rest
TEST_SHARE = 0.02  # of the time budget, for the front's missing test scores
PLANNED_SHARE = 0.75  # of the time left, since a training's time is only extrapolated


class Deadline:
    """Ends a search in time for the final training, and chooses a model and rows that fit into the time left.

    `spent` seconds of the time budget are gone already. `pick` chooses the model from a front.
    """

    def __init__(
        self,
        task: Task,
        time_budget: float,
        spent: float,
        pick: Callable[[list[Trial]], Trial],
        wants_all_rows: bool,
        single: bool = False,
    ) -> None:
        self._task, self._pick, self._wants_all_rows, self._single = task, pick, wants_all_rows, single
        began = time.monotonic() - spent
        self._end = began + time_budget + max(GRACE * time_budget, MIN_GRACE_SECONDS)
        self._earliest_stop = began + MIN_SEARCH * time_budget
        self.test_seconds = TEST_SHARE * time_budget if math.isfinite(time_budget) else None

    def stop_search_in_time(self, study: Study, ended: Trial) -> None:
        """A callback that stops the search once the rest of the time is needed for the final training."""
        if not study.front:
            return
        task, chosen, library = self._task, self._pick(study.front), search_of(study).library
        if time.monotonic() < self._earliest_stop:
            seconds = expected_seconds(task, chosen, measured_rows(task, chosen), calibrated=True)
        else:
            seconds = expected_seconds(task, chosen, self._wanted_rows(chosen), calibrated=True)
            if library and self._wants_all_rows and not self._single:
                growth = all_rows(task) / measured_rows(task, chosen)
                members = [each.trial for each, _ in library.leading]
                blend = sum(expected_seconds(task, m, int(growth * measured_rows(task, m))) for m in members)
                seconds = max(seconds, blend)
        if seconds > PLANNED_SHARE * (self._end - time.monotonic()):
            study.stop("the rest of the time is for the final training")

    def affordable(self, study: Results) -> tuple[Trial, int, str | None]:
        """Return the trial and the rows that there is time for, and a remark if that is less than was wanted."""
        # No estimate includes the preparation, so plan again after it.
        prepare(self._task, *self._affordable(study)[:2])
        return self._affordable(study)

    def _affordable(self, study: Results) -> tuple[Trial, int, str | None]:
        task = self._task
        # An ensemble that there is no time for gives way to a smaller one, or to a single model.
        able = [
            each
            for each in study.results
            if not is_ensemble(each)
            or (not self._single and self._has_time_for(each, self._wanted_rows(each)))
        ]
        front = front_of(able, study.goals, {})
        chosen = self._pick(front)
        wanted = self._wanted_rows(chosen)
        if self._has_time_for(chosen, wanted):
            return chosen, wanted, None
        # A trial's own rows need no extrapolation, and so no margin.
        quick = (each for each in [chosen, *front] if self._has_time_for(each, measured_rows(task, each), 1))
        trial = next(quick, chosen)
        counts = range(measured_rows(task, trial), self._wanted_rows(trial) + 1)
        rows = counts[max(bisect_right(counts, False, key=lambda n: not self._has_time_for(trial, n)) - 1, 0)]
        if trial is chosen and rows == wanted:
            return chosen, wanted, None
        which = "the model" if trial is chosen else "a quicker model than the best"
        remark = f"to keep to time_budget, {which} was trained on {rows:,} of the {all_rows(task):,} rows"
        return trial, rows, remark

    def _wanted_rows(self, trial: Trial) -> int:
        return all_rows(self._task) if self._wants_all_rows else measured_rows(self._task, trial)

    def _has_time_for(self, trial: Trial, rows: int, share: float = PLANNED_SHARE) -> bool:
        seconds = expected_seconds(self._task, trial, rows, calibrated=True)
        return seconds <= share * (self._end - time.monotonic())
