"""The public data of these experiments, scaled for training."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import StandardScaler
from xopen import xopen

from experiments.data import data_file
from mbmo_solvers.kernel import Array

# For each travel survey, its target and the column that names the household or person.
TRAVEL = {"lpmc": ("travel_mode", "household_id"), "nts": ("mode_main", "individual_id")}
LIBSVM_FILES = {
    "a9a": "a9a.xz",
    "cod-rna": "cod-rna.t.xz",
    "covtype": "covtype-100k.xz",
    "ijcnn1": "ijcnn1.bz2",
    "mnist": "mnist-20k.xz",
    "poker": "poker.xz",
    "protein": "protein.val.xz",
    "shuttle": "shuttle.xz",
    "w8a": "w8a.xz",
}
# Columns that are mostly zero are only brought into [−1, 1], as is usual. The others are standardised.
_MOSTLY_ZERO = {"a9a", "mnist", "protein", "w8a"}


def load(name: str, n_rows: int | None = None) -> tuple[Array, Array]:
    """Dense float64 rows and their labels, in a fixed random order; the first `n_rows` of them."""
    if name in TRAVEL:
        target, group = TRAVEL[name]
        table = pd.read_csv(data_file(f"travel/{name}.csv.xz"))
        X, y = table.drop(columns=[target, group]).to_numpy(float), table[target].to_numpy()
    else:
        with xopen(data_file(f"svm/{LIBSVM_FILES[name]}"), "rb", threads=0) as file:
            X, y = load_svmlight_file(file)
        X = X.toarray()
    X = X / np.abs(X).max() if name in _MOSTLY_ZERO else StandardScaler().fit_transform(X)
    rows = np.random.default_rng(0).permutation(len(y))[:n_rows]
    return X[rows], y[rows].astype(int)
