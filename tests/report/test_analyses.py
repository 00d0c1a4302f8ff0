import pytest
from scipy.stats import spearmanr

import mbmo
from mbmo.report import Subject
from mbmo.report.content import content_of
from mbmo.report.failures import causes
from mbmo.trials import Outcome, State

UNIT = mbmo.Real(0, 1)


def sampled(space, function, count=300, objectives=None):
    study = mbmo.Study(space, objectives or {"loss": "min"}, method="random", seed=0)
    for trial in study.ask(count):
        result = function(trial.params)
        study.fail(trial, result) if isinstance(result, str) else study.tell(trial, result)
    return study


def content(*studies):
    return content_of([Subject(study, f"run {i}") for i, study in enumerate(studies)], "title")


def test_noise_has_no_effects(rng):
    study = sampled(dict.fromkeys("xyz", UNIT), lambda _: rng.random(), 100)
    (described,) = content(study)["studies"]
    assert described["strengths"]["answer"] == "The trials cannot tell what matters for loss."
    assert described["effects"] == [[]]


def test_the_page_has_the_studys_importances_and_accounts_for_the_rest(solvers):
    study = solvers()
    strengths, frame = content(study)["studies"][0]["strengths"], study.importances().dropna(how="all")
    assert {p["name"]: p["strengths"] for p in strengths["parameters"]} == frame.T.to_dict("list")
    failed = study.counts["failed"]
    assert strengths["note"] == (
        f"Trial {study.pick('accuracy').number} does not use tol. "
        f"The percentages leave out {failed} trials that failed or ran out of time."
    )


def test_a_conditional_parameter_says_whose_it_is_and_shows_only_their_trials():
    space = {"kind": mbmo.Categorical(["a", "b", "c"]), "x": mbmo.Real(0, 1, when={"kind": ["a", "b"]})}
    study = sampled(space, lambda p: p.get("x", 1) + (p["kind"] != "b") / 4, 60)
    (described,) = content(study)["studies"]
    assert {p["name"]: p["whose"] for p in described["strengths"]["parameters"]} == {
        "kind": "",
        "x": "kind = b",
    }
    params = {p["name"]: p["value"] for panel in described["effects"][0] for p in panel["spec"]["params"]}
    assert set(params["p1Trials"]) == {trial.number for trial in study.trials if trial.params["kind"] == "b"}


def test_a_lower_fidelity_is_not_called_beaten():
    study = mbmo.Study({"x": UNIT, "rows": mbmo.Real(0, 1, fidelity=True)}, {"loss": "min"})
    for rows, loss in [(0.1, 1), (1, 2), (1, 3)]:
        study.add({"x": 0.5, "rows": rows}, loss)
    assert [row["status"] for row in content(study)["rows"]] == ["rough", "front", "beaten"]


def test_failures_are_grouped_by_cause_with_what_they_share():
    def train(p):
        if p["batch"] >= 256 and p["kind"] == "wide":
            return f"out of memory: {p['batch'] * 9 + 999 * p['x']:,.0f} MB, with a limit of 2,000 MB"
        return f"it ended with exit code {1 + (p['x'] < 0.04)}" if p["x"] < 0.1 else p["x"]

    space = {"batch": mbmo.Ordinal([16, 64, 256, 512]), "kind": mbmo.Categorical(["wide", "deep"]), "x": UNIT}
    memory, *exits = causes(sampled(space, train))
    assert memory.title == "out of memory: … MB, with a limit of 2,000 MB"
    assert memory.shared.startswith("All have") and "as do 0 of the other" in memory.shared
    assert "batch ≥ 256" in memory.shared and "kind = wide" in memory.shared
    assert {cause.title for cause in exits} == {f"it ended with exit code {code}" for code in (1, 2)}


def test_failures_by_chance_share_nothing(rng):
    space = {f"x{i}": UNIT for i in range(10)}
    study = sampled(space, lambda _: rng.choice(list("abcdefgh")).item() if rng.random() < 0.2 else 0.0)
    assert [cause.shared for cause in causes(study)] == [""] * 8


def test_timeouts_name_every_solver():
    study = mbmo.Study({"solver": mbmo.Categorical(list("abcd")), "x": UNIT}, {"loss": "min"})
    for limit, solver in enumerate("aaabbcd", start=1):
        outcome = Outcome(State.TIMEOUT, message=f"stopped after {limit} s", time_limit=limit)
        study.add_outcomes([({"solver": solver, "x": 0.5}, outcome)])
    (cause,) = causes(study)
    assert cause.shared == "By solver: a 3, b 2, c 1, d 1."


