"""The study behind a `ParetoSearchCV`.

A study has fixed objectives, needs a number for each, and gives up if its first trials all fail. scikit-learn's
searches do none of that. So the search moves its trials to a new study, and goes on, whenever that is in the way.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mbmo.errors import RunError
from mbmo.integrations.search_cv.curves import GrowingValidation
from mbmo.integrations.search_cv.folds import CrossValidation, measured
from mbmo.integrations.search_cv.objectives import Scorers
from mbmo.integrations.search_cv.storage import Storage
from mbmo.search.horizon import DEFAULT_BUDGET
from mbmo.study import Study
from mbmo.trials import Outcome, State, Trial
from mbmo.tuning import INTERRUPTED, run
from mbmo.tuning.plan import Callback
from mbmo.workers import Workers

BLIND_TRIALS = 20  # trials that are started in one go while none has had a result


def has_raised(trial: Trial) -> bool:
    return trial.state == State.FAILED and "means" not in trial.extras


def _ended(study: Study) -> list[Trial]:
    return [trial for trial in study.trials if trial.state != State.LOST]


@dataclass
class Search:
    validation: CrossValidation
    scorers: Scorers
    study_options: dict[str, Any]
    workers: Workers
    storage: Storage | None
    callbacks: Sequence[Callback]
    _is_stopped: bool = False  # by one of the callbacks

    def run(self, budget: int | None, time_budget: float | None, **options: Any) -> Study:
        if self.storage and self.storage.results:
            self.scorers.resume(self.storage.results)
        study, seconds = self._opened(self.storage.path if self.storage else None), time_budget
        began, trials = time.monotonic() - study.clock, _ended(study)
        while True:
            earlier, share = [], budget
            if trials and not study.has_result:
                left = min((budget or DEFAULT_BUDGET) - len(trials), BLIND_TRIALS)
                untried = self._filled(None, trials).ask(left) if left > 0 else []
                if not untried:
                    return study
                study, earlier, share = self._study_of_only(untried), trials, len(untried)
            known = len(trials)
            error = self._run(study, budget=share, time_budget=seconds, **options)
            trials = earlier + _ended(study)
            seconds = time_budget and time_budget - (time.monotonic() - began)
            out_of_time = seconds is not None and seconds <= 0
            if error and len(trials) == known and not (trials and out_of_time):  # not the estimator's doing
                raise error
            if not (error or earlier or self._is_outdated(study)) or self._must_raise(trials[known:]):
                return study
            study = self._moved(trials)
            is_spent = len(trials) >= (budget or (math.inf if time_budget else DEFAULT_BUDGET))
            if out_of_time or is_spent or self._is_stopped:
                return study

    def _opened(self, path: Path | None, space: Any = None, **changes: Any) -> Study:
        """A study with the current objectives."""
        validation = self.scorers.applied_to(self.validation)
        space, objectives = space or validation.space.parameters, self.scorers.goals(validation).objectives
        options: dict[str, Any] = (
            self.study_options | changes | {"constraints": self.scorers.study_constraints}
        )
        options |= {"storage": path, "fingerprint": self.storage and self.storage.fingerprint}
        return Study(space, objectives, **validation.training, **options)

    def _study_of_only(self, untried: list[Trial]) -> Study:
        space = {name: p.without_default() for name, p in self.validation.space.parameters.items()}
        study = self._opened(None, space, initial=None)
        for trial in untried:
            study.enqueue(trial.params)
        return study

    def _moved(self, trials: list[Trial]) -> Study:
        if not self.storage:
            return self._filled(None, trials)
        with self.storage.replacing() as draft:
            self._filled(draft, trials)
        return self._opened(self.storage.path)

    def _filled(self, path: Path | None, trials: list[Trial]) -> Study:
        study, validation = self._opened(path), self.scorers.applied_to(self.validation)
        for trial in trials:
            names = ("message", "traceback", "time_limit", "cost_at_least", "host", "worker", "duration")
            outcome = Outcome(trial.state, **{name: getattr(trial, name) for name in names})
            if "means" in trial.extras:
                state = State.STOPPED if trial.state == State.STOPPED else State.OK
                returned = (
                    None
                    if isinstance(validation, GrowingValidation)
                    else validation.result(measured(trial.extras))
                )
                outcome = replace(outcome, state=state, returned=returned, message="")
            moved = study.adopt(trial)
            for report in validation.reports(trial):
                study.report(moved, report.step, report.values, report.seconds)
            study.record(moved, outcome)
        return study

    def _run(self, study: Study, **options: Any) -> RunError | None:
        validation = self.scorers.applied_to(self.validation)
        try:
            run(study, validation, workers=self.workers, callbacks=[self._review], **options)
        except RunError as error:
            return error
        if study.stop_reason == INTERRUPTED:  # or an outer cross-validation would just go on
            raise KeyboardInterrupt
        return None

    def _review(self, study: Study, trial: Trial) -> None:
        reason = study.stop_reason
        for callback in self.callbacks:
            callback(study, trial)
        self._is_stopped |= study.stop_reason != reason
        if self._must_raise([trial]):
            study.stop("a configuration has failed")
        self.scorers.review(study, trial)
        if self._is_outdated(study):
            study.stop("the objectives have changed")

    def _is_outdated(self, study: Study) -> bool:
        return study.goals.objectives.keys() != self.scorers.applied_to(self.validation).objectives.keys()

    def _must_raise(self, trials: list[Trial]) -> bool:
        return self.validation.error_score == "raise" and any(map(has_raised, trials))
