"""A slot's child process. It starts a runner, enforces each trial's limits and passes its messages on.

Since it evaluates nothing itself, it also notices at once when the driver dies, and leaves no process behind.
It imports no numerical library unless it is to fork, so that it adds little to a runner's start.
"""

import contextlib
import math
import os
import shutil
import signal
import socket
import sys
import time
import traceback
from pathlib import Path
from typing import Any, NoReturn

from mbmo.workers import timing
from mbmo.workers.process import FOLDER, starting, tree
from mbmo.workers.process.channel import BROKEN, LOG, OUTCOME, PACKAGE, TIMER, TRIAL, Channel, wait

JOBLIB = "joblib"  # in the worker's folder, for the memory maps of a runner
FORK_UNSAFE = "fork unsafe"
TICK = 0.05  # seconds between looks at the runner's memory and life
MAX_EXIT_SECONDS = 2.0
MAX_UNSENT = 1 << 24  # bytes, beyond which a trial waits for the driver to catch up

Fields = dict[str, Any]  # of an Outcome


class Supervisor:
    """Starts and watches a slot's runner.

    Every descendant of this process is taken for the runner's, except those that were there before it.
    """

    def __init__(self, driver: Channel) -> None:
        self._driver, self._pid, self._folder = driver, os.getpid(), Path(os.environ[FOLDER])
        self._prepared: starting.Prepared | None = None
        self._kept: set[int] = set()
        self._runner: starting.Process | None = None
        self._channels: list[Channel] = []  # to the runner, and for the log records of it and its forks
        self._ends: list[socket.socket] = []
        self._cost = timing.TimedSeconds()
        self._uses_timers = self._is_busy = False

    def serve(self) -> None:
        self._package, self._gpu, may_fork, shares_memory = self._driver.receive()
        if not tree.WINDOWS and (shares_memory or not may_fork):
            # A runner's own tracker would remove the driver's SharedMemory once a trial had as much as read it.
            # This one is shared by all runners, and killed before it can remove anything.
            from multiprocessing import resource_tracker

            resource_tracker.ensure_running()
        if may_fork and (refusal := self._prepare()):
            self._driver.send([(OUTCOME, refusal)])
            return
        self._kept = set(tree.descendants(self._pid))
        self._driver.send([(OUTCOME, self._start_runner())])
        while True:
            kind, order = self._driver.receive()
            if kind == TRIAL:  # and no late verdict on an earlier one
                self._driver.send([(OUTCOME, self._evaluate(*order))])

    def stop(self, *_: object, exit_code: int = 0) -> NoReturn:
        """End this process and all its descendants. This is also the handler of SIGTERM."""
        if os.getpid() != self._pid:  # a fork that loading has made has inherited the handler
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        try:
            if (runner := self._runner) and not self._is_busy:
                self._channels[0].hang_up()
                tree.wait_until(lambda: runner.exitcode is not None, MAX_EXIT_SECONDS)
            self._kill_runner()
            tree.kill(lambda: tree.descendants(self._pid))
            shutil.rmtree(self._folder, ignore_errors=True)
        finally:
            os._exit(exit_code)

    def _prepare(self) -> Fields | None:
        """Load the objective here. Return what keeps this process from forking runners, if anything."""
        from mbmo.workers.package import logs
        from mbmo.workers.process import runner

        timing.listeners.append(lambda timer: setattr(self, "_uses_timers", True))
        logs.outlets.append(lambda record: self._driver.send([(LOG, record)]))
        with starting.terminated_by(self._driver):  # loading may take long, and the driver die meanwhile
            loaded = runner.load(self._package, self._gpu)
        if not callable(loaded):
            return runner.fields(loaded)
        self._package, self._prepared = None, starting.Prepared(loaded, self.stop)
        return None if self._prepared.can_fork() else {"state": FORK_UNSAFE}

    def _start_runner(self) -> Fields:
        """Start a new runner, and return its outcome of loading the objective."""
        self._kill_runner()
        pairs = socket.socketpair(), socket.socketpair()
        self._channels, self._ends = [Channel(ours) for ours, _ in pairs], [theirs for _, theirs in pairs]
        if self._prepared:
            self._runner = self._prepared.fork(self._ends)
        else:
            self._runner = starting.spawn(self._gpu, self._ends)
            self._channels[0].post((PACKAGE, self._package))
        if not tree.WINDOWS:  # which drops a dead runner's last messages unless its end is still open
            self._ends[0].close()
        return self._watch(None, None)

    def _evaluate(self, params: bytes, seconds: float | None, memory: float | None) -> Fields:
        if self._has_ended() and (loaded := self._start_runner())["state"] != "ok":
            message = f"the worker could not load the objective again: {loaded['message']}"
            return {"state": "lost", "message": message}
        began = time.perf_counter()
        self._channels[0].post((TRIAL, params))
        outcome = self._watch(seconds, memory)
        return outcome | {"duration": outcome.get("duration") or round(time.perf_counter() - began, 6)}

    def _watch(self, seconds: float | None, memory: float | None) -> Fields:
        """Pass messages on until there is an outcome, from the runner or from a limit."""
        self._is_busy, self._cost, began = True, timing.TimedSeconds(), time.perf_counter()
        deadline, next_look = began + (seconds or math.inf), began + TICK
        while True:
            heard = self._channels if len(self._driver.unsent) < MAX_UNSENT else []
            ready = wait([self._driver, *heard], min(next_look, deadline) - time.perf_counter())
            if self._driver in ready and (verdicts := self._driver.arrived()):
                self._channels[0].post(verdicts[-1])
            try:
                if outcome := self._relay(ready):
                    self._is_busy = False
                    self._drain(self._channels[1:])
                    return outcome
            except BROKEN:
                return self._crashed()
            if (now := time.perf_counter()) >= deadline:
                at_least = self._cost.seconds() if self._uses_timers else seconds
                self._kill_runner()
                facts = {"time_limit": seconds, "cost_at_least": at_least, "duration": round(now - began, 6)}
                return {"state": "timeout", "message": f"stopped after {seconds:g} s", **facts}
            if now >= next_look:
                tree.reap(but=self._runner.pid if self._runner else None)
                if self._has_ended() and not wait(self._channels[:1], 0):  # a fork may keep the channel open
                    return self._crashed()
                if memory and (used := tree.memory_beyond(memory)):
                    self._kill_runner(gently=False)
                    sizes = f"{used / 1e6:,.0f} MB, with a limit of {memory / 1e6:,.0f} MB"
                    return {"state": "failed", "message": f"out of memory: {sizes}"}
                next_look = time.perf_counter() + max(TICK, 10 * (time.perf_counter() - now))

    def _relay(self, ready: list[Channel]) -> Fields | None:
        """Read what the runner has sent. Return its outcome, if that has come."""
        outcome, passed_on = None, []
        for channel in self._channels:
            for kind, content in channel.arrived() if channel in ready else ():
                if kind == OUTCOME:
                    outcome = content
                elif kind == TIMER:
                    self._uses_timers = True
                    self._cost.note(content)
                else:
                    passed_on.append((kind, content))
        if passed_on:
            self._driver.post(passed_on)
        return outcome

    def _drain(self, channels: list[Channel]) -> None:
        for channel in channels:
            with contextlib.suppress(*BROKEN):
                while len(self._driver.unsent) < 2 * MAX_UNSENT and (ready := wait([channel], 0)):
                    self._relay(ready)

    def _has_ended(self) -> bool:
        return not self._runner or self._runner.exitcode is not None

    def _crashed(self) -> Fields:
        runner = self._runner
        assert runner
        tree.wait_until(self._has_ended, TICK)  # its channel closes a moment before it has an exit code
        self._kill_runner()
        if (code := runner.exitcode or 0) >= 0:
            cause = f"exit code {code if code < 256 else hex(code)}"  # Windows' own are large
        elif -code in (signal.SIGTERM, signal.SIGHUP):  # as when a batch job ends
            name = signal.Signals(-code).name
            return {"state": "lost", "message": f"the evaluation's process was stopped by {name}"}
        else:
            cause = f"signal {-code} ({signal.strsignal(-code)})"
        return {"state": "failed", "message": f"the evaluation's process crashed with {cause}"}

    def _kill_runner(self, gently: bool = True) -> None:
        """End the runner and all that its trials have started. With `gently`, those get SIGTERM first."""
        if not (runner := self._runner):
            return

        def members() -> list[int]:
            return tree.descendants(self._pid, skip=self._kept)

        if gently and not tree.WINDOWS and (started := set(members()) - {runner.pid}):
            if not self._has_ended():  # the trial must not go on when they end, but they need its pipes
                os.kill(runner.pid, signal.SIGSTOP)
            tree.terminate(started)
        tree.kill(members)
        if not (tree.LINUX or tree.WINDOWS):  # where orphans leave the tree, but seldom the group
            tree.send_signal([-runner.pid], signal.SIGKILL)
        tree.wait_until(self._has_ended, TICK)
        tree.reap(but=runner.pid)
        self._runner = None
        self._drain(self._channels)
        for channel, end in zip(self._channels, self._ends, strict=True):
            channel.close()
            end.close()
        shutil.rmtree(self._folder / JOBLIB, ignore_errors=True)


def main(descriptor: str) -> None:
    if sys.platform == "win32":  # where the driver needs this process's number to hand over the socket
        Path(os.environ[FOLDER], str(os.getpid())).touch()
        supervise(Channel(socket.fromshare(sys.stdin.buffer.read())))
    else:
        supervise(Channel(socket.socket(fileno=int(descriptor))))


def supervise(driver: Channel) -> None:
    tree.adopt_orphans()
    supervisor = Supervisor(driver)
    signal.signal(signal.SIGTERM, supervisor.stop)
    exit_code = 0
    try:
        supervisor.serve()
    except (EOFError, ConnectionError):
        pass
    except Exception:
        traceback.print_exc()
        exit_code = 1
    finally:
        if driver.is_ours:  # a forked runner also comes this way, to end as a program does
            supervisor.stop(exit_code=exit_code)
