"""The loop: collect results, refill the free slots, and stop when there is a reason to."""

import logging
import math
import re
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from mbmo.errors import InputError
from mbmo.search import Budgets
from mbmo.study import Study
from mbmo.trials import Outcome, State, Trial
from mbmo.trials.trials import TRAINED
from mbmo.tuning.calibration import Calibration
from mbmo.tuning.checkpoints import CheckpointPruner
from mbmo.tuning.dispatch import Dispatcher, PendingEvaluation
from mbmo.tuning.failure_monitor import FailureMonitor
from mbmo.tuning.lookahead import Lookahead
from mbmo.tuning.plan import Plan
from mbmo.tuning.remeasuring import Remeasuring
from mbmo.tuning.resumptions import Resumptions
from mbmo.tuning.sinks import TrialRun
from mbmo.tuning.stalling import StopWhenStalled
from mbmo.tuning.steering import Steering
from mbmo.workers import Limits, Pool, Slot
from mbmo.workers.live.trial import ReportError

logger = logging.getLogger("mbmo")

TICK = 0.1  # seconds between looks at the clock, the slots and Ctrl-C
MAX_AT_ONCE = 32  # the most trials in one proposal, so that the first need not wait for a thousand others
INTERRUPTED = "interrupted"
OUT_OF_TIME = "the time budget is spent"
SPACE_USED_UP = "the space is used up"
# Finds a `ReportError`, even within the traceback of a rank or a program that the trial has started.
MISUSE = re.compile(rf"\b{ReportError.__name__}: (.*)")


