"""Child processes that evaluate one configuration at a time. Local and dask workers both use these."""

import contextlib
import math
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from mbmo.errors import RunError
from mbmo.trials import Outcome, State
from mbmo.workers import gpus
from mbmo.workers.live.messages import Uplink, VerdictMessage
from mbmo.workers.package import Package, logs
from mbmo.workers.process import FOLDER, spares, supervisor, tree
from mbmo.workers.process.channel import LOG, OUTCOME, REPORT, TRIAL, VERDICT, Channel
from mbmo.workers.roles import Limits
from mbmo.workers.timing import DEFAULT_CLOCK

# The paths come as arguments, since PYTHONPATH would reach whatever a trial starts.
PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; import {supervisor.__name__} as s; s.main(sys.argv[1])"
MAX_STOP_SECONDS = 10.0  # for a supervisor to end its processes and tidy up
MAX_STOP_SECONDS_LOADING = 2.0  # native code may keep it from noticing at all
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",  # joblib's count of the cores, and so `n_jobs=-1` and LightGBM's default
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)


class Slots:
    """The supervisors of one machine: one for each thread that calls `evaluate`, started when first needed."""

    def __init__(self, package: Package, on_log: Callable[[str], object] = logs.handle) -> None:
        self._package, self._on_log = package, on_log
        self._may_fork = tree.LINUX  # Apple's system libraries do not survive a fork
        self._idle: dict[str, SimpleQueue[_Child]] = {}  # by GPU
        self._children: set[_Child] = set()
        self._lock = threading.Lock()
        self._closed, self._owner = False, os.getpid()

    def evaluate(self, params: bytes, limits: Limits, gpu: str, link: Uplink | None) -> Outcome:
        child, idle = None, self._idle.setdefault(gpu, SimpleQueue())
        try:
            child = self._free_child(gpu)
            bounds = [limit and float(limit) for limit in (limits.seconds, limits.memory)]
            answer = child.ask((TRIAL, (params, *bounds)), link)
        except (EOFError, OSError):
            if child:
                self._discard(child)
            return Outcome(State.LOST, message="the worker's process was stopped")
        idle.put(child)
        if answer["state"] == "error":
            raise RunError(answer["message"])
        return Outcome(State(answer.pop("state")), **answer)

    def close(self) -> None:
        if os.getpid() != self._owner:  # a fork of the driver, on its way out
            return
        with self._lock:
            self._closed = True
        children = list(self._children)
        for child in children:  # so that they all tidy up at once
            child.channel.hang_up()
        for child in children:
            self._discard(child)

    def _free_child(self, gpu: str) -> "_Child":
        with contextlib.suppress(Empty):
            return self._idle[gpu].get_nowait()
        with self._lock:
            if self._closed:
                raise EOFError
            child = _Child(self._package, gpu, self._on_log)
            self._children.add(child)
        may_fork = self._may_fork and not gpu  # loading is likely to initialise CUDA, which no fork could use
        try:
            child.connect()
            answer = child.ask(
                (pickle.dumps(self._package), gpu, may_fork, self._package.state.shares_memory)
            )
        except (EOFError, OSError):
            self._discard(child)
            if self._closed or -child.process.returncode in (0, signal.SIGTERM, tree.SIGKILL):
                raise
            answer = {"state": "failed", "message": f"its process ended with code {child.process.returncode}"}
        if answer["state"] == "ok":
            return child
        self._discard(child)
        if answer["state"] == supervisor.FORK_UNSAFE:
            self._may_fork = False
            return self._free_child(gpu)
        cause = f"{answer['message']}\n{answer.get('traceback', '')}".strip()
        raise RunError(f"a worker could not load the objective: {cause}")

    def _discard(self, child: "_Child") -> None:
        child.stop()
        self._children.discard(child)


class _Child:
    """A supervisor process, started by `subprocess`: dask's daemonic workers may not use `multiprocessing`."""

    def __init__(self, package: Package, gpu: str, on_log: Callable[[str], object]) -> None:
        self._on_log, self._folder = on_log, Path(tempfile.mkdtemp(prefix="mbmo-"))
        self._patience = MAX_STOP_SECONDS_LOADING
        self._stopping = threading.Lock()
        state = package.state
        variables = {
            "JOBLIB_TEMP_FOLDER": str(self._folder / supervisor.JOBLIB),
            **state.environment(),
            **dict.fromkeys(THREAD_VARIABLES, str(package.threads)),
            **(dict.fromkeys(gpus.VARIABLES, gpu) | {DEFAULT_CLOCK: "wall"} if gpu else {}),
            FOLDER: str(self._folder),
        }
        self.process: subprocess.Popen[bytes] | spares.Spare
        if spares.waiting and not gpu:
            self.process = spare = spares.waiting.pop()
            self.channel = spare.channel
            self.channel.post(variables)
            return
        ours, self._theirs = socket.socketpair()
        self.channel, descriptor = Channel(ours), self._theirs.fileno()
        # In a group of its own: Ctrl-C is for the driver, which then stops its children in order.
        options: Any = {"stdin": subprocess.DEVNULL, "pass_fds": [descriptor], "start_new_session": True}
        if sys.platform == "win32":
            options = {"stdin": subprocess.PIPE, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        self.process = subprocess.Popen(
            [sys.executable, *state.flags, "-c", PROGRAM, str(descriptor), *state.import_paths()],
            env=variables,
            cwd=state.directory if os.access(state.directory, os.X_OK) else None,
            **options,
        )

    def connect(self) -> None:
        """Hand the child its end of the channel, where the system needs that, and close this process's copy."""
        if isinstance(self.process, spares.Spare):
            return
        with self._theirs:
            if sys.platform == "win32":
                # A socket is copied for a certain process, and a virtual environment's Python is only a launcher.
                tree.wait_until(
                    lambda: any(self._folder.iterdir()) or self.process.poll() is not None, math.inf
                )
                with self.process.stdin as stdin:
                    for note in self._folder.iterdir():
                        stdin.write(self._theirs.share(int(note.name)))

    def ask(self, message: object, link: Uplink | None = None) -> supervisor.Fields:
        """Return the answer, which comes after all the reports and log records of the trial."""
        if link:
            link.forward = self._tell
        self.channel.send(message)
        while True:
            envelopes = self.channel.receive()
            if link and (reports := [content for kind, content in envelopes if kind == REPORT]):
                link.deliver(reports)
            for kind, content in envelopes:
                if kind == LOG:
                    self._on_log(content)
                elif kind == OUTCOME:
                    self._patience = MAX_STOP_SECONDS
                    return dict(content)

    def _tell(self, verdict: VerdictMessage) -> None:
        with contextlib.suppress(OSError):  # the thread that asks notices that it has gone
            self.channel.send((VERDICT, tuple(verdict)))

    def stop(self) -> None:
        with self._stopping:
            if self.channel.fileno() < 0:
                return
            self.channel.hang_up()
            if not tree.wait_until(lambda: self.process.poll() is not None, self._patience):
                self.process.kill()
                tree.wait_until(lambda: self.process.poll() is not None, MAX_STOP_SECONDS)
            if self._folder.exists():  # it had no chance to tidy up
                tree.kill_session(self.process.pid)
                shutil.rmtree(self._folder, ignore_errors=True)
            self.channel.close()
