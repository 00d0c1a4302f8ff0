"""What runs on a dask cluster's workers and on its scheduler."""

import math
import socket
import time
import uuid
from typing import Any

import psutil
from distributed import SchedulerPlugin, WorkerPlugin, get_worker

from mbmo.trials import Outcome
from mbmo.workers.package import Package
from mbmo.workers.roles import Limits
from mbmo.workers.slots import Slots


class SlotsPlugin(WorkerPlugin):
    """Brings the objective and its data to every worker once, also to those that join later."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self.name = f"mbmo-{uuid.uuid4().hex}"

    def setup(self, worker: Any) -> None:
        self.slots = Slots(self.package)

    def teardown(self, worker: Any) -> None:
        self.slots.close()


def janitor(driver: str, plugin_name: str) -> SchedulerPlugin:
    """Takes the workers' plugin down when the driver's client has gone, even by `kill -9`."""

    class Janitor(SchedulerPlugin):  # local, so that it is pickled whole and the scheduler needs no mbmo
        name = plugin_name

        def remove_client(self, scheduler: Any, client: str) -> None:
            if client == driver:
                scheduler.remove_plugin(plugin_name)
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, plugin_name)

    return Janitor()


def introduce(dask_worker: Any) -> tuple[str, float, float]:
    """The worker's host, lifetime and age."""
    return (
        socket.gethostname(),
        dask_worker.lifetime or math.inf,
        time.time() - psutil.Process().create_time(),
    )


def evaluate(plugin_name: str, params: bytes, limits: Limits) -> Outcome:
    plugin = get_worker().plugins[plugin_name]
    assert isinstance(plugin, SlotsPlugin)
    return plugin.slots.evaluate(params, limits)
