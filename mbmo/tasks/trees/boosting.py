"""Gradient-boosted trees."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit, softmax
from sklearn.base import is_classifier

from mbmo.arrays import Array
from mbmo.tasks.trees.staged import Staged, StagedClassifier, StagedRegressor


class Boosting(Staged):
    """LightGBM on one thread. The first `categories` columns hold the numbers of categories.

    `category_splits` parts them into "subsets", takes out a "single" one, or treats their numbers as "ordered".
    LightGBM's random numbers start anew when a paused training carries on, so a fit that is to give the same
    model has to know the rounds after which the `pauses` were.
    """

    max_steps = 8192
    # The models that earlier releases have saved lack these.
    pauses: Sequence[int] = ()
    resumed_: Sequence[Any] = ()  # a further booster after each pause
    scores_: Array | None = None

    def __init__(
        self,
        steps: int = 100,
        learning_rate: float = 0.1,
        leaves: int = 31,
        leaf_rows: int = 20,
        column_share: float = 1.0,
        bagging: float = 1.0,
        l2: float = 1.0,
        bins: int = 255,
        random_splits: bool = False,
        category_splits: str = "subsets",
        categories: int = 0,
        random_state: int = 0,
        pauses: Sequence[int] = (),
    ) -> None:
        self.steps = steps
        self.learning_rate = learning_rate
        self.leaves = leaves
        self.leaf_rows = leaf_rows
        self.column_share = column_share
        self.bagging = bagging
        self.l2 = l2
        self.bins = bins
        self.random_splits = random_splits
        self.category_splits = category_splits
        self.categories = categories
        self.random_state = random_state
        self.pauses = pauses

    @property
    def min_steps(self) -> float:
        return 4 / self.learning_rate

    @property
    def usual_steps(self) -> float:
        return 16 / self.learning_rate

    def _grow(
        self, X: Any, y: NDArray[Any], weights: Array | None, stages: Iterable[int], done: int
    ) -> Iterator[int]:
        import lightgbm

        classes = len(self.classes_) if is_classifier(self) else 0
        settings = {
            "objective": {0: "regression", 2: "binary"}.get(classes, "multiclass"),
            "num_class": classes if classes > 2 else 1,
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": min(self.leaf_rows, max(len(y) // 8, 1)),
            "feature_fraction": self.column_share,
            "bagging_fraction": self.bagging,
            "bagging_freq": int(self.bagging < 1),
            "lambda_l2": self.l2,
            # Unbounded, a rare class's first leaves throw the fit off for good.
            "max_delta_step": 4 if classes else 0,
            "max_bin": self.bins,
            "extra_trees": self.random_splits,
            "max_cat_to_onehot": 2**15 if self.category_splits == "single" else 4,
            "min_data_per_group": 20,
            "bin_construct_sample_cnt": 20_000,
            "feature_pre_filter": False,
            # LightGBM would otherwise choose by a timing, which changes the rounding from fit to fit.
            "force_col_wise" if X.shape[1] > 100 and not sparse.issparse(X) else "force_row_wise": True,
            "num_threads": 1,
            "seed": self.random_state % 2**31,
            "verbosity": -1,
        }
        categories = list(range(self.categories * (self.category_splits != "ordered")))
        if not done:
            self.kept_, self.resumed_ = {0: 0}, ()  # by stage: LightGBM drops a round that finds no split
        for stage in stages:
            for step in range(done, stage):
                if step == 0 or step in self.pauses:
                    scores = self.pause() if step else None
                    rows = lightgbm.Dataset(X, y, weight=weights, init_score=scores, params=settings)
                    booster = lightgbm.Booster(settings, rows.set_categorical_feature(categories))
                    self.booster_: Any = self.booster_ if step else booster
                    self.resumed_, self.scores_ = (*self.resumed_, booster) if step else (), None
                booster.update()
            self.kept_[stage], done = sum(each.current_iteration() for each in self._boosters), stage
            yield stage
        for each in self._boosters:
            each.free_dataset()

    @property
    def _boosters(self) -> list[Any]:
        return [self.booster_, *self.resumed_]

    def pause(self) -> Array | None:
        """Keep the training rows' raw scores, since predicting them again takes as long as the training."""

        def keep(outputs: Array, rows: Any) -> tuple[str, float, bool]:
            chances = outputs.clip(1e-15, 1 - 1e-15)
            self.scores_ = (
                (np.log if outputs.ndim == 2 else logit)(chances) if is_classifier(self) else outputs.copy()
            )
            return "", 0, False

        if self.scores_ is None:
            self._boosters[-1].eval_train(keep)
        return self.scores_

    def terms(self, X: Any, first: int, last: int) -> Array:
        total, start, end = 0, self.kept_[first], self.kept_[last]
        for booster in self._boosters:
            rounds = booster.current_iteration()
            count = min(end, rounds) - max(start, 0)
            total += booster.predict(X, max(start, 0), max(count, 1), raw_score=True, num_threads=1) * (
                count > 0
            )
            start, end = start - rounds, end - rounds
        return np.asarray(total)

    def predictions(self, total: Array, steps: int) -> Array:
        if not is_classifier(self):
            return total
        return np.asarray(softmax(total, axis=1) if total.ndim == 2 else expit(np.outer(total, [-1, 1])))


class BoostingClassifier(Boosting, StagedClassifier): ...


class BoostingRegressor(Boosting, StagedRegressor): ...
