"""Small networks that are really trained, with the usual optimisers and schedules, on a simulated clock."""

import io
import math
from functools import cache
from itertools import islice

import numba
import numpy as np
from sklearn.datasets import load_digits, load_svmlight_file, make_classification, make_friedman1
from sklearn.preprocessing import StandardScaler
from xopen import xopen

from experiments.data import data_file
from mbmo import Integer, Real
from mbmo.space import Space

EPOCHS = 30
ROWS = 1000  # for training, and up to twice as many for validation
TRAININGS = 20  # the budget, in median whole trainings of random configurations

# The learning rate over its peak, at a share t of the training.
SCHEDULES = {
    "constant": np.ones_like,
    "step": lambda t: 0.1 ** np.searchsorted([0.5, 0.75], t),
    "cosine": lambda t: (1 + np.cos(np.pi * t)) / 2,
    "one-cycle": lambda t: np.interp(t, [0, 0.3, 1], [0.04, 1, 0]),
    "warm-up": lambda t: np.minimum((t / 0.6) ** 3, (1 - t) / 0.4),
}

# mbmo's defaults are chosen on the first list. Each name is data, optimiser, schedule and metric.
TUNING = [
    "digits sgd cosine error",
    "digits adam warm-up loss",
    "digits adam constant error",
    "covtype adam step error",
    "covtype sgd warm-up error",
    "covtype sgd one-cycle loss",
    "friedman adam cosine loss",
    "friedman sgd step error",
    "friedman adam warm-up error",
    "friedman sgd constant loss",
]
PUBLISHED = [
    "mnist sgd constant error",
    "mnist adam step loss",
    "mnist sgd one-cycle error",
    "mnist adam warm-up error",
    "ijcnn1 adam cosine loss",
    "ijcnn1 sgd warm-up loss",
    "ijcnn1 adam constant error",
    "clusters sgd cosine error",
    "clusters adam one-cycle error",
    "clusters sgd step loss",
]


def _sixth_of(name, features):
    with xopen(data_file(f"svm/{name}"), "rb", threads=0) as file:
        X, y = load_svmlight_file(io.BytesIO(b"".join(islice(file, 0, None, 6))), n_features=features)
    return X.toarray(), y


@cache
def dataset(name):
    """Standardised features and classes, for training and for validation."""
    if name == "digits":
        X, y = load_digits(return_X_y=True)
    elif name == "friedman":
        X, y = make_friedman1(3 * ROWS, noise=0.5, random_state=0)
        y = np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y)
    elif name == "clusters":
        X, y = make_classification(
            3 * ROWS, n_informative=10, n_classes=5, n_clusters_per_class=3, random_state=0
        )
    elif name == "mnist":
        X, y = _sixth_of("mnist-20k.xz", 784)
        X = X.reshape(-1, 7, 4, 7, 4).mean(axis=(2, 4)).reshape(-1, 49)
    else:
        X, y = _sixth_of(*{"covtype": ("covtype-100k.xz", 54), "ijcnn1": ("ijcnn1.bz2", 22)}[name])
    rows = np.random.default_rng(0).permutation(len(y))[: 3 * ROWS]
    X = StandardScaler().fit_transform(X[rows]).clip(-5, 5).astype(np.float32)
    y = np.unique(y[rows], return_inverse=True)[1]
    return X[:ROWS], y[:ROWS], X[ROWS:], y[ROWS:]


@numba.njit(cache=True, fastmath=True)
def _layers(theta, sizes):
    """Views of the weights and biases of each layer."""
    layers, start = [], 0
    for k in range(len(sizes) - 1):
        end = start + sizes[k] * sizes[k + 1]
        layers.append((theta[start:end].reshape(sizes[k], sizes[k + 1]), theta[end : end + sizes[k + 1]]))
        start = end + sizes[k + 1]
    return layers


