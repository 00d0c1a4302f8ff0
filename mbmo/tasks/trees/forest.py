"""Random forests."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import is_classifier

from mbmo.arrays import Array
from mbmo.tasks.trees.staged import Staged, StagedClassifier, StagedRegressor

MAX_TREE_BYTES = 16e6  # a forest's leaves get more rows where its trees would be larger
NODE_BYTES = 64  # the size of a tree's node, without its eight bytes for each class


class Forest(Staged):
    """scikit-learn's random forest, or with `random_splits` its extremely randomised trees."""

    min_steps, usual_steps, max_steps = 32, 32, 256

    def __init__(
        self,
        steps: int = 100,
        tree_leaf_rows: int = 1,
        column_power: float = 0.5,
        random_splits: bool = False,
        random_state: int = 0,
    ) -> None:
        self.steps = steps
        self.tree_leaf_rows = tree_leaf_rows
        self.column_power = column_power
        self.random_splits = random_splits
        self.random_state = random_state

    def _grow(
        self, X: Any, y: NDArray[Any], weights: Array | None, stages: Iterable[int], done: int
    ) -> Iterator[int]:
        """A forest is never paused, since its checkpoint would be huge. So `done` is 0."""
        from sklearn import ensemble

        kind = "ExtraTrees" if self.random_splits else "RandomForest"
        classes = len(self.classes_) if is_classifier(self) else 1
        forest = getattr(ensemble, kind + ("Classifier" if is_classifier(self) else "Regressor"))(
            min_samples_leaf=max(
                self.tree_leaf_rows, int(len(y) * (NODE_BYTES + 8 * classes) / MAX_TREE_BYTES)
            ),
            max_features=round(X.shape[1] ** self.column_power),
            warm_start=True,
            random_state=self.random_state,
        )
        X = X.astype(np.float32).tocsc() if sparse.issparse(X) else np.asfortranarray(X, dtype=np.float32)
        for stage in stages:
            self.trees_ = forest.set_params(n_estimators=stage).fit(X, y, weights).estimators_
            yield stage

    @property
    def nbytes(self) -> int:
        return sum(NODE_BYTES * each.tree_.node_count + each.tree_.value.nbytes for each in self.trees_)

    def terms(self, X: Any, first: int, last: int) -> Array:
        X = X.astype(np.float32)
        method = "predict_proba" if is_classifier(self) else "predict"
        return np.asarray(
            sum(getattr(tree, method)(X, check_input=False) for tree in self.trees_[first:last])
        )

    def predictions(self, total: Array, steps: int) -> Array:
        return total / steps


class ForestClassifier(Forest, StagedClassifier): ...


class ForestRegressor(Forest, StagedRegressor): ...
