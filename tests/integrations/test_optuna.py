import pickle

import optuna
import pytest
from optuna.testing import pytest_samplers

import mbmo

optuna.logging.set_verbosity(optuna.logging.ERROR)


class TestOptunasOwnCases(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return lambda: mbmo.OptunaSampler(initial_size=2)


def branching(trial):
    x = trial.suggest_float("x", 0, 1)
    if trial.suggest_categorical("kind", ["plain", "tuned"]) == "plain":
        return x, -(1.3 - x)
    return x, -(1 - x + 5 * (trial.suggest_float("y", -1, 1) - 0.4) ** 2)


def optimised(sampler, trials, objective=branching):
    study = optuna.create_study(directions=["minimize", "maximize"], sampler=sampler)
    study.optimize(objective, n_trials=trials)
    return study


def test_it_finds_the_front_of_a_conditional_space_and_does_so_again_for_a_seed():
    study = optimised(mbmo.OptunaSampler(seed=0), 40)
    assert sum(abs(trial.params.get("y", 9) - 0.4) < 0.05 for trial in study.trials) > 15  # by chance, one
    assert [t.params for t in optimised(mbmo.OptunaSampler(seed=0), 15).trials] == [
        t.params for t in study.trials[:15]
    ]


def test_running_fixed_and_pruned_trials_and_a_pickled_sampler():
    study = optimised(mbmo.OptunaSampler(seed=0), 12)
    study.enqueue_trial({"x": 0.123})
    study.optimize(branching, n_trials=2)
    study.sampler = pickle.loads(pickle.dumps(study.sampler))
    batch = [study.ask() for _ in range(6)]
    assert len({branching(trial) for trial in batch}) == 6
    study.tell(batch[0], state=optuna.trial.TrialState.PRUNED)
    study.optimize(branching, n_trials=1)
    assert study.trials[-1].params not in [trial.params for trial in study.trials[:-1]]


def test_constraints_steer_it():
    def constrained(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.set_constraint("small", x - 0.2)
        return x, x

    assert (
        sum(t.params["x"] <= 0.2 for t in optimised(mbmo.OptunaSampler(seed=0), 30, constrained).trials) > 20
    )


def test_an_imported_study_keeps_its_constraints():
    earlier = optuna.create_study(direction="maximize")
    for x in (0.1, 0.9):
        earlier.enqueue_trial({"x": x})
        trial = earlier.ask()
        trial.set_constraint("small", trial.suggest_float("x", 0, 1) - 0.5)
        earlier.tell(trial, x)
    assert [trial.params for trial in mbmo.from_optuna(earlier).front] == [{"x": 0.1}]


def test_a_study_or_its_table_is_imported(tmp_path):
    earlier = optimised(optuna.samplers.RandomSampler(0), 20)
    earlier.tell(earlier.ask(), state=optuna.trial.TrialState.FAIL)
    for _ in range(2):
        study = mbmo.from_optuna(earlier, storage=tmp_path / "run.jsonl")
    assert [trial.params for trial in study.trials] == [trial.params for trial in earlier.trials[:20]]
    assert {trial.number for trial in study.front} == {trial.number for trial in earlier.best_trials}
    assert study.ledger.space.parameters["y"].when == {"kind": ["tuned"]}

    from_table = mbmo.Study(study.ledger.space.parameters, {"cost": "min", "gain": "max"})
    from_table.add_frame(earlier.trials_dataframe())
    assert [list(trial.values.values()) for trial in from_table.trials] == [
        t.values for t in earlier.trials[:20]
    ]
    with pytest.raises(mbmo.InputError, match="directions"):
        mbmo.from_optuna(earlier, objectives={"cost": "min", "gain": "min"})
