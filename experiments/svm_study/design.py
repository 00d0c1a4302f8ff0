"""The study's sizes, data sets and runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from experiments.data import data_files
from mbmo.arrays import Array, Mask
from mbmo.tasks.data import Dataset, read_dataset

ORIGINAL_SOLVERS = ("libsvm", "lasvm", "cvm", "bvm", "svmperf", "llsvm")
SOLVERS = (*ORIGINAL_SOLVERS, "smo", "cells")
DATASETS = ("a9a", "cod-rna", "covtype", "ijcnn1", "mnist", "poker", "protein", "shuttle", "w8a")
SUBSAMPLED, ALL_ROWS = MODES = ("subsampled", "all-rows")

# Which labels stand against the rest. These are inferred from the class ratios that the study reports.
POSITIVE: dict[str, Callable[[Array], Mask]] = {
    "covtype": lambda labels: labels == 2,
    "mnist": lambda labels: labels % 2 == 0,
    "poker": lambda labels: labels == 0,
    "protein": lambda labels: labels == 0,
    "shuttle": lambda labels: labels == 1,
}


class Entry(NamedTuple):
    """One solver on one split. It has a run in each mode."""

    dataset: str
    replication: int
    solver: str


@dataclass(frozen=True)
class Budget:
    """Of one run."""

    evaluations: int
    trial_timeout: float
    seconds: float | None = None


@dataclass(frozen=True)
class Design:
    """With a `pilot`, runs do not begin with a space-filling design, which few evaluations cannot pay for."""

    replications: int
    batch_size: int
    subsampled: Budget
    all_rows: Mapping[str, Budget] = field(repr=False)  # by data set
    pilot: Budget | None = None

    def entries(self) -> list[Entry]:
        replications = range(1, self.replications + 1)
        return [Entry(name, k, solver) for k, name, solver in product(replications, self.all_rows, SOLVERS)]


_PUBLISHED = Budget(220, trial_timeout=8 * 3600)
_SECONDS = {"mnist": 50, "ijcnn1": 60, "covtype": 130, "cod-rna": 240}  # enough for one or two fits of LIBSVM

SIZES = {
    "published": Design(10, 20, _PUBLISHED, dict.fromkeys(DATASETS, _PUBLISHED)),
    "few-cores": Design(
        replications=1,
        batch_size=2,
        subsampled=Budget(40, trial_timeout=3, seconds=25),
        all_rows={name: Budget(20, seconds, seconds) for name, seconds in _SECONDS.items()},
        pilot=Budget(60, trial_timeout=1.5),
    ),
}


@lru_cache(maxsize=1)
def two_class_dataset(name: str) -> Dataset:
    """Its training file, joined with its test file if it has one."""
    parts = [read_dataset(path) for path in data_files(f"svm/{name}")]
    for part in parts:  # a LIBSVM file ends at the last column that it uses
        part.features.resize(len(part.labels), max(each.features.shape[1] for each in parts))
    labels = np.concatenate([part.labels for part in parts])
    labels = POSITIVE[name](labels).astype(float) if name in POSITIVE else labels
    return Dataset(name, sparse.vstack([part.features for part in parts], format="csr"), labels)