class Loop:
    def __init__(
        self, study: Study, pool: Pool, plan: Plan, interrupted: threading.Event, is_live: bool
    ) -> None:
        self._study, self._pool = study, pool
        self._plan, self._interrupted = plan, interrupted
        self._dispatcher = Dispatcher(pool, study, is_live)
        self._calibration, self._remeasuring = Calibration(study), Remeasuring(study, plan)
        self._own_trials = 0  # the number that have begun and not ended
        self._failure_monitor, self._lookahead = FailureMonitor(study), Lookahead(study, plan)
        self._resumptions, self._steering = Resumptions(), Steering(study)
        self._pruner = CheckpointPruner(study) if plan.prune_checkpoints else None
        # The trials that the callbacks see last: paused ones, and those that end together with the run.
        self._unannounced: dict[int, Trial] = {}
        self._may_resume = True  # false from when the study has declined until it has more to go on
        self._max_slots = 0
        self._used_up = self._waiting = self._ending = self._more_to_ask = False

    def run(self, show_progress: Callable[[], None]) -> str:
        """Run the study, and return why it stopped. However it ends, every result that has arrived is recorded."""
        reason = "the run ended in an error"
        try:
            while not (verdict := self._reason_to_break_off() or self._refill()):
                show_progress()
                if self._pruner:
                    self._pruner.prune_if_due()
                timeout = 0 if self._more_to_ask else min(TICK, self._plan.seconds - self._study.clock)
                self._dispatcher.collect(max(timeout, 0))
            reason = verdict
        finally:
            self._ending = True
            self._dispatcher.abandon(reason)
            self._lookahead.close()
        was_asked_to_end = reason in (INTERRUPTED, self._study.stop_reason)
        self._calibration.settle([])
        for trial in self._unannounced.values():
            for callback in self._plan.callbacks:
                callback(self._study, trial)
        if self._pruner:
            self._pruner.prune()
        if not was_asked_to_end:
            self._failure_monitor.check_at_end(reason)
        return reason

    @property
    def _begun(self) -> int:
        """The trials and repeats that have not ended yet."""
        return self._own_trials + self._remeasuring.begun.total()

    @property
    def _evaluations_left(self) -> float:
        """The part of the budget that no trial or repeat has taken. A trial takes one, however often it pauses."""
        return self._plan.evaluations - self._study.evaluations - self._begun

    def _reason_to_cut_off(self) -> str:
        if self._interrupted.is_set():
            return INTERRUPTED
        return OUT_OF_TIME if self._study.clock >= self._plan.seconds else ""

    def _reason_to_break_off(self) -> str:
        if not (reason := self._reason_to_cut_off()):
            self._resumptions.check()
            self._failure_monitor.check(self._max_slots, self._dispatcher.idle)
        return reason

    def _cut_off(self, trial: Trial) -> Outcome | None:
        """The end of an unfinished trial, if the run is to end now. Out of time, it keeps what it has reached."""
        if not (reason := self._reason_to_cut_off()):
            return None
        has_reached = trial.curve and self._study.goals.main in trial.curve.columns
        state = State.TIMEOUT if reason == OUT_OF_TIME and has_reached else State.LOST
        return Outcome(state, message=f"stopped unfinished: {reason}")

    def _reason_to_start_no_trial(self) -> str:
        if self._evaluations_left <= 0:
            return "the budget is spent"
        return self._study.stop_reason or (SPACE_USED_UP if self._used_up else "")

    def _refill(self) -> str:
        """Give the free slots work. If none has any and none will, returns why."""
        if self._steering.take_requests():
            self._used_up = False
        if hasattr(self._pool, "expect"):
            self._pool.expect(self._demand())
        slots = list(self._pool.slots())
        self._max_slots = max(self._max_slots, len(slots))
        self._calibration.settle(slots)
        self._more_to_ask = False
        if free := self._dispatcher.free(slots):
            limits = self._plan.limits(self._study)
            free = [slot for slot in free if not self._calibrate(slot, limits)]
            self._fill_backlog(free, len(slots), limits)
            self._dispatcher.start_backlog(free, limits)
            if self._dispatcher.is_waiting and not self._reason_to_start_no_trial():
                self._lookahead.top_up(len(slots), self._budgets(slots, limits))
        if self._dispatcher.idle and (reason := self._reason_to_start_no_trial()):
            return reason
        if not slots and not self._waiting:
            logger.warning("waiting for a worker to join %s", self._pool)
        self._waiting = not slots
        return ""

    def _demand(self) -> int:
        """How many evaluations could be running now, if there were slots for them."""
        if self._reason_to_start_no_trial():
            return self._begun
        # With only a time budget, the width grows with what the models have to go on.
        width = self._plan.width if self._plan.width < math.inf else max(MAX_AT_ONCE, self._study.evaluations)
        return int(max(self._begun, min(width, self._begun + self._evaluations_left)))

    def _calibrate(self, slot: Slot, limits: Limits) -> bool:
        # A slow host needs longer than the trial did, and must not be stopped for it.
        if evaluation := self._calibration.evaluation_for(slot, not self._reason_to_start_no_trial()):
            self._dispatcher.start(
                evaluation, slot, replace(limits, seconds=limits.seconds and 4 * limits.seconds)
            )
        return evaluation is not None

    def _fill_backlog(self, free: list[Slot], slots: int, limits: Limits) -> None:
        backlog, batch_size = self._dispatcher.backlog, self._plan.batch_size
        wanted = min(len(free) - len(backlog), MAX_AT_ONCE)
        if batch_size:
            wanted = batch_size if free and not (backlog or self._begun) else 0
        if wanted <= 0 or self._failure_monitor.is_failing:
            return
        if self._evaluations_left <= 0:
            if self._may_resume and self._study.counts[State.PAUSED] and not self._study.stop_reason:
                backlog += self._ask(wanted, free, limits)
                self._may_resume = not self._used_up
            return
        wanted = int(min(wanted, self._evaluations_left))
        due = partial(self._remeasuring.due, slots=slots)
        repeats = due(wanted, self._evaluations_left, search_is_over=bool(self._reason_to_start_no_trial()))
        backlog += repeats
        if len(repeats) < wanted and not self._reason_to_start_no_trial():
            backlog += self._ask(wanted - len(repeats), free, limits)
            if self._used_up:
                backlog += due(wanted - len(backlog), self._evaluations_left, search_is_over=True)

    def _budgets(self, slots: list[Slot], limits: Limits) -> Budgets:
        """What is left of the budgets, for trials that are to run on these slots."""
        walltime = math.inf if self._study.resumable else max(slot.seconds_left for slot in slots)
        time_limit = min(limits.seconds or math.inf, walltime)
        return Budgets(
            int(max(self._evaluations_left, 0)) if math.isfinite(self._evaluations_left) else None,
            max(self._plan.seconds - self._study.clock, TICK) if self._plan.time_budget else None,
            max(time_limit, TICK) if math.isfinite(time_limit) else None,
        )

    def _ask(self, n: int, slots: list[Slot], limits: Limits) -> list[PendingEvaluation]:
        trials = self._study.ask(n, **vars(self._budgets(slots, limits)))
        self._used_up, self._more_to_ask = len(trials) < n, len(trials) == MAX_AT_ONCE
        self._own_trials += len(trials)
        return [
            PendingEvaluation(
                trial.params,
                partial(self._record, trial),
                TrialRun(self._study, trial, self._cut_off, self._resumptions),
                self._check_malformed,
                trial.plan.get("time_limit"),
                seconds_used=(trial.duration or 0) if trial.resume_step else 0,
                is_resumable=self._study.resumable,
            )
            for trial in trials
        ]

    @property
    def _has_trained(self) -> bool:
        return any(self._study.counts[state] for state in TRAINED)

    def _check_malformed(self, error: InputError) -> None:
        """End the run at a malformed result if no trial has succeeded, since the program itself is then wrong."""
        if not self._has_trained and not self._ending:
            raise error

    def _record(self, trial: Trial, outcome: Outcome) -> None:
        self._own_trials -= 1
        self._unannounced.pop(trial.number, None)
        if outcome.state == State.FAILED and (misuse := MISUSE.search(outcome.message)):
            self._study.record(trial, Outcome(State.LOST, message=misuse[1]))
            if self._ending:
                return
            raise InputError(misuse[1])
        if self._ending and outcome.state == State.LOST and outcome.duration is None:  # it never got a slot
            outcome = self._cut_off(trial) or outcome
        try:
            self._study.record(trial, outcome)
        except InputError as error:
            if not self._has_trained:
                self._study.record(trial, Outcome(State.LOST, message=str(error)))
                self._check_malformed(error)
                return
            self._study.record(trial, replace(outcome, state=State.FAILED, returned=None, message=str(error)))
        self._failure_monitor.note(trial)
        self._resumptions.note_end(trial, outcome)
        self._lookahead.trial_seconds.append(outcome.duration or 0)
        self._used_up &= trial.state not in (State.LOST, State.PAUSED)
        self._may_resume = True
        logger.info("trial %d: %s %s", trial.number, trial.state, trial.message or trial.values)
        self._call_back(trial)

    def _call_back(self, trial: Trial) -> None:
        if trial.state == State.LOST:
            return
        if (is_paused := trial.state == State.PAUSED) or self._ending:
            self._unannounced[trial.number] = trial
        if not self._ending:
            for callback in self._plan.callbacks:
                # `StopWhenStalled` watches the whole study, in which most trials may only ever be paused.
                if not is_paused or isinstance(callback, StopWhenStalled):
                    callback(self._study, trial)
