"""RBF support vector machines: scikit-learn classifiers that differ only in how they are trained."""

from mbmo_solvers.svm.base import KernelSVM
from mbmo_solvers.svm.bvm import BVM
from mbmo_solvers.svm.cvm import CVM
from mbmo_solvers.svm.lasvm import LASVM
from mbmo_solvers.svm.libsvm import LibSVM
from mbmo_solvers.svm.llsvm import LLSVM
from mbmo_solvers.svm.smo import SMO
from mbmo_solvers.svm.svmperf import SVMPerf

__all__ = ["BVM", "CVM", "LASVM", "LLSVM", "SMO", "KernelSVM", "LibSVM", "SVMPerf"]
