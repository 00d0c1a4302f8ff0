"""Labelled rows, and the checks that they make sense as training data."""

from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

from mbmo.errors import InputError

LEAST_ROWS = 12
MOST_CLASSES = 200  # the SVMs train one model for each pair


@dataclass(frozen=True)
class Dataset:
    name: str
    features: Any  # n rows, as `preprocessor` takes them
    labels: NDArray[Any]
    groups: NDArray[Any] | None = None  # rows of one group stay on one side of every split
    test: "Dataset | None" = None  # from a file of its own

    def check(self) -> None:
        """Refuse rows that no classifier can be tuned on."""
        classes = np.unique(self.labels)
        if len(self.labels) < LEAST_ROWS:
            raise InputError(f"{self.name} has {len(self.labels)} rows; tuning needs at least {LEAST_ROWS}")
        if len(classes) < 2:
            raise InputError(f"{self.name} has one class, {classes[0]}; tuning needs two or more")
        if len(classes) > min(MOST_CLASSES, len(self.labels) / 2):
            raise InputError(
                f"{self.name} has {len(classes):,} distinct labels in {len(self.labels):,} rows, like a "
                f"continuous target; mbmo tunes classifiers, with up to {MOST_CLASSES} classes"
            )

    def checksum(self) -> str:
        """Of the content: the same for a renamed or recompressed file."""
        return str(joblib.hash((self.features, self.labels, self.groups)))[:16]

    def describe(self) -> str:
        rows, columns = self.features.shape
        return f"{self.name}: {rows:,} rows, {columns:,} features, {len(np.unique(self.labels))} classes"


def demo_dataset() -> Dataset:
    return Dataset("handwritten digits", *load_digits(return_X_y=True))
