"""Points that are proposed while the workers are busy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mbmo
from mbmo.search import Budgets
from mbmo.tuning import Plan
from mbmo.tuning.lookahead import Lookahead


class Watching:
    def __init__(self):
        self.calls = []

    def propose(self, history, n, rng):
        self.calls.append((len(history.running), rng.random((n, 1))))
        return self.calls[-1][1]


@pytest.fixture
def study(drive):
    return drive(mbmo.Study({"x": mbmo.Real(0, 1)}, {"a": "min"}, method=Watching()), lambda p: p["x"], 4)


def test_points_in_reserve_count_as_running_and_become_the_next_trials(study):
    with ThreadPoolExecutor(1) as thread:
        study.strategy.propose_ahead(2, Budgets(), thread)
        assert len(study.trials) == 4
        trials = study.ask(1)
        study.strategy.propose_ahead(2, Budgets(), thread)
        trials += study.ask(3)
    running, points = zip(*study.method.calls, strict=True)
    assert running == (0, 2)
    assert [trial.params["x"] for trial in trials] == np.vstack(points).ravel().tolist()


@pytest.mark.parametrize(
    ("plan", "slots", "trial_seconds", "ahead"),
    [
        (Plan(), 2, 0.1, True),
        (Plan(), 2, 60, False),
        (Plan(), 2, 0.001, False),
        (Plan(time_budget=9), 2, 0.001, True),
        (Plan(), 1, 0.1, False),
        (Plan(batch_size=2), 2, 0.1, False),
    ],
)
def test_only_short_trials_of_a_run_that_no_seed_fixes_are_proposed_ahead(
    plan, slots, trial_seconds, ahead, study
):
    lookahead = Lookahead(study, plan)
    lookahead.trial_seconds.append(trial_seconds)
    study.strategy.seconds.append(0.03)
    lookahead.top_up(slots, Budgets())
    lookahead.close()
    assert bool(study.method.calls) == ahead
