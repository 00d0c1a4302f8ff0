from itertools import product

import numpy as np
import pytest

from mbmo.pareto.attainment import attainment_surface
from mbmo.pareto.division import smoothed


@pytest.mark.parametrize("count", [1, 2, 3, 7, 10])
def test_a_surface_dominates_what_enough_replications_dominate(count):
    rng = np.random.default_rng(count)
    values = rng.integers(12, size=(5 * count, 2)).astype(float)  # with ties and dominated points
    replications = rng.permutation(np.arange(5 * count) % count) * 3
    grid = np.array(list(product(range(12), repeat=2)))

    def attained(points):
        return (points[:, None] <= grid).all(axis=2).any(axis=0)

    times = sum(attained(values[replications == each]) for each in set(replications))
    for level in range(1, count + 2):
        assert (attained(attainment_surface(values, replications, level)) == (times >= level)).all()


@pytest.mark.parametrize("complexity", [0, 0.01, 0.1, 0.4, 1])
def test_smoothing_finds_the_cheapest_of_all_labellings(complexity):
    rng = np.random.default_rng(0)
    every = np.array(list(product(range(3), repeat=7)))
    for _ in range(20):
        labels, weights = rng.integers(3, size=7), rng.exponential(size=7)
        price = complexity * min(weights[labels != label].sum() for label in range(3))
        tried = np.vstack([smoothed(labels, weights, complexity), every])
        costs = (tried != labels) @ weights + price * (np.diff(tried) != 0).sum(axis=1)
        assert costs[0] == pytest.approx(costs.min())
