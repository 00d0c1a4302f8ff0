"""The second argument of an objective."""

import logging
import math
import os
import pickle
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from mbmo.errors import InputError, is_number
from mbmo.space import Params
from mbmo.workers.live.client import StopClient
from mbmo.workers.live.messages import Line, TrialInfo
from mbmo.workers.package import pickled
from mbmo.workers.stopwatch import Stopwatch

logger = logging.getLogger("mbmo")


class ReportError(InputError):
    """A wrong use of `report` or of a framework's callback. It is a mistake in the program, so it ends the run."""


class LiveTrial:
    """A running trial, which an objective gets as its second argument.

    Any thread may use it. Reports after the objective has returned are ignored, and so are those from another
    process: give that a `mbmo.frameworks.SharedTrial`.

    Attributes
    ----------
    number : int
        The trial's number in the study.
    params : dict
        Its configuration.
    max_steps : int or None
        The last step of a full training.
    resumable : bool
        Whether the study may pause the trial and continue it later. If so, save a checkpoint in `folder` before
        each report.
    resume_step : int
        The step whose checkpoint the training carries on from, or 0 for a fresh training.
    resume_seconds : float
        The training time up to `resume_step`. You need it only if you measure the seconds yourself.

    Examples
    --------
    >>> import mbmo
    >>> def train(params, trial):
    ...     for epoch in range(1, 100):
    ...         trial.report(epoch, {"loss": (1 - params["rate"]) ** epoch})
    ...         if trial.should_stop():
    ...             break
    >>> space = {"rate": mbmo.Real(0.1, 0.5)}
    >>> study = mbmo.tune(train, space, {"loss": "min"}, max_steps=5, budget=2, workers=1)
    >>> list(study.trials[0].curve.steps)
    [1, 2, 3, 4, 5]
    """

    def __init__(self, params: Params, info: TrialInfo, line: Line | None, always_wait: bool = False) -> None:
        self.number, self.params = info.number, dict(params)
        self.resumable, self.resume_step = info.resumable, info.resume_step
        self.resume_seconds = info.resume_seconds
        self.max_steps = info.last_step
        self.stopwatch = Stopwatch()
        # For the frameworks' callbacks: what to do when the objective returns, and how it was called.
        self.cleanup = ExitStack()
        self.objective: Callable[..., Any] | None = None
        self.has_own_process = False
        self._info, self._folder = info, info.folder
        self._client = StopClient(line, always_wait) if line else None
        self._last_step = math.inf if info.last_step is None else info.last_step
        self._always_wait = always_wait
        self._step = -1
        self._owner, self._lock = os.getpid(), threading.Lock()

    def __repr__(self) -> str:
        return f"<LiveTrial {self.number} with {self.params}>"

    @property
    def folder(self) -> Path:
        """The trial's own folder for checkpoints and logs. It is created when first used."""
        self._folder = self._folder or Path(tempfile.mkdtemp(prefix="mbmo-repeat-"))
        self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder

    @property
    def seconds(self) -> float:
        """The training time so far, as `report` counts it by default."""
        with self._lock, self.stopwatch.paused:
            return self.resume_seconds + self.stopwatch.seconds()

    def report(self, step: float, values: Any, seconds: float | None = None) -> None:
        """Record the values at a step. With `partial_results`, each may be on the Pareto front.

        Parameters
        ----------
        step : int
            The epoch, the number of trees or the like: a whole number, such as 3 or 3.0. It must not be
            negative, or below the last step reported. If you report a step twice, the newer values count. A
            resumed trial may start from an older checkpoint, and then replaces the steps since.
        values : dict or float
            The objectives and constraints that are known at this step, and any other keys to keep. A `cost=True`
            objective that is left out is `seconds`. If only one number is needed, it may be given without a dict.
            `None` or NaN stands for a value that is not known, as between two validations.
        seconds : float, default=None
            The training time since the very first step, so including `resume_seconds`. By default it counts the
            time in `timed` blocks if there have been any. Otherwise it counts the objective's wall time, without
            the time in `report` and `should_stop`.
        """
        if os.getpid() != self._owner:
            _warn_of_other_process(self.number)
            return
        with self._lock, self.stopwatch.paused:
            if not self._client:
                return
            step = self._checked(step)
            if seconds is None:
                seconds = self.resume_seconds + self.stopwatch.seconds()
            elif not (is_number(seconds) and seconds >= 0):
                raise ReportError(f"a report's seconds must be a number, at least 0; got {seconds!r}")
            self._client.report(step, float(seconds), _packed(values))
            self._step = step

    def _checked(self, step: Any) -> int:
        if type(step) is not int:
            step = _off_device(step)
            step = int(step) if is_number(step) and step == int(step) else step
        if type(step) is not int or step < max(self._step, 0):
            minimum = max(self._step, 0)
            raise ReportError(f"a report's step must be a whole number of at least {minimum}; got {step!r}")
        return step

    def should_stop(self) -> bool:
        """Ask whether to end the training now. Call it after each report, or at any other time.

        In all, it waits for the driver's decisions for at most 50 ms plus a tenth of the training time, so a trial
        with very quick steps may stop a few steps late. To always wait, set `train.waits_for_verdicts = True` on
        your objective.

        Returns
        -------
        bool
            True from `max_steps` on, or once further steps are not worth their time. It then stays true.
        """
        if os.getpid() != self._owner:
            return False
        with self._lock, self.stopwatch.paused:
            is_complete = self._step >= self._last_step
            if not self._client or (is_complete and not self._always_wait):
                return True
            return self._client.should_stop() or is_complete

    def close(self) -> None:
        if os.getpid() == self._owner:
            with self._lock:
                self._client = None
            if self._folder and not self._info.folder:
                shutil.rmtree(self._folder, ignore_errors=True)

    def __deepcopy__(self, memo: object) -> Self:
        """Return the trial itself, since libraries copy the callbacks that hold it."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle a copy that cannot report: libraries pickle its callbacks, for checkpoints and their workers."""
        return LiveTrial, (self.params, self._info, None), {"_owner": 0, "_folder": self._folder}


@cache
def _warn_of_other_process(number: int) -> None:
    logger.warning(
        "reports of trial %d from another process are ignored; give that mbmo.frameworks.SharedTrial(trial)",
        number,
    )


def _packed(values: Any) -> bytes:
    """The values as they are now, whatever the objective does with them afterwards."""
    if type(values) is dict:
        values = {
            name: value if type(value) is float else _off_device(value) for name, value in values.items()
        }
    try:
        return pickle.dumps(_off_device(values), pickle.HIGHEST_PROTOCOL)
    except Exception:
        try:
            return pickled(values, "a report")
        except InputError as error:
            raise ReportError(str(error)) from error


def _off_device(value: Any) -> Any:
    """A scalar tensor as a Python number, since the driver would otherwise need its library and its GPU."""
    is_tensor = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
    return value.item() if is_tensor and getattr(value, "ndim", None) == 0 else value
