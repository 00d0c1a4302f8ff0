"""RBF support vector machines: scikit-learn classifiers that differ only in how they are trained."""

from mbmo_solvers.svm.base import KernelSVM
from mbmo_solvers.svm.libsvm import LibSVM

__all__ = ["KernelSVM", "LibSVM"]
