"""A Gaussian process that is quick to refit. likelihood.py has the model and its symbols."""

import copy
from typing import Any, Self

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.optimize import minimize

from mbmo.arrays import Array, Indices
from mbmo.surrogates import fidelity, kernel
from mbmo.surrogates.distributions import Distribution, LogitNormal, Normal
from mbmo.surrogates.hyperparameters import Hyperparameters, Prior
from mbmo.surrogates.likelihood import Solution, inverse_factor, negative_log_likelihood

COLD_STEPS = 30  # the most L-BFGS iterations of a fit that starts from the prior
WARM_STEPS = 10  # the most for a fit that starts near the last one
# A warm fit starts this share of the way back to the prior, or an early mistake would be a local optimum for good.
FORGETTING = 0.4
MAX_LEARNING_ROWS = 160  # each step is cubic in the rows, and hyperparameters settle long before this
PENDING_NOISE = 1e-7  # the jitter on the variances of pending points, over σ²
MAX_ROUNDING_ERROR = 1e-4  # how far below zero a variance may be, over σ²
BULK = 32  # predictions at this many points or more use single precision


class GaussianProcess:
    """The default surrogate: a Gaussian process with an additive trend, for features in [0, 1].

    It learns its length scales, smoothness and noise from the data. Each fit starts near the last one's result.

    Parameters
    ----------
    warp_inputs : bool, default=True
        Whether to learn a monotone transformation of each feature.
    warp_output : bool, default=True
        Whether to learn a floor and a ceiling at which the objective levels out.
    """

    noise = 0.0  # its standard deviation in y, as far as it is known from elsewhere
    fidelities: Indices = np.empty(0, dtype=np.int64)  # the features that say how cheap a result is

    def __init__(self, warp_inputs: bool = True, warp_output: bool = True) -> None:
        self.warp_inputs = warp_inputs
        self.warp_output = warp_output

    def __repr__(self) -> str:
        return f"GaussianProcess(warp_inputs={self.warp_inputs}, warp_output={self.warp_output})"

    def fit(self, X: Array, y: Array) -> Self:
        """Learn the hyperparameters, and condition on the data.

        Parameters
        ----------
        X : ndarray of shape (n, f)
            The features, in [0, 1].
        y : ndarray of shape (n,)
            The values.

        Returns
        -------
        self
            The fitted model.
        """
        rows = np.linspace(0, len(y) - 1, min(len(y), MAX_LEARNING_ROWS)).astype(int)
        self.hyperparameters_: Hyperparameters = self._learn(X[rows], self._scaled(y)[rows])
        return self.update(X, y)

    def update(self, X: Array, y: Array) -> Self:
        """Like `fit`, but far quicker, because it keeps the hyperparameters of the last `fit`.

        Parameters
        ----------
        X, y
            As for `GaussianProcess.fit`.

        Returns
        -------
        self
            The fitted model.
        """
        self._inputs = self.hyperparameters_.inputs(X)
        covariance = self._covariance(self._inputs, self._inputs)
        z = self.hyperparameters_.outputs(self._scaled(y))
        self.solution_ = Solution.of(covariance, self.hyperparameters_.noise, z)
        self._spread = float(z.std()) or np.inf
        return self

    def predict(self, X: Array, return_std: bool = False) -> Any:
        """Predict the objective.

        Parameters
        ----------
        X : ndarray of shape (k, f)
            The features, in [0, 1].
        return_std : bool, default=False
            Whether to return the standard deviations too.

        Returns
        -------
        ndarray of shape (k,), or a pair of them
            The means, and with `return_std` the standard deviations.
        """
        prediction = self.distribution(X)
        return (prediction.mean, prediction.std) if return_std else prediction.mean

    def distribution(self, X: Array) -> Distribution:
        """The posterior of the objective, without the noise.

        Parameters
        ----------
        X : ndarray of shape (k, f)
            The features of k points.

        Returns
        -------
        Distribution
            A `LogitNormal` with `warp_output`, and otherwise a `Normal`.
        """
        solution = self.solution_
        inputs = self.hyperparameters_.inputs(X)
        # Single precision is four times as quick, and its errors of 10⁻⁷ do not change how candidates rank.
        covariance = self._covariance(inputs, self._inputs, np.float32 if len(X) >= BULK else np.float64)
        location = solution.mean + covariance @ solution.weights
        white = self._whiten(covariance)
        unexplained = self._variance(inputs) - np.vecdot(white.T, white.T)
        scale = np.sqrt(solution.variance * np.maximum(unexplained, 1e-12))
        low, span, warp = self._low, self._span, self.hyperparameters_.output_warp
        if warp:
            return LogitNormal(location, scale, low - span * warp.below, low + span * (1 + warp.above))
        return Normal(low + span * location, span * scale)

    def leave_one_out_errors(self) -> Array:
        """How far each row (n,) is from what the others predict of it, in standard deviations of all rows."""
        solution = self.solution_
        return np.asarray(
            abs(solution.weights) / np.vecdot(solution.whitener.T, solution.whitener.T) / self._spread
        )

    def believing(self, X: Array) -> Self:
        """Take the model's own predictions at pending points as results (the kriging believer).

        Parameters
        ----------
        X : ndarray of shape (k, f)
            The features of the pending points.

        Returns
        -------
        GaussianProcess
            A copy with the same medians, and no variance left at X.
        """
        # The Cholesky factor gains a row per point, so nothing is refitted.
        added = self.hyperparameters_.inputs(X)
        old = self.solution_
        white = self._whiten(self._covariance(added, self._inputs))
        posterior = self._covariance(added, added) - white.T @ white
        # If the trend explains an objective exactly, its variances are rounding errors. Each row that was built
        # on a negative one would multiply them, until the factorisation failed in the middle of a wide batch.
        if not (sound := posterior.diagonal() > -MAX_ROUNDING_ERROR).all():
            return self.believing(X[sound]) if sound.any() else self
        corner = inverse_factor(posterior, PENDING_NOISE)
        n = len(old.weights)
        whitener = np.empty((n + len(X),) * 2, order="F")
        whitener[:n, :n], whitener[:n, n:], whitener[n:, n:] = old.whitener, 0, corner
        whitener[n:, :n] = -corner @ (white.T @ old.whitener)
        believer = copy.copy(self)
        believer._inputs = np.concatenate([self._inputs, added])
        believer.solution_ = Solution(
            whitener, np.append(old.weights, np.zeros(len(X))), old.mean, old.variance
        )
        return believer

    def _covariance(self, left: Array, right: Array, precision: type[np.floating] = np.float64) -> Array:
        """The covariance between rows of `Hyperparameters.inputs`, over σ² and without the noise."""
        hyper = self.hyperparameters_
        (u, terms, levels), (v, other_terms, other_levels) = self._split(left), self._split(right)
        covariance: Array = terms @ other_terms.T
        covariance += kernel.correlations(u, v, hyper.roughness, precision)
        return hyper.fidelity.covariance(covariance, levels, other_levels) if hyper.fidelity else covariance

    def _variance(self, inputs: Array) -> Array:
        """The diagonal of `_covariance`."""
        hyper, (_, terms, levels) = self.hyperparameters_, self._split(inputs)
        variance: Array = 1 + np.vecdot(terms, terms)
        return hyper.fidelity.variance(variance, levels) if hyper.fidelity else variance

    def _split(self, inputs: Array) -> tuple[Array, Array, Array]:
        hyper = self.hyperparameters_
        f, end = len(hyper.lengths), inputs.shape[1] - fidelity.COLUMNS * bool(hyper.fidelity)
        return inputs[:, :f], inputs[:, f:end], inputs[:, end:]

    def _scaled(self, y: Array) -> Array:
        self._low, self._span = float(y.min()), float(np.ptp(y)) or 1.0
        return (y - self._low) / self._span

    def _whiten(self, covariance: Array) -> Array:
        """L⁻¹kᵀ (n, k) for a covariance (k, n), which it overwrites."""
        return np.asarray(dtrmm(1.0, self.solution_.whitener, covariance.T, lower=True, overwrite_b=True))

    def _learn(self, x: Array, y: Array) -> Hyperparameters:
        """Maximise the posterior density of the hyperparameters."""
        rows, features = x.shape
        prior = Prior.for_data(
            rows, features, (self.noise / self._span) ** 2 / (y.var() or 1), len(self.fidelities) > 0
        )

        def view(theta: Array) -> Hyperparameters:
            return Hyperparameters(theta, self.warp_inputs, self.warp_output, self.fidelities)

        # Measured in the prior's standard deviations, the entries of θ need fewer steps.
        def loss(steps: Array) -> tuple[float, Array]:
            theta = steps * prior.std
            value, gradient = negative_log_likelihood(view(theta), x, y)
            penalty, penalty_gradient = prior.penalty(theta)
            return value + penalty, (gradient + penalty_gradient) * prior.std

        if not np.ptp(y):
            return view(prior.mean)
        last = getattr(self, "hyperparameters_", None)
        warm = last is not None and last.theta.shape == prior.mean.shape
        start = last.theta + FORGETTING * (prior.mean - last.theta) if last and warm else prior.mean
        options = {"maxiter": WARM_STEPS if warm else COLD_STEPS, "ftol": 1e-4}
        bounds = prior.bounds / prior.std[:, None]
        found = minimize(loss, start / prior.std, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return view(found.x * prior.std)
