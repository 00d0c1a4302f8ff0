"""The options of `ParetoSearchCV`: stored, cloned and checked as scikit-learn expects."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.model_selection import RandomizedSearchCV

from mbmo.errors import listing, require
from mbmo.integrations.search_cv.picking import Refit
from mbmo.tuning import Plan
from mbmo.workers import InDriver, Workers, as_workers

SEVERAL = (list, tuple, set, dict)  # the types of a `scoring` with several scorers
TIMES = {"fit": ["fit_time"], "predict": ["score_time"], "both": ["fit_time", "score_time"], None: []}
SHARED = ("workers", "callbacks", "warm_start")  # options that clones share instead of copying


class SearchOptions(RandomizedSearchCV):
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
        learning_curves: bool = False,
        method: Any = "ehvi",
        constraints: Any = None,
        initial: Any = None,
        allowed: Any = None,
        warm_start: Any = None,
        storage: Any = None,
        callbacks: Any = None,
        n_jobs: int | None = None,
        workers: Any = None,
        trial_timeout: float | None = None,
        trial_memory: float | None = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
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
        self.learning_curves = learning_curves
        self.method = method
        self.constraints = constraints
        self.initial = initial
        self.allowed = allowed
        self.warm_start = warm_start
        self.storage = storage
        self.callbacks = callbacks
        self.n_jobs = n_jobs
        self.workers = workers
        self.trial_timeout = trial_timeout
        self.trial_memory = trial_memory
        self.verbose = verbose
        self.pre_dispatch = pre_dispatch
        self.random_state = random_state
        self.error_score = error_score
        self.return_train_score = return_train_score

    def __getstate__(self) -> dict[str, Any]:
        """A dask client cannot be pickled, so its scheduler's address stands for it."""
        address = getattr(getattr(self.workers, "scheduler", None), "address", None)
        return dict(super().__getstate__()) | ({"workers": address} if address else {})

    def __sklearn_clone__(self) -> Self:
        options = self.get_params(deep=False)
        shared = {name: options.pop(name) for name in SHARED}
        return type(self)(**clone(options, safe=False), **shared)

    def _check_options(self) -> None:
        require(self.time in list(TIMES), "time", f"one of {listing(TIMES)}", self.time)
        require(self.learning_curves in (True, False), "learning_curves", "a boolean", self.learning_curves)
        legal = self.error_score == "raise" or isinstance(self.error_score, Real)
        require(legal, "error_score", "a number or 'raise'", self.error_score)
        example = "a dict such as {'fit_time': (None, 10)}"
        require(isinstance(self.constraints, Mapping | None), "constraints", example, self.constraints)
        require(self.allowed is None or callable(self.allowed), "allowed", "a function", self.allowed)
        Plan(callbacks=self.callbacks or ())
        self._check_refit(list(self._scorers()))

    def _check_refit(self, scorers: list[str]) -> None:
        """Check `refit` against the scorers' names. With one unnamed scorer, any name stands for it."""
        refit = Refit(self.refit)
        if isinstance(self.scoring, SEVERAL) or scorers != ["score"]:
            refit.require_among(scorers)

    def _check_refit_for_multimetric(self, scores: Any) -> None:
        """Unlike its parent, this search can pick among several scorers without being told which."""

    def _scorers(self) -> dict[str, Any]:
        scoring = self.scoring
        if isinstance(scoring, SEVERAL) and not isinstance(scoring, dict):
            scoring = {name: name for name in (sorted(scoring) if isinstance(scoring, set) else scoring)}
        named = scoring if isinstance(scoring, dict) else {"score": scoring}
        require(named, "scoring", "at least one scorer", self.scoring)
        return {name: check_scoring(self.estimator, scorer) for name, scorer in named.items()}

    def _earlier(self) -> list[Any]:
        """The warm starts as a list. A fitted search stands for its study, and scikit-learn's False for none."""
        given = [] if self.warm_start is None or self.warm_start is False else self.warm_start
        return [
            getattr(each, "study_", each) for each in (given if isinstance(given, list | tuple) else [given])
        ]

    def _workers(self) -> Workers:
        if self.workers is not None:
            return as_workers(self.workers)
        limited = self.trial_timeout or self.trial_memory or self.time_budget
        jobs = int(joblib.effective_n_jobs(self.n_jobs))
        return as_workers(jobs) if limited or jobs > 1 else InDriver()
