"""Models that predict an objective, with their uncertainty."""

from mbmo.surrogates.distributions import Distribution, LogNormal, Normal
from mbmo.surrogates.forest import RandomForest
from mbmo.surrogates.gaussian_process import GaussianProcess
from mbmo.surrogates.model import Model, Surrogate, check_surrogate

__all__ = [
    "Distribution",
    "GaussianProcess",
    "LogNormal",
    "Model",
    "Normal",
    "RandomForest",
    "Surrogate",
    "check_surrogate",
]
