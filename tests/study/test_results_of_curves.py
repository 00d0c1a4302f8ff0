"""Which report or returned value is a trial's result."""

import math

import numpy as np
import pytest

import mbmo
from mbmo.search import Proposal, Verdict

LINE, LOSS = {"x": mbmo.Real(0, 1)}, {"loss": "min"}
COSTLY = LOSS | {"seconds": mbmo.Objective(log=True, cost=True)}


class Scripted:
    """Continues a paused trial if there is one, and gives the verdict that it is told to."""

    verdict = Verdict.GO_ON

    def propose(self, view, n, budgets, rng):
        paused = [Proposal(trial) for trial in view.trials if trial.state == "paused"]
        return [*paused, *(Proposal({"x": x}) for x in rng.random(n))][:n]

    def judge(self, view, trial, budgets):
        return self.verdict


def train(study, losses, returned=None, verdict=Verdict.GO_ON):
    (trial,) = study.ask()
    for step, loss in enumerate(losses, trial.resume_step + 1):
        study.report(trial, step, loss, seconds=step)
    study.strategy.verdict = verdict
    assert study.should_stop(trial) == (verdict != Verdict.GO_ON)
    study.tell(trial, returned)
    return trial


def scripted(objectives=LOSS, **options):
    return mbmo.Study(LINE, objectives, strategy=Scripted(), seed=0, **options)


@pytest.mark.parametrize("objectives", [LOSS, COSTLY], ids=["loss", "front"])
@pytest.mark.parametrize("seed", range(5))
def test_a_lucky_report_does_not_win(objectives, seed, tmp_path):
    study, rng = scripted(objectives, storage=tmp_path / "run.jsonl"), np.random.default_rng(seed)
    for x in np.linspace(0.02, 1, 25):
        trial = study.start({"x": x})
        for step in range(1, 51):
            study.report(trial, step, 0.2 + 0.1 * x + 1 / step + 0.1 * x * rng.normal(), seconds=step)
        study.tell(trial)
    best = study.pick("loss")
    assert best.params["x"] < 0.35
    assert study.estimate(best)["loss"] == pytest.approx(
        0.2 + 0.1 * best.params["x"] + 1 / best.step, abs=0.04
    )
    assert best.values["loss"] == best.curve["loss"][best.step - 1]
    assert mbmo.load(tmp_path / "run.jsonl").pick("loss") == best


def test_a_returned_mean_is_the_result_and_a_stopped_trial_has_none(tmp_path):
    study = scripted(storage=tmp_path / "run.jsonl")
    lucky, steady = train(study, [0.1, 0.4, 0.5], 0.5), train(study, [0.35, 0.3, 0.31], 0.31)
    stopped = train(study, [0.05], 0.05, Verdict.PAUSE)
    assert (lucky.values, stopped.state, stopped.values) == ({"loss": 0.5}, "stopped", {})
    assert study.best == mbmo.load(tmp_path / "run.jsonl").best == steady
    assert study.evaluations == 3


def test_without_partial_results_the_last_report_is_the_result():
    study = scripted(COSTLY, partial_results=False)
    train(study, [0.5, 0.2, 0.3]), train(study, [0.1], verdict=Verdict.STOP)
    assert [(t.number, t.step, t.values["loss"]) for t in study.front] == [(0, 3, 0.3)]


@pytest.mark.parametrize("objectives", [LOSS, COSTLY], ids=["loss", "front"])
def test_restored_weights_lead_to_their_own_step(objectives):
    study = scripted(objectives)
    train(study, [0.5, 0.3, 0.35, 0.4], {"loss": 0.3 - 1e-7})
    assert study.pick("loss").step == 2
    assert study.trials[0].curve["loss"][-1] == 0.4


def test_an_objective_that_is_returned_completes_the_last_step_also_after_a_pause():
    study = scripted(LOSS | {"latency": "min"}, resumable=True)
    trial = train(study, [{"loss": 0.5}, {"loss": 0.4}], {"latency": 1}, Verdict.PAUSE)
    assert (trial.state, trial.step, trial.values) == ("paused", 2, {"loss": 0.4, "latency": 1})
    train(study, [{"loss": 0.3}, {"loss": 0.2}], {"latency": 2})
    assert [(t.step, *t.values.values()) for t in study.front] == [(4, 0.2, 2), (2, 0.4, 1)]


@pytest.mark.parametrize("between", [math.nan, None, {"loss": None}, {"training_loss": 1.0}])
def test_reports_without_a_validation_are_stored(between):
    trial = train(scripted(), [between, 0.4, between, 0.3, between])
    assert (len(trial.curve), trial.step, trial.values) == (5, 4, {"loss": 0.3})


def test_an_objective_that_never_comes_is_named():
    with pytest.raises(mbmo.InputError, match="must be a dict with 'loss'"):
        train(scripted(), [{"los": 0.4}])
    with pytest.raises(mbmo.InputError, match="neither reported nor returned 'latency'"):
        train(scripted(LOSS | {"latency": "min"}), [{"loss": 0.4}])


