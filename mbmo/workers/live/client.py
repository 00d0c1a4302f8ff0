"""When a trial asks the driver whether to stop, and how long it waits for the answer."""

import math
import time

from mbmo.errors import InputError
from mbmo.workers.live.messages import Line, VerdictMessage

MAX_UNHEARD = 4096  # positions that a trial may be ahead of the driver
POSITION_BYTES = 4096  # a larger report takes several positions
WAITING_SHARE = 0.1  # the share of the time of slow steps that a trial may spend waiting for verdicts
MIN_SLOW_STEP = 0.001  # seconds: to be told a few quicker steps late costs less than to wait
# A trial saves up seconds of patience for waiting.
MIN_PATIENCE = 0.025  # a shorter wait would often be in vain
FIRST_PATIENCE = 0.05  # what a trial starts with
MAX_PATIENCE = 1.0
ASK_AGAIN_SECONDS = 1.0  # without a new report, since other trials' results may change the verdict


class StopClient:
    """Sends a trial's reports and asks for verdicts. Only one thread at a time may use it."""

    def __init__(self, line: Line, always_wait: bool) -> None:
        self._line, self._always_wait = line, always_wait
        self.verdict = VerdictMessage(key=-1)
        self._position = self._asked = 0
        self._patience = FIRST_PATIENCE  # what is saved up
        self._reported_at = self._asked_at = self._next_question = self._next_look = time.monotonic()

    def report(self, step: int, seconds: float, values: bytes) -> None:
        if (step_seconds := time.monotonic() - self._reported_at) >= MIN_SLOW_STEP:
            self._patience = min(self._patience + WAITING_SHARE * step_seconds, MAX_PATIENCE)
            self._listen(0)
        if self._position - self.verdict.heard > MAX_UNHEARD:
            self._await(self._position - MAX_UNHEARD, math.inf)
        self._position += 1 + len(values) // POSITION_BYTES
        self._line.send((self._position, step, seconds, values))
        self._reported_at = time.monotonic()

    def should_stop(self) -> bool:
        began, has_reported = time.monotonic(), self._position > self._asked
        may_wait = has_reported and (self._always_wait or self._patience >= MIN_PATIENCE)
        if not may_wait and began < self._next_look:
            return self.verdict.stop
        self._listen(0)
        if self.verdict.stop:
            return True
        self._next_look = began + MIN_SLOW_STEP
        is_due = has_reported or began - self._asked_at >= ASK_AGAIN_SECONDS
        if may_wait:
            self._ask(began)
            self._await(self._asked, math.inf if self._always_wait else self._patience)
            waited = time.monotonic() - began
            self._patience -= waited
            self._reported_at += waited  # time spent waiting must not count as training time
        elif is_due and self.verdict.heard >= self._asked and began >= self._next_question:
            self._ask(began)
            self._listen(0)
        return self.verdict.stop

    def _ask(self, now: float) -> None:
        self._asked = self._position = self._position + 1
        self._line.send((self._position, None, 0.0, b""))
        # In the driver's own thread, asking takes as long as the verdict does.
        self._asked_at, self._next_question = now, now + (time.monotonic() - now) / WAITING_SHARE

    def _await(self, position: int, timeout: float) -> None:
        self._listen(0)
        deadline = time.monotonic() + timeout
        while self.verdict.heard < position and (left := deadline - time.monotonic()) > 0:
            self._listen(min(left, MAX_PATIENCE))

    def _listen(self, timeout: float) -> None:
        self.verdict = self._line.newest(timeout)
        if self.verdict.fault:
            raise InputError(self.verdict.fault)
