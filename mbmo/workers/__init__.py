"""Where the objective runs: in child processes that can be killed, on this machine or on dask workers."""

from mbmo.workers.choice import as_workers, available_cores
from mbmo.workers.cluster import Cluster
from mbmo.workers.dask import DaskWorkers
from mbmo.workers.in_driver import InDriver
from mbmo.workers.local import LocalWorkers
from mbmo.workers.roles import Limits, ObjectiveFunction, Pool, Slot, Workers
from mbmo.workers.timing import timed

__all__ = [
    "Cluster",
    "DaskWorkers",
    "InDriver",
    "Limits",
    "LocalWorkers",
    "ObjectiveFunction",
    "Pool",
    "Slot",
    "Workers",
    "as_workers",
    "available_cores",
    "timed",
]
