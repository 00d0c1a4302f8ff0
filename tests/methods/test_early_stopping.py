"""Searching with learning curves, on a simulated clock."""

import math

import numpy as np
import pytest

import mbmo

SPACE, STEPS = {"x": mbmo.Real(0, 1), "y": mbmo.Real(0, 1)}, 40
ERROR = {"error": "min"}
COSTLY = ERROR | {"seconds": mbmo.Objective(log=True, cost=True)}


def final_error(params):
    return 0.1 + (params["x"] - 0.7) ** 2 + (params["y"] - 0.3) ** 2


def honest(params, step):
    """The order of configurations is the same at every step."""
    return final_error(params) + 0.5 / step


def crossing(params, step):
    """The higher x is, the slower the start and the better the end."""
    return 0.5 - 0.4 * params["x"] + (params["y"] - 0.3) ** 2 + 0.9 * math.exp(-step / (1 + 7 * params["x"]))


def cosine(params, step):
    """High rates look worst until they have decayed."""
    decayed = (1 - math.cos(math.pi * step / STEPS)) / 2
    return (
        (0.3 + 0.4 * params["x"]) * (1 - decayed) + (0.25 - 0.2 * params["x"]) * decayed + 0.02 * params["y"]
    )


def warm_up(params, step):
    """The highest rates move first, and overshoot once they are warm."""
    warm = min(step / (0.7 * STEPS), 1) ** 3
    early = 0.9 - 0.05 * params["x"] * step / STEPS
    return early * (1 - warm) + (0.1 + 2 * (params["x"] - 0.4) ** 2 + 0.05 * params["y"]) * warm


def search(
    curve, objectives=ERROR, space=SPACE, seconds=None, trials=1000, first=1, returned=None, **options
):
    """Each step takes a second."""
    study, spent = mbmo.Study(space, objectives, **{"max_steps": STEPS, "seed": 0} | options), 0
    while len(study.trials) < trials and spent < (seconds or math.inf):
        budget = (
            {"seconds_left": seconds - spent} if seconds else {"evaluations_left": trials - len(study.trials)}
        )
        if not (asked := study.ask(**budget)):
            break
        (trial,) = asked
        for step in range(trial.resume_step + 1 if trial.resume_step else first, STEPS + 1):
            study.report(trial, step, curve(trial.params, step), seconds=step)
            spent += 1
            if study.should_stop(trial):
                break
        study.tell(trial, returned and returned(trial.params, step))
    return study


def lengths(study):
    return np.array([trial.curve.steps[-1] for trial in study.trials])


@pytest.mark.parametrize("method", ["ehvi", "parego", "mspot"])
def test_the_time_of_ten_trainings_finds_the_best_and_trains_it_to_the_end(method):
    study = search(honest, seconds=10 * STEPS, method=method)
    assert len(study.trials) > 1.5 * 10
    assert study.front[0].values["error"] < 0.1 + 0.5 / STEPS + 0.01


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("objectives", [ERROR, COSTLY], ids=["error", "front"])
def test_a_slow_starter_wins_in_the_end(objectives, seed):
    best = search(crossing, objectives, seconds=12 * STEPS, seed=seed).front[0]
    assert best.values["error"] < 0.15  # the quickest starter ends at 0.5


@pytest.mark.parametrize("resumable", [False, True])
@pytest.mark.parametrize(("curve", "lowest"), [(cosine, 0.05), (warm_up, 0.1)])
def test_misleading_first_steps_cost_nothing_against_never_stopping(curve, lowest, resumable):
    def regret(**options):
        studies = [search(curve, seconds=20 * STEPS, seed=seed, **options) for seed in range(2)]
        return np.mean([study.best.values["error"] for study in studies]) - lowest

    assert regret(resumable=resumable) <= regret(method="random")


