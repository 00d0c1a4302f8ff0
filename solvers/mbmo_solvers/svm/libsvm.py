"""The reference solver: LIBSVM's own code, through libsvm-official."""

from ctypes import POINTER, c_double

import numpy as np
from libsvm import svm as library
from scipy import sparse

from mbmo_solvers.kernel import Array, Matrix
from mbmo_solvers.svm.base import Solution, SupportVectorSolver


class LibSVM(SupportVectorSolver):
    """The exact SVM, trained by LIBSVM's sequential minimal optimisation with shrinking.

    It stops when U − L < `tol`. `cache_size` is in megabytes. Nothing is random: `random_state` is
    there so that all solvers can be called alike.
    """

    def _solve(self, X: Matrix, y: Array, rng: np.random.Generator) -> Solution:
        settings = library.svm_parameter("-s 0 -t 2 -q")
        settings.C, settings.gamma = self.C, self.gamma_
        settings.eps, settings.cache_size = self.tol, self.cache_size

        # The binding's own conversion loops in Python over dense rows, and compiles anew in every
        # process for sparse ones.
        nodes, starts = _nodes(X)
        addresses = (nodes.ctypes.data + nodes.itemsize * starts).astype(np.uintp)
        problem = library.svm_problem([], [])
        problem.l = len(y)
        problem.y = y.ctypes.data_as(POINTER(c_double))
        problem.x = addresses.ctypes.data_as(POINTER(POINTER(library.svm_node)))

        model = library.toPyModel(library.libsvm.svm_train(problem, settings))
        support = np.array(model.sv_indices[: model.l], np.intp) - 1
        return Solution(support, np.array(model.sv_coef[0][: model.l], float), -model.rho[0])


def _nodes(X: Matrix) -> tuple[Array, Array]:
    """X as LIBSVM's (index, value) nodes, each row closed by the index −1, and where each row starts."""
    X = X if sparse.issparse(X) else sparse.csr_array(X)
    bounds = X.indptr + np.arange(X.shape[0] + 1)
    nodes = np.zeros(bounds[-1], library.svm_node)
    is_entry = np.ones(len(nodes), bool)
    is_entry[bounds[1:] - 1] = False
    nodes["index"] = -1
    nodes["index"][is_entry] = X.indices[: X.nnz] + 1
    nodes["value"][is_entry] = X.data[: X.nnz]
    return nodes, bounds[:-1]
