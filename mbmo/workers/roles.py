"""The workers' role."""

import math
import socket
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

from mbmo.space import Params
from mbmo.trials import Outcome

ObjectiveFunction = Callable[[Params], Any]


@dataclass(frozen=True)
class Limits:
    """What one evaluation may use. `None` means no limit.

    Attributes
    ----------
    seconds : float or None
        Its wall time.
    memory : float or None
        Its resident memory, in bytes.
    """

    seconds: float | None = None
    memory: float | None = None


@dataclass(frozen=True)
class Slot:
    """Room for one evaluation in a `Pool`. The slots of one worker are equal, except for their GPUs.

    Parameters
    ----------
    host : str, optional
        The machine's name. By default, that of this machine.
    worker : str, default=""
        The worker's name, if the host may have several.
    lifetime : float, default=inf
        The seconds that the worker lives in all, such as a batch job's walltime.
    ends : float, default=inf
        When the worker will end, by `time.monotonic` in the driver.
    gpu : str, default=""
        The slot's devices as `CUDA_VISIBLE_DEVICES` lists them, such as `"0"` or `"2,3"`.
    """

    host: str = field(default_factory=socket.gethostname)
    worker: str = ""
    lifetime: float = math.inf
    ends: float = math.inf
    gpu: str = ""

    @property
    def seconds_left(self) -> float:
        return self.ends - time.monotonic()


class Pool(Protocol):
    """The protocol of workers that have been started.

    A pool that can grow and shrink may also have a method `expect(n)`. The run calls it many times a second with
    the number of evaluations that it could have running at once, including those that already are.
    """

    def slots(self) -> Sequence[Slot]:
        """List the slots that exist now, busy or free.

        Returns
        -------
        list of Slot
            One for each evaluation that can run at once. While there is none, the run waits.
        """

    def submit(self, params: Params, limits: Limits, slot: Slot | None = None) -> Future[Outcome]:
        """Start an evaluation.

        Parameters
        ----------
        params : dict
            The argument for the objective. Pass on this object or its `copy()`, since it carries the `LiveTrial`.
        limits : Limits
            The time and memory that the evaluation may use.
        slot : Slot, default=None
            The free slot to run it on.

        Returns
        -------
        concurrent.futures.Future
            Its result is an `Outcome`, also for a trial that fails. An exception in the future ends the run.
        """


class Workers(Protocol):
    """The protocol of an object that `tune` accepts as `workers`."""

    def start(self, objective: ObjectiveFunction) -> AbstractContextManager[Pool]:
        """Start the workers.

        Parameters
        ----------
        objective : callable
            The function to evaluate, always as `objective(params)`.

        Returns
        -------
        context manager
            It gives a `Pool`. Leaving it stops whatever is still running.
        """
