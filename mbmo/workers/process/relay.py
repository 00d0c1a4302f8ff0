"""The channel's way from a runner through its supervisor."""

import contextlib
from typing import Any

from mbmo.workers.live.messages import Message, Verdict
from mbmo.workers.process.channel import Channel

MAX_BATCH = 500  # messages, which fit in a socket that has room


class RunnerLine:
    """Each message leaves the runner at once, so that none dies with it."""

    def __init__(self, supervisor: Channel, key: int) -> None:
        self._supervisor, self._verdict = supervisor, Verdict(key)

    def send(self, message: Message) -> None:
        self._supervisor.send(message)

    def newest(self, timeout: float) -> Verdict:
        if self._supervisor.has_news(timeout):
            for verdict in self._supervisor.arrived():
                if verdict.key == self._verdict.key:
                    self._verdict = verdict
        return self._verdict


class Relay:
    """Holds back what either side has no room for: a supervisor that waited could enforce no limit."""

    def __init__(self, driver: Channel, runner: Channel) -> None:
        self._driver, self._runner = driver, runner
        self.messages: list[Message] = []
        self._verdict: Verdict | None = None

    def hear_driver(self) -> None:
        """Raises EOFError if it has gone."""
        self._verdict = [self._verdict, *self._driver.arrived()][-1]

    def pass_on(self) -> None:
        while self.messages and self._driver.has_room():
            self._driver.send(self.messages[:MAX_BATCH])
            del self.messages[:MAX_BATCH]
        if self._verdict and self._runner.has_room():
            with contextlib.suppress(OSError):  # the runner's end is noticed in reading from it
                self._runner.send(self._verdict)
            self._verdict = None

    def flush(self) -> None:
        if self.messages:
            self._driver.send(self.messages)


def next_order(channel: Channel) -> Any:
    """The next message that is no late verdict on an earlier trial."""
    while isinstance(order := channel.receive(), Verdict):
        pass
    return order
