"""Where the objective runs: in child processes that can be killed, on this machine or on dask workers."""

from mbmo.workers.choice import as_workers, available_cores
from mbmo.workers.dask import DaskWorkers
from mbmo.workers.local import LocalWorkers
from mbmo.workers.roles import Limits, ObjectiveFunction, Pool, Workers
from mbmo.workers.timing import timed

__all__ = [
    "DaskWorkers",
    "Limits",
    "LocalWorkers",
    "ObjectiveFunction",
    "Pool",
    "Workers",
    "as_workers",
    "available_cores",
    "timed",
]
