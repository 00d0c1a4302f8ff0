"""One worker on a simulated clock, and the tasks that it can train."""

import math
import time
from functools import cache

from experiments.learning_curves import lcbench, perceptrons, taskset

FAMILIES = {"networks": perceptrons, "taskset": taskset, "lcbench": lcbench}


@cache
def task_named(name):
    """It has a `space`, a number of `steps`, a `budget` in seconds, and `train(params)`."""
    (family,) = (each for each in FAMILIES.values() if name in each.TUNING + each.PUBLISHED)
    return family.Task(name)


class Finished(BaseException):
    """Ends a run. It is no Exception, so that no tuner takes it for a failed trial."""


class Worker:
    """Only training moves its clock: a tuner's own time is free, up to `max_cpu_seconds`."""

    def __init__(self, task, max_cpu_seconds=math.inf):
        self.task, self.space, self.steps, self.budget = task, task.space, task.steps, task.budget
        self.clock = 0.0
        self.paid = []  # (clock, error, seconds of its training so far) for every step
        self.trainings = 0
        self.capped = False
        self.cpu_deadline = time.process_time() + max_cpu_seconds

    @property
    def seconds_left(self):
        return self.budget - self.clock

    def train(self, params):
        """Yield (step, error, seconds so far), and pay for each step as it is taken.

        To resume a training, keep the iterator. Raises Finished at a step that would end after the budget.
        """
        self.trainings += 1
        before = 0
        for step, (error, seconds) in enumerate(self.task.train(params), 1):
            self.capped = time.process_time() > self.cpu_deadline
            if self.capped or seconds - before > self.seconds_left:
                raise Finished
            self.clock, before = self.clock + seconds - before, seconds
            self.paid.append((self.clock, error, seconds))
            yield step, error, seconds
