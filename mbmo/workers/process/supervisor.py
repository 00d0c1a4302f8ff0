"""A slot's child process. It loads the objective once, forks a runner, and watches every evaluation.

Forking replaces a killed runner in milliseconds, with the imports and the data in place. Since the supervisor
evaluates nothing itself, it also notices at once when the driver dies, and leaves no process behind.
"""

import contextlib
import math
import os
import pickle
import select
import signal
import socket
import time
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from mbmo.trials import Outcome, State
from mbmo.workers import timing
from mbmo.workers.gpus import has_initialised_cuda
from mbmo.workers.package import Package
from mbmo.workers.process import ending, tree
from mbmo.workers.process.channel import Channel
from mbmo.workers.process.cpu_clock import cpu_clock
from mbmo.workers.process.leftovers import Leftovers
from mbmo.workers.process.relay import Relay, next_order
from mbmo.workers.process.runner import Stopped, attempt, crash, flush
from mbmo.workers.process.runner_tree import RunnerTree
from mbmo.workers.roles import Limits, ObjectiveFunction

TICK = 0.05  # seconds between looks at the runner's memory and life
FORK_UNSAFE = "fork unsafe"


class Supervisor:
    def __init__(self, driver: Channel, package: Package, leftovers: Leftovers) -> None:
        self._driver, self._package, self._leftovers = driver, package, leftovers
        self._objective: ObjectiveFunction | None = None
        self._prepared: set[int] = set()  # processes that loading has started, for every runner to use
        self._runner: RunnerTree | None = None
        self._on_child_end: Any = signal.SIG_DFL
        self._uses_timers = self._busy = False

    def serve(self, preload: bool) -> None:
        if preload and (refusal := self._preload()):
            self._driver.send(refusal)
            return
        self._on_child_end = signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # or exit codes could be lost
        try:
            self._driver.send(self._replace_runner())
            while True:
                self._driver.send(self._evaluate(*next_order(self._driver)))
        finally:
            if self._driver.is_ours and self._runner:
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                if not self._busy:
                    self._runner.let_exit()
                self._runner.kill()

    def _preload(self) -> Outcome | str | None:
        """Returns what keeps this process from serving, if anything."""
        timing.listeners.append(lambda timer: setattr(self, "_uses_timers", True))
        with self._driver.signalling(signal.SIGTERM):  # loading may take long, and the driver die meanwhile
            loaded = attempt(self._package.unpack)
        if isinstance(loaded, Outcome):
            return loaded
        self._objective, self._prepared = loaded, set(tree.descendants(os.getpid()))
        self._leftovers.keep_prepared()
        return FORK_UNSAFE if _has_fork_unsafe_threads() or has_initialised_cuda() else None

    def _replace_runner(self) -> Outcome:
        """Whether the new runner could load the objective."""
        if self._runner:
            self._runner.kill()
        self._runner = RunnerTree(self._load, self._prepared, self._leftovers)
        return self._watch(self._runner, Limits())

    def _load(self) -> ObjectiveFunction:
        """In a new runner."""
        signal.signal(signal.SIGCHLD, self._on_child_end or signal.SIG_DFL)
        if signal.getsignal(signal.SIGTERM) is _stop:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if self._runner:
            np.random.seed()  # or each replacement would repeat the first runner's draws
        return self._package.unpack() if self._objective is None else self._objective

    def _evaluate(self, params: bytes, limits: Limits) -> Outcome:
        assert self._runner
        if self._runner.has_ended() and (loaded := self._replace_runner()).state != State.OK:
            return Outcome(
                State.LOST, message=f"the worker could not load the objective again: {loaded.message}"
            )
        began = time.monotonic()
        self._runner.channel.send(params)
        outcome = self._watch(self._runner, limits)
        return replace(outcome, duration=outcome.duration or round(time.monotonic() - began, 6))

    def _watch(self, runner: RunnerTree, limits: Limits) -> Outcome:
        """Follow the runner's messages until there is an outcome, from it or from a limit."""
        relay = Relay(self._driver, runner.channel)
        outcome = self._follow(runner, limits, relay)
        relay.messages += [message for message in runner.unread_messages if isinstance(message, tuple)]
        relay.flush()
        return outcome

    def _follow(self, runner: RunnerTree, limits: Limits, relay: Relay) -> Outcome:
        self._busy = True
        began = time.monotonic()
        deadline, next_look = began + (limits.seconds or math.inf), began + TICK
        cost = timing.Cost()
        arrivals = select.poll()
        for channel in (self._driver, runner.channel):
            arrivals.register(channel, select.POLLIN)
        while True:
            arrivals.modify(self._driver, select.POLLIN | (select.POLLOUT if relay.messages else 0))
            ready = dict(arrivals.poll(1000 * max(min(next_look, deadline) - time.monotonic(), 0)))
            if ready.get(self._driver.fileno(), 0) & ~select.POLLOUT:
                relay.hear_driver()
            try:
                messages = runner.channel.arrived() if runner.channel.fileno() in ready else []
            except (EOFError, OSError, pickle.UnpicklingError):
                return _crashed(runner)
            for message in messages:
                if isinstance(message, tuple):
                    relay.messages.append(message)
                elif isinstance(message, Outcome):
                    self._leftovers.keep_trials_files()
                    self._busy = False
                    return message
                else:
                    self._uses_timers = True
                    cost.note(message)
            relay.pass_on()
            if (now := time.monotonic()) >= deadline:
                at_least = cost.seconds() if self._uses_timers else limits.seconds
                runner.kill()
                return Outcome(
                    State.TIMEOUT,
                    message=f"stopped after {limits.seconds:g} s",
                    time_limit=limits.seconds,
                    cost_at_least=at_least,
                    duration=round(now - began, 6),
                )
            if now >= next_look:
                if (
                    runner.has_ended() and not runner.channel.has_news()
                ):  # a fork in C code keeps the channel open
                    return _crashed(runner)
                if limits.memory and (used := runner.memory_beyond(limits.memory)):
                    runner.kill(gently=False)
                    sizes = f"{used / 1e6:,.0f} MB, with a limit of {limits.memory / 1e6:,.0f} MB"
                    return Outcome(State.FAILED, message=f"out of memory: {sizes}")
                next_look = time.monotonic() + max(TICK, 10 * (time.monotonic() - now))


