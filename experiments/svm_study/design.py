"""The study's sizes, data sets and runs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np

from mbmo import InputError
from mbmo.arrays import Array, Mask
from mbmo.tasks.data import Dataset, read_dataset

SOLVERS = ("libsvm", "lasvm", "cvm", "bvm", "svmperf", "llsvm")
DATASETS = ("a9a", "cod-rna", "covtype", "ijcnn1", "mnist", "poker", "protein", "shuttle", "w8a")
MODES = ("all-rows", "subsampled")

# Which labels stand against the rest. These are inferred from the class ratios that the study reports.
POSITIVE: dict[str, Callable[[Array], Mask]] = {
    "covtype": lambda labels: labels == 2,
    "mnist": lambda labels: labels % 2 == 0,
    "poker": lambda labels: labels == 0,
    "protein": lambda labels: labels == 0,
    "shuttle": lambda labels: labels == 1,
}


@dataclass(frozen=True)
class Run:
    """One solver, tuned once."""

    dataset: str
    replication: int
    mode: str
    solver: str

    def __str__(self) -> str:
        return f"{self.dataset}-{self.mode}-{self.solver}-{self.replication}"


@dataclass(frozen=True)
class Design:
    datasets: tuple[str, ...]
    replications: int
    rows: int | None  # of each data set, before the 2:1:1 split; None is all
    budget: int
    batch_size: int  # the first batch is the space-filling design
    trial_timeout: float

    def runs(self) -> list[Run]:
        replications = range(1, self.replications + 1)
        return [Run(*each) for each in product(self.datasets, replications, MODES, SOLVERS)]


SIZES = {
    "published": Design(DATASETS, 10, rows=None, budget=220, batch_size=20, trial_timeout=8 * 3600),
    "small": Design(("a9a", "cod-rna", "ijcnn1"), 3, rows=4000, budget=40, batch_size=8, trial_timeout=0.5),
}


def data_file(folder: Path, name: str) -> Path:
    """The file whose name starts with the data set's. Those with .t are test files, and are not used."""
    files = [path for path in folder.glob(f"{name}*") if ".t" not in path.suffixes]
    if not files:
        raise InputError(f"{folder} has no file {name}*; add it, or leave it out of --datasets")
    return min(files, key=lambda path: (len(path.name), path.name))


@lru_cache(maxsize=1)
def two_class_dataset(folder: Path, name: str, rows: int | None) -> Dataset:
    """A random sample of the rows, since several of the files are sorted by class."""
    dataset = read_dataset(data_file(folder, name))
    labels = POSITIVE[name](dataset.labels).astype(float) if name in POSITIVE else dataset.labels
    chosen = np.random.default_rng(0).permutation(len(labels))[:rows]
    return replace(dataset, features=dataset.features[chosen], labels=labels[chosen])
