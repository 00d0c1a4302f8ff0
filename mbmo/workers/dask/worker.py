"""What runs on a dask cluster's workers."""

import contextlib
import math
import pickle
import socket
import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import psutil
from distributed import WorkerPlugin, get_worker
from distributed.utils import sync

from mbmo.workers.dask.steward import DRIVER, call
from mbmo.workers.gpus import visible_devices
from mbmo.workers.live.messages import Message, VerdictMessage
from mbmo.workers.package import Package
from mbmo.workers.process.channel import LOG, OUTCOME, REPORT
from mbmo.workers.process.slots import Slots
from mbmo.workers.roles import Limits


class SlotsPlugin(WorkerPlugin):
    """Brings the objective and its data to every worker once, also to those that join later.

    Reports, log records and outcomes all go through the steward, so they reach the driver in their order.
    """

    def __init__(self, package: Package) -> None:
        self.package = package
        self.name = f"mbmo-{uuid.uuid4().hex}"

    def setup(self, worker: Any) -> None:
        self._worker, self._is_open, self._is_listening = worker, True, False
        self._slots = Slots(self.package, on_log=lambda record: self.send(-1, LOG, record))
        self._links: dict[int, _Uplink] = {}
        self._outbox: deque[tuple[int, str, Any]] = deque()
        self._courier = ThreadPoolExecutor(1, "mbmo-courier")  # a busy scheduler must hold up no slot

    def teardown(self, worker: Any) -> None:
        self._is_open = False
        self._slots.close()
        self._courier.shutdown(wait=False)

    def evaluate(self, key: int, params: bytes, limits: Limits, gpu: str, link_key: int | None) -> None:
        link = self._links[key] = _Uplink(self, key, link_key)
        if link_key is not None:
            self._worker.loop.add_callback(self._listen)
        try:
            outcome = self._slots.evaluate(params, limits, gpu, link)
            if sent := self.send(key, OUTCOME, outcome):
                sent.result()
        finally:
            del self._links[key]
        if link.failure or not sent:
            raise OSError(f"its messages could not pass: {link.failure or 'the worker is closing'}")

    def send(self, key: int, kind: str, content: Any) -> Future[None] | None:
        self._outbox.append((key, kind, content))
        return self._courier.submit(self._post) if self._is_open else None

    def _post(self) -> None:
        failed = {key for key, link in list(self._links.items()) if link.failure}  # they must get no outcome
        waiting = [self._outbox.popleft() for _ in range(len(self._outbox))]
        if messages := [message for message in waiting if message[0] not in failed]:
            try:
                parcel = pickle.dumps((self._worker.address, messages))
                sync(self._worker.loop, call, self._worker.scheduler, self.name, "post", DRIVER, parcel)
            except Exception as error:
                self._fail(error)

    async def _listen(self) -> None:
        if self._is_listening:
            return
        self._is_listening = True
        try:
            while self._is_open:
                parcels = await call(self._worker.scheduler, self.name, "fetch", self._worker.address)
                for parcel in parcels or [None]:
                    if parcel is None:
                        return
                    key, verdict = pickle.loads(parcel)
                    with contextlib.suppress(KeyError):  # the trial has ended
                        self._links[key].hear(verdict)
        except (OSError, RuntimeError) as error:
            self._fail(error)
        finally:
            self._is_listening = False

    def _fail(self, error: Exception) -> None:
        """Tell all trials to stop, since none may wait for a verdict that cannot come."""
        for link in list(self._links.values()):
            link.failure = repr(error)
            link.hear(VerdictMessage(link.link_key or 0, math.inf, stop=True))


class _Uplink:
    def __init__(self, plugin: SlotsPlugin, key: int, link_key: int | None) -> None:
        self._plugin, self._key, self.link_key = plugin, key, link_key
        self.forward: Callable[[VerdictMessage], None] = lambda verdict: None
        self.failure, self._heard = "", 0.0

    def deliver(self, messages: list[Message]) -> None:
        self._plugin.send(self._key, REPORT, messages)

    def hear(self, verdict: VerdictMessage) -> None:
        if verdict.heard >= self._heard:  # the driver's calls may overtake each other
            self._heard = verdict.heard
            self.forward(verdict)


def introduce(dask_worker: Any) -> tuple[str, float, float, str | None]:
    """Return the worker's host, lifetime, age and GPUs."""
    age = time.time() - psutil.Process().create_time()
    return socket.gethostname(), dask_worker.lifetime or math.inf, age, visible_devices()


def evaluate(run: str, *order: Any) -> None:
    plugin = get_worker().plugins[run]
    assert isinstance(plugin, SlotsPlugin)
    plugin.evaluate(*order)
