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
EXACT = "smo"  # the fast solver of the problem that the others solve or approximate
SOLVERS = (*ORIGINAL_SOLVERS, EXACT, "cells")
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
    """With `warm_starts`, a run begins with what earlier ones have found, so few evaluations take it far."""

    replications: int
    method: str
    subsampled: Budget
    all_rows: Mapping[str, Budget] = field(repr=False)  # by data set
    initial_size: int | None = None
    batch_size: int | None = None
    warm_starts: bool = False

    def entries(self) -> list[Entry]:
        replications = range(1, self.replications + 1)
        return [Entry(name, k, solver) for k, name, solver in product(replications, self.all_rows, SOLVERS)]


_PUBLISHED = Budget(220, trial_timeout=8 * 3600)
_SECONDS = {"w8a": 16, "mnist": 20, "a9a": 24, "ijcnn1": 30, "covtype": 40, "cod-rna": 60}

SIZES = {
    "published": Design(10, "parego", _PUBLISHED, dict.fromkeys(DATASETS, _PUBLISHED), 20, 20),
    "few-cores": Design(
        replications=3,
        method="ehvi",
        subsampled=Budget(60, trial_timeout=2, seconds=12),
        all_rows={name: Budget(40, seconds / 4, seconds) for name, seconds in _SECONDS.items()},
        warm_starts=True,
    ),
}
EXACT_FACTOR = 3  # times those seconds for the exact solver, whose C and γ all others start from
# On noisy data CVM's error is mere noise until its tolerance is at its tightest, so it starts there.
# On covtype, one such fit takes over 14 minutes.
CVM_STARTS_TIGHT = ("a9a", "cod-rna", "ijcnn1", "mnist", "w8a")


@lru_cache(maxsize=1)
def two_class_dataset(name: str) -> Dataset:
    """Its training file, joined with its test file if it has one."""
    parts = [read_dataset(path) for path in data_files(f"svm/{name}")]
    for part in parts:  # a LIBSVM file ends at the last column that it uses
        part.features.resize(len(part.labels), max(each.features.shape[1] for each in parts))
    labels = np.concatenate([part.labels for part in parts])
    labels = POSITIVE[name](labels).astype(float) if name in POSITIVE else labels
    return Dataset(name, sparse.vstack([part.features for part in parts], format="csr"), labels)
