"""No value, however large, spoils a search or ends it."""

import numpy as np
import pytest

import mbmo
from mbmo.infill.warped import WarpedImprovement
from mbmo.search.divergence import compressed, diverged

CUBE = {name: mbmo.Real(0, 1) for name in "wxyz"}

pytestmark = pytest.mark.filterwarnings("error")


def bowl(params, centre=0.3):
    return float(((np.array([params[name] for name in CUBE]) - [centre, 0.5, 0.6, 0.4]) ** 2).sum())


@pytest.mark.parametrize(
    "objective",
    [
        lambda p: 1e3 if p["w"] > 0.8 else bowl(p),
        lambda p: 1.7e308 if p["w"] > 0.8 else bowl(p),
        lambda p: 1e6 if p["w"] > 0.4 else bowl(p),
        lambda p: 10 ** (1 + 30 * p["x"]) if p["w"] > 0.8 else bowl(p),
        lambda p: bowl(p) + np.exp(200 * (p["w"] - 0.8)),
        lambda p: np.exp(300 * bowl(p)),
        lambda p: -np.exp(100 - 60 * bowl(p)),
    ],
    ids=[
        "1e3",
        "largest float",
        "most of the space",
        "heavy tail",
        "blow-up",
        "all over",
        "towards the best",
    ],
)
def test_the_bottom_of_a_bowl_is_found_beside_extreme_values(objective, drive):
    study = drive(mbmo.Study(CUBE, {"loss": "min"}, seed=0), objective, 50)
    assert bowl(study.front[0].params) < 1e-3  # random search: 0.05


@pytest.mark.parametrize("method", ["ehvi", "parego", "mspot"])
@pytest.mark.parametrize("penalty", [1e3, -1e300])
def test_a_penalty_in_one_of_two_objectives_is_searched_like_a_failure(method, penalty, drive):
    def volume(value):
        def objective(params):
            return {"a": value if params["w"] > 0.8 else sign * bowl(params, 0.1), "b": bowl(params, 0.95)}

        study = mbmo.Study(CUBE, {"a": "min" if sign > 0 else "max", "b": "min"}, method=method, seed=0)
        return drive(study, objective, 12, 3).hypervolume([sign, 1])

    sign = np.sign(penalty)
    assert volume(penalty) == pytest.approx(volume(np.nan), rel=0.02)


def test_an_extreme_constraint_still_steers(drive):
    study = mbmo.Study(CUBE, {"loss": "min"}, constraints={"c": (None, 0.2)}, seed=0)
    drive(study, lambda p: {"loss": bowl(p), "c": 1e200 if p["w"] > 0.8 else p["w"]}, 40)
    assert study.front[0].values["loss"] == pytest.approx(0.01, abs=0.002)


def test_the_whole_range_of_floats_ends_no_run(drive, rng):
    extremes = [-1.7e308, -1e30, 0, 5e-324, 1, 1e30, 1.7e308]
    objectives = {"a": mbmo.Objective(limit=1e308), "b": "max", "c": mbmo.Objective(log=True, cost=True)}
    study = mbmo.Study(CUBE, objectives, constraints={"d": (-1, 1)}, seed=0)
    drive(study, lambda p: dict(zip("abd", rng.choice(extremes, 3), strict=True)) | {"c": 1e300 * p["w"]}, 30)
    assert [trial.state for trial in study.trials] == ["ok"] * 30


def test_a_kind_of_model_that_is_huge_and_best_has_not_diverged():
    sizes_and_errors = np.array([[10, 0.3], [20, 0.25], [1e6, 0.1], [15, 0.28], [1e6, 0.12]])
    kinds = np.array([[0.25], [0.25], [0.75], [0.25], [0.75]])
    assert not diverged(sizes_and_errors, kinds, design=5).any()
    assert diverged(sizes_and_errors[:, :1], kinds, design=5).tolist() == [False, False, True, False, True]


@pytest.mark.parametrize(
    "values", [[0.5, 0.9, 0.2, 0.7, 1e-5, 3e-7, 2e-6, 1e-9], [0.3, 1, 0.7, 0.5, 0.9, 6e-17, 0, 4e-17]]
)
def test_a_search_that_has_converged_has_no_extremes(values):
    column = np.array(values)
    assert not diverged(column[:, None], np.empty((len(column), 0)), design=5).any()
    assert (compressed(column, column, design=5) == column).all()


def test_compression_keeps_the_order_of_values_and_limits():
    observed = np.array([0.3, 0.1, 0.5, 0.2, 1e9, 1e200, -1e50])
    column = np.r_[observed, 0.4, 1e100, 1e250, -1e60]
    scaled = compressed(column, observed, design=4)
    assert scaled.argsort().tolist() == column.argsort().tolist()
    assert np.ptp(scaled[:4]) > 1e-3 * np.ptp(scaled[:7])


@pytest.mark.parametrize("unit", [1, 100])
def test_ordinary_error_rates_have_not_diverged_in_any_unit(unit):
    errors = unit * np.array([0.010, 0.5, 0.011, 0.49, 0.5, 0.012, 0.45, 0.48])
    assert not diverged(errors[:, None], np.empty((8, 0)), design=8).any()


@pytest.mark.parametrize(("scale", "shift"), [(100, 0), (1e-20, 0), (1, 7), (3, -40)])
@pytest.mark.parametrize(
    "loss",
    [
        lambda p: 0.5 if p["w"] > 0.4 else 0.01 + bowl(p) / 50,
        lambda p: 1e6 if p["w"] > 0.7 else bowl(p),
        lambda p: np.exp(40 * bowl(p)),
        lambda p: bowl(p) + np.exp(30 * (p["w"] - 0.6)),
    ],
    ids=["chance level", "penalty", "all over", "blow-up"],
)
def test_scaling_or_shifting_an_objective_changes_no_proposal(loss, scale, shift, drive):
    def proposals(scale, shift):
        study = mbmo.Study(CUBE, {"a": mbmo.Objective(enough=shift - scale), "b": "min"}, seed=0)
        drive(study, lambda p: {"a": scale * loss(p) + shift, "b": 1 - p["x"]}, 5, 3)
        return [trial.params for trial in study.trials]

    assert proposals(scale, shift) == proposals(1, 0)


@pytest.mark.parametrize(("steepness", "is_warped"), [(0, False), (300, True)])
def test_only_a_front_that_is_tiny_beside_all_trials_is_searched_on_the_models_scales(
    steepness, is_warped, drive, monkeypatch
):
    def objective(params):
        return {"a": 1 - params["x"] + steepness * params["w"] ** 2, "b": params["x"] + params["w"]}

    calls, score = [], WarpedImprovement.score
    monkeypatch.setattr(WarpedImprovement, "score", lambda *arguments: calls.append(1) or score(*arguments))
    drive(mbmo.Study(CUBE, {"a": "min", "b": "min"}, seed=0), objective, 15)
    assert bool(calls) == is_warped
