"""The driver's end of the channel."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable

from mbmo.space import Params
from mbmo.workers.live.messages import Assignment, Message, VerdictMessage


class Link:
    """A pool delivers a trial's messages here from any thread, and the loop answers.

    For a trial in the driver's own process it is the `Line` too. The inbox needs no bound, since a trial that
    is too far ahead of the verdicts waits.
    """

    def __init__(self, key: int, on_arrival: Callable[[], None]) -> None:
        self.key, self._on_arrival = key, on_arrival
        self.inbox: deque[Message] = deque()
        self.forward: Callable[[VerdictMessage], None] = lambda verdict: None  # to a trial elsewhere
        self.on_send = on_arrival
        self._verdict, self._is_new = VerdictMessage(key), threading.Event()

    @staticmethod
    def of(params: Params) -> "Link | None":
        line = params.line if isinstance(params, Assignment) else None
        return line if isinstance(line, Link) else None

    def deliver(self, messages: Iterable[Message]) -> None:
        self.inbox.extend(messages)
        self._on_arrival()

    def answer(self, verdict: VerdictMessage) -> None:
        self._verdict = verdict
        self._is_new.set()
        self.forward(verdict)

    def close(self) -> None:
        """Tell the trial to stop and never to wait again, since a trial in a thread cannot be killed."""
        self.forward, self.inbox = (lambda verdict: None), deque(maxlen=0)
        self.answer(VerdictMessage(self.key, math.inf, stop=True))

    def send(self, message: Message) -> None:
        self.inbox.append(message)
        self.on_send()

    def newest(self, timeout: float) -> VerdictMessage:
        if timeout and self._is_new.wait(timeout):
            self._is_new.clear()
        return self._verdict
