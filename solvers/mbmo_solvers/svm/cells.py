"""Local SVMs: the input space is cut into cells, and each cell has an exact SVM of its own."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mbmo_solvers.checks import COUNT, Rule, Seed
from mbmo_solvers.kernel import Array, Matrix
from mbmo_solvers.svm.base import KernelMachine
from mbmo_solvers.svm.classifier import ClassWeight
from mbmo_solvers.svm.examples import Examples
from mbmo_solvers.svm.model import Expansion, Model
from mbmo_solvers.svm.overlap import with_overlap
from mbmo_solvers.svm.partition import Partition, partition
from mbmo_solvers.svm.smo import SMO, SMORegressor
from mbmo_solvers.threads import ONE_THREAD, Threads


@dataclass(frozen=True)
class CellModel:
    """A model for each cell of a partition. Each row is predicted by the model of its cell alone."""

    partition: Partition
    models: list[Expansion]

    @property
    def outputs(self) -> int:
        return self.models[0].outputs

    @property
    def converged(self) -> bool:
        return all(model.converged for model in self.models)

    def margins(self, X: Matrix) -> Array:
        margins = np.empty((X.shape[0], self.outputs))
        for model, rows in zip(self.models, self.partition.cells(X), strict=True):
            if len(rows):
                margins[rows] = model.margins(X[rows])
        return margins


class Cellwise(KernelMachine):
    """Runs a solver whose candidates are its training rows in every cell."""

    cell_size: int

    def _model_of(self, examples: Examples, rng: np.random.Generator, threads: Threads) -> Model:
        tree, cells = partition(examples.X, self.cell_size, rng, threads)

        def train(rows: Array) -> Expansion:
            candidates, solution = self._train(
                examples[rows], rng, threads if len(cells) == 1 else ONE_THREAD
            )
            return Expansion.of(solution, candidates, self.gamma_)

        return CellModel(tree, threads.map(train, with_overlap(examples.X, cells, threads)))


class CellSVM(Cellwise, SMO):
    """A classifier for many rows, with an exact SVM in each k-means cell, after liquidSVM and DC-SVM.

    Time and memory grow linearly with the rows, and a row is predicted by its cell alone. It has the methods and
    attributes of `SMO`, except `basis_`, `coef_by_pair_` and `intercept_`.

    Parameters
    ----------
    C, gamma
        As for `SMO`.
    cell_size : int, default=2000
        The approximate number of rows in a cell. Each also trains on half as many from beyond its border.
    tol, cache_size
        As for `SMO`.
    random_state : int, Generator or RandomState, default=None
        Seeds the cells, and the folds of `probability`.
    class_weight, probability, n_jobs
        As for `SMO`.
    """

    _rules: ClassVar[dict[str, Rule]] = SMO._rules | {"cell_size": COUNT}

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        cell_size: int = 2000,
        tol: float = 1e-3,
        cache_size: float = 1024,
        random_state: Seed = None,
        *,
        class_weight: ClassWeight = None,
        probability: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            C, gamma, tol, cache_size, random_state, class_weight=class_weight, probability=probability
        )
        self.cell_size = cell_size
        self.n_jobs = n_jobs


class CellSVMRegressor(Cellwise, SMORegressor):
    """A regressor for many rows, with an `SMORegressor` in each of the cells that `CellSVM` uses.

    It has the methods and attributes of `SMORegressor`. Its predictions can jump at the border of two cells.

    Parameters
    ----------
    C, gamma, epsilon
        As for `SMORegressor`.
    cell_size
        As for `CellSVM`.
    tol, cache_size
        As for `SMORegressor`.
    random_state : int, Generator or RandomState, default=None
        Seeds the cells.
    n_jobs
        As for `SMO`.
    """

    _rules: ClassVar[dict[str, Rule]] = SMORegressor._rules | {"cell_size": COUNT}

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        epsilon: float = 0.1,
        cell_size: int = 2000,
        tol: float = 1e-3,
        cache_size: float = 1024,
        random_state: Seed = None,
        *,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(C, gamma, epsilon, tol, cache_size, random_state, n_jobs=n_jobs)
        self.cell_size = cell_size
