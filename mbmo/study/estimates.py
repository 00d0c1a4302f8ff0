"""The likely true values of a noisy study's trials. They depend on its records alone, as the front must."""

import numpy as np
from scipy.special import chdtri

from mbmo.arrays import Array, Indices
from mbmo.search.divergence import robustly_scaled
from mbmo.search.noise import deviations, noisy_objectives, repeated
from mbmo.search.threads import one_thread
from mbmo.surrogates import GaussianProcess
from mbmo.trials import Ledger

MAX_ROWS = 500  # measurements that a model sees: the newest, and an even sample of the others
GROWTH = 1.1  # the factor by which the study grows before hyperparameters are learned again
MAX_SHIFT = 3  # the most standard errors between an estimate and what was measured
BULK = 2000  # configurations that are predicted at once


class Estimates:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._state: object = None
        self._by_number: dict[int, dict[str, float]] = {}
        # By objective: the data that its hyperparameters were learned from, and its model.
        self._learned: dict[str, tuple[bytes, GaussianProcess]] = {}

    def by_number(self) -> dict[int, dict[str, float]]:
        """The estimates for the ok trials, in the user's units. They are empty unless repeats show noise."""
        ledger = self._ledger
        factors = tuple(ledger.measurements.speed_factors.items())
        pairs = repeated(ledger)
        state = ledger.evaluations, len(pairs), frozenset(ledger.outside), factors, ledger.has_reports
        if state != self._state:
            names = noisy_objectives(ledger, pairs)
            self._by_number, self._state = self._estimate(names, len(pairs)) if names else {}, state
        return self._by_number

    def _estimate(self, names: list[str], repeats: int) -> dict[int, dict[str, float]]:
        ledger, goals = self._ledger, self._ledger.goals
        trials = sorted(
            (t for t in ledger.ok if t.number not in ledger.outside), key=lambda t: t.finished or 0
        )
        if not trials:
            return {}
        numbers = np.array([trial.number for trial in trials])
        points = ledger.space.encode([trial.params for trial in trials])
        features, configurations = ledger.space.features(points), ledger.space.keys(points)
        weights = np.array([1 + len(trial.repeats) for trial in trials])
        losses = goals.minimised([trial.values for trial in trials])
        scaled = robustly_scaled(losses)
        noise = deviations(ledger, numbers, scaled)
        assert noise is not None
        estimates = {trial.number: dict(trial.values) for trial in trials}
        for j, name in enumerate(goals.objectives):
            rows = np.flatnonzero(np.isfinite(scaled[:, j]))  # a trial that diverged keeps its value
            if name not in names or not noise[j]:
                continue
            y = scaled[rows, j]
            _, first, groups = np.unique(configurations[rows], return_index=True, return_inverse=True)
            counts = np.bincount(groups, weights[rows]).astype(float)
            means = np.bincount(groups, weights[rows] * y) / counts
            with one_thread():
                model = self._fitted(name, features[rows], y, noise[j])
                predicted = _medians(model, features[rows[first]])
            likely = _shrunk(means, counts, predicted, noise[j] * np.sqrt(repeats / chdtri(repeats, 0.9)))
            order = np.argsort(y)
            losses[rows, j] = np.interp(likely[groups], y[order], losses[rows[order], j])
            for row, value in zip(rows, goals.in_user_units(losses[rows])[:, j].tolist(), strict=True):
                estimates[trials[row].number][name] = value
        return estimates

    def _fitted(self, name: str, X: Array, y: Array, noise: float) -> GaussianProcess:
        """A model of the data. Its hyperparameters are fitted afresh to the first rows, whatever came before."""
        known = int(np.ceil(GROWTH ** np.floor(np.log(len(y)) / np.log(GROWTH) - 1e-9)))
        data = np.r_[y[:known], noise].tobytes()
        if self._learned.get(name, (None,))[0] != data:
            model = GaussianProcess()
            model.noise = noise
            self._learned[name] = data, model.fit(X[_seen(known)], y[_seen(known)])
        return self._learned[name][1].update(X[_seen(len(y))], y[_seen(len(y))])


def _seen(n: int) -> Indices:
    newest = max(n - MAX_ROWS // 2, 0)
    return np.append(np.linspace(0, newest - 1, min(newest, MAX_ROWS // 2)).astype(int), np.arange(newest, n))


def _medians(model: GaussianProcess, X: Array) -> Array:
    return np.concatenate([model.distribution(X[k : k + BULK]).quantile(0) for k in range(0, len(X), BULK)])


def _shrunk(means: Array, counts: Array, predicted: Array, noise: float) -> Array:
    """Measured means, moved towards the predictions as far as noise of at most this size can explain.

    A model also smooths away whatever is too rough for it, which is real.
    """
    shifts, errors = predicted - means, noise / np.sqrt(counts)
    typical = 1.48 * np.median(abs(shifts / errors))  # a standard deviation that ignores outliers
    return np.asarray(means + np.clip(shifts / max(typical, 1) ** 2, -MAX_SHIFT * errors, MAX_SHIFT * errors))
