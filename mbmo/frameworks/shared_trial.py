"""A trial that the other processes of a data-parallel training can reach."""

import os
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from typing import Any, Self

from mbmo.frameworks.ranks import leave_process_group, process_group
from mbmo.workers import LiveTrial
from mbmo.workers.launchers import rendezvous_variables

# Launchers set these in the process that starts the ranks, where they would mislead the next trial.
LAUNCH_VARIABLES = ("NODE_RANK", "LOCAL_RANK", "WORLD_SIZE")


class SharedTrial:
    """A trial that also works in processes that your objective forks or spawns on its machine.

    Create it in the objective and pass it to those processes, of which only one should report. It has the
    attributes and methods of a `LiveTrial`. It also sets `MASTER_ADDR` and a free `MASTER_PORT` until the trial
    ends, so that trials which use `torch.distributed` can run side by side.

    Parameters
    ----------
    trial : LiveTrial
        The objective's second argument.
    """

    seconds = None  # the trial's own process reads its clock when a report arrives

    def __init__(self, trial: LiveTrial) -> None:
        self.number, self.params, self.folder = trial.number, trial.params, trial.folder
        self.resumable, self.resume_step = trial.resumable, trial.resume_step
        self.max_steps, self.has_own_process = trial.max_steps, trial.has_own_process
        self.server = Server({"report": trial.report, "should_stop": trial.should_stop}, trial.cleanup)
        self.address = self.server.address
        variables = dict.fromkeys(LAUNCH_VARIABLES) | {"MASTER_ADDR": "127.0.0.1", **rendezvous_variables()}
        # Lightning would expect srun to have started the ranks, except in a job of this name.
        variables |= {"SLURM_JOB_NAME": "interactive"} if "SLURM_NTASKS" in os.environ else {}
        trial.cleanup.enter_context(environment(variables))
        if not process_group():
            trial.cleanup.callback(leave_process_group)

    @property
    def cleanup(self) -> ExitStack:
        return ExitStack()  # which nobody closes, since the trial does not end with this process

    def report(self, step: int, values: Any, seconds: float | None = None) -> None:
        call(self.address, "report", step, values, seconds)

    def should_stop(self) -> bool:
        return bool(call(self.address, "should_stop"))

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "server"}


Address = tuple[Any, bytes]  # a local socket or named pipe, and the key to it


class Server:
    """Answers calls from a thread, one connection for each, until the stack closes."""

    def __init__(self, functions: dict[str, Callable[..., Any]], stack: ExitStack) -> None:
        self.functions = functions
        self.waiting: list[Connection] = []  # of callers that stay connected
        key = secrets.token_bytes(32)
        self._listener = stack.enter_context(Listener(authkey=key))
        self.address: Address = self._listener.address, key
        threading.Thread(target=self._serve, name="mbmo-ranks", daemon=True).start()
        stack.callback(call, self.address, "close")

    def _serve(self) -> None:
        name = ""
        while name != "close":
            with suppress(EOFError, ConnectionError, AuthenticationError):  # a caller was killed
                connection = self._listener.accept()
                name, *arguments = connection.recv()
                if name == "wait":
                    self.waiting.append(connection)
                    continue
                with connection:
                    connection.send(_attempt(partial(self.functions.get(name, tuple), *arguments)))


def connect(address: Address, *message: Any) -> Connection:
    connection = Client(address[0], authkey=address[1])
    connection.send(message)
    return connection


def call(address: Address, name: str, *arguments: Any) -> Any:
    with connect(address, name, *arguments) as connection:
        answer = connection.recv()
    if isinstance(answer, Exception):
        raise answer
    return answer


def _attempt(function: Callable[[], Any]) -> Any:
    try:
        return function()
    except Exception as error:  # for the caller to raise
        return error


@contextmanager
def environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Set these variables during the block, and unset those that are None."""
    before = {name: os.environ.get(name) for name in variables}
    _set_variables(variables)
    try:
        yield
    finally:
        _set_variables(before)


def _set_variables(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
