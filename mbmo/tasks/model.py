"""A saved model: a pipeline that takes raw rows and gives the data's own labels.

Model files name the classes that are defined here.
"""

import pickle
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from mbmo.arrays import Array
from mbmo.errors import InputError
from mbmo.files import write_whole
from mbmo.tasks.data.dataset import Layout


class RawRows(TransformerMixin, BaseEstimator):
    """A model's first step: it finds the training file's features in a data frame or a matrix."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return self.layout.transform(X)


class Thresholded(ClassifierMixin, BaseEstimator):
    """A fitted classifier of two classes that predicts `classes_[positive]` from a threshold on.

    scikit-learn's `FixedThresholdClassifier` would take longer to check its input than a small model to predict.
    """

    def __init__(self, classifier: Any, positive: int, threshold: float, on_margin: bool) -> None:
        self.classifier = classifier
        self.positive = positive
        self.threshold = threshold
        self.on_margin = on_margin

    @property
    def classes_(self) -> NDArray[Any]:
        return np.asarray(self.classifier.classes_)

    def fit(self, X: Any, y: Any) -> Self:
        self.classifier.fit(X, y)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        if self.on_margin:
            scores = self.decision_function(X) * (1 if self.positive else -1)
        else:
            scores = self.predict_proba(X)[:, self.positive]
        return self.classes_[np.where(scores >= self.threshold, self.positive, 1 - self.positive)]

    @available_if(lambda self: hasattr(self.classifier, "predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        return np.asarray(self.classifier.predict_proba(X))

    @available_if(lambda self: hasattr(self.classifier, "decision_function"))
    def decision_function(self, X: Any) -> Array:
        return np.asarray(self.classifier.decision_function(X))

    def __sklearn_is_fitted__(self) -> bool:
        return True


def pickled(model: Any) -> bytes:
    return pickle.dumps(model, protocol=5)


def save(model: Pipeline, path: Path) -> None:
    write_whole(path, pickled(model))


def load(path: Path) -> Pipeline:
    """Unpickles the file, which can run any code."""
    try:
        model = joblib.load(path)
    except Exception as error:
        cause = "it is not a model that this mbmo can open"
        if isinstance(error, OSError):
            cause = error.strerror or f"a library that the model needs is missing ({error})"
        raise InputError(f"cannot load {path}: {cause}") from None
    if not (isinstance(model, Pipeline) and isinstance(model[0], RawRows)):
        raise InputError(f"{path} holds a {type(model).__name__}, and not a model from mbmo fit")
    return model


def predict_file(model: Pipeline, path: Path, encoding: str | None = None) -> NDArray[Any]:
    return np.asarray(model[1:].predict(model[0].layout.read(path, encoding)))


def probabilities_of_file(model: Pipeline, path: Path, encoding: str | None = None) -> Array:
    """The probabilities (rows, classes) for a file's rows, in the order of the model's `classes_`."""
    if not hasattr(model[-1], "classes_"):
        raise InputError("--proba is for a classifier, and this model is a regression")
    if not hasattr(model, "predict_proba"):
        raise InputError("this SVM has no probabilities; train it with mbmo fit --proba to calibrate them")
    return np.asarray(model[1:].predict_proba(model[0].layout.read(path, encoding)))