def _crashed(runner: RunnerTree) -> Outcome:
    runner.kill()
    return crash(runner.exit_code or 0)


def _has_fork_unsafe_threads() -> bool:
    """A fork copies one thread only, so a library that has started more may deadlock in the copy."""
    threads = psutil.Process().threads()
    # jemalloc, which pyarrow brings along with pandas, restarts its own thread after a fork.
    return sum(not psutil.Process(thread.id).name().startswith("jemalloc") for thread in threads) > 1


def _stop(*_: object) -> None:
    if os.getpid() != cpu_clock.supervisor:  # a fork that loading has made
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
    raise Stopped


def main(descriptor: str, folder: str) -> None:
    driver, leftovers = Channel(socket.socket(fileno=int(descriptor))), Leftovers(Path(folder))
    cpu_clock.supervisor = me = os.getpid()
    tree.adopt_orphans()
    exit_code = 0
    try:
        signal.signal(signal.SIGTERM, _stop)
        with contextlib.suppress(Stopped, EOFError, ConnectionError):
            package, preload = driver.receive()
            package.script.install(Path(folder))
            leftovers.watch()
            Supervisor(driver, package, leftovers).serve(preload)
    except Exception:
        traceback.print_exc()
        exit_code = 1
    finally:
        if driver.is_ours:  # a runner also comes this way, to end as a program does
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            flush()
            if tree.descendants(me):
                # A cleaner that loading has started waits for this process to close its pipe.
                os.closerange(3, os.sysconf("SC_OPEN_MAX"))
                ending.end(lambda: list(filter(tree.is_alive, tree.descendants(me))))
            leftovers.remove_all()
            os._exit(exit_code)
