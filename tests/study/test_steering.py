"""What a study tells its method, and what it refuses to start with."""

import threading

import numpy as np
import pandas as pd
import pytest

import mbmo

SQUARE = {"x": mbmo.Real(0, 1), "y": mbmo.Real(0, 1)}
COSTLY = {"error": "min", "seconds": mbmo.Objective(log=True, cost=True)}


class Watching:
    def __init__(self):
        self.histories, self.threads = [], set()

    def propose(self, history, n, rng):
        self.histories.append(history)
        self.threads.add(threading.current_thread())
        return rng.random((n, 2))


def costly(params):
    return {"error": 1 - params["x"] + params["y"], "seconds": 1 + 9 * params["x"]}


def with_known_results(n, rng, **options):
    study = mbmo.Study(SQUARE, COSTLY, seed=0, **options)
    table = pd.DataFrame(rng.random((n, 2)), columns=list(SQUARE))
    study.add_frame(table.assign(**costly(table)))
    return study


def test_another_method_takes_over_at_once(rng):
    study, other = with_known_results(10, rng), Watching()
    study.ask()
    study.method = other
    study.ask()
    assert len(other.histories) == 1
    study.method = "parego"
    assert isinstance(study.method, mbmo.ParEGO)
    with pytest.raises(mbmo.InputError, match="method must be one of"):
        study.method = "paregoo"


@pytest.mark.parametrize(
    "method", [mbmo.EHVI(mbmo.EI()), mbmo.EHVI(mbmo.Mean()), mbmo.SMSEGO(mbmo.EI()), mbmo.EpsEGO(mbmo.EI())]
)
def test_a_criterion_of_one_objective_is_refused_for_two_before_any_work(method):
    with pytest.raises(mbmo.InputError, match="judges one at a time"):
        mbmo.Study(SQUARE, COSTLY, method=method)
    assert mbmo.Study(SQUARE, {"error": "min"}, method=method).method is method


@pytest.mark.parametrize("budget", [None, 1000])
def test_added_results_leave_a_time_budget_cost_aware(budget, rng):
    study = with_known_results(20, rng, method=Watching())
    stop = [lambda study, trial: study.stop()]
    mbmo.run(study, costly, budget=budget, time_budget=600, workers=mbmo.InDriver(), callbacks=stop)
    (history,) = study.method.histories
    assert history.cost.seconds(np.array([0.0, 1.0])) == pytest.approx([1, 10], rel=0.5)
    assert 60 < history.evaluations_left < 600


def test_the_cpu_seconds_of_several_threads_count_as_the_time_that_they_took():
    study = mbmo.Study(SQUARE, COSTLY, method=Watching(), seed=0)
    for trial in study.ask(5):
        result = costly(trial.params)
        study.record(trial, mbmo.Outcome(mbmo.State.OK, result, duration=result["seconds"] / 4))
    study.ask(seconds_left=100)
    durations = [trial.duration for trial in study.trials[:5]]
    assert np.ptp(study.method.histories[0].cost.seconds(np.array([0, 1]))) == pytest.approx(
        np.ptp(durations)
    )


def test_the_evaluations_left_follow_from_how_fast_the_seconds_run_out(rng):
    study = with_known_results(10, rng, method=Watching())
    for seconds_left in (1000, 980, 960):
        (trial,) = study.ask(seconds_left=seconds_left)
        study.tell(trial, costly(trial.params))
    assert study.method.histories[-1].evaluations_left == 1 + 960 / 20


@pytest.mark.full_effort
@pytest.mark.parametrize("method", ["ehvi", "parego", "sms-ego", "mspot"])
def test_past_500_results_the_models_see_500_and_still_find_the_front(method, rng):
    class Counting(mbmo.GaussianProcess):
        def update(self, X, y):
            rows.append(len(y))
            return super().update(X, y)

    rows = []
    method = type(mbmo.methods.METHODS[method])(surrogate=Counting())
    study = with_known_results(1500, rng, method=method)
    assert np.median([trial.params["y"] for trial in study.ask(5, evaluations_left=5)]) < 0.02
    assert max(rows) == 500
