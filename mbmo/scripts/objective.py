"""A command as the objective of a study."""

import math
import signal
import time
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from mbmo.errors import InputError, listing
from mbmo.scripts.command import Command
from mbmo.scripts.lines import MarkedLine
from mbmo.scripts.process import Bystander, Program
from mbmo.space import Params
from mbmo.trials import Goals
from mbmo.workers import LiveTrial
from mbmo.workers.launchers import rendezvous_variables
from mbmo.workers.live.trial import ReportError

LOG = "output.log"
GRACE_SECONDS = 1.0  # for a batch system, which signals a job's processes one by one, to reach this one too


class ScriptError(Exception):
    """The program gave no result."""


@dataclass(frozen=True)
class ScriptObjective:
    """Runs the command for one trial, and passes on the results that it prints."""

    command: Command
    goals: Goals
    max_steps: int | None

    def __call__(self, params: Params, trial: LiveTrial) -> dict[str, Any]:
        variables = {
            "MBMO_TRIAL_NUMBER": str(trial.number),
            "MBMO_TRIAL_FOLDER": str(trial.folder),
            "MBMO_RESUMABLE": str(int(trial.resumable)),
            "MBMO_RESUME_STEP": str(trial.resume_step),
            "PYTHONUNBUFFERED": "1",  # or reports would arrive when it is too late to stop
            **rendezvous_variables(),
        }
        arguments = self.command.filled(params, trial.number, trial.folder, trial.resume_step)
        with (
            (trial.folder / LOG).open("ab") as log,
            closing(Program(arguments, variables, log)) as process,
            closing(Bystander(process)) as bystander,
        ):
            training = _Training(trial, self.goals, self.max_steps or math.inf)
            try:
                return training.follow(process, bystander)
            except ReportError:
                raise
            except InputError as error:
                process.stop()
                for _ in process.marked_lines():
                    pass
                output = (
                    f". Its output ends:\n{tail}" if (tail := process.tail()) else ", and printed nothing"
                )
                raise ScriptError(f"{error}{output}") from None


class _Training:
    """Passes one run's lines on to its trial."""

    def __init__(self, trial: LiveTrial, goals: Goals, max_steps: float) -> None:
        self._trial, self._goals, self._max_steps = trial, goals, max_steps
        self._began = time.monotonic() - trial.resume_seconds
        self._steps: dict[int, int] = {}  # the last step of each stream
        self._last = MarkedLine(None, {})  # the last report
        self._reported: set[str] = set()  # the keys that any report had
        self._final: dict[str, Any] = {}

    def follow(self, process: Program, bystander: Bystander) -> dict[str, Any]:
        for marked in process.marked_lines():
            reports = []
            for stream, text in marked:
                try:
                    reports += self._read(stream, text)
                except InputError:
                    if not process.stopped:  # or the signal may have cut the line short
                        self._report(reports)
                        raise
            self._report(reports)
            if self._should_stop():
                process.stop()
        if not process.stopped:
            self._check_exit(process.exit_code or 0, bystander)
        return self._result(process.stopped)

    def _check_exit(self, code: int, bystander: Bystander) -> None:
        if code > 0:
            raise InputError(f"the program ended with exit code {code}")
        if code == 0:
            return
        if -code not in (signal.SIGTERM, signal.SIGHUP):
            raise InputError(f"the program was killed by signal {-code} ({signal.strsignal(-code)})")
        if not self._lacking(self._final) or self._last.step == self._max_steps:
            return  # it had done its work
        if not bystander.saw_a_group_signal():
            signal.raise_signal(-code)  # it was ended from outside, so the trial is lost, not failed
        time.sleep(GRACE_SECONDS)  # if the whole job is ending, the trial is lost here

    def _read(self, stream: int, text: bytes) -> list[MarkedLine]:
        line = MarkedLine.read(text, self._goals)
        if line.step is None:
            self._final |= line.values
            return []
        if line.step < self._steps.get(stream, 0):
            raise InputError(f"the program reported step {line.step} after step {self._steps[stream]}")
        self._steps[stream] = line.step
        self._reported.update(line.values)
        return [line]

    def _report(self, lines: list[MarkedLine]) -> None:
        """Report the lines in the order of their steps, once each: a logger may print them on both streams."""
        for line in sorted(lines, key=lambda line: line.step or 0):
            step, last = line.step or 0, self._last.step
            if last is None or step > last or (step == last and repr(line) != repr(self._last)):  # NaN != NaN
                self._last = line
                self._trial.report(step, line.values, seconds=time.monotonic() - self._began)

    def _should_stop(self) -> bool:
        """Whether to stop the program. At its last step, it is left to save its model and end by itself."""
        step = self._last.step
        return step is not None and step != self._max_steps and self._trial.should_stop()

    def _result(self, stopped: bool) -> dict[str, Any]:
        """The trial's final values. Each needed value must be in a report or in the program's final line."""
        cost, final = self._goals.cost, self._final
        missing = self._lacking(printed := sorted(self._reported | final.keys()))
        has_curve = self._reported & self._goals.objectives.keys() - {cost}
        # A stopped program has not come to its last values, and a resumed one has reported before.
        if missing and not (stopped and has_curve) and not self._trial.resume_step:
            if not printed:
                raise InputError(f'the program printed no line such as mbmo: {{"{missing[0]}": 0.4}}')
            raise InputError(f"the program's result has {listing(printed)}, but lacks {listing(missing)}")
        if cost and final and not self._lacking(final):
            return {cost: time.monotonic() - self._began} | final
        return final

    def _lacking(self, keys: Collection[str]) -> list[str]:
        return [name for name in self._goals.names if name not in keys and name != self._goals.cost]
