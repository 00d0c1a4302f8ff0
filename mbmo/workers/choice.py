"""What the `workers` argument stands for."""

import os
import sys
from numbers import Integral
from typing import Any

from mbmo.errors import require
from mbmo.workers.dask import DaskWorkers
from mbmo.workers.local import LocalWorkers
from mbmo.workers.roles import Workers

ALLOCATION_VARIABLES = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NCPUS", "NSLOTS")  # SLURM, PBS, SGE


def as_workers(workers: Any) -> Workers:
    if isinstance(workers, Integral):
        return LocalWorkers(workers)  # type: ignore[arg-type]
    distributed = sys.modules.get("distributed")  # nobody has a client without having loaded it
    if isinstance(workers, str) or (distributed and isinstance(workers, distributed.Client)):
        is_address = not isinstance(workers, str) or ":" in workers
        require(is_address, "the scheduler's address", "of the form tcp://HOST:PORT", workers)
        return DaskWorkers(workers)
    accepted = "a number, a dask Client, a scheduler's address or an object with start()"
    require(callable(getattr(workers, "start", None)), "workers", accepted, workers)
    own: Workers = workers
    return own


def available_cores() -> int:
    """The cores of this process's affinity, control group and batch job: not all that the machine has."""
    import joblib  # a tenth of a second, which worker processes can do without

    allocations = [os.environ.get(name, "") for name in ALLOCATION_VARIABLES]
    return max(1, min([joblib.cpu_count(), *(int(count) for count in allocations if count.isdigit())]))
