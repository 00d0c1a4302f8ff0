"""What the driver does with the reports and questions of running evaluations."""

import itertools
import math
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from mbmo.errors import InputError
from mbmo.space import Params
from mbmo.trials import Outcome, State
from mbmo.tuning.sinks import ReportSink
from mbmo.workers.live.link import Link
from mbmo.workers.live.messages import Assignment, ResultWithReports, VerdictMessage

TIME_SLICE = 0.02  # seconds for one evaluation's reports, after which the loop also gets its turn again


class ReportRouter:
    """The handlers of the running evaluations. Each gets a time slice, so that no flood holds up the rest."""

    def __init__(self) -> None:
        self.wakeup: Future[Any] = Future()  # done while there are messages to process
        self._handlers: dict[Future[Outcome], ReportHandler] = {}  # the next to be processed first
        self._keys = itertools.count()

    def connect(
        self, params: Params, sink: ReportSink, submit: Callable[[Params], Future[Outcome]]
    ) -> Future[Outcome]:
        handler = ReportHandler(Link(next(self._keys), self._wake), sink)
        with handler.inline():
            future = submit(Assignment(params, sink.info(handler.link.key), handler.link))
        self._handlers[future] = handler
        return future

    def process(self) -> Iterator[tuple[Future[Outcome], InputError]]:
        """Handle the messages that have arrived, and yield the evaluations that have sent a malformed report."""
        if not self.wakeup.done():
            return
        self.wakeup, deadline = Future(), time.monotonic() + TIME_SLICE
        for future, handler in list(self._handlers.items()):
            if handler.link.inbox and time.monotonic() <= deadline:
                self._handlers[future] = self._handlers.pop(future)
                handler.process(TIME_SLICE)
                if error := handler.take_error():
                    yield future, error
            if handler.link.inbox:
                self._wake()

    def conclude(
        self, future: Future[Outcome], outcome: Outcome, is_abandoned: bool
    ) -> tuple[Outcome, InputError | None]:
        """The outcome that counts, and what was wrong with a report, if that is news."""
        if not (handler := self._handlers.pop(future, None)):  # its error is ending the run
            return Outcome(State.LOST, message="stopped unfinished: the run ended in an error"), None
        return handler.conclude(outcome, is_abandoned), handler.take_error()

    def close(self) -> None:
        for handler in self._handlers.values():
            handler.link.close()

    def _wake(self) -> None:
        with suppress(InvalidStateError):
            if not self.wakeup.done():
                self.wakeup.set_result(None)


class ReportHandler:
    """Hands one evaluation's messages to its sink, in their order, and answers them."""

    def __init__(self, link: Link, sink: ReportSink) -> None:
        self.link, self._sink = link, sink
        self._error: Exception | None = None  # the error that a report or a question has caused
        self._is_error_known = False
        self._verdict = VerdictMessage(link.key)

    def process(self, seconds: float = math.inf, answer: bool = True) -> None:
        """Deal with what has arrived, or as much as the time allows. Many questions get one verdict."""
        inbox, deadline, is_asked = self.link.inbox, time.monotonic() + seconds, False
        heard, stop = self._verdict.heard, self._verdict.stop
        try:
            for _ in range(len(inbox)):
                heard, step, trained, values = inbox.popleft()
                if step is None:
                    is_asked = True
                elif not self._error:
                    self._sink.report(step, _unpacked(values), trained)
                if time.monotonic() > deadline:
                    break
            if answer and is_asked and not (stop or self._error):
                stop = self._sink.should_stop()
        except Exception as error:  # for the loop to raise: this may be the objective's own thread
            self._error = error
        if answer:
            fault = f"{self._error}" if self._error else ""
            self._verdict = VerdictMessage(self.link.key, heard, stop or bool(self._error), fault)
            self.link.answer(self._verdict)

    def take_error(self) -> InputError | None:
        """The error of a malformed report, the first time that it is asked for. Any other error is raised."""
        if self._is_error_known or not self._error:
            return None
        self._is_error_known = True
        if isinstance(self._error, InputError):
            return self._error
        raise self._error

    @contextmanager
    def inline(self) -> Iterator[None]:
        """While the loop waits in a pool's `submit`, a trial in this process deals with its own messages."""
        lock, wake, is_open = threading.Lock(), self.link.on_send, True

        def on_send() -> None:
            with lock:
                self.process() if is_open else wake()

        self.link.on_send = on_send
        try:
            yield
        finally:
            with lock:
                self.link.on_send, is_open = wake, False

    def conclude(self, outcome: Outcome, is_abandoned: bool) -> Outcome:
        """Process the last reports, which come before the outcome."""
        if isinstance(outcome.returned, ResultWithReports):
            self.link.inbox.extend(outcome.returned.messages)
            outcome = replace(outcome, returned=outcome.returned.returned)
        self.process(answer=False)
        self.link.close()
        if self._error:
            state = State.FAILED if isinstance(self._error, InputError) and not is_abandoned else State.LOST
            return Outcome(state, message=str(self._error))
        return self._sink.conclude(outcome, is_abandoned)


def _unpacked(values: bytes) -> Any:
    try:
        return pickle.loads(values)
    except Exception as error:
        raise InputError(f"a report cannot be unpickled in the driver: {error!r}") from error
