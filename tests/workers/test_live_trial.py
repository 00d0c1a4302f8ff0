"""A trial's clock and its patience, on a simulated clock and line."""

import pickle
import threading
import time

import numpy as np
import pytest

import mbmo
from mbmo.workers.live.messages import TrialInfo, VerdictMessage


class Driver:
    """A line on which each message takes `cost` seconds to send, and its verdict `delay` more."""

    def __init__(self, clock, delay=0.0, cost=0.0):
        self.clock, self.delay, self.cost = clock, delay, cost
        self.sent, self.due, self.heard = [], [], 0

    def send(self, message):
        self.clock.advance(self.cost)
        self.sent.append(message)
        self.due.append((self.clock.now + self.delay, message[0]))

    def newest(self, timeout):
        if self.due:
            self.clock.advance(min(timeout + 1e-9 * (timeout > 0), max(self.due[0][0] - self.clock.now, 0)))
        while self.due and self.due[0][0] <= self.clock.now + 1e-9:
            self.heard = self.due.pop(0)[1]
        return VerdictMessage(0, self.heard)

    def trial(self):
        return mbmo.LiveTrial({}, TrialInfo(0, 0, None, None), self)

    @property
    def seconds(self):
        return [seconds for _, step, seconds, _ in self.sent if step is not None]


def test_seconds_are_the_time_so_far_without_that_of_reporting(clock):
    driver = Driver(clock, delay=0.02, cost=0.5)
    trial = driver.trial()
    for step in range(3):
        clock.advance(2)
        trial.report(step, 0.0)
        trial.should_stop()
    assert driver.seconds == pytest.approx([2, 4, 6])


@pytest.mark.parametrize("kind", ["wall", "cpu"])
def test_seconds_are_those_of_timed_blocks_once_there_is_one(kind, clock, monkeypatch):
    for name in ("process_time", "thread_time"):
        monkeypatch.setattr(time, name, lambda: clock.now)
    monkeypatch.setattr("mbmo.workers.process.cpu_clock.others", lambda: 0.0)

    def in_a_thread():
        with mbmo.timed(kind):
            clock.advance(4)

    driver = Driver(clock, cost=0.5)
    trial = driver.trial()
    with trial.stopwatch.running():
        clock.advance(100)
        with mbmo.timed(kind):
            for step in range(2):
                with mbmo.timed(kind):
                    clock.advance(1)
                trial.report(step, 0.0)
        clock.advance(100)
        (thread := threading.Thread(target=in_a_thread)).start()
        thread.join()
        trial.report(2, 0.0)
    assert driver.seconds == pytest.approx([1, 2, 6])


def train(driver, steps, seconds):
    """The share of the time that is spent waiting, and how many verdicts were on the newest report."""
    trial, current = driver.trial(), 0
    for step in range(steps):
        driver.clock.advance(seconds)
        trial.report(step, 0.0)
        trial.should_stop()
        current += driver.heard == driver.sent[-1][0]
    return driver.clock.now / (steps * seconds) - 1, current


def test_slow_steps_get_the_verdict_on_their_report(clock):
    assert train(Driver(clock, delay=0.02), steps=50, seconds=0.3)[1] == 50


@pytest.mark.parametrize(("seconds", "share"), [(5e-4, 0.06), (0.01, 0.11), (1, 0.11), (600, 0.002)])
def test_a_slow_driver_costs_a_small_share_of_the_time(seconds, share, clock):
    assert train(Driver(clock, delay=1e9), steps=2000, seconds=seconds)[0] < share


def test_quick_steps_seldom_ask_a_driver_that_thinks_in_their_thread(clock):
    class InThread(Driver):
        def send(self, message):
            self.cost = 0.02 * (message[1] is None)
            super().send(message)

    driver = InThread(clock)
    assert train(driver, steps=50_000, seconds=1e-4)[0] < 0.15
    assert len(driver.sent) - len(driver.seconds) > 10


def test_a_tensor_of_one_number_is_sent_as_a_number(clock):
    class Tensor:
        ndim, __dlpack__ = 0, None

        def item(self):
            return 0.25

    driver = Driver(clock)
    driver.trial().report(1, {"loss": Tensor(), "array": np.array(0.5)})
    values = pickle.loads(driver.sent[0][3])
    assert (values["loss"], type(values["array"])) == (0.25, np.ndarray)
