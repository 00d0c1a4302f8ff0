import numpy as np
import pandas as pd
import pytest
from scipy.stats import wilcoxon

import mbmo
from mbmo.benchmark import PROBLEMS, SyntheticProblem, statistics
from mbmo.benchmark.protocol import Run


@pytest.mark.needs("pymoo")
def test_indicators_of_a_small_example():
    whole, end = Run("p", "a", 1, 0, "fast"), Run("p", "b", 1, 0, "fast")
    table = statistics.indicators({whole: np.array([[0.0, 30], [2, 10]]), end: np.array([[2.0, 10]])})
    # Scaled, the fronts are {(1, 2), (2, 1)} and {(2, 1)}; R2 is the mean of min(w, 1 − w) and of w.
    np.testing.assert_allclose(
        table[["hypervolume", "r2", "epsilon"]], [[0, 0.25, 0], [0.1, 0.5, 1]], atol=1e-3
    )


def test_methods_are_tested_against_the_baselines_and_their_one_point_variant(rng):
    levels = {("random", 1): 3.0, ("ehvi", 1): 1.0, ("ehvi", 4): 2.0, ("nsga2", 1): 2.0}
    values = {key: level + 0.1 * rng.standard_normal(10) for key, level in levels.items()}
    rows = [
        {"problem": "p", "method": method, "points": points, "replication": i}
        | dict.fromkeys(statistics.INDICATORS, v)
        for (method, points), column in values.items()
        for i, v in enumerate(column)
    ]
    result = statistics.tests(pd.DataFrame(rows)).query("indicator == 'r2'").set_index(["points", "against"])
    assert result["verdict"].to_dict() == {
        **{(1, "random"): "better", (1, "nsga2"): "better"},
        **{(4, "random"): "better", (4, "nsga2"): "tie", (4, "one point"): "worse"},
    }
    assert result["p"][4, "nsga2"] == pytest.approx(wilcoxon(values["ehvi", 4], values["nsga2", 1]).pvalue)


@pytest.mark.needs("pymoo")
def test_all_methods_share_the_design_and_the_budget(monkeypatch):
    def evaluated(method, optimizer="fast"):
        seen = []
        monkeypatch.setitem(
            PROBLEMS,
            "spy",
            SyntheticProblem(1, 2, lambda x: (seen.extend(x[:, 0]), np.c_[x, (x - 1) ** 2])[1]),
        )
        Run("spy", method, 4, 0, optimizer).front()
        return seen

    runs = [
        evaluated("nsga2"),
        evaluated("random"),
        evaluated("parego-lcb"),
        evaluated("sms-ego", "published"),
    ]
    assert [len(run) for run in runs] == [40] * 4
    assert len({tuple(run[:4]) for run in runs}) == 1 < len({run[4] for run in runs})


@pytest.mark.needs("pymoo", "pictures")
def test_a_subset_runs_writes_its_tables_and_resumes(tmp_path):
    options = {"problems": ["gomop22"], "methods": ["mspot-lcb", "random"], "points": [4], "workers": 1}
    mbmo.bench(tmp_path, replications=1, **options)
    stored = {path: path.stat().st_mtime_ns for path in (tmp_path / "runs").iterdir()}
    result = mbmo.bench(tmp_path, replications=2, **options)
    assert len(stored) == 2 and all(path.stat().st_mtime_ns == time for path, time in stored.items())
    assert len(result.indicators) == len(pd.read_csv(tmp_path / "indicators.csv")) == 4
    model_based, random = result.medians["hypervolume"]
    assert model_based < random
    assert (tmp_path / "r2.png").read_bytes().startswith(b"\x89PNG")


def test_an_unknown_problem_is_named(tmp_path):
    with pytest.raises(mbmo.InputError, match=r"problems must be among 'gomop22'.*zdt9"):
        mbmo.bench(tmp_path, problems=["zdt9"])
