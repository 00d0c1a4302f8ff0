"""A study's trials as scikit-learn's `cv_results_`."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
from scipy.stats import rankdata

from mbmo.arrays import Array, Mask
from mbmo.integrations.search_cv.folds import CrossValidation
from mbmo.trials import State, Trial


def cv_results(trials: list[Trial], validation: CrossValidation, scorers: Sequence[str]) -> dict[str, Any]:
    """The trials as columns. A dropped fold is NaN, and its trial's mean is an estimate, kept below the best."""
    settings = [validation.space.settings(trial.params) for trial in trials]
    results: dict[str, Any] = {"params": settings}
    results |= {f"param_{name}": _column(name, settings) for name in validation.space.names}

    parts = ["test", "train"] if validation.score_training else ["test"]
    scores = [f"{part}_{scorer}" for scorer in scorers for part in parts]
    for key in ["fit_time", "score_time", *scores]:
        failed = [validation.score_of_failure if key in scores else np.nan] * len(validation.splits)
        table = np.full((len(trials), len(failed)), np.nan)
        means, deviations = np.empty((2, len(trials)))
        for row, trial in enumerate(trials):
            measured = trial.extras.get("folds", {}).get(key, failed)
            table[row, : len(measured)] = measured
            with np.errstate(invalid="ignore"):  # of infinite scores
                means[row] = trial.extras.get("means", {}).get(key, np.mean(measured))
                deviations[row] = np.std(measured)
        if key in scores:
            _estimate_dropped(means, table, np.array([trial.state == State.STOPPED for trial in trials]))
            results |= {f"split{fold}_{key}": column for fold, column in enumerate(table.T)}
        results |= {f"mean_{key}": means, f"std_{key}": deviations}
        if key.startswith("test_"):
            losses = np.where(np.isnan(means), np.inf, -means)
            results[f"rank_{key}"] = rankdata(losses, method="min").astype(np.int32)

    results["n_folds"] = np.array([len(t.extras.get("folds", {}).get("fit_time", [])) for t in trials])
    if any(trial.baseline for trial in trials):
        results["baseline"] = np.array([trial.baseline for trial in trials])
    results["state"] = np.array([str(trial.state) for trial in trials])
    results["message"] = np.array([t.extras.get("error", t.message) for t in trials], dtype=object)
    return results


def _estimate_dropped(means: Array, table: Array, dropped: Mask) -> None:
    """Correct each dropped row's mean by how the complete rows did on its folds, which differ in difficulty."""
    complete = table[np.isfinite(table).all(axis=1)]
    for row in np.flatnonzero(dropped & np.isfinite(means)) if len(complete) else ():
        shift = np.median(complete.mean(axis=1) - complete[:, np.isfinite(table[row])].mean(axis=1))
        means[row] = min(means[row] + shift, np.nextafter(np.nanmax(means[~dropped]), -np.inf))


def _column(name: str, settings: list[dict[str, Any]]) -> Any:
    values = {row: chosen[name] for row, chosen in enumerate(settings) if name in chosen}
    numeric = all(isinstance(value, Number | np.bool) for value in values.values())
    column = np.ma.masked_all(len(settings), np.array(list(values.values())).dtype if numeric else object)
    for row, value in values.items():
        column[row] = value
    return column
