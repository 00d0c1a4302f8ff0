"""Workers on this machine."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass

from mbmo.errors import require_count
from mbmo.space import Params
from mbmo.trials import Outcome
from mbmo.workers.gpus import Gpus, devices, require_gpus, share_out, visible_devices
from mbmo.workers.live.link import Link
from mbmo.workers.package import Package, pickled
from mbmo.workers.process.slots import Slots
from mbmo.workers.roles import Limits, ObjectiveFunction, Pool, Slot


@dataclass(frozen=True)
class LocalWorkers:
    """Worker processes on this machine. `workers=4` is short for `workers=mbmo.LocalWorkers(4)`.

    Parameters
    ----------
    count : int, default=None
        The number of processes. It is required unless there are `gpus`, and then defaults to one for each entry.
    threads : int, default=1
        The number of threads that numerical libraries use in each trial. This covers OpenMP, BLAS, numba, joblib's
        `n_jobs=-1`, Polars, PyTorch and TensorFlow, but not a thread count that your code sets itself.
    gpus : list of int or list of lists of int, default=None
        The devices to share among the processes, each of which sees only its own: one with `[0, 1]`, and two with
        `[[0, 1], [2, 3]]`. If `CUDA_VISIBLE_DEVICES` or ROCm's `HIP_VISIBLE_DEVICES` is set, the numbers are
        positions in that list. If your code sets these variables on import, mbmo sets them back, or ends the run
        if the code has already used a GPU by then.

    Notes
    -----
    A trial gets the program's `sys.argv`, `sys.path`, interpreter flags, working directory, environment, umask,
    warning filters and signal handlers (except for SIGINT and SIGTERM), and its settings of NumPy's errors,
    scikit-learn and PyTorch's default type. Its standard input is empty. It can use `multiprocessing` with any
    start method, and your script is never run again.
    """

    count: int | None = None
    threads: int = 1
    gpus: Gpus | None = None

    def __post_init__(self) -> None:
        require_gpus(self.gpus)
        if self.count is not None or not self.gpus:
            require_count("workers", self.count)
        self._slots()  # to refuse a GPU before any work
        require_count("threads", self.threads)

    @contextmanager
    def start(self, objective: ObjectiveFunction) -> Iterator[Pool]:
        slots, package = self._slots(), Package.of(objective, self.threads)
        # The slots close first, which frees the threads that wait on them.
        with ThreadPoolExecutor(len(slots), "mbmo-slot") as waiters, closing(Slots(package)) as children:
            yield _LocalPool(slots, waiters, children)

    def _slots(self) -> list[Slot]:
        count = self.count or len(self.gpus or ())
        if not self.gpus:
            return [Slot()] * count
        listed = devices(self.gpus, visible_devices(), "this process")
        return [Slot(gpu=gpu) for gpu in share_out(listed, count)]


@dataclass(frozen=True)
class _LocalPool:
    all_slots: list[Slot]
    waiters: ThreadPoolExecutor
    children: Slots

    def slots(self) -> list[Slot]:
        return self.all_slots

    def submit(self, params: Params, limits: Limits, slot: Slot | None = None) -> Future[Outcome]:
        packed, gpu = pickled(params, "a parameter's value"), (slot or self.all_slots[0]).gpu
        return self.waiters.submit(self.children.evaluate, packed, limits, gpu, Link.of(params))
