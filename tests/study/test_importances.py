"""The true shares are those of each term's variance over its parameter's range, worked out by hand."""

import numpy as np
import pytest

import mbmo

UNIT = mbmo.Real(0, 1)
FOUR = dict.fromkeys("abcd", UNIT)
BOWL_SHARES = {"a": 0.88, "b": 0.11, "c": 0.01, "d": 0}  # the three squares have equal variances


def bowl(p):
    return 2.83 * (p["a"] - 0.3) ** 2 + (p["b"] - 0.7) ** 2 + 0.3 * (p["c"] - 0.3) ** 2


def searched(space, function, count=60, objectives=None, seed=0, **options):
    study = mbmo.Study(space, objectives or {"loss": "min"}, seed=seed, **options)
    for _ in range(count):
        (trial,) = study.ask()
        study.tell(trial, function(trial.params))
    return study


def sampled(*arguments, **options):
    return searched(*arguments, method="random", **options)


def shares(study, objective="loss", **options):
    return study.importances(**options)[objective].dropna().to_dict()


def test_a_parameter_that_the_search_has_pinned_down_matters_most():
    """About one search in 40 leaves vague shares or none, hence the median."""
    found = [shares(searched(FOUR, bowl, seed=seed)) for seed in range(7)]
    assert {max(each, key=each.get) for each in found if each} == {"a"}
    typical = {name: np.median([each.get(name, 0) for each in found]) for name in FOUR}
    assert typical == pytest.approx(BOWL_SHARES, abs=0.03)


def test_each_objective_has_its_column_also_in_a_loaded_study(tmp_path):
    def both(p):
        return {"score": -2 * p["b"] - p["c"], "size": 10 ** (3 * p["a"] + p["b"])}

    objectives = {"score": "max", "size": mbmo.Objective(log=True)}
    frame = sampled(FOUR, both, objectives=objectives, storage=tmp_path / "run.jsonl").importances()
    assert list(frame.index[:2]) == ["b", "c"] and frame.sum().tolist() == pytest.approx([1, 1])
    assert frame["score"].to_dict() == pytest.approx({"a": 0, "b": 0.8, "c": 0.2, "d": 0}, abs=0.02)
    assert frame["size"].to_dict() == pytest.approx({"a": 0.9, "b": 0.1, "c": 0, "d": 0}, abs=0.02)
    assert mbmo.load(tmp_path / "run.jsonl").importances().equals(frame)


@pytest.mark.parametrize(("direction", "sign"), [("min", 1), ("max", -1)])
def test_a_profile_is_the_objective_through_the_trial_within_its_band(direction, sign, rng):
    def loss(p):
        return sign * (p["a"] * np.sin(4 * p["b"]) + p["c"] / 3)

    study = sampled(FOUR, lambda p: loss(p) + 0.02 * rng.normal(), objectives={"loss": direction})
    for name, effect in study.effects().on("loss").items():
        tried = [trial.params[name] for trial in study.trials]
        assert (effect.values[0], effect.values[-1]) == pytest.approx((min(tried), max(tried)))
        truth = np.array([loss(study.best.params | {name: value}) for value in effect.values])
        assert effect.medians == pytest.approx(truth, abs=0.1) and np.ptp(effect.band, axis=0).max() < 0.4
        assert np.mean((effect.band[0] <= truth) & (truth <= effect.band[1])) > 0.5


def test_the_shares_are_those_around_the_given_trial():
    study = sampled(dict.fromkeys("ab", UNIT), lambda p: p["a"] * p["b"])
    corner = study.add({"a": 1, "b": 0.1}, 0.1)
    assert shares(study, trial=corner) == pytest.approx({"a": 0.01, "b": 0.99}, abs=0.02)
    with pytest.raises(mbmo.InputError, match="one of the study's trials"):
        study.importances(3)


@pytest.mark.parametrize("seed", range(3))
def test_categories_and_conditions(seed):
    space = {
        "optimiser": mbmo.Categorical(["adam", "sgd"]),
        "momentum": mbmo.Real(0, 1, when={"optimiser": ["sgd"]}),
        "beta": mbmo.Real(0, 1, when={"optimiser": ["adam"]}),
        "activation": mbmo.Categorical(["relu", "gelu", "tanh"]),
    }

    def loss(p):
        return p.get("momentum", 0.5) + {"relu": 0.3, "gelu": 0, "tanh": 0.6}[p["activation"]]

    variances = {"momentum": 1 / 12, "optimiser": 0.25**2, "activation": 0.06}
    truth = {name: variance / sum(variances.values()) for name, variance in variances.items()}
    assert shares(searched(space, loss, 40, seed=seed)) == pytest.approx(truth, abs=0.15)


