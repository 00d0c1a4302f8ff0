"""The channel's way through a dask scheduler, which is all that the driver and the workers can both reach.

Reports travel as remote calls, since dask keeps the last thousand of its events and of its streams' messages.
"""

import asyncio
import contextlib
import math
import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from distributed import Client, SchedulerPlugin
from distributed.utils import sync

from mbmo.workers.live.link import Link
from mbmo.workers.live.messages import Message, Verdict

# These handlers serve every run and are never removed: dask drops a worker over a message that has none.
CALL, VERDICT = "mbmo_relay", "mbmo-verdict"


@dataclass(frozen=True)
class Route:
    relay: str  # the name of the run's plugin on the scheduler
    key: int


class DriverEnd:
    """Fetches all workers' messages with one call, which returns as soon as there are any."""

    def __init__(self, client: Client) -> None:
        self._client: Any = client
        self._name = f"mbmo-relay-{uuid.uuid4().hex}"
        self._links: dict[int, Link] = {}
        self._failure: BaseException | None = None
        client.register_plugin(_relay(client.id, self._name))
        self._start(self._fetch())

    def connect(self, link: Link) -> Route:
        self._links[link.key] = link
        return Route(self._name, link.key)

    def disconnect(self, route: Route) -> None:
        self._links.pop(route.key, None)

    def check(self) -> None:
        if self._failure:
            raise OSError(f"cannot relay reports through the scheduler: {self._failure!r}")

    def close(self) -> None:
        self._client.sync(self._call, "close")

    async def _fetch(self) -> None:
        while (parcels := await self._call("fetch")) is not None:
            for worker, key, messages in parcels:
                if link := self._links.get(key):
                    link.forward = partial(self._answer, worker)
                    link.deliver(pickle.loads(messages))

    def _answer(self, worker: str, verdict: Verdict) -> None:
        self._start(self._call("answer", worker, {"op": VERDICT, "relay": self._name, "verdict": [*verdict]}))

    async def _call(self, action: str, *arguments: Any) -> Any:
        return await getattr(self._client.scheduler, CALL)(relay=self._name, action=action, given=arguments)

    def _start(self, coroutine: Any) -> None:
        asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop).add_done_callback(
            self._note
        )

    def _note(self, call: Future[Any]) -> None:
        self._failure = self._failure or (None if call.cancelled() else call.exception())


def _relay(driver: str, plugin_name: str) -> SchedulerPlugin:
    class Relay(SchedulerPlugin):  # local, so that it is pickled whole and the scheduler needs no mbmo
        """Holds at most one parcel of each trial."""

        name = plugin_name

        async def start(self, scheduler: Any) -> None:
            async def call(relay: str, action: str, given: tuple[Any, ...]) -> Any:
                plugin = scheduler.plugins.get(relay)
                return plugin and await getattr(plugin, f"on_{action}")(*given)

            self.scheduler, scheduler.handlers[CALL] = scheduler, call
            self.parcels: list[Any] = []
            self.news, self.taken, self.next_taken = asyncio.Event(), asyncio.Event(), asyncio.Event()

        async def on_post(self, *parcel: Any) -> None:
            """Returns once the driver has the parcel, so that the trial's outcome cannot overtake it."""
            self.parcels.append(parcel)
            self.news.set()
            await self.next_taken.wait()

        async def on_fetch(self) -> list[Any] | None:
            self.taken.set()  # whoever comes for more has the last ones
            await self.news.wait()
            self.news.clear()
            parcels, self.parcels = self.parcels, []
            self.taken, self.next_taken = self.next_taken, asyncio.Event()
            return parcels

        async def on_answer(self, worker: str, message: dict[str, Any]) -> None:
            if worker in self.scheduler.workers:
                self.scheduler.worker_send(worker, message)

        async def on_close(self) -> None:
            self.remove_client(self.scheduler, driver)

        def remove_client(self, scheduler: Any, client: str) -> None:
            if client == driver:
                scheduler.remove_plugin(plugin_name)
                for event in (self.news, self.taken, self.next_taken):
                    event.set()

    return Relay()


class WorkerEnd:
    """Posts from a thread of its own, so that the supervisor is heard however busy the scheduler is."""

    def __init__(self, worker: Any, route: Route, courier: ThreadPoolExecutor) -> None:
        self._worker, self._route, self._courier = worker, route, courier
        self.forward: Callable[[Verdict], None] = lambda verdict: None
        self.failure: Exception | None = None
        self._outbox: deque[Message] = deque()
        self._heard = 0.0

    def deliver(self, messages: list[Message]) -> None:
        self._outbox.extend(messages)
        self._courier.submit(self._post)

    def hear(self, verdict: Verdict) -> None:
        if verdict.heard >= self._heard:  # calls may overtake each other
            self._heard = verdict.heard
            self.forward(verdict)

    def _post(self) -> None:
        if messages := [self._outbox.popleft() for _ in range(len(self._outbox))]:
            parcel = self._worker.address, self._route.key, pickle.dumps(messages)
            call = getattr(self._worker.scheduler, CALL)
            try:
                sync(self._worker.loop, call, relay=self._route.relay, action="post", given=parcel)
            except Exception as error:  # the trial must not wait for a verdict on these
                self.failure = error
                self.hear(Verdict(self._route.key, math.inf, stop=True))


@contextlib.contextmanager
def worker_end(worker: Any, route: Route) -> Iterator[WorkerEnd]:
    """When the block ends, the driver has every message."""
    worker.stream_handlers[VERDICT] = _hear
    try:
        with ThreadPoolExecutor(1, "mbmo-reports") as courier:
            end = _ends[route] = WorkerEnd(worker, route, courier)
            yield end
    finally:
        _ends.pop(route, None)
    if end.failure:
        raise OSError(f"its reports could not pass: {end.failure!r}")


def _hear(relay: str, verdict: tuple[Any, ...]) -> None:
    if end := _ends.get(Route(relay, verdict[0])):
        end.hear(Verdict(*verdict))


_ends: dict[Route, WorkerEnd] = {}
