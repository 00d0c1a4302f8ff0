"""`ParetoSearchCV`."""

import time
import warnings
from numbers import Integral
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import RandomizedSearchCV, check_cv
from sklearn.utils import check_random_state, indexable
from sklearn.utils.validation import check_is_fitted

from mbmo.errors import InputError, RunError, listing, require
from mbmo.integrations.cv_results import cv_results
from mbmo.integrations.distributions import SearchSpace
from mbmo.integrations.folds import CrossValidation, Rows
from mbmo.integrations.informed import Informed
from mbmo.study import Study
from mbmo.study.picking import Rule
from mbmo.trials import Objective, State, Trial
from mbmo.tuning import INTERRUPTED, run
from mbmo.workers import InDriver, Workers, as_workers

SEVERAL = (list, tuple, set, dict)  # kinds of `scoring`
TIMES = {"fit": ["fit_time"], "predict": ["score_time"], "both": ["fit_time", "score_time"], None: []}


class ParetoSearchCV(RandomizedSearchCV):
    """A search for the whole trade-off between an estimator's cross-validated scores and its time.

    It is used like `RandomizedSearchCV`, with `space` for `param_distributions` and `budget` for `n_iter`.
    docs/scikit-learn.md has the further options. `front_` holds the rows of `cv_results_` that no other beats.
    """

    def __init__(
        self,
        estimator: Any,
        space: Any,
        *,
        budget: int | None = None,
        time_budget: float | None = None,
        scoring: Any = None,
        time: str | None = "fit",
        cv: Any = None,
        refit: Any = True,
        drop_folds: bool = True,
        method: Any = "ehvi",
        n_jobs: int | None = None,
        workers: Any = None,
        trial_timeout: float | None = None,
        trial_memory: float | None = None,
        verbose: int = 0,
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.budget = budget
        self.time_budget = time_budget
        self.scoring = scoring
        self.time = time
        self.cv = cv
        self.refit = refit
        self.drop_folds = drop_folds
        self.method = method
        self.n_jobs = n_jobs
        self.workers = workers
        self.trial_timeout = trial_timeout
        self.trial_memory = trial_memory
        self.verbose = verbose
        self.random_state = random_state
        self.error_score = error_score
        self.return_train_score = return_train_score

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, pick and refit. `groups` goes to the splitter, and the other `params` to the estimator."""
        self._check_options()
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        X, y = indexable(X, y)
        validation = self._cross_validation(X, y, params, seed)
        self.study_ = self._search(validation, seed)

        trials = [trial for trial in self.study_.trials if trial.state != State.LOST]
        rows = {trial.number: row for row, trial in enumerate(trials)}
        error_score = np.nan if self.error_score == "raise" else float(self.error_score)
        self.cv_results_ = cv_results(trials, validation, error_score)
        self.front_ = pd.DataFrame(self.cv_results_).iloc[[rows[trial.number] for trial in self.study_.front]]
        self.n_splits_, self.multimetric_ = len(validation.splits), isinstance(self.scoring, SEVERAL)
        self.scorer_ = self._scorers() if self.multimetric_ else validation.scorer

        if callable(self.refit):
            self.best_index_ = self.refit(self.cv_results_)
            legal = isinstance(self.best_index_, Integral) and 0 <= int(self.best_index_) < len(trials)
            require(legal, "what refit returns", "the index of a row of cv_results_", self.best_index_)
        else:
            self.best_index_ = rows[self.study_.pick(**self._rule()).number]
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_ = self.cv_results_[f"mean_test_{self._main_scorer()}"][self.best_index_]
        if self.refit:
            began = time.perf_counter()
            self.best_estimator_ = validation.configured(trials[self.best_index_].params)
            self.best_estimator_.fit(*validation.rows.arguments, **validation.rows.fit_params)
            self.refit_time_ = time.perf_counter() - began
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
        return self

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """By the scorer that `refit` names, or else the first."""
        if not self.refit:
            raise AttributeError("score needs the refitted estimator, and this search has refit=False")
        check_is_fitted(self)
        return float(self._scorers()[self._main_scorer()](self.best_estimator_, X, y, **params))

    def __getstate__(self) -> dict[str, Any]:
        """A dask client cannot be pickled, so its scheduler's address stands for it."""
        address = getattr(getattr(self.workers, "scheduler", None), "address", None)
        return dict(super().__getstate__()) | ({"workers": address} if address else {})

    def __sklearn_clone__(self) -> Self:
        """Clones share the workers."""
        options = self.get_params(deep=False)
        workers = options.pop("workers")
        return type(self)(**clone(options, safe=False), workers=workers)

    def _check_options(self) -> None:
        require(self.time in list(TIMES), "time", f"one of {listing(TIMES)}", self.time)
        legal = self.error_score == "raise" or isinstance(self.error_score, int | float)
        require(legal, "error_score", "a number or 'raise'", self.error_score)
        if isinstance(self.refit, dict):
            legal = bool(self.refit) and self.refit.keys() <= {"objective", "within", "limits"}
        else:
            legal = callable(self.refit) or self.refit in (
                True,
                False,
                "knee",
                self.scoring,
                *self._scorers(),
            )
        accepted = "a boolean, 'knee', a scorer's name, the arguments of Study.pick or a function"
        require(legal, "refit", accepted, self.refit)

    def _check_refit_for_multimetric(self, scores: Any) -> None:
        """Unlike its parent, this search can pick among several scorers without being told which."""

    def _scorers(self) -> dict[str, Any]:
        scoring = self.scoring
        if isinstance(scoring, SEVERAL) and not isinstance(scoring, dict):
            scoring = {name: name for name in (sorted(scoring) if isinstance(scoring, set) else scoring)}
        named = scoring if isinstance(scoring, dict) else {"score": scoring}
        require(named, "scoring", "at least one scorer", self.scoring)
        return {name: check_scoring(self.estimator, scorer) for name, scorer in named.items()}

    def _main_scorer(self) -> str:
        scorers = self._scorers()
        return self.refit if isinstance(self.refit, str) and self.refit in scorers else next(iter(scorers))

    def _rule(self) -> dict[str, Any]:
        """The arguments of `Study.pick`."""
        if isinstance(self.refit, dict):
            return self.refit
        return {} if self.refit == "knee" else {"objective": self._main_scorer()}

    def _cross_validation(self, X: Any, y: Any, params: dict[str, Any], seed: int) -> CrossValidation:
        routed = self._get_routed_params_for_fit(params)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(X, y, **routed.splitter.split))
        require(splits, "cv", "a splitter that gives at least one split", self.cv)
        return CrossValidation(
            self.estimator,
            SearchSpace(self.space, seed),
            Rows(X, y, routed.estimator.fit, routed.scorer.score),
            splits,
            check_scoring(self.estimator, self.scoring),
            list(self._scorers()),
            TIMES[self.time],
            self.return_train_score,
        )

    def _search(self, validation: CrossValidation, seed: int) -> Study:
        objectives = dict.fromkeys(validation.scorers, Objective("max"))
        objectives |= {name: Objective(log=True, cost=name == "fit_time") for name in validation.times}
        study = Study(validation.space.parameters, objectives, method=self.method, seed=seed)
        Rule(study.ledger.goals, **self._rule())  # so that a bad one is refused before the work
        workers = self._workers()
        try:
            run(
                study,
                validation,
                budget=self.budget,
                time_budget=self.time_budget,
                workers=Informed(workers, study, len(validation.splits)) if self.drop_folds else workers,
                trial_timeout=self.trial_timeout,
                trial_memory=self.trial_memory,
                callbacks=[_stop_on_failure] if self.error_score == "raise" else [],
                progress=self.verbose > 0,
            )
        except RunError:
            if study.front or not study.ledger.evaluations:  # it is not the estimator's doing
                raise
        if study.stop_reason == INTERRUPTED:  # or an outer cross-validation would just go on
            raise KeyboardInterrupt
        self._report_failures(study, validation)
        return study

    def _workers(self) -> Workers:
        if self.workers is not None:
            return as_workers(self.workers)
        limited = self.trial_timeout or self.trial_memory or self.time_budget
        jobs = joblib.effective_n_jobs(self.n_jobs)
        return as_workers(jobs) if limited or jobs > 1 else InDriver()

    def _report_failures(self, study: Study, validation: CrossValidation) -> None:
        bad = [trial for trial in study.trials if trial.state in (State.FAILED, State.TIMEOUT)]
        if not bad and study.front:
            return
        first = (
            f"; the first, with {validation.space.settings(bad[0].params)}: {bad[0].message}" if bad else ""
        )
        message = f"{len(bad)} of {study.ledger.evaluations} configurations gave no score{first}"
        raised = next((trial for trial in bad if trial.traceback), None)
        if self.error_score == "raise" and raised:  # once more in this process, for the exception itself
            validation(raised.params)
        if not study.front or (self.error_score == "raise" and study.ledger.states[State.FAILED]):
            raise InputError(message if bad else f"no configuration was scored: {study.stop_reason}")
        warnings.warn(message, FitFailedWarning, stacklevel=4)


def _stop_on_failure(study: Study, trial: Trial) -> None:
    if trial.state == State.FAILED:
        study.stop("a configuration has failed")
