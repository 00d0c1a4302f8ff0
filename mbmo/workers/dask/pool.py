"""Evaluations as dask tasks. A task only waits on a child process, since dask cannot stop a running one."""

import asyncio
import contextlib
import itertools
import math
import pickle
import time
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import distributed
from distributed import Client

from mbmo.errors import InputError, MbmoError, RunError
from mbmo.space import Params
from mbmo.trials import Outcome, State
from mbmo.workers.dask.steward import DRIVER, call, steward
from mbmo.workers.dask.worker import SlotsPlugin, evaluate, introduce
from mbmo.workers.gpus import Gpus, devices, share_out
from mbmo.workers.live.link import Link
from mbmo.workers.live.messages import VerdictMessage
from mbmo.workers.package import Package, logs, pickled
from mbmo.workers.process.channel import LOG, REPORT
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


@dataclass
class _Evaluation:
    future: Future[Outcome]
    slot: Slot | None
    link: Link | None


class DaskPool:
    """A pool of dask workers. Each task is tied to one, so that dask neither queues it nor reruns it unseen."""

    def __init__(self, client: Client, package: Package, gpus: Gpus | None = None) -> None:
        self._client, self._gpus = client, gpus
        self._plugin, self._keys = SlotsPlugin(package), itertools.count()
        self._running: dict[int, _Evaluation] = {}
        self._tasks: dict[int, distributed.Future[None]] = {}  # dask drops a task that nobody holds
        self._workers: dict[str, list[Slot]] = {}  # by address
        self._counted = -math.inf
        self._expected = 0
        self._demand: tuple[int, list[str]] = 0, []  # as the scheduler last heard it
        self._failure: BaseException | None = None

    def __str__(self) -> str:
        return f"the dask scheduler at {getattr(self._client.scheduler, 'address', 'an unknown address')}"

    def __enter__(self) -> Self:
        try:
            with self._reaching_scheduler():
                self._client.register_plugin(steward(self._client.id, self._plugin.name))
                self._client.register_plugin(self._plugin)
            self._in_background(self._fetch())
        except Exception as error:
            self.__exit__()
            if isinstance(error, MbmoError):
                raise
            raise RunError(f"the workers of {self} cannot run mbmo: {error!r}") from None
        return self

    def __exit__(self, *exception: object) -> None:
        # Whatever goes wrong here must not hide why the run has ended.
        with contextlib.suppress(Exception), self._reaching_scheduler():
            try:
                self._client.cancel(list(self._tasks.values()))
                self._client.unregister_worker_plugin(self._plugin.name)
            finally:
                self._client.sync(self._call, "close")

    def slots(self) -> list[Slot]:
        if time.monotonic() - self._counted > RECOUNT_SECONDS:
            with self._reaching_scheduler():
                self._recount()
                self._announce_demand()
                if self._failure:
                    raise OSError(f"the workers' messages cannot pass: {self._failure!r}")
            self._counted = time.monotonic()
        return self._living_slots()

    def expect(self, n: int) -> None:
        """Note the demand. An adaptive cluster hears of it with the next count of the slots."""
        self._expected = n

    def submit(self, params: Params, limits: Limits, slot: Slot | None = None) -> Future[Outcome]:
        key, link, packed = next(self._keys), Link.of(params), pickled(params, "a parameter's value")
        order = self._plugin.name, key, packed, limits, slot.gpu if slot else "", link and link.key
        evaluation = self._running[key] = _Evaluation(Future(), slot, link)
        with self._reaching_scheduler():
            task = self._client.submit(evaluate, *order, pure=False, workers=slot and [slot.worker])
        self._tasks[key] = task
        task.add_done_callback(partial(self._check_task, key))
        return evaluation.future

    def _living_slots(self) -> list[Slot]:
        return [slot for slots in self._workers.values() for slot in slots if slot.seconds_left > 0]

    def _recount(self) -> None:
        threads = self._client.nthreads()
        for key, evaluation in self._running.copy().items():
            if evaluation.slot and evaluation.slot.worker not in threads:
                self._settle(key, Outcome(State.LOST, message="dask lost it: its worker has gone"))
                if task := self._tasks.get(key):
                    self._client.cancel(task)
        if self._workers.keys() - threads.keys():
            self._workers = {address: slots for address, slots in self._workers.items() if address in threads}
        # Newcomers wait for the next count after a loss. The run has then heard of it, and the retry goes first.
        elif joined := list(threads.keys() - self._workers.keys()):
            answers = self._client.run(introduce, workers=joined, on_error="return")
            for address, answer in answers.items():
                if isinstance(answer, OSError):  # it has left again
                    continue
                if isinstance(answer, BaseException):
                    raise RunError(f"the dask worker {address} cannot run mbmo: {answer!r}")
                host, lifetime, age, visible = answer
                slot = Slot(host, address, lifetime, ends=time.monotonic() + lifetime - age)
                self._workers[address] = self._with_gpus(slot, threads[address], visible)

    def _with_gpus(self, slot: Slot, count: int, visible: str | None) -> list[Slot]:
        """A new worker's slots. It may see the same devices as others on its host."""
        if not self._gpus:
            return [slot] * count
        listed = devices(self._gpus, visible, f"the dask worker {slot.worker} on {slot.host}")
        taken = [other.gpu for slots in self._workers.values() for other in slots if other.host == slot.host]
        return [replace(slot, gpu=gpu) for gpu in share_out(listed, count, taken)]

    def _announce_demand(self) -> None:
        """Tell the scheduler the demand, and which workers may leave. Work goes to the oldest, so the rest may."""
        needed = {
            slot.worker for slot in sorted(self._living_slots(), key=lambda s: s.ends)[: self._expected]
        }
        demand = self._expected, [address for address in self._workers if address not in needed]
        if demand != self._demand:
            self._client.sync(self._call, "expect", *demand)
            self._demand = demand

    async def _fetch(self) -> None:
        """Deal with the workers' messages until the steward has gone."""
        while True:
            for parcel in await self._call("fetch", DRIVER) or [None]:
                if parcel is None:
                    return
                worker, messages = pickle.loads(parcel)
                for key, kind, content in messages:
                    if kind == LOG:
                        logs.handle(content)
                    elif kind != REPORT:
                        self._settle(key, content)
                    elif (evaluation := self._running.get(key)) and evaluation.link:
                        evaluation.link.forward = partial(self._answer, worker, key)
                        evaluation.link.deliver(content)

    def _answer(self, worker: str, key: int, verdict: VerdictMessage) -> None:
        self._in_background(self._call("post", worker, pickle.dumps((key, verdict))))

    def _check_task(self, key: int, task: "distributed.Future[None]") -> None:
        """Settle an evaluation whose dask task has failed. A task that ends well has sent its outcome."""
        try:
            if task.status != "finished":
                task.result()
        except MbmoError as error:
            self._settle(key, error)
        except BaseException as error:  # the objective runs in a child, so this is never its fault
            self._counted = -math.inf
            self._settle(key, Outcome(State.LOST, message=f"dask lost it: {type(error).__name__}: {error}"))
        self._tasks.pop(key, None)

    def _settle(self, key: int, result: Outcome | MbmoError) -> None:
        """End an evaluation, unless it has ended. Its future is done on return, whichever thread was first."""
        if evaluation := self._running.get(key):
            future = evaluation.future
            with contextlib.suppress(InvalidStateError):
                future.set_result(result) if isinstance(result, Outcome) else future.set_exception(result)
            self._running.pop(key, None)

    async def _call(self, action: str, *given: Any) -> Any:
        return await call(self._client.scheduler, self._plugin.name, action, *given)

    def _in_background(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        def note(done: Future[Any]) -> None:
            self._failure = self._failure or (None if done.cancelled() else done.exception())

        loop: Any = self._client.loop
        asyncio.run_coroutine_threadsafe(coroutine, loop.asyncio_loop).add_done_callback(note)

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
