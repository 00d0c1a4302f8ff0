"""Evaluations as dask tasks. A task only waits on a child process, since dask cannot stop a running one."""

import contextlib
import math
import time
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import replace
from typing import Self

import distributed
from distributed import Client

from mbmo.errors import InputError, MbmoError, RunError
from mbmo.space import Params
from mbmo.trials import Outcome, State
from mbmo.workers.dask.plugins import DEMAND, SlotsPlugin, evaluate, introduce, steward
from mbmo.workers.dask.relay import DriverEnd, Route
from mbmo.workers.gpus import Gpus, devices, share_out
from mbmo.workers.live.link import Link
from mbmo.workers.package import Package, pickled
from mbmo.workers.roles import Limits, Slot

CONNECT_SECONDS = 10
RECOUNT_SECONDS = 0.5


@contextlib.contextmanager
def connected(client: Client | str) -> Iterator[Client]:
    """The user's own client, which stays open, or a new one for an address."""
    if not isinstance(client, str):
        yield client
        return
    try:
        own = Client(client, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no dask scheduler answers at {client!r} (expected tcp://HOST:PORT): {error}"
        ) from None
    with contextlib.closing(own):
        yield own


class DaskPool:
    """Each task is tied to one worker, so that dask neither queues it nor runs it again unseen."""

    def __init__(self, client: Client, package: Package, gpus: Gpus | None = None) -> None:
        self._client, self._gpus = client, gpus
        self._relay: DriverEnd | None = None  # once a trial needs it
        self._plugin = SlotsPlugin(package)
        # dask drops a task that nobody holds.
        self._tasks: dict[distributed.Future[Outcome], Slot | None] = {}
        self._workers: dict[str, list[Slot]] = {}  # by address
        self._counted = -math.inf
        self._expected = 0
        self._demand: dict[str, object] = {}  # as the scheduler last heard it

    def __str__(self) -> str:
        return f"the dask scheduler at {getattr(self._client.scheduler, 'address', 'an unknown address')}"

    def __enter__(self) -> Self:
        try:
            with self._reaching_scheduler():
                self._client.register_plugin(steward(self._client.id, self._plugin.name))
                self._client.register_plugin(self._plugin)
        except Exception as error:
            self.__exit__()
            if isinstance(error, MbmoError):
                raise
            raise RunError(f"the workers of {self} cannot run mbmo: {error!r}") from None
        return self

    def __exit__(self, *exception: object) -> None:
        # Whatever goes wrong here must not hide why the run has ended.
        with contextlib.suppress(Exception), self._reaching_scheduler():
            self._client.cancel(list(self._tasks))
            if self._relay:
                self._relay.close()
            self._client.unregister_scheduler_plugin(self._plugin.name)
            self._client.unregister_worker_plugin(self._plugin.name)

    def slots(self) -> list[Slot]:
        if time.monotonic() - self._counted > RECOUNT_SECONDS:
            with self._reaching_scheduler():
                self._recount()
                self._announce_demand()
                if self._relay:
                    self._relay.check()
            self._counted = time.monotonic()
        return [slot for slots in self._workers.values() for slot in slots if slot.seconds_left > 0]

    def expect(self, n: int) -> None:
        """An adaptive cluster hears of it with the next count of the slots."""
        self._expected = n

    def submit(self, params: Params, limits: Limits, slot: Slot | None = None) -> Future[Outcome]:
        arguments = (
            self._plugin.name,
            pickled(params, "a parameter's value"),
            limits,
            slot.gpu if slot else "",
        )
        with self._reaching_scheduler():
            route = None
            if link := Link.of(params):
                self._relay = self._relay or DriverEnd(self._client)
                route = self._relay.connect(link)
            # By default, dask would answer a repeated configuration with the earlier result.
            task = self._client.submit(
                evaluate, *arguments, route, pure=False, workers=slot and [slot.worker]
            )
        self._tasks[task] = slot
        future: Future[Outcome] = Future()
        task.add_done_callback(lambda _: self._settle(task, future, route))
        return future

    def _recount(self) -> None:
        threads = self._client.nthreads()
        self._workers = {address: slots for address, slots in self._workers.items() if address in threads}
        if joined := list(threads.keys() - self._workers.keys()):
            answers = self._client.run(introduce, workers=joined, on_error="return")
            for address, answer in answers.items():
                if isinstance(answer, OSError):  # it has left again
                    continue
                if isinstance(answer, BaseException):
                    raise RunError(f"the dask worker {address} cannot run mbmo: {answer!r}")
                host, lifetime, age, visible = answer
                slot = Slot(host, address, lifetime, ends=time.monotonic() + lifetime - age)
                self._workers[address] = self._with_gpus(slot, threads[address], visible)
        if orphans := [
            task for task, slot in self._tasks.copy().items() if slot and slot.worker not in threads
        ]:
            self._client.cancel(orphans, reason="its worker has gone")

    def _with_gpus(self, slot: Slot, count: int, visible: str | None) -> list[Slot]:
        """A new worker's slots. It may see the same devices as others on its host."""
        if not self._gpus:
            return [slot] * count
        listed = devices(self._gpus, visible, f"the dask worker {slot.worker} on {slot.host}")
        taken = [other.gpu for slots in self._workers.values() for other in slots if other.host == slot.host]
        return [replace(slot, gpu=gpu) for gpu in share_out(listed, count, taken)]

    def _announce_demand(self) -> None:
        """Work goes to the first free slots of the oldest workers, so the others can leave without a loss."""
        slots = [slot for slots in self._workers.values() for slot in slots if slot.seconds_left > 0]
        needed = {slot.worker for slot in sorted(slots, key=lambda slot: slot.ends)[: self._expected]}
        spare = [address for address in self._workers if address not in needed]
        demand: dict[str, object] = {"run": self._plugin.name, "expected": self._expected, "spare": spare}
        if demand != self._demand:
            self._client.log_event(DEMAND, demand)
            self._demand = demand

    def _settle(
        self, task: "distributed.Future[Outcome]", future: Future[Outcome], route: Route | None
    ) -> None:
        try:
            future.set_result(task.result())
        except MbmoError as error:
            future.set_exception(error)
        except BaseException as error:  # the objective runs in a child, so this is never its fault
            self._counted = -math.inf
            future.set_result(Outcome(State.LOST, message=f"dask lost it: {type(error).__name__}: {error}"))
        self._tasks.pop(task, None)
        if self._relay and route:
            self._relay.disconnect(route)

    @contextlib.contextmanager
    def _reaching_scheduler(self) -> Iterator[None]:
        if self._client.status != "running":
            raise RunError(
                f"the connection to the dask scheduler is lost (the client is {self._client.status})"
            )
        try:
            yield
        except (OSError, distributed.client.ClosedClientError) as error:
            raise RunError(f"the connection to the dask scheduler is lost: {error}") from error
