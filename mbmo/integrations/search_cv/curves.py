"""Cross-validation of an ensemble that grows, which gives a result for each of several sizes."""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from sklearn.base import BaseEstimator

from mbmo.integrations.search_cv.folds import CrossValidation, FoldResult, measured
from mbmo.integrations.search_cv.iterations import Iterations, NoCurves, iterations_of, last_step
from mbmo.space import Params
from mbmo.tasks.cross_validation import Report, cross_validate
from mbmo.trials import Goals, State, Trial
from mbmo.workers.live.trial import LiveTrial


def with_curves(
    validation: CrossValidation, initial: list[Params], has_predicate: bool
) -> tuple[CrossValidation, list[Params]]:
    """The validation with learning curves, and the initial configurations without the ensemble's size.

    If learning curves are impossible, it warns and returns both unchanged.
    """
    rows = max(len(training) for training, _ in validation.splits)
    try:
        iterations = iterations_of(validation.estimator, validation.space, rows)
        if has_predicate:
            raise NoCurves(f"allowed may forbid some values of {iterations.name}")
    except NoCurves as reason:
        warnings.warn(f"the search goes without learning curves, since {reason}", stacklevel=4)
        return validation, initial
    size = validation.space.parameters[iterations.name]
    stated = [params[iterations.name] for params in initial if iterations.name in params]
    stated += [size.default] if size.has_default else []
    iterations = replace(iterations, steps=sorted({*iterations.steps, *(int(n) for n in stated if n >= 1)}))
    initial = [{name: v for name, v in params.items() if name != iterations.name} for params in initial]
    changes: dict[str, Any] = {"space": validation.space.without(iterations.name), "drops_folds": False}
    return GrowingValidation(**vars(validation) | changes, iterations=iterations), initial


@dataclass(frozen=True, kw_only=True)
class GrowingValidation(CrossValidation):
    """All folds grow side by side. Each step reports what a `CrossValidation` of that size returns."""

    iterations: Iterations

    @property
    def training(self) -> dict[str, Any]:
        return {"max_steps": self.iterations.steps[-1], "partial_results": True}

    def __call__(self, params: Params, trial: LiveTrial | None) -> None:
        steps = iter(self.iterations.steps)

        def summarise(done: Sequence[FoldResult]) -> Report:
            # A fit that has failed may have left its model half grown.
            return Report(
                next(steps), self._summary(done), time.perf_counter() - began, any(f.fit_error for f in done)
            )

        began = time.perf_counter()
        cross_validate(
            [self._fitted(params, number) for number in range(len(self.splits))], True, summarise, trial
        )

    def _fitted(self, params: Params, number: int) -> Iterator[FoldResult]:
        growth = _Growth(self.configured(params), self.iterations.name)
        for step in self.iterations.steps:
            fold = self._fold(growth.model, partial(growth.fit, step), number)
            fold.values["fit_time"] = growth.seconds or fold.values["fit_time"]
            yield fold

    def reports(self, trial: Trial) -> Iterator[Report]:
        for row in range(len(trial.curve or ())):
            assert trial.curve
            yield Report(
                trial.curve.steps[row],
                self.result(measured(trial.curve.report(row))),
                trial.curve.seconds[row],
            )

    def candidates(self, trial: Trial, goals: Goals) -> Iterator[Trial]:
        """A copy of the trial for each step. One that has failed has only the step that it failed at."""
        name, steps, curve = self.iterations.name, self.iterations.steps, trial.curve
        if not curve and trial.state == State.LOST:
            return
        if not curve or ("means" not in trial.extras and trial.state != State.LOST):
            step = steps[min(len(curve or []), len(steps) - 1)]
            yield replace(trial, params=trial.params | {name: step})
            return
        for row, step in enumerate(curve.steps):
            report = curve.report(row)
            fault = goals.fault(dict.fromkeys(goals.names, math.nan) | report)
            ending: dict[str, Any] = {"state": State.FAILED if fault else State.OK, "message": fault}
            yield replace(trial, params=trial.params | {name: step}, step=step, extras=report, **ending)


class _Growth:
    """One fold's model. A pipeline's transformers are fitted once, since a second fit might differ."""

    def __init__(self, model: Any, name: str) -> None:
        self.model, (self._prefix, self._ensemble) = model, last_step(model)
        self._size = name.removeprefix(self._prefix)
        self._ensemble.set_params(warm_start=True)
        self._fit_again: Callable[[], Any] | None = None
        self.seconds = 0.0  # that a fresh fit of this size would take

    def fit(self, size: int, *arguments: Any, **params: Any) -> None:
        with warnings.catch_warnings():
            # These are about adding no tree, and about other data in a later fit.
            warnings.filterwarnings("ignore", "Warm-start fitting without|class_weight presets")
            # Each fit first checks and bins the data and predicts them, which a fresh fit does at most once.
            # A fit that adds no iteration shows how long that takes.
            repeated = _seconds(self._fit_again) if self._fit_again else 0.0
            self._ensemble.set_params(**{self._size: size})
            fit = self._fit_again or partial(self._fit_first, *arguments, **params)
            self.seconds += max(_seconds(fit) - repeated, 0)

    def _fit_first(self, *arguments: Any, **params: Any) -> None:
        """Fit the model for the first time, and keep the call that fits its ensemble again.

        Only the pipeline knows which data and parameters its last step gets, so a stand-in records the call.
        """
        recorder = _Recorder(self._ensemble)
        if step := self._prefix.removesuffix("__"):
            self.model.set_params(**{step: recorder}).fit(*arguments, **params)
            self.model.set_params(**{step: self._ensemble})
        else:
            recorder.fit(*arguments, **params)
        self._fit_again = recorder.call_
        self._fit_again()


class _Recorder(BaseEstimator):
    def __init__(self, ensemble: Any) -> None:
        self.ensemble = ensemble

    def fit(self, *arguments: Any, **params: Any) -> Self:
        self.call_ = partial(self.ensemble.fit, *arguments, **params)
        return self

    def get_metadata_routing(self) -> Any:
        return self.ensemble.get_metadata_routing()


def _seconds(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
