"""What runs on a dask cluster's workers and on its scheduler."""

import math
import socket
import time
import uuid
from collections.abc import Collection
from contextlib import nullcontext
from typing import Any

import psutil
from distributed import SchedulerPlugin, WorkerPlugin, get_worker

from mbmo.trials import Outcome
from mbmo.workers.dask.relay import Route, worker_end
from mbmo.workers.gpus import visible_devices
from mbmo.workers.package import Package
from mbmo.workers.process.slots import Slots
from mbmo.workers.roles import Limits

DEMAND = "mbmo-demand"  # the topic of the events in which a run tells its steward what it needs


class SlotsPlugin(WorkerPlugin):
    """Brings the objective and its data to every worker once, also to those that join later."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self.name = f"mbmo-{uuid.uuid4().hex}"

    def setup(self, worker: Any) -> None:
        self.slots = Slots(self.package)

    def teardown(self, worker: Any) -> None:
        self.slots.close()


def steward(driver: str, plugin_name: str) -> SchedulerPlugin:
    """The run's agent on the scheduler.

    An adaptive cluster sizes itself by the tasks that wait, and a run submits none without a free slot. So the
    steward adds the run's demand to the scheduler's target. It also takes the workers' plugin down when the
    driver's client has gone, even by `kill -9`.
    """

    class Steward(SchedulerPlugin):  # local, so that it is pickled whole and the scheduler needs no mbmo
        name = plugin_name
        expected = 0
        spare: Collection[str] = ()

        async def start(self, scheduler: Any) -> None:
            self.scheduler = scheduler
            own_target = type(scheduler).adaptive_target

            def adaptive_target(target_duration: Any = None) -> int:
                # Every run's steward counts, so it does not matter which has set this function.
                demand = sum(getattr(plugin, "mbmo_demand", 0) for plugin in scheduler.plugins.values())
                return int(max(own_target(scheduler, target_duration), demand))

            scheduler.adaptive_target = scheduler.handlers["adaptive_target"] = adaptive_target

        @property
        def mbmo_demand(self) -> int:
            """In workers. The first shows how many threads they have."""
            threads = [worker.nthreads for worker in self.scheduler.workers.values()]
            return (
                math.ceil(self.expected * len(threads) / sum(threads)) if threads else min(self.expected, 1)
            )

        def log_event(self, topic: str, msg: Any) -> None:
            if topic == DEMAND and msg["run"] == plugin_name:
                self.expected, self.spare = msg["expected"], set(msg["spare"])

        def valid_workers_downscaling(self, scheduler: Any, workers: list[Any]) -> list[Any]:
            return [worker for worker in workers if worker.address in self.spare and not worker.processing]

        def remove_client(self, scheduler: Any, client: str) -> None:
            if client == driver:
                scheduler.remove_plugin(plugin_name)
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, plugin_name)

    return Steward()


def introduce(dask_worker: Any) -> tuple[str, float, float, str | None]:
    """The worker's host, lifetime, age and GPUs."""
    return (
        socket.gethostname(),
        dask_worker.lifetime or math.inf,
        time.time() - psutil.Process().create_time(),
        visible_devices(),
    )


def evaluate(plugin_name: str, params: bytes, limits: Limits, gpu: str, route: Route | None) -> Outcome:
    worker = get_worker()
    plugin = worker.plugins[plugin_name]
    assert isinstance(plugin, SlotsPlugin)
    with worker_end(worker, route) if route else nullcontext() as link:
        return plugin.slots.evaluate(params, limits, gpu, link)
