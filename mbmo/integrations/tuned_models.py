"""The job of `mbmo tune` and `mbmo fit --all-rows`, as scikit-learn estimators."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from mbmo.errors import is_number, require, require_count
from mbmo.tasks.compiling import compile_once
from mbmo.tasks.costs import named_cost
from mbmo.tasks.data import memory_dataset
from mbmo.tasks.deadline import Deadline
from mbmo.tasks.folder import front_table, picked
from mbmo.tasks.resuming import Request, open_study
from mbmo.tasks.scorers import as_metric
from mbmo.tasks.search import run_task, task_of
from mbmo.tasks.training import train
from mbmo.tuning import INTERRUPTED, Plan

DEFAULT_SECONDS = 60


class TunedModel(BaseEstimator):
    """What `ParetoClassifier` and `ParetoRegressor` share. `ParetoClassifier` describes the parameters."""

    _task: ClassVar[str]

    def __init__(
        self,
        time_budget: float | None = None,
        *,
        budget: int | None = None,
        metric: Any = None,
        cost: str = "train-time",
        solvers: Sequence[str] | str | None = None,
        within: float | None = None,
        single: bool = False,
        categories: Sequence[str | int] = (),
        workers: Any = None,
        progress: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.time_budget = time_budget
        self.budget = budget
        self.metric = metric
        self.cost = cost
        self.solvers = solvers
        self.within = within
        self.single = single
        self.categories = categories
        self.workers = workers
        self.progress = progress
        self.random_state = random_state

    def _tune(self, X: Any, y: Any, groups: Any, sample_weight: Any) -> Self:
        began = time.monotonic()
        seed = (
            self.random_state
            if isinstance(self.random_state, int)
            else check_random_state(self.random_state).randint(2**31)
        )
        require_count("random_state", seed, minimum=0)
        legal = self.within is None or (is_number(self.within) and self.within >= 0)
        require(legal, "within", "a number, at least 0", self.within)
        require(self.single in (True, False), "single", "True or False", self.single)
        is_unlimited = self.budget is None and self.time_budget is None
        plan = Plan(self.budget, DEFAULT_SECONDS if is_unlimited else self.time_budget)
        solvers = self.solvers.split(",") if isinstance(self.solvers, str) else self.solvers
        cost = named_cost(self.cost)
        categories = (self.categories,) if isinstance(self.categories, str) else tuple(self.categories)
        dataset = memory_dataset(X, y, groups, self._task, categories)
        for note in dataset.notes:
            if note.startswith("left out"):
                warnings.warn(f"columns of X {note}", stacklevel=3)
        if sample_weight is not None:
            weights = check_array(sample_weight, dtype=float, ensure_2d=False, input_name="sample_weight")
            require(weights.shape == dataset.labels.shape, "sample_weight", "of y's shape", weights.shape)
            extremes = float(weights.min()), float(weights.max())
            require(
                extremes[0] >= 0 and extremes[1] > 0, "sample_weight", "at least 0, and not all 0", extremes
            )
            dataset = replace(dataset, weights=weights)
        classes = getattr(self, "classes_", None)
        labels = dataset.labels if classes is None else y
        metric = None if self.metric is None else as_metric(self.metric, labels, classes, dataset.weights)
        study = open_study(Request(solvers, metric, cost, seed), dataset)
        task, spent = task_of(study), time.monotonic() - began
        compile_once(task)  # which happens once per installation, and counts towards no budget
        # On more rows, a model that was picked for being cheap would no longer be so.
        pick = partial(picked, study.goals, within=self.within)
        deadline = Deadline(task, plan.seconds, spent, pick, self.within is None, self.single)
        plan = replace(plan, callbacks=[deadline.stop_search_in_time])
        run_task(study, plan, self.workers, self.progress, deadline.test_seconds)
        if study.stop_reason == INTERRUPTED:  # or an outer cross-validation would just go on
            raise KeyboardInterrupt

        self.best_trial_, rows, shortfall = deadline.affordable(study)
        trained = train(task, self.best_trial_, rows, calibrated=True)
        if remark := trained.refusal or shortfall:
            warnings.warn(remark, stacklevel=3)
        self.best_estimator_, self.training_rows_ = trained.model, trained.rows
        self.study_, self.front_ = study.without_strategy(), front_table(study)
        validate_data(self, X, skip_check_array=True)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.categorical = True
        tags.non_deterministic = True  # the search depends on times
        return tags


class ParetoClassifier(ClassifierMixin, TunedModel):
    """A classifier that searches mbmo's learners for the trade-off between score and cost, as `mbmo tune` does.

    It then trains the most accurate model on all rows, which is usually an ensemble. If a model scores clearly
    worse than the validated one, it keeps the validated one and warns.

    Parameters
    ----------
    time_budget : float, default=None
        The seconds of wall time for the search. If there is no `budget` either, it is 60. `fit` plans to return
        within a quarter more, or three seconds if that is longer. If the final training needs more time, the
        search ends earlier, then a smaller ensemble or a single model is chosen, and then that is trained on
        fewer rows, with a warning.
    budget : int, default=None
        The number of evaluations.
    metric : str or callable, default=None
        `"error"` (the default), `"balanced-error"`, `"f1"`, `"log-loss"`, `"auc"` or `"average-precision"`, or
        else a scikit-learn scorer or its name. A scorer must average over the rows, and gets `None` for `X`.
        With two classes, `predict` uses a tuned threshold, as `mbmo tune` does.
    cost : {"train-time", "predict-time", "size"}, default="train-time"
        What the metric is traded against.
    solvers : list of str or str, default=None
        The learners to search, named as for `mbmo tune --solvers`. By default, all that suit the problem.
    within : float, default=None
        Choose the cheapest model whose score is within this of the best, instead of the best. It is trained on
        the rows that it was measured on, since more rows would make it more expensive.
    single : bool, default=False
        Whether to choose only among the models that are no ensembles.
    categories : list of str or int, default=()
        The columns that are categorical although they hold numbers. An array's columns count from 0.
    workers, progress
        As for `tune`.
    random_state : int, RandomState or None, default=0
        Seeds the split and the search. The search also depends on measured times, so fits can still differ.

    Attributes
    ----------
    front_ : pandas.DataFrame
        A row for each point of the Pareto front, with the best score first.
    study_ : Results
        All trials of the search, which `write_report` takes.
    best_trial_ : Trial
        The entry of the front that was chosen. An ensemble has the solver `"ensemble"`, and `extras["members"]`.
    best_estimator_ : sklearn.pipeline.Pipeline
        Its preprocessing and learner, trained. It predicts positions in `classes_`.
    training_rows_ : int
        The number of rows that it was trained on.
    classes_ : ndarray of shape (n_classes,)
        The class labels.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> import mbmo
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = mbmo.ParetoClassifier(budget=3, solvers=["linear"], workers=1).fit(X, y)
    >>> model.predict_proba(X[:2]).shape
    (2, 3)
    """

    _task = "classification"

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Run the search, and train the chosen model.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_samples, n_features)
            The features. A data frame may have categories, dates, text and missing values as they come.
        y : array-like of shape (n_samples,)
            The targets.
        groups : array-like of shape (n_samples,), default=None
            A label for each row. Rows with the same label stay on the same side of every split.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts, in training and in every score.

        Returns
        -------
        ParetoClassifier
            The fitted estimator.
        """
        y = column_or_1d(y, warn=True)
        require(not pd.isna(y).any(), "y", "a label for every row", y)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        return self._tune(X, numbers, groups, sample_weight)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict classes with the chosen model.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_samples, n_features)
            Rows in the form that `fit` got.

        Returns
        -------
        ndarray of shape (n_samples,)
            A label from `classes_` for each row.
        """
        check_is_fitted(self, "best_estimator_")
        return np.asarray(self.classes_[self.best_estimator_.predict(X)])

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Predict class probabilities with the chosen model.

        Parameters
        ----------
        X
            As for `ParetoClassifier.predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        check_is_fitted(self, "best_estimator_")
        return np.asarray(self.best_estimator_.predict_proba(X))


class ParetoRegressor(RegressorMixin, TunedModel):
    """A regressor that searches mbmo's learners for the trade-off between score and cost, as `mbmo tune` does.

    It works like `ParetoClassifier`, and has the same attributes except `classes_`.

    Parameters
    ----------
    time_budget, budget
        As for `ParetoClassifier`.
    metric : str or callable, default=None
        `"rmse"` (the default), `"mae"` or `"r2"`, or else a scikit-learn scorer or its name.
    cost, solvers, within, single, categories, workers, progress, random_state
        As for `ParetoClassifier`.
    """

    _task = "regression"

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Run the search, and train the chosen model.

        Parameters
        ----------
        X, y, groups, sample_weight
            As for `ParetoClassifier.fit`.

        Returns
        -------
        ParetoRegressor
            The fitted estimator.
        """
        return self._tune(X, y, groups, sample_weight)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict targets with the chosen model.

        Parameters
        ----------
        X
            As for `ParetoClassifier.predict`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        check_is_fitted(self, "best_estimator_")
        return np.asarray(self.best_estimator_.predict(X))
