"""A trial's configuration as a trained model, which takes raw rows and gives the file's own labels."""

import io
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline

from mbmo.errors import InputError
from mbmo.files import write_whole
from mbmo.space import Params
from mbmo.tasks.data import Dataset
from mbmo.tasks.data.dataset import Layout
from mbmo.tasks.split import Split, joined, prepare
from mbmo.tasks.task import Task


class RawRows(TransformerMixin, BaseEstimator):
    """A model's first step: it finds the training file's features in a data frame or a matrix."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return self.layout.transform(X)


def train(
    dataset: Dataset, params: Params, metric: str, seed: int, all_rows: bool
) -> tuple[Pipeline, dict[str, float]]:
    """The model, and its rows, seconds and test loss. With `all_rows`, only a test file gives such a loss."""
    split, preprocessing, classes = prepare(dataset, seed)
    if all_rows:
        parts = [split.training, split.validation, *([] if dataset.test else [split.test])]
        split, params = Split(joined(parts), split.validation, split.test), params | {"share": 1}
    task = Task(split, [params["solver"]], metric, seed)
    with task.on_one_thread():
        task.prepare()
        learner, seconds = task.fit(params)
    facts = {"rows": task.rows_of(params), "seconds": seconds}
    if dataset.test or not all_rows:
        facts[task.test_name] = task.test_loss(learner)
    learner.classes_ = _plain_labels(classes)[learner.classes_]  # it was trained on their numbers
    assert dataset.layout
    steps = [("rows", RawRows(dataset.layout)), ("preprocessing", preprocessing), ("learner", learner)]
    return Pipeline(steps), facts


def save(model: Pipeline, path: Path) -> None:
    content = io.BytesIO()
    joblib.dump(model, content)
    write_whole(path, content.getvalue())


def load(path: Path) -> Pipeline:
    """Unpickles the file, which can run any code."""
    try:
        model = joblib.load(path)
    except Exception as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not a model that this mbmo can open"
        raise InputError(f"cannot load {path}: {cause}") from None
    if not (isinstance(model, Pipeline) and isinstance(model[0], RawRows)):
        raise InputError(f"{path} holds a {type(model).__name__}, and not a model from mbmo fit")
    return model


def predict_file(model: Pipeline, path: Path) -> NDArray[Any]:
    return np.asarray(model[1:].predict(model[0].layout.read(path)))


def _plain_labels(classes: NDArray[Any]) -> NDArray[Any]:
    if classes.dtype.kind == "T":
        return classes.astype(object)
    return classes if (classes % 1).any() or abs(classes).max() > 2**53 else classes.astype(np.int64)