def told(*results):
    study = mbmo.Study({"x": UNIT}, dict.fromkeys(results[0], "min"))
    for result in results:
        study.add({"x": 0.5}, result)
    return study


@pytest.mark.parametrize(
    ("losses", "verdict"),
    [
        (range(10), "It is too early to say."),
        (range(30), "Probably not. The last third of the run found nothing better."),
        (range(30, 0, -1), "Probably. The last third of the run took loss from 11 to 1."),
        ([*range(1, 30), 0.999], "Probably not. The last third of the run took loss from 1 to 0.999."),
    ],
)
def test_the_verdict_on_more_budget(losses, verdict):
    assert content(told(*({"loss": float(loss)} for loss in losses)))["studies"][0]["verdict"] == verdict


def test_a_pause_is_a_gap_in_the_timeline(resumed):
    bars = content(resumed)["studies"][0]["timeline"]["own"]
    assert [(bar["number"], bar["start"], bar["end"], bar["state"]) for bar in bars] == [
        (0, 0.5, 2, "paused"),
        (1, 2.5, 4, "paused"),
        (0, 4.5, 6, "ok"),
    ]


def test_early_steps_are_judged_by_the_trainings_that_ran_to_their_end(rng):
    study = mbmo.Study({"x": UNIT}, {"loss": "min"}, method="random", seed=0, max_steps=20)
    curves = rng.integers(0, 4, size=(12, 20)).cumsum(axis=1)  # with ties
    for trial, curve in zip(study.ask(12), curves.tolist(), strict=True):
        for step, loss in enumerate(curve[: 20 if trial.number < 9 else 12], start=1):
            study.report(trial, step, loss)
        study.record(trial, Outcome(State.OK if trial.number < 9 else State.TIMEOUT))
    a, b, c = (spearmanr(curves[:9, step - 1], curves[:9, -1]).statistic for step in (2, 5, 10))
    said = content(study)["studies"][0]["foresight"]
    assert said.startswith("Among the 9 ")
    assert f"was {a:.2f} at step 2, {b:.2f} at step 5 and {c:.2f} at step 10." in said


def test_studies_are_compared_up_to_one_reference():
    # Up to (1.1, 1.1), the corners dominate 0.21, and the centre adds 0.25.
    corners = [{"a": 0, "b": 1}, {"a": 1, "b": 0}]
    compared = content(told(*corners), told(*corners, {"a": 0.5, "b": 0.5}))
    assert (
        compared["choice"]
        == f"The front of run 1 has the largest hypervolume: 100%, against {21 / 46:.1%} for run 0."
    )
    with pytest.raises(mbmo.InputError, match="need the same objectives"):
        content(told(*corners), told({"a": 0}))


def test_a_study_too_large_for_a_page_keeps_its_front(solvers, monkeypatch):
    monkeypatch.setattr("mbmo.report.table.MAX_ROWS", 45)
    study = solvers()
    found = content(study)
    assert (len(found["rows"]), found["leftOut"]) == (45, 45)
    assert {row["number"] for row in found["rows"] if row["status"] == "front"} == {
        t.number for t in study.front
    }


def test_only_the_front_shows_its_test_values():
    study = mbmo.Study({"x": UNIT}, {"loss": "min"})
    for loss in (1, 2):
        study.add({"x": 0.5}, {"loss": loss, "test_loss": 7})
    assert [row.get("x0") for row in content(study)["rows"]] == [7, None]


def test_a_noisy_study_is_shown_by_its_estimates(monkeypatch):
    study = told({"loss": 1.0}, {"loss": 2.0})
    monkeypatch.setattr(
        "mbmo.study.estimates.Estimates.by_number", lambda _: {0: {"loss": 1.9}, 1: {"loss": 1.5}}
    )
    found = content(study)
    assert found["choice"] == "Trial 1, with an estimated loss 1.5."
    assert [(row["v0"], row["measured"]["v0"]) for row in found["rows"]] == [(1.9, 1), (1.5, 2)]


def test_trials_beyond_a_narrowed_range_are_listed_but_not_modelled(tmp_path):
    def opened(sizes):
        space = {"size": mbmo.Ordinal(sizes), "x": UNIT}
        return mbmo.Study(space, {"loss": "min"}, method="random", seed=0, storage=tmp_path / "run.jsonl")

    study = opened([1, 2, 4, 8])
    for trial in study.ask(60):
        study.tell(trial, trial.params["x"] + trial.params["size"] % 8 / 10)
    narrowed = opened([1, 2, 4])
    assert {row["p0"] for row in content(narrowed)["rows"]} == {1, 2, 4, 8}
    assert narrowed.effects().on("loss")["size"].values == [1, 2, 4]
