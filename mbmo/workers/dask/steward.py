"""A run's agent on a dask scheduler, which is all that the driver and the workers can both reach.

dask has no public way to ask an adaptive cluster for workers, or to pass messages without keeping the last
thousand of them. So this uses the scheduler's `handlers`, and pyproject.toml bounds dask's version.
"""

import asyncio
import math
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from distributed import SchedulerPlugin

DRIVER = "driver"  # the name of the driver's mailbox; those of the workers have their addresses


async def call(scheduler: Any, run: str, action: str, *given: Any) -> Any:
    """Call one of the steward's `on_` methods over a client's or a worker's connection."""
    return await getattr(scheduler, run)(action=action, given=given)


def steward(driver: str, run: str) -> SchedulerPlugin:
    """Make the agent. It leaves the scheduler as it was when the run ends or its client has gone."""

    class Steward(SchedulerPlugin):  # local, so that it is pickled whole and the scheduler needs no mbmo
        name = run
        expected = 0
        spare: Collection[str] = ()

        async def start(self, scheduler: Any) -> None:
            self.scheduler = scheduler
            self.mailboxes: dict[str, asyncio.Queue[bytes | None]] = defaultdict(asyncio.Queue)
            scheduler.handlers[run] = lambda action, given: getattr(self, f"on_{action}")(*given)
            if hasattr(before := scheduler.adaptive_target, "before_mbmo"):
                return  # another run's wrapper serves this run too

            def adaptive_target(target_duration: Any = None) -> int:
                """Count the runs' demands too: dask sees waiting tasks, and a run has none without a slot."""
                return int(max(before(target_duration), sum(self.demands())))

            vars(adaptive_target)["before_mbmo"] = before, "adaptive_target" in vars(scheduler)
            scheduler.adaptive_target = scheduler.handlers["adaptive_target"] = adaptive_target

        def on_close(self) -> None:
            scheduler = self.scheduler
            scheduler.remove_plugin(run)
            del scheduler.handlers[run]
            for mailbox in self.mailboxes.values():
                mailbox.put_nowait(None)
            if not self.demands():
                before, was_own = scheduler.adaptive_target.before_mbmo
                scheduler.adaptive_target = scheduler.handlers["adaptive_target"] = before
                if not was_own:
                    del scheduler.adaptive_target

        def on_post(self, addressee: str, parcel: bytes) -> None:
            self.mailboxes[addressee].put_nowait(parcel)

        async def on_fetch(self, addressee: str) -> list[bytes | None]:
            """Return parcels as soon as there are any. None means that no more will come."""
            mailbox = self.mailboxes[addressee]
            return [await mailbox.get(), *(mailbox.get_nowait() for _ in range(mailbox.qsize()))]

        def on_expect(self, expected: int, spare: Collection[str]) -> None:
            self.expected, self.spare = expected, set(spare)

        def demands(self) -> list[int]:
            """List the workers that each run wants."""
            return [
                each.mbmo_demand for each in self.scheduler.plugins.values() if hasattr(each, "mbmo_demand")
            ]

        @property
        def mbmo_demand(self) -> int:
            threads = [worker.nthreads for worker in self.scheduler.workers.values()]
            if not threads:  # the first worker shows how many they have
                return min(self.expected, 1)
            return math.ceil(self.expected * len(threads) / sum(threads))

        def valid_workers_downscaling(self, scheduler: Any, workers: list[Any]) -> list[Any]:
            return [worker for worker in workers if worker.address in self.spare and not worker.processing]

        def remove_worker(self, scheduler: Any, worker: str, **_: Any) -> None:
            if mailbox := self.mailboxes.pop(worker, None):
                mailbox.put_nowait(None)

        def remove_client(self, scheduler: Any, client: str) -> None:
            if client == driver:
                self.on_close()
                if run in scheduler.worker_plugins:
                    scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, run)

    return Steward()
