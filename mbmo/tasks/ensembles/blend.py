"""The last step of a saved ensemble. Model files name these classes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from mbmo.arrays import Array


class Fitted(NamedTuple):
    encoder: Any
    learner: Any  # a classifier's classes are positions in those of the blend
    weight: float
    sharpness: float | None


class Blend(BaseEstimator):
    """The weighted mean of fitted models. Those with the same encoder share its work."""

    def __init__(self, members: Sequence[Fitted]) -> None:
        self.members = members

    def fit(self, X: Any, y: Any) -> Self:
        for member, rows in self._with_rows(X):
            member.learner.fit(rows, y)
        return self

    def _with_rows(self, X: Any) -> Iterator[tuple[Fitted, Any]]:
        for encoder in dict.fromkeys(member.encoder for member in self.members):
            rows = encoder.transform(X)
            yield from ((member, rows) for member in self.members if member.encoder is encoder)

    def __sklearn_is_fitted__(self) -> bool:
        return True


class BlendRegressor(RegressorMixin, Blend):
    def predict(self, X: Any) -> Array:
        return np.asarray(
            sum(member.weight * member.learner.predict(rows) for member, rows in self._with_rows(X))
        )


class BlendClassifier(ClassifierMixin, Blend):
    classes_: NDArray[Any]

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, numbers = np.unique(y, return_inverse=True)
        return super().fit(X, numbers)

    def predict_proba(self, X: Any) -> Array:
        total = np.zeros((X.shape[0], len(self.classes_)))
        for (_, learner, weight, sharpness), rows in self._with_rows(X):
            outputs = learner.predict_proba(rows) if sharpness is None else learner.class_margins(rows)
            total[:, learner.classes_] += weight * blendable(outputs, sharpness)
        return total

    def predict(self, X: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])


def blendable(outputs: Array, sharpness: float | None) -> Array:
    """Values and probabilities as they are, and margins as probabilities."""
    return outputs if sharpness is None else np.asarray(softmax(sharpness * outputs, axis=1))
