import tracemalloc

import numpy as np
import pytest

from mbmo_solvers.kernel import embed
from mbmo_solvers.svm import BVM, CVM, LASVM, SMO
from mbmo_solvers.svm.cache import RowCache


@pytest.mark.parametrize("megabytes", [0.001, 0.5, 100])
def test_rows_stay_right_as_members_come_and_go(large, megabytes):
    rng = np.random.default_rng(0)
    cache = RowCache(embed(large.X, large.gamma, None), megabytes)
    for _ in range(25):
        newcomers = rng.choice(np.setdiff1d(np.arange(len(large.X)), cache.members), 60, replace=False)
        assert np.allclose(cache.extend(newcomers), large.K[np.ix_(newcomers, cache.members)])

        before, stays = cache.members, rng.random(len(cache)) < 0.95
        order = cache.keep(stays)
        assert np.array_equal(cache.members, before[order])
        assert set(cache.members) == set(before[stays])

        positions, weights = rng.choice(len(cache), 41, replace=False), rng.normal(size=41)
        total = np.zeros(len(cache))
        cache.subtract_rows(total, positions, weights)
        assert np.allclose(-total, weights @ large.K[np.ix_(cache.members[positions], cache.members)])


def test_only_rows_that_recur_take_up_memory(large):
    cache = RowCache(embed(large.X, large.gamma, None), 100, everyone=True)
    rows_held = []
    for _ in range(2):
        for position in np.arange(100)[:, None]:
            cache.load(position)
        rows_held.append(cache.megabytes_used * 2**20 / large.K[0].nbytes)
    assert rows_held == [1, 100]


@pytest.mark.parametrize("model", [SMO(), LASVM(), CVM(tol=1e-3), BVM(tol=1e-3)], ids=repr)
def test_memory_is_bounded_by_the_cache_not_by_the_kernel_matrix(model):
    X = np.random.default_rng(0).normal(size=(10_000, 3))  # K would take 400 MB
    model.warm_up()
    tracemalloc.start()
    model.set_params(cache_size=4, random_state=0).fit(X, X[:, 0] * X[:, 1] > 0).predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 16 * 2**20
