from .descent import (
    Adam,
    DivergenceError,
    GradientDescent,
    KernelLogisticRegression,
    LineSearch,
    Momentum,
    NeuralNetwork,
    minimize,
)
from .svm import BVM, CVM, LASVM, LLSVM, SMO, LibSVM, SVMPerf

__all__ = [
    "BVM",
    "CVM",
    "LASVM",
    "LLSVM",
    "SMO",
    "Adam",
    "DivergenceError",
    "GradientDescent",
    "KernelLogisticRegression",
    "LibSVM",
    "LineSearch",
    "Momentum",
    "NeuralNetwork",
    "SVMPerf",
    "minimize",
]
