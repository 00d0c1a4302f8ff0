"""Child processes that evaluate one configuration at a time. Local and dask workers both use these."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from queue import Empty, SimpleQueue

from mbmo.errors import RunError
from mbmo.trials import Outcome, State
from mbmo.workers.gpus import VARIABLES
from mbmo.workers.live.messages import Uplink, Verdict
from mbmo.workers.package import Package
from mbmo.workers.process import ending
from mbmo.workers.process.channel import Channel
from mbmo.workers.process.cpu_clock import SUPERVISOR_MODULE, cpu_clock
from mbmo.workers.process.leftovers import Leftovers
from mbmo.workers.process.supervisor import FORK_UNSAFE
from mbmo.workers.process.tree import wait_until
from mbmo.workers.roles import Limits
from mbmo.workers.timing import DEFAULT_CLOCK

# The paths come as arguments, since PYTHONPATH would reach whatever a trial starts.
PROGRAM = f"import sys; sys.path[:] = sys.argv[3:]; import {SUPERVISOR_MODULE} as s; s.main(*sys.argv[1:3])"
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
    """As many children as there are threads calling `evaluate` at once, each started when first needed."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._preload = sys.platform == "linux"  # Apple's system libraries do not survive a fork
        self._idle: dict[str, SimpleQueue[_Child]] = {}  # by GPU
        self._children: set[_Child] = set()
        self._lock = threading.Lock()
        self._closed, self._owner = False, os.getpid()

    def evaluate(self, params: bytes, limits: Limits, gpu: str, link: Uplink | None) -> Outcome:
        child, idle = None, self._idle.setdefault(gpu, SimpleQueue())
        try:
            child = self._free_child(gpu)
            outcome = child.ask((params, limits), link)
        except (EOFError, OSError):
            if child:
                self._discard(child)
            return Outcome(State.LOST, message="the worker's process was stopped")
        idle.put(child)
        assert isinstance(outcome, Outcome)
        return outcome

    def close(self) -> None:
        if os.getpid() != self._owner:  # a fork of the driver, on its way out
            return
        with self._lock:
            self._closed = True
        children = list(self._children)
        for child in children:  # so that they all tidy up at once
            child.ask_to_stop()
        for child in children:
            self._discard(child)

    def _free_child(self, gpu: str) -> "_Child":
        with contextlib.suppress(Empty):
            return self._idle[gpu].get_nowait()
        with self._lock:
            if self._closed:
                raise EOFError
            child = _Child(self._package, gpu)
            self._children.add(child)
        try:
            # With a GPU, loading is likely to initialise CUDA, which no fork could then use.
            answer = child.ask((self._package, self._preload and not gpu))
        except (EOFError, OSError):
            self._discard(child)
            if self._closed or -child.process.returncode in (0, signal.SIGTERM, signal.SIGKILL):
                raise
            answer = Outcome(State.FAILED, message=f"its process ended with code {child.process.returncode}")
        if isinstance(answer, Outcome) and answer.state == State.OK:
            return child
        self._discard(child)
        if answer == FORK_UNSAFE:  # each runner has to load the objective for itself
            self._preload = False
            return self._free_child(gpu)
        assert isinstance(answer, Outcome)
        raise RunError(f"a worker could not load the objective: {answer.message}\n{answer.traceback}".strip())

    def _discard(self, child: "_Child") -> None:
        child.stop()
        self._children.discard(child)


class _Child:
    """A supervisor process, started by `subprocess`: dask's daemonic workers may not use `multiprocessing`."""

    def __init__(self, package: Package, gpu: str) -> None:
        state, threads = package.state, dict.fromkeys(THREAD_VARIABLES, str(package.threads))
        device = dict.fromkeys(VARIABLES, gpu) | {DEFAULT_CLOCK: "wall"} if gpu else {}
        self._channel, theirs = Channel.pair()
        self._folder = tempfile.mkdtemp(prefix="mbmo-")
        self._patience = MAX_STOP_SECONDS_LOADING
        self._stopping, self._stopped = threading.Lock(), False
        arguments = str(theirs.fileno()), self._folder, *state.import_paths()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, *state.flags, "-c", PROGRAM, *arguments],
                env=state.environment() | threads | device,
                cwd=state.directory if os.access(state.directory, os.X_OK) else None,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the driver, which then stops its children in order
            )
        cpu_clock.workers.add(self.process.pid)

    def ask(self, message: object, link: Uplink | None = None) -> object:
        """The answer, which comes after all the messages of the trial."""
        if link:
            link.forward = self._tell
        self._channel.send(message)
        while isinstance(answer := self._channel.receive(), list):
            if link:
                link.deliver(answer)
        self._patience = MAX_STOP_SECONDS
        return answer

    def _tell(self, verdict: Verdict) -> None:
        with contextlib.suppress(OSError):  # the thread that asks notices that it has gone
            self._channel.send(verdict)

    def ask_to_stop(self) -> None:
        self._channel.hang_up()
        if self._patience == MAX_STOP_SECONDS_LOADING:  # it is not listening yet
            self._signal(signal.SIGTERM)

    def stop(self) -> None:
        with self._stopping:
            if self._stopped:
                return
            self.ask_to_stop()
            if not wait_until(self._has_ended, self._patience):
                self._signal(signal.SIGKILL)
                wait_until(self._has_ended, MAX_STOP_SECONDS)
            if self.process.returncode != 0:  # it had no chance to tidy up
                ending.end_session(self.process.pid)
            Leftovers(Path(self._folder)).remove_all()
            self._channel.close()
            self._stopped = True

    def _has_ended(self) -> bool:
        return cpu_clock.has_ended(self.process)

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            if not self._has_ended():
                os.kill(self.process.pid, number)
