"""Child processes that evaluate one configuration at a time. Local and dask workers both use these."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from multiprocessing.connection import Pipe
from queue import Empty, SimpleQueue

import psutil

from mbmo.errors import RunError
from mbmo.trials import Outcome, State
from mbmo.workers.package import Package, import_paths
from mbmo.workers.roles import Limits
from mbmo.workers.supervisor import FORK_UNSAFE

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)


class Slots:
    """As many children as there are threads calling `evaluate` at once, each started when first needed."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._preload = sys.platform == "linux"  # Apple's system libraries do not survive a fork
        self._idle: SimpleQueue[_Child] = SimpleQueue()
        self._children: set[_Child] = set()
        self._lock = threading.Lock()
        self._closed = False

    def evaluate(self, params: bytes, limits: Limits) -> Outcome:
        child = None
        try:
            child = self._free_child()
            outcome = child.ask((params, limits))
        except (EOFError, OSError):
            if child:
                self._discard(child)
            return Outcome(State.LOST, message="the worker's process was stopped")
        self._idle.put(child)
        assert isinstance(outcome, Outcome)
        return outcome

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for child in list(self._children):
            self._discard(child)

    def _free_child(self) -> "_Child":
        with contextlib.suppress(Empty):
            return self._idle.get_nowait()
        with self._lock:
            if self._closed:
                raise EOFError
            child = _Child(self._package)
            self._children.add(child)
        try:
            answer = child.ask((self._package, self._preload))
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
            return self._free_child()
        assert isinstance(answer, Outcome)
        raise RunError(f"a worker could not load the objective: {answer.message}\n{answer.traceback}".strip())

    def _discard(self, child: "_Child") -> None:
        child.stop()
        self._children.discard(child)


class _Child:
    """A supervisor process, started by `subprocess`: dask's daemonic workers may not use `multiprocessing`."""

    def __init__(self, package: Package) -> None:
        self._connection, theirs = Pipe()
        paths = os.pathsep.join(dict.fromkeys([*import_paths(), *package.paths]))
        with theirs:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-c",
                    "from mbmo.workers.supervisor import main; main()",
                    str(theirs.fileno()),
                ],
                env={
                    **os.environ,
                    **dict.fromkeys(THREAD_VARIABLES, str(package.threads)),
                    "PYTHONPATH": paths,
                },
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the driver, which then stops its children in order
            )

    def ask(self, message: object) -> object:
        self._connection.send(message)
        return self._connection.recv()

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(timeout=2)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        if self.process.returncode:  # it had no chance to end its runner
            for pid in psutil.pids():
                with contextlib.suppress(OSError):
                    if os.getsid(pid) == self.process.pid:
                        os.kill(pid, signal.SIGKILL)
