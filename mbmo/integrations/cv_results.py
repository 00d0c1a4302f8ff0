"""A study's trials as scikit-learn's `cv_results_`."""

import warnings
from typing import Any

import numpy as np
from scipy.stats import rankdata

from mbmo.integrations.folds import CrossValidation
from mbmo.trials import Trial


def cv_results(trials: list[Trial], validation: CrossValidation, error_score: float) -> dict[str, Any]:
    """A fold that was dropped is NaN, and its trial's mean is an estimate."""
    settings = [validation.space.settings(trial.params) for trial in trials]
    results: dict[str, Any] = {"params": settings}
    for name in validation.space.names:
        results[f"param_{name}"] = column = np.ma.masked_all(len(trials), dtype=object)
        for row, chosen in enumerate(settings):
            if name in chosen:
                column[row] = chosen[name]

    parts = ["test", "train"] if validation.score_training else ["test"]
    scores = {
        f"{part}_{scorer}": scorer if part == "test" else None
        for scorer in validation.scorers
        for part in parts
    }
    for key in ["fit_time", "score_time", *scores]:
        table = np.full((len(trials), len(validation.splits)), np.nan)
        for row, trial in enumerate(trials):
            measured = (
                trial.extras["folds"][key]
                if trial.values
                else [error_score] * table.shape[1] * (key in scores)
            )
            table[row, : len(measured)] = measured
        if key in scores:
            results |= {f"split{fold}_{key}": column for fold, column in enumerate(table.T)}
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of rows that are all NaN
            means, results[f"std_{key}"] = np.nanmean(table, axis=1), np.nanstd(table, axis=1)
        objective = scores.get(key, key) or ""
        results[f"mean_{key}"] = means = np.array(
            [t.values.get(objective, m) for t, m in zip(trials, means, strict=True)]
        )
        if scores.get(key):
            results[f"rank_{key}"] = rankdata(np.nan_to_num(-means, nan=np.inf), method="min").astype(
                np.int32
            )

    results["n_folds"] = np.array([len(t.extras["folds"]["fit_time"]) if t.values else 0 for t in trials])
    results["state"] = np.array([str(trial.state) for trial in trials])
    results["message"] = np.array([trial.message for trial in trials], dtype=object)
    return results
