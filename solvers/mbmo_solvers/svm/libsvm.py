"""The reference solver: LIBSVM's own code, through libsvm-official."""

from ctypes import POINTER, c_double
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from mbmo_solvers.checks import Seed
from mbmo_solvers.extras import require_extras
from mbmo_solvers.kernel import Array, Matrix
from mbmo_solvers.svm.classifier import ClassWeight, UnweightedSolver
from mbmo_solvers.svm.model import Solution
from mbmo_solvers.svm.one_vs_one import Pairs
from mbmo_solvers.threads import Threads


class LibSVM(UnweightedSolver):
    """The exact SVM, trained by LIBSVM's sequential minimal optimisation with shrinking.

    `fit` needs the extra `libsvm`, and takes no weights for rows. A fitted model predicts without the extra.
    `SMO` solves the same problem faster, and needs no extra.

    Parameters
    ----------
    C : float, default=1.0
        The penalty on margin violations. A larger value regularises less.
    gamma : float or "scale", default="scale"
        The γ of the RBF kernel, exp(−γ‖x − z‖²). `"scale"` is `1 / (n_features * X.var())`.
    tol : float, default=1e-3
        Training stops when no pair of rows violates the optimality conditions by this much.
    cache_size : float, default=1024
        The size of the kernel cache, in megabytes.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the folds of `probability`. Nothing else is random.
    class_weight : dict, "balanced" or None, default=None
        Multiplies `C` by class, as in scikit-learn's `SVC`.
    probability : bool, default=False
        Whether `fit` also calibrates `predict_proba`, by cross-validation.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    gamma_ : float
        The γ that was used.
    basis_ : array or sparse matrix of shape (n_support, n_features)
        The support vectors.
    """

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        tol: float = 1e-3,
        cache_size: float = 1024,
        random_state: Seed = None,
        *,
        class_weight: ClassWeight = None,
        probability: bool = False,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.tol = tol
        self.cache_size = cache_size
        self.random_state = random_state
        self.class_weight = class_weight
        self.probability = probability

    def _solve_pairs(
        self, pairs: Pairs, rng: np.random.Generator, threads: Threads
    ) -> tuple[Matrix, dict[int, Solution]]:
        """Solve all pairs in one call of LIBSVM."""
        require_extras("LibSVM", "libsvm")
        from libsvm import svm as library

        examples = pairs.examples
        classes, firsts = np.unique(examples.y, return_index=True)
        weights = "".join(f" -w{c} {w}" for c, w in zip(classes, examples.weights[firsts], strict=True))
        settings = library.svm_parameter("-s 0 -t 2 -q" + weights)
        settings.C, settings.gamma = self.C, self.gamma_
        settings.eps, settings.cache_size = self.tol, self.cache_size

        # The binding's own conversion loops in Python over dense rows, and compiles anew in every
        # process for sparse ones.
        nodes, starts = _nodes(examples.X, library.svm_node)
        order = np.argsort(examples.y, kind="stable")  # LIBSVM numbers the classes as it meets them.
        labels = examples.y[order].astype(float)
        addresses = (nodes.ctypes.data + nodes.itemsize * starts[order]).astype(np.uintp)
        problem = library.svm_problem([], [])
        problem.l = len(labels)
        problem.y = labels.ctypes.data_as(POINTER(c_double))
        problem.x = addresses.ctypes.data_as(POINTER(POINTER(library.svm_node)))
        model = library.toPyModel(library.libsvm.svm_train(problem, settings))

        # Each support vector has one coefficient per other class. The earlier class of a pair is +1.
        support = order[np.array(model.sv_indices[: model.l], np.intp) - 1]
        coef = -np.array([model.sv_coef[other][: model.l] for other in range(len(classes) - 1)], float)
        own = [slice(*ends) for ends in pairwise(np.cumsum([0, *model.nSV[: len(classes)]]).tolist())]
        solutions = {}
        for position, (i, j) in enumerate(combinations(range(len(classes)), 2)):
            rows = np.concatenate([support[own[i]], support[own[j]]])
            beta = np.concatenate([coef[j - 1, own[i]], coef[i, own[j]]])
            used = beta != 0
            solutions[pairs.numbers[position]] = Solution(rows[used], beta[used], model.rho[position])
        return examples.X, solutions


def _nodes(X: Matrix, node: Any) -> tuple[Array, Array]:
    """X as LIBSVM's (index, value) nodes, each row closed by the index −1, and where each row starts."""
    X = X if sparse.issparse(X) else sparse.csr_array(X)
    bounds = X.indptr + np.arange(X.shape[0] + 1)
    nodes = np.zeros(bounds[-1], node)
    is_entry = np.ones(len(nodes), bool)
    is_entry[bounds[1:] - 1] = False
    nodes["index"] = -1
    nodes["index"][is_entry] = X.indices[: X.nnz] + 1
    nodes["value"][is_entry] = X.data[: X.nnz]
    return nodes, bounds[:-1]
