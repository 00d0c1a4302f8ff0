"""Evaluations on their way to a slot, and their outcomes on the way back."""

import math
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace

import numpy as np

from mbmo.errors import InputError
from mbmo.search.seconds import SecondsModel
from mbmo.search.threads import one_thread
from mbmo.space import Params
from mbmo.study import Study
from mbmo.trials import Outcome, State
from mbmo.tuning.routing import ReportRouter
from mbmo.tuning.sinks import ReportSink
from mbmo.workers import Limits, Pool, Slot

YOUNG = 0.8  # a worker with this share of its lifetime left counts as new, and takes any trial
MIN_SECONDS = 1e-3  # the shortest time limit, since 0 stands for none
RECENT_TRIALS = 200  # the most that the model of the seconds is fitted to, so that a fit stays quick
MARGIN = 1.2  # the factor on a predicted duration


@dataclass(eq=False)
class PendingEvaluation:
    """A configuration that waits for a slot or runs on one: a trial, a repeat or a calibration run."""

    params: Params
    on_end: Callable[[Outcome], None]
    sink: ReportSink
    # Called for a malformed report. It may end the run by raising.
    on_malformed: Callable[[InputError], None] = lambda error: None
    time_limit: float | None = None  # its own limit, besides the run's
    seconds_used: float = 0  # of the run's limit, before a pause
    is_resumable: bool = False


class Dispatcher:
    """Starts evaluations on the pool's slots, and passes their reports and outcomes on."""

    def __init__(self, pool: Pool, study: Study, is_live: bool) -> None:
        self._pool, self._study = pool, study
        self._router = ReportRouter() if is_live else None
        self._running: dict[Future[Outcome], tuple[PendingEvaluation, Slot, float]] = {}
        self._seconds = SecondsModel()
        self._timed = 0  # the number of trials with a duration at that model's last fit
        self.backlog: list[PendingEvaluation] = []  # waiting for a slot

    @property
    def idle(self) -> bool:
        return not self._running and not self.backlog

    @property
    def is_waiting(self) -> bool:
        """Whether evaluations are going on elsewhere, which leaves the driver time for other work."""
        return not all(future.done() for future in self._running)

    def free(self, slots: list[Slot]) -> list[Slot]:
        busy = Counter(slot for _, slot, _ in self._running.values())
        free = Counter(slots) - busy
        if not (slots and slots[0].gpu):
            return list(free.elements())
        # No two trials share a GPU while another is idle.
        loads = [(busy[slot] + k, slot) for slot, count in free.items() for k in range(count)]
        return [slot for _, slot in sorted(loads, key=lambda pair: pair[0])]

    def start(self, evaluation: PendingEvaluation, slot: Slot, limits: Limits) -> None:
        seconds = max(limits.seconds - evaluation.seconds_used, MIN_SECONDS) if limits.seconds else math.inf
        if getattr(self._pool, "can_kill", True):
            seconds = min(seconds, evaluation.time_limit or math.inf)
        is_young = math.isfinite(slot.lifetime) and slot.seconds_left >= YOUNG * slot.lifetime
        if is_young and not evaluation.is_resumable:
            # If it does not end here it will not anywhere, which makes it a timeout and not a loss.
            seconds = min(seconds, 0.95 * slot.seconds_left)
        limits = replace(limits, seconds=seconds if seconds < math.inf else None)
        began = time.monotonic()
        if self._router:
            future = self._router.connect(
                evaluation.params, evaluation.sink, lambda params: self._pool.submit(params, limits, slot)
            )
        else:
            future = self._pool.submit(evaluation.params, limits, slot)
        self._running[future] = evaluation, slot, began

    def start_backlog(self, free: list[Slot], limits: Limits) -> None:
        """Give each evaluation the oldest worker that it will not outlast."""
        free = sorted(free, key=lambda slot: slot.ends)
        for evaluation in list(self.backlog):
            if not free:
                return
            needed = 0.0
            if math.isfinite(free[0].ends):
                needed = min(self._duration(evaluation.params), limits.seconds or math.inf)
            if slot := next((s for s in free if s.seconds_left >= min(needed, YOUNG * s.lifetime)), None):
                self.start(evaluation, slot, limits)
                self.backlog.remove(evaluation)
                free.remove(slot)

    def _duration(self, params: Params) -> float:
        """A cautious prediction of a trial's seconds. A lost trial counts for as long as it ran."""
        space = self._study.space
        if not (timed := [trial for trial in self._study.trials if trial.duration]):
            return 0
        with one_thread():
            if len(timed) != self._timed:
                self._timed, timed = len(timed), timed[-RECENT_TRIALS:]
                features = space.features(space.encode([trial.params for trial in timed]))
                self._seconds.fit(features, np.array([trial.duration for trial in timed]))
            return MARGIN * float(self._seconds.predict(space.features(space.encode([params])), caution=1)[0])

    def collect(self, timeout: float) -> None:
        """Process reports until an evaluation ends, or for so many seconds."""
        if not self._running:
            time.sleep(timeout)
            return
        deadline, router = time.monotonic() + timeout, self._router
        while True:
            wakeups = [router.wakeup] if router else []
            ended = wait([*self._running, *wakeups], timeout, FIRST_COMPLETED).done.difference(wakeups)
            for future in [future for future in self._running if future in ended]:
                self._end(future, future.result())
            if router:
                for future, error in router.process():
                    self._tell_malformed(future, error)
            if ended or not router or (timeout := deadline - time.monotonic()) <= 0:
                return

    def _tell_malformed(self, future: Future[Outcome], error: InputError) -> None:
        try:
            self._running[future][0].on_malformed(error)
        except InputError:  # which ends the run: the trial is lost, even if its outcome has arrived meanwhile
            self._end(future, Outcome(State.LOST, message=str(error)), is_abandoned=True)
            raise

    def abandon(self, reason: str) -> None:
        """Take the outcomes and reports that have arrived, and give up the rest."""
        lost = Outcome(State.LOST, message=f"stopped unfinished: {reason}")
        try:
            for future in [future for future in self._running if future.done() and not future.exception()]:
                self._end(future, future.result())
            for future in list(self._running):
                self._end(future, lost, is_abandoned=True)
            while self.backlog:
                self.backlog.pop(0).on_end(lost)
        finally:
            if self._router:
                self._router.close()

    def _end(self, future: Future[Outcome], outcome: Outcome, is_abandoned: bool = False) -> None:
        evaluation, slot, began = self._running[future]
        duration = outcome.duration or round(time.monotonic() - began, 6)
        if self._router:
            outcome, error = self._router.conclude(future, outcome, is_abandoned)
            if error:
                evaluation.on_malformed(error)
        del self._running[future]
        evaluation.on_end(replace(outcome, host=slot.host, worker=slot.worker, duration=duration))
