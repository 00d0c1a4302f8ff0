"""The speed and size of the gradient learners. Run it on an otherwise idle machine.

kernel    the kernel model with `LineSearch()`, against 2,000 plain epochs
network   `NeuralNetwork` against scikit-learn's `MLPClassifier`
scale     the kernel model's time and memory on up to 271,617 rows
"""

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from experiments.line_search.command import prepare_process, run_parts
from experiments.line_search.datasets import load
from experiments.store import RunStore
from mbmo_solvers.descent import KernelLogisticRegression, LineSearch, NeuralNetwork
from mbmo_solvers.kernel import Array

# The defaults of the search were chosen on the first four.
KERNEL_DATA = [
    "lpmc",
    "nts",
    "a9a",
    "covtype",
    "cod-rna",
    "ijcnn1",
    "mnist",
    "poker",
    "protein",
    "shuttle",
    "w8a",
]
NETWORKS = [
    ("lpmc", (100,)),
    ("nts", (64, 64)),
    ("a9a", (100,)),
    ("mnist", (100,)),
    ("lpmc", (256, 256)),
    ("ijcnn1", (100,)),
    ("protein", (100,)),
    ("shuttle", (32,)),
    ("cod-rna", (256, 256)),
]
PEER_EPOCHS = 20
SEEDS = [1, 2, 3]


def cost_of(loss: float, model: Any) -> tuple[int, float] | None:
    """The epochs and CPU seconds, set-up included, until the fitted model's curve reached the loss."""
    reached = np.flatnonzero(np.array(model.loss_curve_) <= loss)
    return (int(reached[0]) + 1, model.seconds_curve_[reached[0]]) if len(reached) else None


def race_kernel_model(data: str) -> dict[str, Any]:
    X, y = load(data, 4000)
    costs: dict[str, Any] = {}
    for penalty in ("rkhs", "l2"):
        plain = KernelLogisticRegression(penalty=penalty, n_landmarks=200, max_epochs=2000, random_state=1)
        costs[penalty] = {"plain": (2000, plain.fit(X, y).seconds_curve_[-1])}
        searched = clone(plain).set_params(line_search=LineSearch(), max_epochs=400)
        costs[penalty]["default"] = cost_of(plain.loss_, searched.fit(X, y))
    return costs


def race_network(data: str, layers: tuple[int, ...]) -> dict[str, Any]:
    X, y = load(data, 10_000)
    return {
        dtype: [race_peer(X.astype(dtype), y, layers, seed) for seed in SEEDS]
        for dtype in ("float64", "float32")
    }


def race_peer(X: Array, y: Array, layers: tuple[int, ...], seed: int) -> dict[str, Any]:
    """Both minimise the plain cross-entropy, and both report it as the mean over an epoch's batches."""
    peer = MLPClassifier(
        layers, alpha=0, max_iter=PEER_EPOCHS, n_iter_no_change=PEER_EPOCHS, random_state=seed
    )
    began = time.process_time()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        peer.fit(X, y)
    costs: dict[str, Any] = {"peer": (peer.n_iter_, time.process_time() - began)}
    variants = {"default": {}, "matched": {"learning_rate": peer.learning_rate_init, "dtype": X.dtype.name}}
    for name, settings in variants.items():
        model = NeuralNetwork(layers, max_epochs=PEER_EPOCHS * 3 // 2, random_state=seed, **settings)
        costs[name] = cost_of(peer.best_loss_, model.fit(X, y))
    return costs


def fit_at_scale(n_rows: int) -> dict[str, float]:
    prepare_process()
    model = KernelLogisticRegression(line_search=LineSearch(), max_epochs=100, random_state=1)
    model.fit(*load("cod-rna", n_rows))
    peak_kibibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"seconds": model.seconds_curve_[-1], "peak bytes": 1024 * peak_kibibytes}


def in_new_process(*call: Any) -> Any:
    """A process's peak memory never falls, so each measurement needs its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(*call).result()


def kernel(results: Path) -> None:
    for data in KERNEL_DATA:
        RunStore(results / "kernel.jsonl").measured({"data": data}, race_kernel_model, data)


def network(results: Path) -> None:
    for data, layers in NETWORKS:
        key = {"data": data, "layers": layers}
        RunStore(results / "network.jsonl").measured(key, race_network, data, layers)


def scale(results: Path) -> None:
    for n_rows in (33_952, 67_904, 135_808, 271_617):
        RunStore(results / "scale.jsonl").measured({"rows": n_rows}, in_new_process, fit_at_scale, n_rows)


if __name__ == "__main__":
    run_parts(__doc__, [kernel, network, scale])
