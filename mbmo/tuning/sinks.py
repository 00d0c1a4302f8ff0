"""Where an evaluation's reports go: to the study, or nowhere if it is a repeat or a calibration run."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from mbmo.study import Study
from mbmo.trials import Outcome, State, Trial
from mbmo.tuning.resumptions import Resumptions
from mbmo.workers.live.messages import TrialInfo


class ReportSink(Protocol):
    def info(self, key: int) -> TrialInfo: ...

    def report(self, step: int, values: Any, seconds: float) -> None: ...

    def should_stop(self) -> bool: ...

    def conclude(self, outcome: Outcome, is_abandoned: bool) -> Outcome:
        """The outcome that counts."""


class Rerun:
    """A trial's configuration once more, which leaves its curve and folder alone. It ends where the trial did."""

    def __init__(self, trial: Trial) -> None:
        self.number = trial.number
        self.last_step = trial.curve.steps[-1] if trial.curve else None
        self.last_report: tuple[int, Any, float] | None = None  # the first report at that step
        self._step = -1

    def info(self, key: int) -> TrialInfo:
        return TrialInfo(key, self.number, None, self.last_step)

    def report(self, step: int, values: Any, seconds: float) -> None:
        self._step = step
        if step == self.last_step and not self.last_report:
            self.last_report = step, values, seconds

    def should_stop(self) -> bool:
        return self.last_step is not None and self._step >= self.last_step

    def conclude(self, outcome: Outcome, is_abandoned: bool) -> Outcome:
        return outcome


class TrialRun:
    """The sink of a trial's run. `cut_off` gives an unfinished trial's outcome, once the whole run is over."""

    def __init__(
        self, study: Study, trial: Trial, cut_off: Callable[[Trial], Outcome | None], resumptions: Resumptions
    ) -> None:
        self._study, self._trial, self._cut_off, self._resumptions = study, trial, cut_off, resumptions
        self._is_cut_off = self._has_reported = False
        self._dropped_seconds = 0.0  # of the steps that a resumed trial trains again
        resumptions.note_start(trial)

    def info(self, key: int) -> TrialInfo:
        study, trial = self._study, self._trial
        resumption = study.resumable, trial.resume_step, trial.resume_seconds
        return TrialInfo(key, trial.number, trial.path, study.max_steps, *resumption)

    def report(self, step: int, values: Any, seconds: float) -> None:
        if not self._has_reported and step < self._trial.resume_step:
            self._note_rewind(step, seconds)
        self._has_reported = True
        self._study.report(self._trial, step, values, max(seconds - self._dropped_seconds, 0))

    def _note_rewind(self, step: int, seconds: float) -> None:
        """Account for a training that has carried on from an older checkpoint, or from none."""
        trial, curve = self._trial, self._trial.curve
        assert curve
        kept = bisect_left(curve.steps, step)
        if seconds >= trial.resume_seconds:  # or else the objective has a clock in its checkpoints
            self._dropped_seconds = trial.resume_seconds - (curve.seconds[kept - 1] if kept else 0)
        if not kept:
            self._resumptions.note_restart(trial, step)

    def should_stop(self) -> bool:
        # Nothing else can end a trial that runs in the driver.
        self._is_cut_off = bool(self._cut_off(self._trial))
        return self._is_cut_off or bool(self._study.should_stop(self._trial))

    def conclude(self, outcome: Outcome, is_abandoned: bool) -> Outcome:
        is_unfinished = is_abandoned or (self._is_cut_off and outcome.state == State.OK)
        if is_unfinished and (cut := self._cut_off(self._trial)):
            return replace(outcome, state=cut.state, message=cut.message)
        return outcome