def test_the_newest_values_of_a_step_count():
    study = scripted()
    (trial,) = study.ask()
    for step, values in [(1.0, {"loss": 0.1, "rate": 0.5}), (1, {"loss": 0.6}), (2.0, {"loss": 0.7})]:
        study.report(trial, step, values)
    assert (study.best.step, study.best.values, study.best.extras) == (1, {"loss": 0.6}, {"rate": 0.5})


def test_a_paused_trial_counts_once_and_is_continued_by_a_later_run(tmp_path):
    options = {"resumable": True, "storage": tmp_path / "run.jsonl"}
    train(scripted(COSTLY, **options), [0.5, 0.4], verdict=Verdict.PAUSE)
    assert mbmo.load(options["storage"]).pick("loss").state == "paused"
    study = scripted(COSTLY, **options)
    trial = train(study, [0.3])
    assert (trial.number, trial.resume_step, trial.state, trial.repeats) == (0, 2, "ok", [])
    assert (study.evaluations, [entry.step for entry in study.front]) == (1, [3, 2, 1])


def test_a_lost_trial_carries_on_as_long_as_it_makes_progress():
    study = scripted(resumable=True)
    for step in range(1, 7):
        (trial,) = study.ask()
        assert (trial.number, trial.resume_step) == (0, step - 1)
        study.report(trial, step, 1 / step)
        study.close()
    numbers = []
    for _ in range(5):
        numbers.append(study.ask()[0].number)
        study.close()
    assert numbers == [0, 0, 0, 0, 1]


def test_steps_that_are_trained_again_replace_the_old_ones():
    study = scripted(resumable=True)
    train(study, [0.5, 0.4, 0.1], verdict=Verdict.PAUSE)
    (trial,) = study.ask()
    study.report(trial, 2, 0.45)
    assert not study.should_stop(trial)  # it is behind where it was paused
    assert (trial.curve["loss"].tolist(), study.best.step) == ([0.5, 0.45], 2)


def test_a_checkpoint_that_cannot_be_loaded_costs_no_result():
    study = scripted(resumable=True)
    trial = train(study, [0.5, 0.4], verdict=Verdict.PAUSE)
    study.fail(study.ask()[0], FileNotFoundError("2.pt"))
    assert (trial.state, trial.values, trial.message) == ("ok", {"loss": 0.4}, "FileNotFoundError: 2.pt")


def test_no_trial_is_stopped_before_min_steps():
    study = scripted(min_steps=3)
    study.strategy.verdict, verdicts = Verdict.STOP, []
    (trial,) = study.ask()
    for step in (1, 2, 3):
        study.report(trial, step, 0.5)
        verdicts.append(study.should_stop(trial))
    assert verdicts == [False, False, True]


def test_a_new_journal_finds_no_old_checkpoint_and_loses_none(tmp_path):
    journal = tmp_path / "run.jsonl"
    for text in ("first", "second", "third"):
        study = scripted(storage=journal)
        (trial,) = study.ask()
        assert not any(trial.folder.iterdir())
        (trial.folder / "1.pt").write_text(text)
        study.tell(trial, 0.5)
        journal.unlink()
    assert {file.read_text() for file in tmp_path.rglob("1.pt")} == {"first", "second", "third"}


@pytest.mark.parametrize(("objectives", "shares"), [(LOSS, [1]), (COSTLY, [0.1])], ids=["loss", "front"])
def test_a_low_fidelity_is_a_result_only_if_cost_counts(objectives, shares, tmp_path):
    space = {"share": mbmo.Real(0.01, 1, log=True, fidelity=True)}
    study = mbmo.Study(space, objectives, storage=tmp_path / "run.jsonl")
    for share, loss in [(0.1, 0.2), (1, 0.3)]:
        study.add({"share": share}, {"loss": loss, "seconds": share})
    assert [trial.params["share"] for trial in mbmo.load(tmp_path / "run.jsonl").front] == shares


def test_a_timeout_after_the_last_step_is_no_mistake_in_the_program():
    study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"error": "min", "latency": "min"}, max_steps=1)
    (trial,) = study.ask()
    study.report(trial, 1, {"error": 0.5})
    study.record(trial, mbmo.Outcome(mbmo.State.TIMEOUT, time_limit=3))  # while it measured the latency
    assert (trial.state, trial.values) == ("stopped", {})


@pytest.mark.parametrize("partial_results", [True, False])
def test_a_paused_trial_is_carried_over_in_a_frame_if_it_has_a_result(partial_results):
    space, objectives = {"x": mbmo.Real(0, 1)}, {"error": "min"}
    study = mbmo.Study(
        space, objectives, max_steps=9, resumable=True, partial_results=partial_results, seed=0
    )
    while not study.counts.get("paused"):
        (trial,) = study.ask(seconds_left=1000 - len(study.trials))
        for step in range(1, 10):
            study.report(trial, step, len(study.trials) + 1 / step, seconds=step)
            if study.should_stop(trial):
                break
        study.tell(trial)
    other = mbmo.Study(space, objectives)
    other.add_frame(study.to_frame())
    assert len(other.trials) == len(study.trials) - (not partial_results)
