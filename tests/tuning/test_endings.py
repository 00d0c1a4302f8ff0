"""Repeats of the front, callbacks and stalling."""

import numpy as np
import pytest

import mbmo

LINE, TWO = {"x": mbmo.Real(0, 1)}, {"a": "min", "b": "min"}
HERE = {"workers": mbmo.InDriver(), "seed": 0}


@pytest.mark.parametrize("batch_size", [None, 4])
def test_repeats_stay_within_the_budget_and_attach_to_their_trials(batch_size, rng, tmp_path):
    calls = []

    def noisy(params):
        calls.append((params["x"], params["x"] + 0.1 * rng.standard_normal()))
        return {"a": calls[-1][1], "b": params["x"]}

    options = {"budget": 40, "remeasure": True, "storage": tmp_path / "run.jsonl", "batch_size": batch_size}
    study = mbmo.tune(noisy, LINE, TWO, **options, **HERE)
    repeated = [trial for trial in study.trials if trial.repeats]
    assert len(calls) == 40 == len(study.trials) + sum(len(trial.repeats) for trial in repeated)
    assert set(map(id, repeated)) & set(map(id, study.front))
    for trial in repeated:
        measured = [a for x, a in calls if x == trial.params["x"]]
        assert trial.values["a"] == pytest.approx(np.mean(measured))
        assert trial.standard_error("a") == pytest.approx(np.std(measured, ddof=1) / np.sqrt(len(measured)))
    assert mbmo.tune(noisy, LINE, TWO, **options, **HERE).trials == study.trials


def test_a_lucky_trial_leaves_the_front():
    study = mbmo.Study(LINE, {"a": "min", "b": mbmo.Objective(log=True)})
    lucky, sound = study.add({"x": 0}, {"a": 1, "b": 1}), study.add({"x": 1}, {"a": 1, "b": 2})
    study.repeat(lucky, {"a": 1, "b": 9})
    assert lucky.values == pytest.approx({"a": 1, "b": 3})
    assert study.front == [sound]
    assert list(study.to_frame()["repeats"]) == [1, 0]


def test_under_a_time_budget_the_last_seconds_go_to_repeats(clock):
    def slow(params):
        clock.advance(0.02)
        return {"a": params["x"], "b": params["x"]}

    study = mbmo.tune(slow, LINE, TWO, time_budget=4, remeasure=True, method="random", **HERE)
    assert any(trial.repeats for trial in study.trials)
    assert study.trials[-1].started > 3


def test_a_used_up_space_is_measured_again():
    study = mbmo.tune(
        lambda params: params["x"], {"x": mbmo.Integer(0, 2)}, {"a": "min"}, remeasure=True, **HERE
    )
    assert (len(study.trials), len(study.front[0].repeats), study.stop_reason) == (
        3,
        2,
        "the space is used up",
    )


def test_a_callback_sees_each_trial_and_can_stop_the_run():
    seen = []

    def callback(study, trial):
        seen.append((trial.number, trial.state))
        if trial.number == 2:
            study.stop("enough")

    study = mbmo.tune(lambda params: 1 / (len(seen) - 1), LINE, {"a": "min"}, callbacks=[callback], **HERE)
    assert (seen, study.stop_reason) == ([(0, "ok"), (1, "failed"), (2, "ok")], "enough")
    assert len(mbmo.run(study, lambda params: 0, budget=5, workers=mbmo.InDriver()).trials) == 5


def test_a_callback_sees_the_trial_that_ends_with_the_time_budget(clock):
    def train(params, trial):
        for step in range(1, 11):
            clock.advance(1)
            trial.report(step, 1 / step)

    seen = []
    options = {"callbacks": [lambda study, trial: seen.append(trial.number)], "time_budget": 15}
    study = mbmo.tune(train, LINE, {"a": "min"}, **options, **HERE)
    assert seen == [trial.number for trial in study.trials if trial.values] == [0, 1]


def test_a_run_stops_when_its_hypervolume_stalls_and_not_before():
    values = iter([*range(20, 0, -1), *[5] * 100])
    stall = [mbmo.StopWhenStalled(patience=7)]
    study = mbmo.tune(
        lambda params: next(values), LINE, {"a": "min"}, method="random", callbacks=stall, **HERE
    )
    assert (len(study.trials), study.stop_reason) == (27, "the hypervolume has stalled for 7 trials")
