"""Trials that report their steps: what is kept, and what counts."""

import math
import pickle
import tracemalloc

import moocore
import numpy as np
import pytest

import mbmo

LINE, ERROR = {"x": mbmo.Real(0, 1)}, {"error": "min"}
COSTLY = ERROR | {"seconds": mbmo.Objective(log=True, cost=True)}


def reporting(study, errors, pace=1.0):
    (trial,) = study.ask()
    for step, error in enumerate(errors, 1):
        study.report(trial, step, {"error": error}, seconds=pace * step)
    return trial


def steps(trials):
    return [(trial.number, trial.step) for trial in trials]


def test_each_report_can_be_on_the_front_and_is_named_by_its_step():
    study = mbmo.Study(LINE, COSTLY)
    study.tell(reporting(study, [0.9, 0.5, 0.3, 0.35, 0.4]))
    study.tell(reporting(study, [0.6, 0.2], pace=2.5))
    assert steps(study.front) == [(1, 2), (0, 3), (0, 2), (0, 1)]
    assert study.pick("error", limits={"seconds": 2.5}).values == {"error": 0.5, "seconds": 2}
    assert study.to_frame()[["step", "last_step", "error"]].to_numpy().tolist() == [[3, 5, 0.3], [2, 2, 0.2]]
    assert study.to_frame(study.front)["step"].tolist() == [2, 3, 2, 1]


def test_the_front_is_that_of_all_reports_within_the_limits(rng):
    objectives = {"gain": mbmo.Objective("max", limit=0.2), "seconds": mbmo.Objective(cost=True)}
    study, rows = mbmo.Study(LINE, objectives, constraints={"c": (None, 0.7)}, method="random"), []
    for _ in range(10):
        for trial in study.ask(3):
            times, gains, cs = rng.random(20).cumsum(), rng.random(20).cumsum() / 10, rng.random(20)
            for step, (seconds, gain, c) in enumerate(zip(times, gains, cs, strict=True)):
                study.report(trial, step, {"gain": gain, "c": c}, seconds)
                rows += [(-gain, seconds)] * bool(gain >= 0.2 and c <= 0.7)
            study.tell(trial)
        expected = sorted(map(tuple, moocore.filter_dominated(np.reshape(rows, (-1, 2)))))
        assert [(-t.values["gain"], t.values["seconds"]) for t in study.front] == expected
    assert study.hypervolume([0, 20]) == pytest.approx(moocore.hypervolume(rows, ref=[0, 20]))


def test_what_is_returned_after_reports_is_the_last_steps_result_or_just_extras():
    study = mbmo.Study(LINE, ERROR, partial_results=True)
    better, worse, noted = (reporting(study, [0.5, 0.3, 0.4]) for _ in range(3))
    study.tell(better, 0.1), study.tell(worse, {"error": 0.4}), study.tell(noted, {"note": "fine"})
    assert [(t.step, t.values["error"]) for t in study.trials] == [(3, 0.1), (2, 0.3), (2, 0.3)]
    assert noted.extras == {"note": "fine"}


def test_a_timeout_keeps_what_it_reached_and_an_exception_does_not():
    study = mbmo.Study(LINE, ERROR)
    slow, broken = reporting(study, [0.5, 0.4]), reporting(study, [0.1])
    study.record(slow, mbmo.Outcome(mbmo.State.TIMEOUT, time_limit=2))
    study.fail(broken)
    assert (slow.state, slow.stopped, broken.state, steps(study.front)) == ("ok", True, "failed", [(0, 2)])


def test_a_curve_that_turns_into_nan_is_stopped_and_keeps_its_start():
    study = mbmo.Study(LINE, ERROR)
    late, hopeless = reporting(study, [0.5, math.inf, *[math.nan] * 9]), reporting(study, [math.nan] * 20)
    assert (study.should_stop(late), study.should_stop(hopeless)) == (True, False)
    study.tell(late), study.tell(hopeless)
    assert (late.values, hopeless.state) == ({"error": 0.5}, "failed")


def test_reports_survive_their_study(tmp_path):
    path = tmp_path / "run.jsonl"
    study = mbmo.Study(LINE, COSTLY, storage=path)
    study.tell(reporting(study, [0.9, 0.5]))
    running = reporting(study, [0.7, 0.6, 0.2])
    study.report(running, 4, {"error": 0.1, "file": "four.pt"}, 4)
    assert mbmo.load(path).front == study.front
    copy = tmp_path / "after-a-crash.jsonl"
    copy.write_bytes(path.read_bytes())
    resumed = mbmo.Study(LINE, COSTLY, storage=copy)
    assert steps(resumed.front) == [(1, 4), (1, 3), (0, 2), (1, 1)]
    assert [trial.extras for trial in resumed.front[:2]] == [{"file": "four.pt"}, {}]
    assert resumed.trials[1].curve["error"].tolist() == [0.7, 0.6, 0.2, 0.1]
    assert resumed.ask()[0].params == running.params


def test_a_trials_folder_lies_beside_the_journal_and_is_made_on_demand(tmp_path):
    study = mbmo.Study(LINE, ERROR, storage=tmp_path / "run.jsonl")
    _, second = study.ask(2)
    (second.folder / "model").touch()
    assert list(tmp_path.glob("run.trials/*")) == [mbmo.load(tmp_path / "run.jsonl").trials[1].folder]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 0.5), "step must be a whole number of at least 1; got 0"),
        ((2.5, 0.5), "step must be a whole number"),
        ((2, "0.5"), "a report must be a dict with some of 'error', 'seconds'"),
        ((2, {"error": "low"}), "a report's 'error' must be a number"),
        ((2, 0.5, -1), "seconds must be a number, at least 0"),
    ],
)
def test_a_malformed_report_is_named(arguments, message):
    study = mbmo.Study(LINE, COSTLY)
    with pytest.raises(mbmo.InputError, match=message):
        study.report(reporting(study, [0.5]), *arguments)


def test_reports_are_packed():
    study = mbmo.Study(LINE, COSTLY)
    errors = np.linspace(1, 0, 5000)
    reporting(study, errors[:2])  # what the first trial imports must not count
    tracemalloc.start()
    reporting(study, errors)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 100 * len(errors)


def test_a_returned_result_has_the_cost_that_was_last_reported_and_a_returned_model_is_ignored():
    study = mbmo.Study(LINE, COSTLY)
    for trial, returned in zip(study.ask(2), [{"error": 0.2}, object()], strict=True):
        study.report(trial, 1, {"error": 0.3, "seconds": 100})
        study.tell(trial, returned)
    assert [list(trial.values.values()) for trial in study.trials] == [[0.2, 100], [0.3, 100]]


def test_a_stored_study_can_be_pickled_and_has_folders_of_its_own(tmp_path):
    studies = [mbmo.Study(LINE, ERROR, storage=tmp_path / name) for name in ("decay0.1", "decay0.2")]
    for study in studies:
        study.tell(reporting(study, [0.5]))
    assert len({pickle.loads(pickle.dumps(study)).trials[0].folder for study in studies}) == 2


@pytest.mark.parametrize("now", [0.0156247, 0.0156253])
def test_a_report_in_the_clock_tick_of_its_ask_took_no_time(now, clock):
    """Windows' clock stands still for 16 ms at a time."""
    study = mbmo.Study(LINE, ERROR)
    clock.advance(now)
    (trial,) = study.ask()
    study.report(trial, 1, 0.5)
    assert list(trial.curve.seconds) == [0]
