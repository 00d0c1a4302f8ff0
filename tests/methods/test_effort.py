"""A proposal gets the whole search, unless trials are so short that they would wait for it."""

import numpy as np
import pytest

import mbmo
from mbmo.search import Budgets
from mbmo.tuning.lookahead import Lookahead
from mbmo.tuning.plan import Plan

pytestmark = pytest.mark.full_effort


class Counting:
    """The default criterion, which counts the candidates that it sees."""

    def __init__(self):
        self.candidates = 0

    def score(self, predictions, front):
        self.candidates += len(predictions[0].location)
        return mbmo.ExpectedHypervolumeImprovement().score(predictions, front)


def study_of(seconds):
    method = mbmo.EHVI(Counting())
    objectives = {"error": "min", "seconds": mbmo.Objective(cost=True)}
    study = mbmo.Study({"x": mbmo.Real(0, 1)}, objectives, method=method, seed=0)
    for x in np.linspace(0, 1, 8):
        study.add({"x": x}, {"error": (1 - x) ** 2, "seconds": seconds * (1 + x)})
    return study


def candidates(study, **budgets):
    study.ask(1, **budgets)
    return study.method.criterion.candidates


def test_only_short_trials_under_a_time_budget_get_less():
    whole = candidates(study_of(0.01))
    assert candidates(study_of(60), seconds_left=3600) == whole
    assert candidates(study_of(0.01), seconds_left=3600, evaluations_left=50) == whole
    assert candidates(study_of(0.01), seconds_left=10) < whole / 4


@pytest.mark.parametrize(
    ("plan", "slots", "is_hurried"),
    [(Plan(), 1, False), (Plan(), 4, False), (Plan(), 512, True), (Plan(batch_size=512), 512, False)],
)
def test_many_workers_hurry_a_run_that_no_seed_fixes(plan, slots, is_hurried):
    study = study_of(10)
    lookahead = Lookahead(study, plan)
    lookahead.trial_seconds.append(10)
    lookahead.top_up(slots, Budgets())
    assert (candidates(study) < candidates(study_of(10))) == is_hurried
    lookahead.close()


@pytest.mark.parametrize(("budgets", "rows"), [({}, 300), ({"seconds_left": 1}, 250)])
def test_hurried_models_of_a_long_study_see_fewer_rows(budgets, rows):
    class Watching(mbmo.RandomForest):
        def fit(self, X, y):
            seen.append(len(y))
            return super().fit(X, y)

    seen, method = [], mbmo.EHVI(surrogate=Watching(2))
    study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"seconds": mbmo.Objective(cost=True)}, method=method, seed=0)
    for x in np.linspace(0, 1, 300):
        study.add({"x": x}, {"seconds": 1e-4 * (1 + x)})
    study.ask(1, **budgets)
    assert seen[0] == rows
