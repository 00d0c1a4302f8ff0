"""The surrogate's role, and what methods need on top of it: lower bounds and pending points."""

import copy
import inspect
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from mbmo.arrays import Array
from mbmo.errors import require, require_methods
from mbmo.surrogates.distributions import Distribution, Normal
from mbmo.surrogates.pooling import Pooling


class Surrogate(Protocol):
    """The protocol of a surrogate model, which is scikit-learn's regressor interface.

    It may also have the methods `update`, `believing` and `distribution` of `GaussianProcess`.
    """

    def fit(self, X: Array, y: Array) -> Any:
        """Fit the model in place.

        Parameters
        ----------
        X : ndarray of shape (n, f)
            Features in [0, 1], with an indicator for each categorical choice.
        y : ndarray of shape (n,)
            The values to learn.
        """

    def predict(self, X: Array, return_std: bool = False) -> Any:
        """Predict the values at k points.

        Parameters
        ----------
        X : ndarray of shape (k, f)
            Their features.
        return_std : bool, default=False
            Whether to return the standard deviations too. The methods always ask for them.

        Returns
        -------
        mean : ndarray of shape (k,)
            The predicted values.
        std : ndarray of shape (k,)
            Their standard deviations, only with `return_std`.
        """


def check_surrogate(surrogate: Surrogate) -> None:
    """Raise `InputError` unless the object has `fit` and a `predict` that takes `return_std`.

    Parameters
    ----------
    surrogate : object
        A regressor, or a scikit-learn pipeline that ends in one.
    """
    require_methods("surrogate", surrogate, "fit", "predict")
    final_step = getattr(surrogate, "steps", [("", surrogate)])[-1][1]  # a pipeline passes keywords on to it
    arguments = inspect.signature(final_step.predict).parameters.values()
    has_std = any(
        argument.name == "return_std" or argument.kind is argument.VAR_KEYWORD for argument in arguments
    )
    require(has_std, "surrogate", "a regressor with predict(X, return_std=True)", surrogate)


@dataclass(frozen=True)
class Model:
    """A fitted surrogate with its data. It supplies the optional methods that the surrogate lacks.

    Parameters
    ----------
    surrogate : Surrogate
        Already fitted.
    X : ndarray of shape (n, f)
        The features that it was fitted to.
    y : ndarray of shape (n,)
        The values that it was fitted to.
    pool : Pooling, optional
        Rows of earlier studies that it was fitted to as well.
    """

    surrogate: Surrogate
    X: Array
    y: Array
    pool: Pooling | None = None

    def predict(self, X: Array) -> Distribution:
        """The predictive distribution at the features X (k, f)."""
        X = self._inputs(X)
        if hasattr(self.surrogate, "distribution"):
            prediction: Distribution = self.surrogate.distribution(X)
            return prediction
        mean, std = (np.ravel(part).astype(float) for part in self.surrogate.predict(X, return_std=True))
        return Normal(mean, np.maximum(std, 1e-9))

    def believing(self, X: Array) -> Self:
        """A copy that takes its own predictions at the pending points X (k, f) as results."""
        if not len(X):
            return self
        if hasattr(self.surrogate, "believing"):
            return replace(self, surrogate=self.surrogate.believing(self._inputs(X)))
        return self.refitted(np.vstack([self.X, X]), np.r_[self.y, self.predict(X).quantile(0)])

    def refitted(self, X: Array, y: Array) -> Self:
        """A model of other data, with the same hyperparameters if the surrogate can keep them."""
        surrogate = copy.deepcopy(self.surrogate)
        getattr(surrogate, "update", surrogate.fit)(*(self.pool.data(X, y) if self.pool else (X, y)))
        return type(self)(surrogate, X, y, self.pool)

    def impute(self, X: Array, at_least: Array) -> Array:
        """The median (k,) of each prediction at X (k, f), given the lower bounds `at_least` (k,)."""
        prediction = self.predict(X)
        tail = log_ndtr(-prediction.z_score(at_least))
        return np.maximum(prediction.quantile(-ndtri_exp(tail - np.log(2))), at_least)

    def _inputs(self, X: Array) -> Array:
        return self.pool.inputs(X) if self.pool else X
