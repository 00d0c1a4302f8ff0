"""Models that predict an objective, with their uncertainty."""

from mbmo.surrogates.distributions import Distribution, LogitNormal, Normal
from mbmo.surrogates.forest import RandomForest
from mbmo.surrogates.gaussian_process import GaussianProcess
from mbmo.surrogates.model import Model, Surrogate, check_surrogate

__all__ = [
    "Distribution",
    "GaussianProcess",
    "LogitNormal",
    "Model",
    "Normal",
    "RandomForest",
    "Surrogate",
    "check_surrogate",
]
