from .batch.cluster import Cluster
from .choice import as_workers, available_cores
from .dask import DaskWorkers
from .in_driver import InDriver
from .live.trial import LiveTrial
from .local import LocalWorkers
from .roles import Limits, ObjectiveFunction, Pool, Slot, Workers
from .timing import timed

__all__ = [
    "Cluster",
    "DaskWorkers",
    "InDriver",
    "Limits",
    "LiveTrial",
    "LocalWorkers",
    "ObjectiveFunction",
    "Pool",
    "Slot",
    "Workers",
    "as_workers",
    "available_cores",
    "timed",
]