@numba.njit(cache=True)
def _forward(layers, X):
    """The activations of each layer, which end with the classes' probabilities."""
    activations = [X]
    for k, (weights, biases) in enumerate(layers):
        z = activations[-1] @ weights
        for row in z:
            for j in range(len(row)):
                row[j] = row[j] + biases[j] if k == len(layers) - 1 else max(row[j] + biases[j], 0)
        activations.append(z)
    for row in activations[-1]:
        top, total = row.max(), 0.0
        for j in range(len(row)):
            row[j] = math.exp(max(row[j] - top, -30))
            total += row[j]
        row /= total if total > 0 else np.nan
    return activations


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _epoch(state, sizes, X, y, batch, rates, done, momentum, decay, is_adam):
    """`state` has the weights, their gradient, and its first and second moments. `done` counts earlier batches."""
    theta, gradient, first, second = state[0], state[1], state[2], state[3]
    layers, gradients = _layers(theta, sizes), _layers(gradient, sizes)
    for b, rate in enumerate(rates):
        activations = _forward(layers, X[b * batch : (b + 1) * batch])
        delta = activations.pop()
        for i in range(batch):
            delta[i, y[b * batch + i]] -= 1
        delta /= batch
        for k in range(len(layers) - 1, -1, -1):
            np.dot(activations[k].T, delta, gradients[k][0])
            gradients[k][1][:] = delta.sum(axis=0)
            if k:
                delta = (delta @ layers[k][0].T) * (activations[k] > 0)
        t = done + b + 1
        step = np.float32(rate * math.sqrt(1 - 0.999**t) / (1 - momentum**t))
        for i in range(len(theta)):
            g = gradient[i] + np.float32(1e-15)  # keeps the moments from subnormal numbers, which are slow
            if is_adam:
                first[i] += (1 - momentum) * (g - first[i])
                second[i] += np.float32(0.001) * (g * g - second[i])
                theta[i] -= (
                    step * first[i] / (np.sqrt(second[i]) + np.float32(1e-8)) + rate * decay * theta[i]
                )
            else:
                first[i] = momentum * first[i] + g + decay * theta[i]
                theta[i] -= rate * first[i]


class Task:
    steps = EPOCHS

    def __init__(self, name):
        source, optimiser, schedule, self._metric = name.split()
        self._data, self._schedule, self._is_adam = (
            dataset(source),
            SCHEDULES[schedule],
            optimiser == "adam",
        )
        self.space = {
            "rate": Real(1e-5, 0.3, log=True) if self._is_adam else Real(1e-4, 3, log=True),
            "damping": Real(0.02, 1, log=True),  # 1 − momentum
            "decay": Real(1e-4, 3, log=True) if self._is_adam else Real(1e-6, 0.1, log=True),
            "batch": Integer(16, 250, log=True),
            "units": Integer(8, 64, log=True),
            "layers": Integer(1, 3),
        }
        space = Space(self.space)
        typical = [self._epoch_seconds(space.decode(p)) for p in np.random.default_rng(0).random((200, 6))]
        self.budget = TRAININGS * EPOCHS * float(np.median(typical))

    def _sizes(self, params):
        X, y, _, valid_y = self._data
        return np.array([X.shape[1], *[params["units"]] * params["layers"], max(y.max(), valid_y.max()) + 1])

    def _epoch_seconds(self, params):
        """A cost for each layer of each batch, and one for each multiplication."""
        sizes = self._sizes(params)
        return float(0.02 * len(sizes) * ROWS / params["batch"] + 3e-7 * ROWS * (sizes[:-1] @ sizes[1:]))

    def train(self, params):
        """Yield the validation error or log loss after each epoch, and the seconds so far."""
        X, y, valid_X, valid_y = self._data
        rng, sizes, batches = np.random.default_rng(0), self._sizes(params), ROWS // params["batch"]
        state = np.zeros((4, (sizes[:-1] + 1) @ sizes[1:]), np.float32)
        for weights, _ in _layers(state[0], sizes):
            weights[:] = rng.uniform(-1, 1, weights.shape) * math.sqrt(3 / len(weights))
        rates = params["rate"] * self._schedule((np.arange(EPOCHS * batches) + 0.5) / (EPOCHS * batches))
        settings = np.float32(1 - params["damping"]), np.float32(params["decay"]), self._is_adam
        for epoch, own in enumerate(rates.astype(np.float32).reshape(EPOCHS, -1)):
            order = rng.permutation(ROWS)
            _epoch(state, sizes, X[order], y[order], params["batch"], own, epoch * batches, *settings)
            predicted = _forward(_layers(state[0], sizes), valid_X)[-1]
            error = np.mean(predicted.argmax(axis=1) != valid_y)
            loss = -np.log(predicted[np.arange(len(valid_y)), valid_y]).mean()
            yield float(error if self._metric == "error" else loss), (epoch + 1) * self._epoch_seconds(params)
