"""The configurations that are due without a proposal: baselines, queued ones and lost ones, in that order."""

import logging
from collections import deque

from mbmo.space import Allowed, Params
from mbmo.study.baselines import Baseline, missing
from mbmo.trials import Ledger, State, Trial

logger = logging.getLogger("mbmo")


class Waiting:
    def __init__(self, ledger: Ledger, baselines: list[Baseline], allowed: Allowed | None) -> None:
        self._ledger, self._baselines, self._allowed = ledger, baselines, allowed
        self._due: deque[Params] = deque()
        self._voided: int | None = None  # the number of voided trials when `_due` was worked out

    def start(self) -> Trial | None:
        return self._start_baseline() or self._start_queued() or self._start_lost()

    def _start_baseline(self) -> Trial | None:
        ledger = self._ledger
        if self._baselines and self._voided != len(ledger.voided):  # a baseline may be among them
            self._due = deque(self._not_yet_run(missing(self._baselines, ledger)))
            self._voided = len(ledger.voided)
        if not self._due:
            return None
        trial = ledger.start(self._due[0], baseline=True)
        self._due.popleft()
        return trial

    def _not_yet_run(self, due: list[Params]) -> list[Params]:
        """The due configurations that no trial has had. An ordinary trial that has had one becomes a baseline."""
        ledger, space = self._ledger, self._ledger.space
        useless = ledger.voided | ledger.outside
        whole = [
            trial.number
            for trial in (ledger.trials if due else [])
            if (trial.state != State.LOST or trial.number in ledger.to_retry)
            and not (trial.stopped or trial.number in useless)
        ]
        numbers = dict(zip(space.keys_of([ledger.configurations[n] for n in whole]), whole, strict=True))
        keys = space.keys_of(due)
        if found := [numbers[key] for key in keys if key in numbers]:
            ledger.record({"event": "baseline", "numbers": found})
        return [params for params, key in zip(due, keys, strict=True) if key not in numbers]

    def _start_queued(self) -> Trial | None:
        ledger = self._ledger
        while ledger.queue:
            if self._may_run(ledger.queue[0], "queued"):
                return ledger.start(ledger.queue[0], queued=True)
            ledger.record({"event": "dequeue"})
        return None

    def _start_lost(self) -> Trial | None:
        ledger = self._ledger
        while ledger.to_retry:
            number = next(iter(ledger.to_retry))
            if self._may_run(params := ledger.configurations[number], "lost"):
                if ledger.training.resumable:
                    return ledger.resume(ledger.trials[number])
                return ledger.start(params, retry_of=number)
            del ledger.to_retry[number]
        return None

    def _may_run(self, params: Params, kind: str) -> bool:
        """Whether the configuration is still legal. An earlier run may have had a wider space, or allowed more."""
        if self._ledger.space.contains(params) and (not self._allowed or self._allowed.holds_for(params)):
            return True
        logger.warning(
            "the %s configuration %s is dropped: it is forbidden or out of range now", kind, params
        )
        return False
