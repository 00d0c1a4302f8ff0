"""A prediction is a function of a sum over the trees, and each stage only adds its own trees' terms."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier

from mbmo.arrays import Array


class Staged(BaseEstimator, ABC):
    """A tree ensemble that grows in stages. `steps` counts a forest's trees, or the rounds of boosting."""

    steps: int

    @abstractmethod
    def _grow(
        self, X: Any, y: NDArray[Any], weights: Array | None, stages: Iterable[int], done: int
    ) -> Iterator[int]: ...

    @abstractmethod
    def terms(self, X: Any, first: int, last: int) -> Array:
        """The sum of the trees' outputs for X, over the steps after `first` up to `last`."""

    @abstractmethod
    def predictions(self, total: Array, steps: int) -> Array:
        """The probabilities or the values that the sum over so many steps stands for."""

    def grow(
        self,
        X: Any,
        y: NDArray[Any],
        stages: Iterable[int],
        sample_weight: Array | None = None,
        done: int = 0,
    ) -> Iterator[int]:
        """Train on from `done` steps, and yield each of the `stages` once the model has that many."""
        if is_classifier(self):
            self.classes_, y = np.unique(y, return_inverse=True)
        for stage in self._grow(X, y, sample_weight, stages, done):
            self.steps_ = stage
            yield stage

    def fit(self, X: Any, y: NDArray[Any], sample_weight: Array | None = None) -> Self:
        (_,) = self.grow(X, y, [self.steps], sample_weight)
        return self

    def _predictions(self, X: Any) -> Array:
        return self.predictions(self.terms(X, 0, self.steps_), self.steps_)


class StagedClassifier(ClassifierMixin, Staged):
    def predict_proba(self, X: Any) -> Array:
        return self._predictions(X)

    def predict(self, X: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[self._predictions(X).argmax(axis=1)])


class StagedRegressor(RegressorMixin, Staged):
    def predict(self, X: Any) -> Array:
        return self._predictions(X)
