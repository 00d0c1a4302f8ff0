"""Workers of a dask cluster. This module loads dask only when they start."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mbmo.errors import require_count
from mbmo.workers.package import Package
from mbmo.workers.roles import ObjectiveFunction, Pool

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class DaskWorkers:
    """A slot for each thread of a dask `Client`'s workers, or of those of the scheduler at an address."""

    client: "Client | str"
    threads: int = 1

    def __post_init__(self) -> None:
        require_count("threads", self.threads)

    @contextmanager
    def start(self, objective: ObjectiveFunction) -> Iterator[Pool]:
        from mbmo.workers.dask_pool import DaskPool, connected

        package = Package.of(objective, self.threads)
        with connected(self.client) as client, DaskPool(client, package) as pool:
            yield pool
