"""What dropping folds saves in `ParetoSearchCV`, and what it does to the front.

python -m experiments.automl.dropped_folds

Fits are timed in CPU seconds. Those are still noisy, so two searches part ways by chance alone. Each search that
drops folds is therefore also completed afterwards, to see what its dropped configurations would have added.
"""

import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import loguniform, randint
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import RandomizedSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from experiments.store import RunStore
from experiments.tables import markdown_frame
from mbmo import ParetoSearchCV
from mbmo.pareto import hypervolume

STORE = RunStore(Path(__file__).parent / "dropped_folds.jsonl")
BUDGET, SEEDS = 40, range(1000, 1003)
TREES = {"max_depth": randint(1, 20), "max_features": loguniform(0.02, 1), "min_samples_leaf": randint(1, 40)}
CASES = {
    "SVC, breast cancer": (
        make_pipeline(StandardScaler(), SVC()),
        {"svc__C": loguniform(1e-3, 1e4), "svc__gamma": loguniform(1e-5, 10)},
        load_breast_cancer,
    ),
    "tree, digits": (DecisionTreeClassifier(random_state=0), TREES, load_digits),
    "forest, diabetes": (
        ExtraTreesRegressor(random_state=0),
        TREES | {"n_estimators": randint(1, 30)},
        load_diabetes,
    ),
}


def volume(results):
    """Of the score and log₁₀ of the fit time, from a score of 0 and one second."""
    results = pd.DataFrame(results)
    results = results[results["state"] != "stopped"] if "state" in results else results
    values = np.column_stack([-results["mean_test_score"], np.log10(results["mean_fit_time"])])
    return hypervolume(values, np.zeros(2))


def completed(search, X, y):
    results = pd.DataFrame(search.cv_results_)
    for row in results.index[results["n_folds"] < search.n_splits_]:
        folds = cross_validate(clone(search.estimator).set_params(**results["params"][row]), X, y)
        results.loc[row, "mean_test_score"] = folds["test_score"].mean()
    return results.drop(columns="state")


def measure(estimator, space, load, seed):
    X, y = load(return_X_y=True)
    searches = {
        "dropping": ParetoSearchCV(estimator, space, budget=BUDGET, random_state=seed),
        "all folds": ParetoSearchCV(estimator, space, budget=BUDGET, random_state=seed, drop_folds=False),
        "RandomizedSearchCV": RandomizedSearchCV(estimator, space, n_iter=BUDGET, random_state=seed),
    }
    for name, search in searches.items():
        results = search.fit(X, y).cv_results_
        row = {"search": name, "hypervolume": volume(results)}
        row |= {"best score": search.best_score_, "fits": np.sum(results.get("n_folds", 5 * BUDGET))}
        yield row | ({"if completed": volume(completed(search, X, y))} if name == "dropping" else {})


if __name__ == "__main__":
    with threadpool_limits(1), patch.multiple(time, time=time.process_time, perf_counter=time.process_time):
        rows = [
            {"case": name} | row
            for name, case in CASES.items()
            for seed in SEEDS
            for row in measure(*case, seed)
        ]
    table = pd.DataFrame(rows).groupby(["case", "search"], sort=False).mean().round(4)
    for (case, search), means in table.iterrows():
        STORE.replace({"case": case, "search": search}, means.dropna().to_dict())
    print(markdown_frame(STORE.frame()))
