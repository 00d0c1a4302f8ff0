import numpy as np
import pytest

import mbmo
from mbmo.search.matching import Match
from mbmo.space import Space
from mbmo.trials import Outcome, State

SPACE = {name: mbmo.Real(0, 1) for name in "wxyz"}
ONE = {"a": "min"}


def valley(params, centre=0.3):
    """0 at its best, in a valley that a few trials do not find."""
    return 1 - np.exp(-8 * sum((params.get(name, centre) - centre) ** 2 for name in SPACE))


def tuned(objective, budget, space=SPACE, objectives=ONE, seed=0, **options):
    study = mbmo.Study(space, objectives, seed=seed, **options)
    for done in range(0, budget, 2):
        for trial in study.ask(2, evaluations_left=budget - done):
            study.tell(trial, objective(trial.params))
    return study


def sampled(objective, n=150, space=SPACE, objectives=ONE):
    """None of its results is near the best, so that only a model of them can lead there."""
    study, points = mbmo.Study(space, objectives), np.random.default_rng(0).random((n, len(space)))
    configurations = [params for params in map(study.space.decode, points) if valley(params) > 0.3]
    study.add_outcomes([(params, Outcome(State.OK, objective(params))) for params in configurations])
    return study


def regret(study):
    return valley(study.best.params)


def test_an_earlier_study_leads_to_the_optimum_but_stays_out_of_the_results():
    study = tuned(valley, 14, warm_start=sampled(lambda p: 3 * valley(p) - 10))
    assert regret(study) < 0.05 < np.median([regret(tuned(valley, 14, seed=seed)) for seed in range(3)])
    assert len(study.trials) == study.evaluations == 14 and study.best.values["a"] == regret(study)


def test_a_misleading_study_is_left_out_of_the_models():
    seen = []

    class Spy(mbmo.GaussianProcess):
        def fit(self, X, y):
            seen.append(len(y))
            return super().fit(X, y)

    def rows_with(*studies):
        tuned(valley, 12, warm_start=studies, method=mbmo.EHVI(surrogate=Spy()))
        return seen[-1]

    good, opposite = sampled(valley), sampled(lambda p: -valley(p), 100)
    assert rows_with(opposite) <= 12
    assert len(good.trials) < rows_with(opposite, good) <= len(good.trials) + 12


def test_the_design_starts_from_the_earlier_front_within_todays_rules():
    space, objectives = {"x": mbmo.Real(0, 1), "y": mbmo.Real(0, 1)}, {"a": "min", "b": "max"}
    earlier = mbmo.Study(space, objectives)
    for x in np.linspace(0, 1, 11):
        for y in (0.25, 0.75):
            earlier.add({"x": x, "y": y}, {"a": x + y, "b": x})
    design = [t.params for t in mbmo.Study(space, objectives, seed=0, warm_start=earlier).ask(5)]
    assert sorted(p["x"] for p in design if p["y"] == 0.25)[-1] == 1
    assert sum(p["y"] == 0.25 for p in design) == 3
    bounded = mbmo.Study(space, objectives, seed=0, warm_start=earlier, allowed=lambda p: p["x"] < 0.4)
    assert all(trial.params["x"] < 0.4 for trial in bounded.ask(5))


@pytest.mark.parametrize(
    "space",
    [
        SPACE | {"x": mbmo.Real(0.2, 0.6)},
        SPACE | {"x": mbmo.Real(-1, 2)},
        SPACE | {"x": mbmo.Real(0.05, 1, log=True)},
        SPACE | {"x": 0.3},
        SPACE | {"new": mbmo.Categorical(["p", "q"])},
        {name: SPACE[name] for name in "wxy"},
    ],
    ids=["narrower", "wider", "log", "constant", "added", "removed"],
)
def test_the_space_may_have_changed(space):
    assert regret(tuned(valley, 18, space, warm_start=sampled(valley))) < 0.1


def test_values_are_placed_on_todays_ranges_and_choices():
    earlier = Space(
        {"x": mbmo.Real(-1, 1e9), "c": ["p", "q", "r"], "n": mbmo.Integer(1, 9), "old": mbmo.Real(0, 2)}
    )
    today = Space(
        {
            "x": mbmo.Real(1, 100, log=True),
            "c": ["r", "p"],
            "n": mbmo.Ordinal([2, 4]),
            "new": mbmo.Real(0, 10, default=2),
        }
    )
    rows = [(10, "p", 2, 0), (1000, "r", 3, 1), (-1, "q", 9, 2)]
    match = Match.of([dict(zip(earlier.parameters, row, strict=True)) for row in rows], earlier, today)
    expected = [[0.5, 0.75, 0.25, 0.2], [1.5, 0.25, 0.5, 0.2], [np.nan, np.nan, np.nan, 0.2]]
    np.testing.assert_allclose(match.points, expected)
    np.testing.assert_allclose(match.others, [[0], [0.5], [1]])


def test_objectives_are_matched_by_name_also_among_the_extras():
    earlier = sampled(
        lambda p: {"b": p["w"], "gone": p["x"], "a": -valley(p)}, objectives={"b": "min", "gone": "min"}
    )
    objectives = {"a": "max", "b": "min", "new": "min"}
    study = tuned(
        lambda p: {"a": -valley(p), "b": p["w"], "new": 1.0}, 20, SPACE, objectives, warm_start=earlier
    )
    assert valley(study.pick("a").params) < 0.2


def test_failures_and_extreme_values_of_the_earlier_study_do_no_harm():
    def unreliable(params):
        return np.nan if params["w"] > 0.8 else 1e30 if params["x"] > 0.9 else valley(params)

    assert regret(tuned(unreliable, 18, warm_start=sampled(unreliable))) < 0.1


def with_curves(budget, **options):
    study = mbmo.Study(SPACE, ONE, seed=0, max_steps=4, **options)
    for done in range(0, budget, 2):
        for trial in study.ask(2, evaluations_left=budget - done):
            for step in range(1, 5):
                study.report(trial, step, valley(trial.params) + 0.2 / step, seconds=step)
                if study.should_stop(trial):
                    break
            study.tell(trial)
    return study


def test_either_study_may_have_learning_curves():
    reporting = with_curves(16, warm_start=sampled(valley))
    assert regret(reporting) < 0.2
    assert regret(tuned(valley, 10, warm_start=reporting)) < 0.25
    assert regret(with_curves(10, warm_start=reporting)) < 0.25


def test_other_surrogates_learn_from_it_too():
    seen = []

    class Spy(mbmo.RandomForest):
        def fit(self, X, y):
            seen.append(X)
            return super().fit(X, y)

    tuned(
        valley,
        12,
        SPACE | {"x": mbmo.Real(0.2, 0.6)},
        warm_start=sampled(valley, 2000),
        method=mbmo.EHVI(surrogate=Spy(5)),
    )
    assert 300 < len(seen[-1]) < 320 and seen[-1].min() >= 0 and seen[-1].max() <= 1


def test_a_study_that_is_nowhere_near_is_reported_and_ignored(caplog):
    space = {name: mbmo.Real(100, 101) for name in SPACE}
    warm = mbmo.Study(space, ONE, seed=0, warm_start=sampled(valley))
    assert "in or near this study's space" in caplog.text
    assert [t.params for t in warm.ask(3)] == [t.params for t in mbmo.Study(space, ONE, seed=0).ask(3)]
