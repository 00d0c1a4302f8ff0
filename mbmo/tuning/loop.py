"""The loop: collect results, refill the free slots, and stop when there is a reason to."""

import logging
import math
import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from mbmo.errors import InputError, RunError
from mbmo.study import Study
from mbmo.trials import Outcome, State, Trial
from mbmo.tuning.plan import Plan
from mbmo.workers import Pool

logger = logging.getLogger("mbmo")

TICK = 0.1  # seconds between looks at the clock, the slots and Ctrl-C
MOST_FUTILE_TRIALS = 25  # without one result, before the run gives up
INTERRUPTED = "interrupted"
SPACE_USED_UP = "the space is used up"


class Loop:
    def __init__(self, study: Study, pool: Pool, plan: Plan, interrupted: threading.Event) -> None:
        self._study, self._pool, self._plan, self._interrupted = study, pool, plan, interrupted
        self._submitted: dict[Future[Outcome], Trial] = {}
        self._backlog: deque[Trial] = deque()  # the part of a batch that waits for a slot
        self._states: Counter[State] = Counter(trial.state for trial in study.trials if trial.counts)
        self._futile: list[Trial] = []  # this run's trials, until the study has a result
        self._used_up = False
        self._waiting = False

    def run(self, show_progress: Callable[[], None]) -> str:
        """Returns why it stopped. However it ends, every result that has arrived is recorded."""
        reason = "the run ended in an error"
        try:
            while not (verdict := self._reason_to_stop()):
                self._refill()
                show_progress()
                self._collect(patience=min(TICK, self._plan.seconds - self._study.ledger.clock))
            reason = verdict
        finally:
            for future in [future for future in self._submitted if future.done() and not future.exception()]:
                self._record(future)
            for trial in [*self._submitted.values(), *self._backlog]:
                self._study.record(trial, Outcome(State.LOST, message=f"stopped unfinished: {reason}"))
        if self._futile:
            logger.warning("%s", self._futility())
        return reason

    @property
    def _evaluations_left(self) -> float:
        """Those that have neither ended nor begun."""
        counted = self._states.total() - self._states[State.LOST]
        return self._plan.evaluations - counted - len(self._submitted) - len(self._backlog)

    def _reason_to_stop(self) -> str:
        idle = not self._submitted and not self._backlog
        if idle and self._evaluations_left <= 0:
            return "the budget is spent"
        if self._interrupted.is_set():
            return INTERRUPTED
        if self._study.ledger.clock >= self._plan.seconds:
            return "the time budget is spent"
        if idle and self._used_up:
            return SPACE_USED_UP
        if len(self._futile) >= MOST_FUTILE_TRIALS:
            raise RunError(self._futility())
        return ""

    def _refill(self) -> None:
        slots = self._pool.slots()
        if not slots and not self._waiting:
            logger.warning("waiting for a worker to join %s", self._pool)
        self._waiting = not slots

        free = slots - len(self._submitted)
        if free <= 0:
            return
        limits = self._plan.limits(self._study)
        if not self._plan.batch_size:
            self._ask(free, limits.seconds)
        elif not self._submitted and not self._backlog:
            self._ask(self._plan.batch_size, limits.seconds)
        for _ in range(min(free, len(self._backlog))):
            self._submitted[self._pool.submit(self._backlog[0].params, limits)] = self._backlog[0]
            self._backlog.popleft()

    def _ask(self, wanted: int, timeout: float | None) -> None:
        left = self._evaluations_left
        if (n := int(min(wanted, left))) <= 0 or self._used_up:
            return
        seconds = min(timeout or math.inf, self._plan.seconds - self._study.ledger.clock)
        trials = self._study.ask(
            n,
            evaluations_left=int(left) if math.isfinite(left) else None,
            time_limit=max(seconds, TICK) if math.isfinite(seconds) else None,
        )
        self._used_up = len(trials) < n
        self._backlog += trials

    def _collect(self, patience: float) -> None:
        if not self._submitted:
            self._interrupted.wait(0 if self._used_up else patience)
            return
        for future in wait(self._submitted, max(patience, 0), FIRST_COMPLETED).done:
            self._record(future)

    def _record(self, future: Future[Outcome]) -> None:
        outcome, trial = future.result(), self._submitted.pop(future)
        try:
            self._study.record(trial, outcome)
        except InputError as error:
            if not self._states[State.OK]:  # a mistake in the program, which no other trial would escape
                self._study.record(trial, Outcome(State.LOST, message=str(error)))
                raise
            self._study.fail(trial, str(error))
        self._states[trial.state] += 1
        self._futile = [] if self._states[State.OK] else [*self._futile, trial]
        self._used_up &= trial.state != State.LOST
        logger.info("trial %d: %s %s", trial.number, trial.state, trial.message or trial.values)

    def _futility(self) -> str:
        first = min(self._futile, key=lambda trial: (trial.state == State.LOST, trial.number))
        summary = f"none of {len(self._futile)} trials gave a result"
        return f"{summary}; the first, with {first.params}, ended as {first.state}: {first.message}"
