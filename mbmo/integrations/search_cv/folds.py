"""Cross-validation as an objective."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, ClassVar

import sklearn
from sklearn.base import clone
from sklearn.utils import get_tags

from mbmo.arrays import Indices
from mbmo.errors import require
from mbmo.integrations.search_cv.distributions import SearchSpace
from mbmo.integrations.search_cv.rows import Rows
from mbmo.space import Params
from mbmo.tasks.cross_validation import Report, cross_validate
from mbmo.trials import Goals, State, Trial
from mbmo.workers import timed
from mbmo.workers.live.trial import LiveTrial

MEASURED = ("folds", "means", "error")

Folds = dict[str, list[float]]  # a value for each fold, under scikit-learn's names


def measured(result: dict[str, Any]) -> dict[str, Any]:
    return {key: result[key] for key in MEASURED if key in result}


@dataclass
class FoldResult:
    values: dict[str, float] = field(default_factory=dict)  # without the scores that could not be had
    fit_error: Exception | None = None
    error: str = ""  # the first error's type and message


@dataclass(frozen=True)
class CrossValidation:
    """The objective. It returns "folds", their "means", the first "error" if there was one, and the objectives."""

    estimator: Any
    space: SearchSpace
    rows: Rows
    splits: list[tuple[Indices, Indices]]
    scorer: Callable[..., Any]  # gives a number, or a dict of them
    times: Sequence[str]  # "fit_time" and "score_time", as far as they are objectives
    score_training: bool
    error_score: float | str
    drops_folds: bool  # whether the study may stop a trial between folds
    objectives: Mapping[str, str] = field(default_factory=dict)  # for each, its key among the means
    constrained: Sequence[str] = ()  # keys among the means
    configuration: dict[str, Any] = field(default_factory=sklearn.get_config)

    waits_for_verdicts: ClassVar[bool] = True  # or chance would decide how many folds a row has

    def __call__(self, params: Params, trial: LiveTrial | None) -> dict[str, Any] | None:
        """Cross-validate a configuration. The step of a report counts folds, and its values are their means."""

        def summarise(done: Sequence[FoldResult]) -> Report | None:
            is_judged = self.max_steps and not any(fold.error for fold in done)
            return Report(len(done), self._judged(self._summary(done))) if is_judged else None

        folds = [self._fitted(params, number) for number in range(len(self.splits))]
        return self._summary(cross_validate(folds, False, summarise, trial)[0])

    @property
    def score_of_failure(self) -> float:
        return math.nan if self.error_score == "raise" else float(self.error_score)

    @property
    def training(self) -> dict[str, Any]:
        """The study's options for reports. The mean of only some folds does not count as a result."""
        return {"max_steps": self.max_steps, "partial_results": False} if self.max_steps else {}

    @property
    def max_steps(self) -> int | None:
        return len(self.splits) if self.drops_folds and len(self.splits) > 1 else None

    def candidates(self, trial: Trial, goals: Goals) -> Iterator[Trial]:
        """A trial's rows of `cv_results_`. A trial that the end of the run has cut off has none."""
        if trial.time_limit:
            yield replace(trial, state=State.TIMEOUT)
        elif trial.state != State.LOST and (trial.state != State.STOPPED or "means" in trial.extras):
            yield trial

    def reports(self, trial: Trial) -> Iterator[Report]:
        """The reports that a trial would have made with the current objectives."""
        folds, curve = trial.extras.get("folds", {}), trial.curve
        for step, seconds in zip(curve.steps, curve.seconds, strict=True) if curve and folds else ():
            means = {key: sum(values[:step]) / step for key, values in folds.items()}
            yield Report(step, self._judged(self.result({"means": means})), seconds)

    def result(self, known: dict[str, Any]) -> dict[str, Any]:
        """The measurements with the objectives added.

        Each mean is there under its column's name too, so that a resumed search can constrain any.
        """
        means = known["means"]
        keys = {f"mean_{key}": key for key in [*means, *self.constrained]} | dict(self.objectives)
        return known | {name: means.get(key, self.score_of_failure) for name, key in keys.items()}

    def configured(self, params: Params) -> Any:
        return clone(self.estimator).set_params(**clone(self.space.settings(params), safe=False))

    def _judged(self, result: dict[str, Any]) -> dict[str, float]:
        return {
            name: result[name] for name in [*self.objectives, *(f"mean_{key}" for key in self.constrained)]
        }

    def _fitted(self, params: Params, number: int) -> Iterator[FoldResult]:
        model = self.configured(params)
        yield self._fold(model, model.fit, number)

    def _by_key(self, done: Sequence[FoldResult]) -> Folds:
        keys = dict.fromkeys(key for fold in done for key in fold.values)
        return {key: [fold.values.get(key, self.score_of_failure) for fold in done] for key in keys}

    def _summary(self, done: Sequence[FoldResult]) -> dict[str, Any]:
        if done[0].fit_error and all(fold.fit_error for fold in done):
            raise done[0].fit_error
        folds = self._by_key(done)
        means = {key: sum(values) / len(values) for key, values in folds.items()}
        error = next(({"error": fold.error} for fold in done if fold.error), {})
        return self.result({"folds": folds, "means": means, **error})

    def _fold(self, model: Any, fit: Callable[..., Any], number: int) -> FoldResult:
        with sklearn.config_context(**self.configuration):
            return self._measured(model, fit, number)

    def _measured(self, model: Any, fit: Callable[..., Any], number: int) -> FoldResult:
        fold = FoldResult()
        columns = self.splits[number][0] if get_tags(model).input_tags.pairwise else None
        training, test = (self.rows.take(rows, columns) for rows in self.splits[number])
        began = time.perf_counter()
        try:
            # The cost is the time of one fold, so a timeout may count only one towards it.
            with nullcontext() if number else timed():
                fit(*training.arguments, **training.fit_params)
        except Exception as error:
            fold.fit_error, fold.error = error, self._tolerated(error)
        fitted = time.perf_counter()
        if not fold.fit_error:
            self._score(fold, model, test, "test")
        fold.values |= {"fit_time": fitted - began, "score_time": time.perf_counter() - fitted}
        if self.score_training and not fold.fit_error:
            self._score(fold, model, training, "train")
        return fold

    def _score(self, fold: FoldResult, model: Any, rows: Rows, part: str) -> None:
        try:
            scores = self.scorer(model, *rows.arguments, **rows.score_params)
        except Exception as error:
            fold.error = self._tolerated(error)
            return
        for name, score in (scores if isinstance(scores, dict) else {"score": scores}).items():
            if isinstance(score, str) and score.startswith("Traceback"):  # of one among several scorers
                fold.error = fold.error or f"{name}: {score.splitlines()[-1]}"
                continue
            score = score.item() if hasattr(score, "item") and math.prod(score.shape) == 1 else score
            require(isinstance(score, Real), "what a scorer returns", "a number, or a dict of them", score)
            fold.values[f"{part}_{name}"] = float(score)

    def _tolerated(self, error: Exception) -> str:
        if self.error_score == "raise":
            raise error
        return f"{type(error).__name__}: {error}"