def test_paused_trials_are_continued_and_not_trained_again():
    study = search(warm_up, seconds=20 * STEPS, resumable=True)
    resumed = [trial for trial in study.trials if trial.resume_step]
    assert resumed and all(list(t.curve.steps) == list(range(1, len(t.curve) + 1)) for t in resumed)
    assert len({tuple(trial.params.values()) for trial in study.trials}) == len(study.trials)


@pytest.mark.parametrize("resumable", [False, True])
def test_on_a_front_only_the_method_takes_a_short_training_further(resumable):
    class Returning:
        def propose(self, history, n, rng):
            return np.r_[history.points[0, :-1], 1][None]

    study = mbmo.Study(SPACE, COSTLY, max_steps=STEPS, seed=0, method=Returning(), resumable=resumable)
    for _ in range(5):
        (trial,) = study.ask(seconds_left=1000 - len(study.trials))
        for step in range(1, STEPS + 1):
            study.report(trial, step, honest(trial.params, step), seconds=step)
            if study.should_stop(trial):
                break
        study.tell(trial)
    assert len({trial.params["x"] for trial in study.trials}) == 5 and lengths(study)[:4].max() == 2
    (trial,) = study.ask(seconds_left=990)
    assert trial.params == pytest.approx(study.trials[0].params)
    assert (trial.number, trial.resume_step) == ((0, 1) if resumable else (5, 0))


@pytest.mark.parametrize("seed", range(3))
def test_noise_does_not_attract_the_search(seed):
    rng = np.random.default_rng(seed)

    def curve(params, step):
        return 0.2 + 0.1 * params["x"] + 1 / step + 0.1 * params["x"] * rng.normal()

    best = search(curve, space={"x": SPACE["x"]}, seconds=15 * STEPS, seed=seed).best
    assert best.params["x"] < 0.2 and best.values["error"] == pytest.approx(0.2 + 1 / best.step, abs=0.03)


def test_an_objective_that_is_known_only_at_the_end_does_not_prevent_stopping():
    def curve(params, step):
        return {"error": 0.5 - 0.3 * params["x"] + (params["y"] - 0.3) ** 2 + 0.5 / step}

    study = search(
        curve, ERROR | {"latency": "min"}, seconds=15 * STEPS, returned=lambda p, _: {"latency": p["x"]}
    )
    whole = [entry.params["x"] for entry in study.front if entry.step == STEPS]
    assert len(study.trials) > 1.3 * 15 and min(whole) < 0.15 and max(whole) > 0.7


def test_a_function_that_returns_its_result_gets_only_whole_trainings_as_results():
    study = search(honest, seconds=14 * STEPS, returned=honest)
    assert study.counts["stopped"] > 5 and study.best.step == STEPS and final_error(study.best.params) < 0.11


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("between", [math.nan, None])
def test_a_validation_every_twentieth_step_is_no_divergence(first, between):
    def curve(params, step):
        return between if step % 20 else honest(params, step + 1)

    study = search(curve, seconds=6 * STEPS, first=first)
    assert set(lengths(study)) == {20, 40}


@pytest.mark.parametrize("method", ["ehvi", "parego", "sms-ego", "eps-ego", "mspot"])
@pytest.mark.parametrize("objectives", [ERROR, COSTLY], ids=["error", "front"])
def test_a_fidelity_parameter_is_raised_for_the_best_configurations(method, objectives):
    space = SPACE | {"share": mbmo.Real(0.01, 1, log=True, fidelity=True)}
    study, left = mbmo.Study(space, objectives, method=method, seed=0), 8.0
    while left > 0 and len(study.trials) < 60:
        for trial in study.ask(3, seconds_left=left):
            share = trial.params["share"]
            study.tell(trial, {"error": final_error(trial.params) + 0.05 / share**0.5, "seconds": share})
            left -= share
    best = study.pick("error")
    assert len(study.trials) > 2 * 8 and best.params["share"] > 0.5 and final_error(best.params) < 0.15


