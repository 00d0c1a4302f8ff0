from functools import partial

import numpy as np
import pytest

import mbmo
from mbmo.space import Space

NSGA2 = pytest.param(partial(mbmo.NSGA2, 40, 25), marks=pytest.mark.needs("pymoo"), id="NSGA2")


@pytest.fixture(params=[mbmo.BulkSearch, mbmo.FocusSearch, NSGA2])
def optimizer(request):
    return request.param()


def test_it_finds_the_best_point_of_a_mixed_space(optimizer, rng):
    space = Space({"x": mbmo.Real(0, 1), "y": mbmo.Real(0, 1), "c": mbmo.Categorical(list("abcde"))})

    def score(points):
        x, y, c = space.snap(points).T
        return -((x - 0.3) ** 2 + (y - 1) ** 2 + (np.abs(c - 0.7) > 0.01))[:, None]

    (best,) = optimizer.search(score, space, rng.random((3, 3)), rng)
    assert space.decode(best) == {
        "x": pytest.approx(0.3, abs=0.03),
        "y": pytest.approx(1, abs=0.03),
        "c": "d",
    }


def test_it_finds_the_trade_offs_of_two_criteria(optimizer, rng):
    def score(points):
        return -np.column_stack([((points - end) ** 2).sum(axis=1) for end in ([0.2, 0.5], [0.8, 0.5])])

    found = optimizer.search(
        score, Space({"x": mbmo.Real(0, 1), "y": mbmo.Real(0, 1)}), rng.random((3, 2)), rng
    )
    assert len(found) >= 20
    assert np.ptp(found[:, 0]) > 0.5
    assert np.abs(found[:, 1] - 0.5).mean() < 0.03


def test_a_steep_peak_is_climbed_although_a_plateau_looks_better_at_first(rng):
    space = Space({f"x{i}": mbmo.Real(0, 1) for i in range(4)})

    def score(points):
        plateau, peak = (abs(points - centre).max(axis=1) for centre in (0.15, 0.75))
        return np.maximum(np.where(plateau < 0.1, 1 - plateau / 100, 0), 1.06 - peak)[:, None]

    found = [mbmo.BulkSearch().search(score, space, np.full((1, 4), 0.15), rng)[0] for _ in range(8)]
    assert (score(np.array(found)) > 1).sum() >= 6
