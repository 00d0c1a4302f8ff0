import copy

import numpy as np
import pytest

import mbmo
from mbmo import Categorical, InputError, Objective, Outcome, Real, State, Study

LINE = {"x": Real(0, 1)}
TWO = {"a": "min", "b": "min"}


def study_of(rows, objectives=TWO, **options):
    study = Study(LINE, objectives, **options)
    for x, row in zip(np.linspace(0, 1, len(rows)), rows, strict=True):
        study.add({"x": x}, dict(zip("abc", row, strict=False)))
    return study


def test_the_front_and_its_hypervolume_are_in_the_users_units():
    study = study_of([(3, 30), (1, 10), (2, 5), (2, 20)], {"a": "min", "b": "max"})
    assert [trial.number for trial in study.front] == [1, 3, 0]
    assert study.hypervolume({"b": 0, "a": 4}) == study.hypervolume([4, 0]) == 10 + 20 + 30
    assert study.hypervolume() == pytest.approx(7.5 + 17.5 + 0.2 * 27.5)  # the reference is (3.2, 2.5)


def test_limits_and_constraints_filter_the_front():
    objectives = {"a": Objective(limit=3), "b": Objective(limit=5)}
    study = study_of([(1, 9, 0), (2, 4, 0), (1, 1, 7), (4, 0, 0)], objectives, constraints={"c": (None, 5)})
    assert [trial.number for trial in study.front] == [1]
    assert study.hypervolume() == 1


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, None, "0.1"])
def test_a_value_that_is_no_finite_number_fails_the_trial(bad):
    study = study_of([(5, 5)])
    (trial,) = study.ask()
    study.tell(trial, {"a": 0, "b": bad})
    assert (trial.state, trial.message) == ("failed", f"b is {bad!r}, not a finite number")
    assert [trial.number for trial in study.front] == [0]


def test_zero_is_the_best_value_on_a_log_scale():
    study = study_of([(0, 1), (1e-9, 1), (-1, 0)], {"a": Objective(log=True), "b": "min"})
    assert [trial.state for trial in study.trials] == ["ok", "ok", "failed"]
    assert [trial.number for trial in study.front] == [0]
    assert 0 < study.hypervolume() < np.inf


def test_the_frame_has_a_row_per_trial():
    space = {"c": Categorical([None, 2]), "x": Real(0, 1, when={"c": [2]})}
    study = Study(space, TWO)
    study.add({"c": 2, "x": 0.5}, {"a": np.float32(1), "b": 2, "rows": np.int64(7), "state": "warm"})
    study.enqueue({"c": None})
    study.fail(study.ask()[0], ValueError("too cold"))
    frame = study.to_frame().drop(columns="finished")
    assert frame.iloc[0].to_dict() == {
        **{"number": 0, "state": "ok", "a": 1, "b": 2, "param_c": 2, "param_x": 0.5},
        **{"rows": 7, "extra_state": "warm", "message": ""},
    }
    assert frame.loc[1, ["state", "param_c", "message"]].tolist() == ["failed", None, "ValueError: too cold"]


def test_an_empty_study_has_empty_results():
    study = Study(LINE, TWO)
    assert (study.front, study.hypervolume(), len(study.to_frame())) == ([], 0, 0)


def test_queued_configurations_come_next():
    study = Study(LINE, TWO)
    study.enqueue({"x": 0.25})
    study.enqueue({"x": 0.75})
    assert [trial.params["x"] for trial in study.ask(3)][:2] == [0.25, 0.75]


def test_changing_the_params_that_ask_returned_does_not_break_the_study(drive):
    study = drive(Study(LINE, TWO, seed=0), lambda params: {"a": (x := params.pop("x")), "b": -x}, 8)
    assert len({trial.values["a"] for trial in study.trials}) == 8
    assert (study.to_frame()["param_x"] == study.to_frame()["a"]).all()


def test_a_used_up_space_gives_fewer_trials():
    study = Study({"c": Categorical(["a", "b", "c"])}, TWO)
    assert [len(study.ask(2)) for _ in range(3)] == [2, 1, 0]


def test_a_trial_is_told_once_by_itself_its_copy_or_its_number():
    study = Study(LINE, TWO, seed=0)
    first, second = study.ask(2)
    study.tell(copy.deepcopy(first), {"a": 1, "b": 2})
    study.tell(1, {"a": 3, "b": 4})
    assert (first.values, second.values) == ({"a": 1, "b": 2}, {"a": 3, "b": 4})
    with pytest.raises(InputError, match="has a result already"):
        study.tell(first, {"a": 0, "b": 0})
    with pytest.raises(InputError, match="this study's ask"):
        study.tell(Study(LINE, TWO, seed=1).ask()[0], {"a": 0, "b": 0})


def test_a_late_result_is_never_counted_twice():
    study = Study(LINE, TWO)
    retried, awaited = study.ask(2)
    study.close()
    (retry,) = study.ask()
    for trial in (retried, awaited, retry):
        study.tell(trial, {"a": 1, "b": 1})
    assert [trial.state for trial in study.trials] == ["lost", "ok", "ok"]
    assert retry.params == retried.params
    assert study.ask()[0].params != awaited.params


def test_a_configuration_that_is_always_lost_is_given_up():
    study = Study(LINE, TWO)
    for _ in range(5):
        study.record(study.ask()[0], Outcome(State.LOST))
    assert [trial.attempt for trial in study.trials] == [1, 2, 3, 4, 1]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Study(LINE, ["a"]), "objectives must be a dict"),
        (lambda: Study(LINE, {"a": "minimize"}), "objective 'a' must be 'min', 'max'"),
        (lambda: Study(LINE, dict.fromkeys("ab", Objective(cost=True))), "at most one objective"),
        (lambda: Objective("max", cost=True), "cost's direction"),
        (lambda: Objective(log=True, limit=0), "positive on a log scale"),
        (lambda: Study(LINE, TWO, method="tpe"), "one of 'ehvi', 'parego'.*got 'tpe'"),
        (lambda: Study(LINE, TWO, method=mbmo.ParEGO), "not a class"),
        (lambda: mbmo.ParEGO(criterion="ei"), "criterion must be an object"),
        (lambda: Study(LINE, TWO, seed=-1), "seed must be a whole number"),
        (lambda: Study(LINE, TWO, constraints={"c": 5}), "constraint 'c' must be a pair"),
        (lambda: Study(LINE, TWO).ask(0), "at least 1"),
        (lambda: Study(LINE, TWO).add({"x": 0}, {"a": 1}), "a dict with 'a', 'b'"),
        (lambda: Study(LINE, TWO).hypervolume([1]), "a number for each of 'a', 'b'"),
    ],
)
def test_malformed_input_is_named(build, message):
    with pytest.raises(InputError, match=message):
        build()
