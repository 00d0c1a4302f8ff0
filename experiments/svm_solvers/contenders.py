"""Our solvers and their peers, by name. Exact solvers all get a tolerance of 0.001 and a cache of 1024 MB."""

from typing import Any, Self

import numpy as np
from libsvm import svmutil
from scipy import sparse
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearnex.svm import SVC as IntelSVC

from mbmo_solvers import svm
from mbmo_solvers.kernel import Array

EXACT_PEERS = ["libsvm-official", "SVC", "intelex"]
LINEAR_PEERS = {"Nystroem+LinearSVC": {}, "Nystroem+LinearSVC(hinge)": {"loss": "hinge", "dual": True}}
# These are faster on float32 rows, so that is what they get.
PREFER_FLOAT32 = {"intelex", *LINEAR_PEERS}


class BareLibSVM:
    """libsvm-official through its own Python interface, by way of CSR, which it converts fastest."""

    def __init__(self, C: float, gamma: float) -> None:
        self.options = f"-s 0 -t 2 -c {C} -g {gamma} -e 0.001 -m 1024 -q"

    def fit(self, X: Array, y: Array) -> Self:
        self.model = svmutil.svm_train(y, sparse.csr_matrix(X), self.options)
        return self

    def predict(self, X: Array) -> Array:
        return np.array(svmutil.svm_predict([], sparse.csr_matrix(X), self.model, "-q")[0])


def build(name: str, C: float, gamma: float, seed: int = 0, **settings: Any) -> Any:
    if name == "libsvm-official":
        return BareLibSVM(C, gamma)
    if name == "SVC":
        return SVC(C=C, gamma=gamma, cache_size=1024)
    if name == "intelex":
        return IntelSVC(C=C, gamma=gamma, cache_size=1024, n_jobs=1)
    if name in LINEAR_PEERS:
        features = Nystroem(gamma=gamma, n_components=settings["rank"], random_state=seed)
        return make_pipeline(features, LinearSVC(C=C, random_state=seed, **LINEAR_PEERS[name]))
    return getattr(svm, name)(C=C, gamma=gamma, random_state=seed, **settings)


def warm_up(name: str) -> None:
    """Pay for compiling and for loading libraries, so that no timed fit does."""
    if name in svm.__all__:
        getattr(svm, name).warm_up()
        return
    X = np.random.default_rng(0).normal(size=(200, 4)).astype("float32" if name in PREFER_FLOAT32 else float)
    build(name, C=1, gamma=1, rank=16).fit(X, np.sign(X[:, 0])).predict(X)
