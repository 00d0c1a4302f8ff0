import pickle

import numpy as np
import pytest

import mbmo

optuna = pytest.importorskip("optuna")
pytest_samplers = pytest.importorskip("optuna.testing.pytest_samplers")
optuna.logging.set_verbosity(optuna.logging.ERROR)


class TestOptunasOwnCases(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return lambda: mbmo.OptunaSampler(seed=0, initial_size=2)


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


def training(trial):
    x = trial.suggest_float("x", 0, 1)
    for step in range(9):
        trial.report(loss := (x - 0.3) ** 2 + 0.01 / (1 + step), step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return loss


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize("name", [name for name in optuna.pruners.__all__ if name != "BasePruner"])
def test_it_works_with_every_pruner(name):
    arguments = {
        "PatientPruner": (optuna.pruners.HyperbandPruner(max_resource=9), 1),
        "PercentilePruner": (25,),
        "ThresholdPruner": (None, 0.011),  # which prunes nearly everything
    }
    pruner = getattr(optuna.pruners, name)(*arguments.get(name, ()))
    study = optuna.create_study(
        study_name="fixed brackets", sampler=mbmo.OptunaSampler(seed=0), pruner=pruner
    )
    study.optimize(training, n_trials=20)
    assert study.best_params["x"] == pytest.approx(0.3, abs=0.005)


def within_another(trial):
    a = trial.suggest_float("a", 1, 10)
    return (a - 6) ** 2 / 10 + (trial.suggest_float("b", 0, a) - 2) ** 2


def within_an_integer(trial):
    width = trial.suggest_categorical("width", [100, 1000])
    return (np.log(trial.suggest_int("k", 1, width, log=True) / 400)) ** 2


def behind_a_float(trial):
    x = trial.suggest_float("x", 0, 1)
    return (x - 0.8) ** 2 + ((trial.suggest_float("y", -3, 3) - 1) ** 2 if x > 0.4 else 1)


@pytest.mark.parametrize("objective", [within_another, within_an_integer, behind_a_float])
def test_parameters_that_depend_on_other_values_are_searched(objective):
    def hits(seed):
        study = optuna.create_study(sampler=mbmo.OptunaSampler(seed=seed))
        study.optimize(objective, n_trials=40)
        return sum(trial.value < 0.01 for trial in study.trials)

    assert np.median([hits(seed) for seed in range(3)]) >= 10  # by chance, at most two


@pytest.mark.parametrize(
    ("low", "high", "log"), [(0, 2**63 - 1, False), (-(2**63), 2**64 - 1, False), (1, 2**63 - 1, True)]
)
def test_huge_ranges_of_integers_are_searched_and_stored_as_used(low, high, log):
    used = []

    def objective(trial):
        used.append(trial.suggest_int("seed", low, high, log=log))
        return -used[-1] / high

    study = optuna.create_study(sampler=mbmo.OptunaSampler(seed=0))
    study.optimize(objective, n_trials=15)
    assert 0.99 * high < max(used) <= high and min(used) >= low
    assert [trial.params["seed"] for trial in mbmo.from_optuna(study).trials] == used


def test_a_range_that_is_edited_keeps_the_meaning_of_earlier_trials():
    study = optuna.create_study(sampler=mbmo.OptunaSampler(seed=0))
    study.optimize(lambda trial: (trial.suggest_float("x", 0, 1) - 0.7) ** 2, n_trials=10)
    study.optimize(lambda trial: (trial.suggest_float("x", 0.5, 3) - 0.7) ** 2, n_trials=10)
    assert min(trial.value for trial in study.trials[10:]) < 1e-4


def test_pruned_trials_are_imported_and_stay_off_the_front(caplog):
    earlier = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    earlier.optimize(training, n_trials=20)
    lucky = earlier.ask({"x": optuna.distributions.FloatDistribution(0, 1)})
    lucky.report(-1, step=0)
    earlier.tell(lucky, state=optuna.trial.TrialState.PRUNED)
    earlier.tell(earlier.ask(), state=optuna.trial.TrialState.PRUNED)

    study = mbmo.from_optuna(earlier)
    assert [trial.params for trial in study.trials] == [trial.params for trial in earlier.trials[:21]]
    assert study.pick().params == earlier.best_params
    assert (study.trials[20].message, study.trials[20].extras) == (
        "pruned in Optuna",
        {"intermediate_values": {"0": -1}},
    )
    assert "trials [21] are left out" in caplog.text
    from_table = mbmo.Study({"x": mbmo.Real(0, 1)}, {"loss": "min"}).add_frame(earlier.trials_dataframe())
    assert [trial.state for trial in from_table] == [trial.state for trial in study.trials]


def test_a_range_that_no_space_can_hold_is_named_on_import():
    earlier = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    earlier.optimize(within_another, n_trials=5)
    with pytest.raises(mbmo.InputError, match="range or the condition of 'b'"):
        mbmo.from_optuna(earlier)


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
    assert study.space.parameters["y"].when == {"kind": ["tuned"]}

    from_table = mbmo.Study(study.space.parameters, {"cost": "min", "gain": "max"})
    from_table.add_frame(earlier.trials_dataframe())
    assert [list(trial.values.values()) for trial in from_table.trials] == [
        t.values for t in earlier.trials[:20]
    ]
    with pytest.raises(mbmo.InputError, match="directions"):
        mbmo.from_optuna(earlier, objectives={"cost": "min", "gain": "min"})