def test_nothing_is_predicted_for_a_learner_where_it_was_not_tried(rng):
    space = {
        "learner": mbmo.Categorical(["good", "worse", "barely tried"]),
        "rows": UNIT,
        "cost": mbmo.Real(0, 1, when={"learner": ["good", "worse"]}),
    }
    study = mbmo.Study(space, {"loss": "min"})
    for learner, rows, cost in [("good", 1, 0.5), ("worse", 1, 1), ("barely tried", 0.1, 1)] * 20:
        params = {"learner": learner, "rows": rows * rng.random(), "cost": cost * rng.random()}
        study.add(params, 1 - params["rows"] + params["cost"] + (learner == "worse") / 2)
    found = study.effects().on("loss")
    assert found["learner"].values == ["good", "worse"] and max(found["cost"].values) < 0.5


def test_a_parameter_that_was_hardly_varied_is_not_called_unimportant(rng):
    study = mbmo.Study(FOUR, {"loss": "min"})
    for a, b, c, d in rng.random((30, 4)):
        params = {"a": 0.29 + a / 50, "b": b, "c": c, "d": d}
        study.add(params, bowl(params))
    assert shares(study) == pytest.approx({"b": 0.92, "c": 0.08, "d": 0}, abs=0.05)


def test_a_learner_whose_reports_are_no_results_counts_with_what_it_returns():
    space = {
        "learner": mbmo.Categorical(["trees", "linear"]),
        "x": mbmo.Real(0, 1, when={"learner": ["trees"]}),
    }
    study = mbmo.Study(space, {"loss": "min"}, method="random", seed=0)
    for trial in study.ask(20):
        for step in range(1, 5):
            study.report(
                trial, step, {"loss": trial.params["x"] + 1 / step} if "x" in trial.params else {"a": 1}
            )
        study.tell(trial, None if "x" in trial.params else 3)
    assert study.effects().on("loss")["learner"].medians == pytest.approx(
        [study.best.values["loss"], 3], abs=0.1
    )


@pytest.mark.parametrize("failure", [np.nan, 1e30])
def test_a_region_that_fails_or_diverges_is_left_out(failure):
    study = sampled(dict.fromkeys("ab", UNIT), lambda p: failure if p["a"] > 0.5 else 2 * p["a"] + p["b"], 80)
    assert shares(study) == pytest.approx({"a": 0.5, "b": 0.5}, abs=0.1)
    assert max(study.effects().on("loss")["a"].values) < 0.5


@pytest.mark.parametrize("partial_results", [True, False])
def test_a_trial_that_was_cut_short_is_not_taken_for_a_bad_one(partial_results):
    objectives = {"loss": "min", "seconds": mbmo.Objective(cost=True)}
    study = mbmo.Study(
        FOUR, objectives, method="random", seed=0, max_steps=8, partial_results=partial_results
    )
    for trial in study.ask(40):
        last = 2 if trial.params["d"] > 0.5 else 8  # which has nothing to do with its quality
        for step in range(1, last + 1):
            study.report(trial, step, {"loss": bowl(trial.params) + 8 / step}, seconds=step)
        study.record(trial, mbmo.trials.Outcome(mbmo.State("ok" if last == 8 else "timeout")))
    assert shares(study) == pytest.approx(BOWL_SHARES, abs=0.15)
    assert not shares(study, "seconds")  # only the step changes them


def test_a_fidelity_counts_only_if_its_lower_values_are_results():
    space = {"a": UNIT, "rows": mbmo.Real(0, 1, fidelity=True)}

    def result(p):
        return {"loss": p["a"] - 2 * p["rows"], "seconds": 1 + p["rows"]}

    assert shares(sampled(space, result)) == {"a": 1}
    with_cost = sampled(space, result, objectives={"loss": "min", "seconds": mbmo.Objective(cost=True)})
    assert shares(with_cost) == pytest.approx({"a": 0.2, "rows": 0.8}, abs=0.05)


@pytest.mark.parametrize("count", [0, 1, 11])
def test_a_few_trials_cannot_tell(count):
    frame = sampled(FOUR, bowl, count).importances()
    assert frame.shape == (4, 1) and frame["loss"].isna().all()


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("dimension", [2, 16, 300])
def test_noise_and_constants_have_no_importances(dimension, noise, rng):
    assert not shares(sampled({f"x{i}": UNIT for i in range(dimension)}, lambda _: noise * rng.random(), 30))


def test_there_are_importances_while_no_trial_is_within_the_limits():
    study = sampled(FOUR, bowl, objectives={"loss": mbmo.Objective(limit=-1)})
    assert shares(study) == pytest.approx(BOWL_SHARES, abs=0.05)


def test_an_effect_is_found_among_thousands_of_choices():
    space = {f"c{i}": mbmo.Categorical(range(1000)) for i in range(30)} | {"x": UNIT}
    assert shares(sampled(space, lambda p: p["x"], 100))["x"] > 0.9
