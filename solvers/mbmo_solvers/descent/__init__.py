"""Gradient learners, and the line search that accelerates them."""

from mbmo_solvers.descent.kernel_logistic import KernelLogisticRegression
from mbmo_solvers.descent.line_search import LineSearch
from mbmo_solvers.descent.network import NeuralNetwork
from mbmo_solvers.descent.optimizers import Adam, GradientDescent, Moments, Momentum, Optimizer
from mbmo_solvers.descent.training import Descent, DivergenceError, minimize

__all__ = [
    "Adam",
    "Descent",
    "DivergenceError",
    "GradientDescent",
    "KernelLogisticRegression",
    "LineSearch",
    "Moments",
    "Momentum",
    "NeuralNetwork",
    "Optimizer",
    "minimize",
]
