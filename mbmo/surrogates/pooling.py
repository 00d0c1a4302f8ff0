"""Results of related tasks, as further rows for any surrogate.

Each task gets a feature that is 0 in all other rows. Its length scale is how far that task is from today's, so
a Gaussian process learns how much to trust it along with its other hyperparameters.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from mbmo.arrays import Array

TASK_DISTANCE = 0.3  # the value of a task's own feature, which the prior on length scales takes as close


@dataclass(frozen=True)
class PooledStudy:
    X: Array  # (n, f): today's features, beyond [0, 1] where its ranges were wider
    others: Array  # (n, e): the features of parameters that only it has
    assumed: Array  # (e,): the values of `others` that today's points are taken to have
    y: Array  # (n,), on today's scale


class Pooling:
    def __init__(self, tasks: Sequence[PooledStudy]) -> None:
        shared = np.vstack([task.X for task in tasks])
        self._low = shared.min(axis=0, initial=0)
        self._span = shared.max(axis=0, initial=1) - self._low
        self._today = np.concatenate([np.r_[0, task.assumed] for task in tasks])
        offsets = [np.insert(task.others - task.assumed, 0, TASK_DISTANCE, axis=1) for task in tasks]
        self._X = self.inputs(shared)
        self._X[:, shared.shape[1] :] += block_diag(*offsets)
        self._y = np.concatenate([task.y for task in tasks])

    def __len__(self) -> int:
        return len(self._y)

    def inputs(self, X: Array) -> Array:
        """What the surrogate sees of today's features (k, f): all in [0, 1] again."""
        return np.hstack([(X - self._low) / self._span, np.tile(self._today, (len(X), 1))])

    def data(self, X: Array, y: Array) -> tuple[Array, Array]:
        """The surrogate's rows, given today's."""
        return np.vstack([self._X, self.inputs(X)]), np.r_[self._y, y]
