"""Which earlier studies a model learns from, and their values on today's scale."""

from collections.abc import Hashable, Sequence

import numpy as np

from mbmo.arrays import Array
from mbmo.methods.history import Earlier, History
from mbmo.surrogates import GaussianProcess
from mbmo.surrogates.pooling import PooledStudy, Pooling

MIN_RESULTS = 4  # that each of two studies needs for them to be compared
MIN_CORRELATION = 0.6  # the least that an earlier study's predictions need with today's results
MAX_POOLED = 3  # studies in one model
MAX_POOLED_ROWS = 300  # of all pooled studies together
DRIFT = 0.15  # the error that even a sure prediction is expected to have, as a share of the values' spread


def pooled(
    history: History, name: str, columns: Sequence[Array], X: Array, y: Array
) -> tuple[Hashable, Pooling | None]:
    """The earlier studies that best predict y (n,) at the features X, if any do, and a key for that choice.

    `columns` has each study's values of the same quantity, with NaN where it has none.
    """
    if not columns or len(y) < MIN_RESULTS or not np.ptp(y):
        return (), None
    fits = {}
    for number, (study, column) in enumerate(zip(history.earlier, columns, strict=True)):
        known = column[np.isfinite(column)]
        if len(known) >= MIN_RESULTS and np.ptp(known):
            mean, std = _predicted(history, name, study, column, X)
            fits[number] = _regression(mean, y, 1 / (std**2 + (DRIFT * known.std()) ** 2))
    ranked = sorted(fits, key=lambda number: -fits[number][0])[:MAX_POOLED]
    trusted = sorted(number for number in ranked if fits[number][0] >= MIN_CORRELATION)
    tasks = []
    for number in trusted:
        study, column, (_, offset, slope) = history.earlier[number], columns[number], fits[number]
        rows = np.flatnonzero(np.isfinite(column))[: MAX_POOLED_ROWS // len(trusted)]
        tasks.append(
            PooledStudy(
                study.features[rows], study.others[rows], study.assumed, offset + slope * column[rows]
            )
        )
    return tuple(history.earlier[number] for number in trusted), Pooling(tasks) if tasks else None


def _predicted(history: History, name: str, study: Earlier, column: Array, X: Array) -> tuple[Array, Array]:
    """The medians and standard deviations at X of a model of the earlier study alone, which is fitted once."""
    if (name, study) not in history.memory:
        rows = np.flatnonzero(np.isfinite(column))[:MAX_POOLED_ROWS]
        task = PooledStudy(study.features[rows], study.others[rows], study.assumed, column[rows])
        pool = Pooling([task])
        inputs, values = pool.data(X[:0], np.empty(0))
        varied = np.ptp(inputs, axis=0) > 0  # the study says nothing of constant inputs
        model = GaussianProcess().fit(inputs[:, varied], values) if varied.any() else None
        history.memory[name, study] = pool, varied, model
    pool, varied, model = history.memory[name, study]
    if not model:
        return np.zeros(len(X)), np.ones(len(X))
    prediction = model.distribution(pool.inputs(X)[:, varied])
    return prediction.quantile(0), (prediction.quantile(1) - prediction.quantile(-1)) / 2


def _regression(x: Array, y: Array, weights: Array) -> tuple[float, float, float]:
    """The weighted correlation, and the offset and slope of y ≈ offset + slope·x."""
    (xx, xy), (_, yy) = np.cov(x, y, aweights=weights)
    if xx <= 1e-12 * np.ptp(x) ** 2 or not np.ptp(x):
        return 0, 0, 0
    slope = xy / xx
    return xy / np.sqrt(xx * yy), np.average(y - slope * x, weights=weights), slope
