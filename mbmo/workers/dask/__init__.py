"""Workers of a dask cluster. This module loads dask only when they start."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mbmo.errors import require_count
from mbmo.workers.gpus import Gpus, require_gpus
from mbmo.workers.package import Package
from mbmo.workers.roles import ObjectiveFunction, Pool

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class DaskWorkers:
    """The workers of an existing dask cluster. Each of their threads runs one trial at a time.

    mbmo must be installed on them. `workers=client` is short for `workers=mbmo.DaskWorkers(client)`.

    Parameters
    ----------
    client : dask Client or str
        A client, or a scheduler's address such as `"tcp://HOST:PORT"`.
    threads
        As for `LocalWorkers`.
    gpus : list of int or list of lists of int, default=None
        The devices of each host to share among its trials. If a worker has `CUDA_VISIBLE_DEVICES` set, the
        numbers are positions in that list.
    """

    client: "Client | str"
    threads: int = 1
    gpus: Gpus | None = None

    def __post_init__(self) -> None:
        require_count("threads", self.threads)
        require_gpus(self.gpus)

    @contextmanager
    def start(self, objective: ObjectiveFunction) -> Iterator[Pool]:
        from mbmo.workers.dask.pool import DaskPool, connected

        package = Package.of(objective, self.threads)
        with connected(self.client) as client, DaskPool(client, package, self.gpus) as pool:
            yield pool
