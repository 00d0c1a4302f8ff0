"""Evaluations as dask tasks. A task only waits on a child process, since dask cannot stop a running one."""

import contextlib
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any, Self

import distributed
from distributed import Client, WorkerPlugin, get_worker

from mbmo.errors import InputError, MbmoError, RunError
from mbmo.space import Params
from mbmo.trials import Outcome, State
from mbmo.workers.package import Package, pickled
from mbmo.workers.roles import Limits
from mbmo.workers.slots import Slots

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
    def __init__(self, client: Client, package: Package) -> None:
        self._client = client
        self._plugin = _SlotsPlugin(package)
        self._tasks: set[distributed.Future[Outcome]] = set()  # dask drops a task that nobody refers to
        self._slots, self._counted = 0, -float("inf")

    def __str__(self) -> str:
        return f"the dask scheduler at {getattr(self._client.scheduler, 'address', 'an unknown address')}"

    def __enter__(self) -> Self:
        with self._reaching_scheduler():
            self._client.register_plugin(self._plugin)
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(RunError), self._reaching_scheduler():
            self._client.cancel(list(self._tasks))
            self._client.unregister_worker_plugin(self._plugin.name)

    def slots(self) -> int:
        if time.monotonic() - self._counted > RECOUNT_SECONDS:
            with self._reaching_scheduler():
                self._slots, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return self._slots

    def submit(self, params: Params, limits: Limits) -> Future[Outcome]:
        arguments = self._plugin.name, pickled(params, "a parameter's value"), limits
        with self._reaching_scheduler():
            # By default, dask would answer a repeated configuration with the earlier result.
            task = self._client.submit(_evaluate, *arguments, pure=False)
        self._tasks.add(task)
        future: Future[Outcome] = Future()
        task.add_done_callback(lambda _: self._settle(task, future))
        return future

    def _settle(self, task: "distributed.Future[Outcome]", future: Future[Outcome]) -> None:
        try:
            future.set_result(task.result())
        except MbmoError as error:
            future.set_exception(error)
        except BaseException as error:  # the objective runs in a child, so this is never its fault
            future.set_result(
                Outcome(State.LOST, message=f"dask lost the trial: {type(error).__name__}: {error}")
            )
        self._tasks.discard(task)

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


class _SlotsPlugin(WorkerPlugin):
    """Brings the objective and its data to every worker once, also to those that join later."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self.name = f"mbmo-{uuid.uuid4().hex}"

    def setup(self, worker: Any) -> None:
        self.slots = Slots(self.package)

    def teardown(self, worker: Any) -> None:
        self.slots.close()


def _evaluate(plugin_name: str, params: bytes, limits: Limits) -> Outcome:
    plugin = get_worker().plugins[plugin_name]
    assert isinstance(plugin, _SlotsPlugin)
    return plugin.slots.evaluate(params, limits)
