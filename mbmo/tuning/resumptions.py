"""Watching how resumed trials begin, since a mistake there would silently waste every pause."""

import logging

from mbmo.errors import RunError
from mbmo.trials import Outcome, State, Trial

logger = logging.getLogger("mbmo")

MAX_FAILURES = 3  # before a run's first resumption that works


class Resumptions:
    def __init__(self) -> None:
        self._without_folder: set[int] = set()
        self._failures, self._has_worked, self._has_warned = 0, False, False
        self._error: RunError | None = None

    def note_start(self, trial: Trial) -> None:
        if trial.resume_step and not trial.path.is_dir():
            self._without_folder.add(trial.number)

    def note_restart(self, trial: Trial, step: int) -> None:
        if not self._has_warned:
            logger.warning(
                "trial %d was to carry on after step %d, but began again with step %d. With resumable=True, "
                "load the checkpoint of trial.resume_step, or else every pause wastes the steps before it",
                *(trial.number, trial.resume_step, step),
            )
        self._has_warned = True

    def note_end(self, trial: Trial, outcome: Outcome) -> None:
        """Count a resumption that failed before a new report. The study has ended it with its earlier results."""
        if not trial.resume_step:
            return
        if outcome.state != State.FAILED or trial.state == State.FAILED:
            self._has_worked |= outcome.state == State.OK
            return
        failure = f"trial {trial.number} could not carry on after step {trial.resume_step}"
        if trial.number in self._without_folder:  # which no change to the program would mend
            logger.warning("%s, and ends there: its folder %s has gone", failure, trial.path)
            return
        logger.warning("%s, and ends there: %s", failure, outcome.message)
        self._failures += 1
        if self._failures >= MAX_FAILURES and not self._has_worked:
            self._error = RunError(
                f"none of {self._failures} resumptions worked; {failure}: {outcome.message}"
            )
            self._error.add_note(outcome.traceback.rstrip())

    def check(self) -> None:
        if self._error:
            raise self._error
