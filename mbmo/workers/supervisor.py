"""A slot's child process. It loads the objective once, forks a runner, and watches every evaluation.

Forking replaces a killed runner in milliseconds, with the imports and the data in place. Since the supervisor
evaluates nothing itself, it also notices at once when the driver dies, and leaves no process behind.
"""

import contextlib
import math
import signal
import sys
import time
from dataclasses import replace
from multiprocessing.connection import Connection, wait

import psutil

from mbmo.trials import Outcome, State
from mbmo.workers import timing
from mbmo.workers.package import Package
from mbmo.workers.roles import Limits, ObjectiveFunction
from mbmo.workers.runner import Runner, failure

TICK = 0.05  # seconds between looks at the runner's memory and life
FORK_UNSAFE = "fork unsafe"


class Supervisor:
    def __init__(self, driver: Connection, package: Package) -> None:
        self._driver, self._package = driver, package
        self._objective: ObjectiveFunction | None = None
        self._runner: Runner | None = None
        self._uses_timers = False

    def serve(self, preload: bool) -> None:
        try:
            if preload:
                self._preload()
            self._driver.send(self._replace_runner())
            while True:
                self._driver.send(self._evaluate(*self._driver.recv()))
        finally:
            if self._runner:
                self._runner.kill()

    def _preload(self) -> None:
        timing.listeners.append(lambda timer: setattr(self, "_uses_timers", True))
        try:
            self._objective = self._package.unpack()
        except Exception as error:
            self._driver.send(failure(error))
            sys.exit()
        if _has_fork_unsafe_threads():
            self._driver.send(FORK_UNSAFE)
            sys.exit()

    def _replace_runner(self) -> Outcome:
        """Whether the new runner could load the objective."""
        self._runner = Runner(self._load, inherited=self._driver, reseed=self._runner is not None)
        return self._watch(self._runner, Limits())

    def _load(self) -> ObjectiveFunction:
        return self._package.unpack() if self._objective is None else self._objective

    def _evaluate(self, params: bytes, limits: Limits) -> Outcome:
        assert self._runner
        if self._runner.has_ended() and (loaded := self._replace_runner()).state != State.OK:
            return Outcome(
                State.LOST, message=f"the worker could not load the objective again: {loaded.message}"
            )
        began = time.monotonic()
        self._runner.connection.send_bytes(params)
        return replace(self._watch(self._runner, limits), duration=round(time.monotonic() - began, 6))

    def _watch(self, runner: Runner, limits: Limits) -> Outcome:
        deadline = time.monotonic() + (limits.seconds or math.inf)
        timers: list[timing.Timer] = []
        while True:
            ready = wait([self._driver, runner.connection], min(TICK, max(deadline - time.monotonic(), 0)))
            if self._driver in ready:  # it says nothing during an evaluation, so it has gone
                raise EOFError
            if ready:
                try:
                    message = runner.connection.recv()
                except (EOFError, OSError):
                    return _crash(runner)
                if isinstance(message, Outcome):
                    return message
                self._uses_timers = True
                timers = [*(timer for timer in timers if not math.isnan(timer.seconds)), message]
            elif runner.has_ended():  # its own children can keep the pipe open
                return _crash(runner)
            if time.monotonic() >= deadline:
                return self._timeout(runner, limits, timers)
            if limits.memory and (used := runner.memory()) > limits.memory:
                runner.kill()
                message = (
                    f"out of memory: {used / 1e6:,.0f} MB, with a limit of {limits.memory / 1e6:,.0f} MB"
                )
                return Outcome(State.FAILED, message=message)

    def _timeout(self, runner: Runner, limits: Limits, timers: list[timing.Timer]) -> Outcome:
        runner.kill()
        timed = sum(runner.cpu_seconds - t.began if math.isnan(t.seconds) else t.seconds for t in timers)
        return Outcome(
            State.TIMEOUT,
            message=f"stopped after {limits.seconds:g} s",
            time_limit=limits.seconds,
            cost_at_least=max(timed, 0) if self._uses_timers else limits.seconds,
        )


def _crash(runner: Runner) -> Outcome:
    runner.kill()
    code = runner.exit_code or 0
    if -code in (signal.SIGTERM, signal.SIGHUP):  # as when a batch job ends
        return Outcome(
            State.LOST, message=f"the evaluation's process was stopped by {signal.Signals(-code).name}"
        )
    cause = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
    return Outcome(State.FAILED, message=f"the evaluation's process crashed with {cause}")


def _has_fork_unsafe_threads() -> bool:
    """A fork copies one thread only, so a library that has started more may deadlock in the copy."""
    threads = psutil.Process().threads()
    # jemalloc, which pyarrow brings along with pandas, restarts its own thread after a fork.
    return sum(not psutil.Process(thread.id).name().startswith("jemalloc") for thread in threads) > 1


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    driver = Connection(int(sys.argv[1]))
    with contextlib.suppress(EOFError, ConnectionError):
        package, preload = driver.recv()
        Supervisor(driver, package).serve(preload)