def test_a_budget_of_evaluations_is_spent_on_the_real_thing():
    study = mbmo.Study(
        SPACE | {"rows": mbmo.Ordinal([10, 100, 1000], fidelity=True)}, ERROR, initial={"x": 0.1}
    )
    for _ in range(8):
        (trial,) = study.ask()
        study.tell(trial, final_error(trial.params))
    assert {trial.params["rows"] for trial in study.trials} == {1000}


def test_a_front_has_quick_starters_at_few_steps_and_slow_ones_at_many():
    front = search(crossing, COSTLY, seconds=12 * STEPS).front
    assert front[0].step > 20 and front[0].params["x"] > 0.8
    assert front[-2].step == 2 and front[-2].params["x"] < 0.2


def test_without_a_time_budget_only_the_hopeless_are_stopped():
    study = search(honest, trials=5)
    assert lengths(study).tolist() == [STEPS] * 5
    verdicts = []
    for params in ({"x": 0, "y": 1}, {"x": 0.7, "y": 0.3}):
        trial = study.start(params)
        for step in range(1, 11):
            study.report(trial, step, honest(params, step))
        verdicts.append(study.should_stop(trial))
    assert verdicts == [True, False]


def test_an_enqueued_configuration_is_trained_to_its_end():
    study = search(honest, seconds=2 * STEPS)
    study.enqueue({"x": 0, "y": 1})
    (trial,) = study.ask(seconds_left=100)
    for step in range(1, STEPS):
        study.report(trial, step, honest(trial.params, step), seconds=step)
        assert not study.should_stop(trial)


@pytest.mark.parametrize("untrained", [5e4, math.nan])
@pytest.mark.parametrize("budget", [{"seconds": 10 * STEPS}, {"trials": 20}], ids=["time", "trials"])
def test_a_report_before_the_training_does_no_harm(untrained, budget):
    study = search(lambda p, step: honest(p, step) if step else untrained + p["y"], first=0, **budget)
    assert final_error(study.front[0].params) < 0.11


def test_a_metric_that_is_measured_only_now_and_then_fails_no_trial():
    study = search(lambda p, step: math.nan if step % 5 else honest(p, step), seconds=5 * STEPS)
    assert {trial.state for trial in study.trials} == {"ok"}


@pytest.mark.parametrize("after", [0, 3])
def test_a_configuration_that_diverges_is_not_tried_again(after):
    def curve(params, step):
        return math.nan if params["x"] == 1 and step > after else honest(params, step)

    study = search(curve, space={"x": [0, 0.5, 1], "y": [0.3]}, trials=20)
    assert [trial.params["x"] for trial in study.trials].count(1) == 1


def test_in_a_small_space_a_stopped_configuration_runs_again_and_for_longer():
    study = search(crossing, space={"x": [0, 0.5, 1], "y": [0.3]}, seconds=100 * STEPS)
    assert (study.front[0].params["x"], study.front[0].step) == (1, STEPS)
    assert len(study.trials) <= 12


def test_without_max_steps_the_first_training_shows_how_long_one_is():
    steps = lengths(search(honest, seconds=10 * STEPS, max_steps=None))
    assert steps[0] == STEPS and (steps < STEPS / 4).sum() >= 3


def test_random_search_stops_nothing():
    assert set(lengths(search(honest, seconds=3 * STEPS, method="random"))) == {STEPS}


def test_a_method_sees_a_few_steps_of_a_long_curve_as_one_more_coordinate():
    class Watching:
        def propose(self, history, n, rng):
            seen.append(history.points[history.modelled])
            return rng.random((n, history.space.dimension))

    seen, study = [], mbmo.Study(SPACE, COSTLY, max_steps=2000, method=Watching())
    for trial in study.ask(5):
        for step in range(2000):
            study.report(trial, step, honest(trial.params, step + 1), seconds=step + 1)
        study.tell(trial)
    assert study.ask()[0].params.keys() == SPACE.keys()
    assert seen[0].shape == (5 * 4, 3)
