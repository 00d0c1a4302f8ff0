"""`ParetoSearchCV`."""

import time
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state, indexable
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.validation import check_is_fitted

from mbmo.errors import require
from mbmo.integrations.search_cv.baselines import with_baselines
from mbmo.integrations.search_cv.curves import with_curves
from mbmo.integrations.search_cv.distributions import SearchSpace
from mbmo.integrations.search_cv.failures import report_failures
from mbmo.integrations.search_cv.folds import CrossValidation
from mbmo.integrations.search_cv.objectives import Scorers
from mbmo.integrations.search_cv.options import SEVERAL, TIMES, SearchOptions
from mbmo.integrations.search_cv.picking import Refit, rows_of
from mbmo.integrations.search_cv.results import cv_results
from mbmo.integrations.search_cv.rows import Rows
from mbmo.integrations.search_cv.search import Search
from mbmo.integrations.search_cv.storage import Storage
from mbmo.study.picking import Rule


class ParetoSearchCV(SearchOptions):
    """Search an estimator's parameters for the trade-off between its cross-validated scores and its time.

    It is used like scikit-learn's `RandomizedSearchCV`, with `space` for `param_distributions` and `budget` for
    `n_iter`. As there, `predict`, `predict_proba`, `transform` and the like call `best_estimator_`.

    Parameters
    ----------
    estimator : estimator
        A scikit-learn estimator or pipeline, which is cloned for each fit.
    space : dict or list of dict
        The parameters by the estimator's names: mbmo parameters, lists or SciPy distributions. A list of dicts is
        searched as one conditional space.
    budget : int, default=None
        The number of configurations to cross-validate. If there is no `time_budget` either, it is 100.
    time_budget : float, default=None
        The seconds of wall time for the search, without the final refit.
    scoring : str, callable, list or dict, default=None
        As in scikit-learn. Each scorer is an objective, up to 18. The default is the estimator's `score`.
    time : {"fit", "predict", "both"} or None, default="fit"
        Which times are objectives too, on a log scale. `"predict"` is the time of scoring.
    cv : int, splitter or iterable, default=None
        As in scikit-learn. The default is five folds, stratified for a classifier.
    refit : bool, str, dict or callable, default=True
        Which configuration is the best, and is fitted on all data. `True` takes the best by the first scorer, and
        `False` does so without fitting it. It may also be a scorer's name, `"knee"`, a dict of arguments for
        `Results.pick`, or a function from `cv_results_` to the index of a row.
    drop_folds : bool, default=True
        Whether to skip the remaining folds of a configuration that is clearly dominated. No fold is dropped with
        learning curves, or if `refit` is a function.
    learning_curves : bool, default=False
        Whether to score many sizes of a scikit-learn forest or boosting ensemble in one training, and stop it
        early. `cv_results_` then has a row for each size.
    method
        As for `tune`.
    constraints : dict, default=None
        Bounds `(low, high)` on the mean of a scorer (`"score"`, if there is one), `"fit_time"` or `"score_time"`.
    initial : list of dict, default=None
        Configurations to evaluate first. A parameter that is left out takes its default, or else the estimator's
        own value if that is in the space. So `[{}]` tries the estimator as it is.
    allowed
        As for `tune`.
    warm_start : ParetoSearchCV, str, path or list, default=None
        Earlier fitted searches or their journals, for the models to learn from. They may be from other data.
    storage : str or path, default=None
        A journal, from which another `fit` resumes. It is refused if the data, the fit parameters, the estimator,
        `cv` or `scoring` have changed.
    callbacks : list of callable, default=None
        Each is called as `callback(study, trial)` after a trial, and can end the search with `study.stop()`.
    n_jobs : int, default=None
        The number of worker processes, as in scikit-learn. With one job and no limit on time or memory, the fits
        run in the calling process.
    workers : int, str, dask Client or workers object, default=None
        Any `workers` that `tune` takes, instead of `n_jobs`.
    trial_timeout : float, default=None
        The seconds of wall time for all folds of one configuration.
    trial_memory
        As for `tune`.
    verbose : int, default=0
        Progress is shown if it is above 0.
    pre_dispatch : int or str, default="2*n_jobs"
        Has no effect: each worker gets one configuration at a time.
    random_state : int or RandomState, default=None
        Seeds the search. Measured times vary, so a search repeats exactly only in the calling process, with
        `time=None` and without learning curves.
    error_score : float or "raise", default=nan
        The score of a fold whose fit or scorer fails, or `"raise"` to raise the error.
    return_train_score : bool, default=False
        Whether `cv_results_` also has the scores on the training rows.

    Attributes
    ----------
    front_ : pandas.DataFrame
        The rows of `cv_results_` that are on the Pareto front, with the best score first.
    cv_results_ : dict
        As in scikit-learn, with the further columns `state`, `message` and `n_folds`. A dropped fold is NaN.
    study_ : Study
        The underlying study, which `write_report` takes.
    best_estimator_ : estimator
        The best configuration, fitted on all data. It is absent with `refit=False`.
    best_params_ : dict
        Its parameters.
    best_score_ : float
        Its mean cross-validated score, by the scorer that `refit` names or else the first.
    best_index_ : int
        Its row in `cv_results_`.
    scorer_ : callable or dict
        The scorer, or the scorers by name.
    multimetric_ : bool
        Whether the scorers have names of their own.
    n_splits_ : int
        The number of folds.
    refit_time_ : float
        The seconds that fitting `best_estimator_` took.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> import mbmo
    >>> X, y = load_iris(return_X_y=True)
    >>> tree, space = DecisionTreeClassifier(random_state=0), {"max_depth": mbmo.Integer(1, 3)}
    >>> search = mbmo.ParetoSearchCV(tree, space, budget=3).fit(X, y)
    >>> search.best_params_
    {'max_depth': 3}
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search, choose the best configuration and refit it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training data, in any form that the estimator takes.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The targets, if the estimator needs any.
        **params : dict
            `groups` goes to the splitter, and the others to the estimator's `fit`. If scikit-learn's metadata
            routing is enabled, they are routed as requested.

        Returns
        -------
        ParetoSearchCV
            The fitted search.

        Raises
        ------
        RunError
            If no configuration meets the constraints.
        """
        self._check_options()
        X, y = indexable(X, y)
        search = self._search(X, y, params)
        validation, refit = search.validation, Refit(self.refit)
        self.study_ = search.run(
            self.budget,
            self.time_budget,
            trial_timeout=self.trial_timeout,
            trial_memory=self.trial_memory,
            progress=self.verbose > 0,
        )
        ended = [trial for trial in self.study_.trials if not trial.forbidden]
        trials = [each for trial in ended for each in validation.candidates(trial, self.study_.goals)]
        report_failures(trials, search)
        scorers = search.scorers.names
        self._check_refit(scorers)

        self.cv_results_ = cv_results(trials, validation, scorers)
        self.front_ = pd.DataFrame(self.cv_results_).iloc[rows_of(self.study_.front, trials)]
        self.n_splits_ = len(validation.splits)
        self.multimetric_ = isinstance(self.scoring, SEVERAL) or scorers != ["score"]
        self.scorer_ = self._scorers() if isinstance(self.scoring, SEVERAL) else validation.scorer
        self._main_scorer = refit.main_of(scorers)

        self.best_index_ = refit.best_index(self.study_, trials, self.cv_results_, self._main_scorer)
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_ = self.cv_results_[f"mean_test_{self._main_scorer}"][self.best_index_]
        if self.refit:
            began = time.perf_counter()
            self.best_estimator_ = validation.configured(trials[self.best_index_].params)
            self.best_estimator_.fit(*validation.rows.arguments, **validation.rows.fit_params)
            self.refit_time_ = time.perf_counter() - began
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
        return self

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Score `best_estimator_` by the scorer that `refit` names, or else the first.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data to score on.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The true targets.
        **params : dict
            Further arguments for the scorer.

        Returns
        -------
        float
            The score, in which higher is better.
        """
        if not self.refit:
            raise AttributeError("score needs the refitted estimator, and this search has refit=False")
        check_is_fitted(self)
        if params and get_config()["enable_metadata_routing"]:
            params = process_routing(self, "score", **params).scorer["score"]
            if isinstance(self.scorer_, dict):  # each of them may know a value by another name
                scorers = check_scoring(self.estimator, self.scorer_)
                params = process_routing(scorers, "score", **params)[self._main_scorer]["score"]
        scorer = self.scorer_[self._main_scorer] if isinstance(self.scorer_, dict) else self.scorer_
        score = scorer(self.best_estimator_, X, y, **params)
        return float(np.squeeze(score[self._main_scorer] if isinstance(score, dict) else score))

    def _search(self, X: Any, y: Any, params: dict[str, Any]) -> Search:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        routed = self._get_routed_params_for_fit(params)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        split = partial(splitter.split, X, y, **routed.splitter.split)
        splits = [(np.asarray(training), np.asarray(test)) for training, test in split()]
        require(splits, "cv", "a splitter that gives at least one split", self.cv)
        storage = None
        if self.storage is not None:
            pairs = zip(splits, split(), strict=False)
            is_repeatable = all(np.array_equal(first[1], second[1]) for first, second in pairs)
            accepted = "seeded with an integer if there is a storage, or resuming would change the folds"
            require(is_repeatable, "cv", accepted, self.cv)
            sources = {"data": {"X": X, "y": y, "params": params}, "cv": splitter, "scoring": self.scoring}
            storage = Storage(self.storage, sources | {"estimator": self.estimator})
            seed = storage.results.seed if storage.results else seed  # the space may have been drawn with it
        space, initial = with_baselines(SearchSpace(self.space, seed), self.initial, self.estimator)
        validation = CrossValidation(
            self.estimator,
            space,
            Rows(X, y, routed.estimator.fit, routed.scorer.score),
            splits,
            check_scoring(self.estimator, self.scoring, raise_exc=self.error_score == "raise"),
            TIMES[self.time],
            bool(self.return_train_score),
            self.error_score,
            # A function may pick by any fold of any row.
            drops_folds=self.drop_folds and not callable(self.refit),
        )
        if self.learning_curves:
            validation, initial = with_curves(validation, initial, self.allowed is not None)
        options = {"method": self.method, "seed": seed, "initial": initial, "warm_start": self._earlier()}
        options["allowed"] = None if self.allowed is None else partial(space.judged_by, self.allowed)
        scorers = self._checked_scorers(validation)
        return Search(validation, scorers, options, self._workers(), storage, self.callbacks or ())

    def _checked_scorers(self, validation: CrossValidation) -> Scorers:
        """The search's scorers.

        A bad constraint or rule is refused before the work, unless a function has yet to show its scorers.
        """
        names, rule = list(self._scorers()), Refit(self.refit).rule
        by_one = self.refit and not callable(self.refit)
        main = (self.refit if isinstance(self.refit, str) else names[0]) if by_one else None
        scorers = Scorers(names, main, rule is not None, self.constraints or {})
        if not callable(self.scoring):
            scorers.check_constraints()
            Rule(scorers.goals(validation), **rule or {})
        return scorers
