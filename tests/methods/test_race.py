"""The rule for stopping, on fields that are small enough to count by hand."""

import numpy as np
import pytest

from mbmo.search.race import Race


def race(first, last, broad=None):
    """Two rungs, at a tenth and at the end. `last` has the final losses by position."""
    losses = np.full((len(first), 2, np.size(first[0])), np.nan)
    losses[:, 0] = np.reshape(first, (len(first), -1))
    for row, loss in last.items():
        losses[row, 1] = loss
    is_broad = np.ones(len(first), dtype=bool) if broad is None else np.isin(range(len(first)), broad)
    return Race(np.array([0.1, 1]), losses, np.ones(len(first), dtype=bool), is_broad)


def going_on(race, patience=0.025):
    return np.flatnonzero(race.margins(0, patience) <= 1 + 1e-9).tolist()


@pytest.mark.parametrize(("winner", "count"), [(0, 3), (2, 3), (4, 6), (5, 11), (10, 11)])
def test_a_rung_keeps_a_fifth_unless_the_winner_started_further_back(winner, count):
    assert going_on(race(range(11), {1: 0.5, winner: 0.1})) == list(range(count))


def test_a_rung_at_which_all_are_equal_cuts_nothing():
    assert len(going_on(race([0.9] * 11, {3: 0.1}))) == 11


def test_a_cluster_of_aimed_trials_does_not_crowd_out_the_best_broad_one():
    first = [0.69 + k / 1e4 for k in range(10)] + [0.7, 1, 2, 3, 4, 5]
    assert going_on(race(first, {0: 0.69}, broad=range(10, 16))) == [0, 1, 2, 3, 10, 11]


def test_a_trial_that_nothing_dominates_goes_on():
    first = [(0, 9), (5, 5), (9, 0), (6, 6), (7, 7), (8, 8), (9, 9)]
    assert going_on(race(first, {0: (0, 9)})) == [0, 1, 2]


def test_without_a_time_budget_only_those_behind_half_of_the_design_stop():
    assert going_on(race([1, 2, 3, 4, 5, 0, 0, 0, 2.5, 3.5], {0: 1}, broad=range(5)), None) == [
        0,
        1,
        2,
        5,
        6,
        7,
        8,
    ]
