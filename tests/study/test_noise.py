import json

import numpy as np
import pytest

import mbmo
from mbmo.pareto import nondominated

SPACE = {"x": mbmo.Real(0, 1), "y": mbmo.Real(0, 1)}
ONE, TWO = {"a": "min"}, {"a": "min", "b": "min"}
BUDGET = 48


def bowl(params):
    return (params["x"] - 0.3) ** 2 + (params["y"] - 0.6) ** 2


def roughness(params):
    """Like noise to any model, but the same every time."""
    return np.random.default_rng([int(params[name] * 2**52) for name in SPACE]).standard_normal()


def noisy(seed, size=0.1):
    rng = np.random.default_rng(seed)
    return lambda params: {"a": bowl(params) + size * rng.standard_normal(), "b": 1 - params["x"]}


def tuned(objective, objectives=ONE, space=SPACE, budget=BUDGET, seed=0, **options):
    study = mbmo.Study(space, objectives, seed=seed, **options)
    for done in range(0, budget, 4):
        for trial in study.ask(4, evaluations_left=budget - done):
            study.tell(trial, objective(trial.params))
    return study


def repeats(study):
    return [trial for trial in study.trials if "repeat_of" in trial.extras]


def measured_front(study):
    values = study.goals.minimised([trial.values for trial in study.trials])
    return set(np.flatnonzero(nondominated(values)).tolist())


def numbers(trials):
    return [trial.number for trial in trials]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("noise") / "run.jsonl"
    study, objective = mbmo.Study(SPACE, TWO, seed=0, storage=path, check_noise=True), noisy(0)
    for done in range(0, BUDGET, 4):
        for trial in study.ask(4, evaluations_left=BUDGET - done):
            study.tell(trial, objective(trial.params))
        assert study.front  # what is looked at on the way must not change the final front
    return study, path


def test_the_best_trial_is_truly_better_than_the_luckiest():
    studies = [tuned(noisy(seed), seed=seed) for seed in range(6)]
    luckiest = [min(study.trials, key=lambda trial: trial.values["a"]) for study in studies]
    assert all(study.is_noisy for study in studies)
    assert sum(bowl(study.best.params) for study in studies) < sum(bowl(trial.params) for trial in luckiest)


def test_estimates_are_closer_to_the_truth_and_only_where_repeats_differ(stored):
    study, _ = stored
    frame = study.to_frame()
    truth = np.array([bowl(trial.params) for trial in study.trials])
    assert abs(frame["a_estimate"] - truth).mean() < 0.6 * abs(frame["a"] - truth).mean()
    assert frame["b_estimate"].equals(frame["b"])
    assert set(numbers(study.front)) == set(
        np.flatnonzero(nondominated(frame[["a_estimate", "b"]].to_numpy()))
    )


def test_repeats_are_trials_of_the_budget_and_values_stay_as_measured(stored):
    study, _ = stored
    again = noisy(0)
    assert [trial.values for trial in study.trials] == [again(trial.params) for trial in study.trials]
    assert len(study.trials) == study.evaluations == BUDGET and len(repeats(study)) == 3
    assert all(trial.params == study.trials[trial.extras["repeat_of"]].params for trial in repeats(study))


def test_a_journal_gives_the_same_front_and_estimates(stored):
    study, path = stored
    loaded = mbmo.load(path)
    assert numbers(loaded.front) == numbers(study.front) and loaded.pick().number == study.pick().number
    assert list(map(loaded.estimate, loaded.trials)) == list(map(study.estimate, study.trials))


def test_equal_configurations_that_the_search_did_not_ask_for_change_no_front(stored, tmp_path):
    records = [json.loads(line) for line in stored[1].read_text().splitlines()]
    for record in records:
        record.get("extras", {}).pop("repeat_of", None)
    (tmp_path / "old.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    loaded = mbmo.load(tmp_path / "old.jsonl")
    assert not loaded.is_noisy and set(numbers(loaded.front)) == measured_front(loaded)


def test_a_picked_trial_meets_the_limits_as_measured_and_as_estimated(stored):
    study, _ = stored
    limit = float(np.median([study.estimate(trial)["a"] for trial in study.front]))
    picked = study.pick("b", limits={"a": limit})
    assert picked is study.trials[picked.number]
    assert picked.values["a"] <= limit and study.estimate(picked)["a"] <= limit


def test_a_rough_objective_costs_one_repeat_and_keeps_its_measured_front():
    clock, objectives = np.random.default_rng(0), {"a": "min", "b": mbmo.Objective(cost=True)}
    study = tuned(lambda p: {"a": bowl(p) + 0.2 * roughness(p), "b": 2 - p["x"] + clock.random()}, objectives)
    assert len(repeats(study)) == 1 and not study.is_noisy
    assert set(numbers(study.front)) == measured_front(study)
    assert "a_estimate" not in study.to_frame()


def test_a_trace_of_noise_does_not_smooth_a_rough_objective():
    rng = np.random.default_rng(0)
    study = tuned(lambda p: bowl(p) + 0.2 * roughness(p) + 1e-6 * rng.standard_normal())
    assert study.is_noisy
    assert study.best.values["a"] < min(trial.values["a"] for trial in study.trials) + 1e-4


def test_a_smooth_objective_is_repeated_only_on_request():
    assert not repeats(tuned(bowl))
    assert numbers(repeats(tuned(bowl, budget=12, check_noise=True))) == [8]


@pytest.mark.parametrize(
    ("check_noise", "extras", "expected"),
    [(False, {}, 0), (None, {"a_se": 0.1}, 0), (True, {"a_se": 0.1}, 3)],
)
def test_the_check_can_be_turned_off_and_on(check_noise, extras, expected):
    objective = noisy(0)
    assert len(repeats(tuned(lambda p: objective(p) | extras, check_noise=check_noise))) == expected


def test_a_space_that_the_budget_covers_gets_no_repeat():
    rng, space = np.random.default_rng(0), {"x": mbmo.Integer(1, 8), "y": mbmo.Integer(1, 5)}
    assert len(tuned(lambda _: rng.random(), space=space).trials) == 40


def test_no_trial_that_was_measured_as_worse_replaces_the_baseline():
    objective, corner = noisy(0), {"x": 1.0, "y": 0.0}
    first = iter([{"a": -0.6}])  # a stroke of luck, as every later look at that corner shows
    study = tuned(lambda p: next(first, None) or objective(p), initial=[corner])
    assert study.is_noisy and study.best.baseline


def test_estimates_are_in_the_units_of_a_maximised_logarithmic_objective():
    objective = noisy(0)
    study = tuned(lambda p: 10 ** (3 - objective(p)["a"]), {"a": mbmo.Objective("max", log=True)})
    assert study.is_noisy
    assert study.estimate(study.best)["a"] == pytest.approx(10 ** (3 - bowl(study.best.params)), rel=0.25)


def test_tune_finds_the_noise_within_its_budget():
    rng = np.random.default_rng(0)
    study = mbmo.tune(lambda p: p["x"] + rng.standard_normal(), SPACE, ONE, budget=40, workers=1, seed=0)
    assert study.is_noisy and len(study.trials) == study.evaluations == 40


def test_check_noise_is_checked():
    with pytest.raises(ValueError, match="check_noise must be True, False or None"):
        mbmo.Study(SPACE, ONE, check_noise="yes")
