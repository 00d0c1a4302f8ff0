"""Telling a run that gets nowhere from one whose first trials were only unlucky."""

from mbmo.errors import RunError
from mbmo.study import Study
from mbmo.trials import State, Trial
from mbmo.trials.trials import TRAINED

MAX_FAILURES = 25  # before a run's first result
MAX_SAME_MISTAKES = 5  # identical failures before a run's first result that show a fault in the program
MAX_LOST_IN_A_ROW = 100  # beyond one for each slot
# These come from a slip in the program. Others, such as ValueError, are how learners refuse a configuration.
MISTAKES = (
    "AttributeError",
    "FileNotFoundError",
    "ImportError",
    "IndentationError",
    "KeyError",
    "ModuleNotFoundError",
    "NameError",
    "SyntaxError",
    "TypeError",
    "UnboundLocalError",
)


class FailureMonitor:
    """Watches the trials of one run, and raises `RunError` if they show that it is of no use."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._has_result = False
        self._failures: list[Trial] = []  # before the run's first result
        self._lost: list[Trial] = []  # in a row

    def note(self, trial: Trial) -> None:
        self._has_result |= trial.state in TRAINED
        if trial.state == State.LOST:
            carries_on = self._study.resumable and _last_step(trial) > trial.resume_step
            self._lost = [] if carries_on else [*self._lost, trial]
        elif self._has_result:
            self._failures, self._lost = [], []
        else:
            self._failures.append(trial)

    @property
    def is_failing(self) -> bool:
        """Whether to start no more trials. Running ones may yet succeed, since failures come sooner."""
        is_mistake = self._fail_alike() and self._failures[0].message.partition(":")[0] in MISTAKES
        return (is_mistake or len(self._failures) >= MAX_FAILURES) and not self._one_gets_further()

    def check(self, slots: int, is_idle: bool) -> None:
        if (is_idle and self.is_failing) or len(self._lost) >= MAX_LOST_IN_A_ROW + slots:
            raise self._give_up()

    def check_at_end(self, reason: str) -> None:
        if self._fail_alike() or self.is_failing or not self._study.has_result:
            raise self._give_up(reason)

    def _one_gets_further(self) -> bool:
        """Whether a running trial has reported a later step than any failure did, and so may well succeed."""
        running = [trial for trial in self._study.trials if trial.state == State.RUNNING]
        return max(map(_last_step, running), default=-1) > max(map(_last_step, self._failures))

    def _fail_alike(self) -> bool:
        """Whether enough trials have failed with one message. Timeouts all share theirs, so they do not count."""
        causes = {(trial.state, trial.message) for trial in self._failures}
        enough = len(self._failures) >= MAX_SAME_MISTAKES
        return enough and len(causes) == 1 and self._failures[0].state == State.FAILED

    def _give_up(self, reason: str = "") -> RunError:
        self._study.void(self._failures)
        if not (trials := self._failures + self._lost):
            return RunError(f"no trial has run: {reason}")
        first = min(trials, key=lambda trial: (trial.state == State.LOST, trial.number))
        error = RunError(
            f"none of {len(trials)} trials gave a result; "
            f"the first, with {first.params}, ended as {first.state}: {first.message}"
        )
        if first.traceback:
            error.add_note(first.traceback.rstrip())
        return error


def _last_step(trial: Trial) -> int:
    return trial.curve.steps[-1] if trial.curve else -1
