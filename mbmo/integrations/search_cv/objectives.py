"""Which of a search's scorers are objectives. That may change while it runs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import median

from mbmo.errors import listing, require
from mbmo.integrations.search_cv.folds import MEASURED, CrossValidation
from mbmo.study import Results
from mbmo.trials import Bounds, Goals, Objective, State, Trial

MAX_SCORERS = 18  # as objectives, beside the two times
TIMES = ("fit_time", "score_time")
RESERVED = ("number", "state", "finished", "message", *TIMES, *MEASURED)


def objective_name(scorer: str) -> str:
    is_taken = scorer in RESERVED or scorer.startswith(("param_", "mean_test_", "mean_train_"))
    return f"test_{scorer}" if is_taken else scorer


def _scores(trial: Trial) -> dict[str, float]:
    means = trial.extras.get("means", {})
    return {key.removeprefix("test_"): mean for key, mean in means.items() if key.startswith("test_")}


@dataclass
class Scorers:
    names: list[str]  # a function that returns a dict shows its own only with its first result
    main: str | None  # the scorer that the best is picked by, if there is one
    are_all_needed: bool
    constraints: Mapping[str, Bounds]  # by the name of a scorer or a time
    undefined: set[str] = field(default_factory=set)  # those that are no longer objectives
    _are_named: bool = False

    def check_constraints(self) -> None:
        known = [*self.names, *TIMES]
        for name in self.constraints:
            require(name in known, "the name of a constraint", f"one of {listing(known)}", name)

    def applied_to(self, validation: CrossValidation) -> CrossValidation:
        """A copy of the validation that returns the current objectives and the constrained values."""
        scorers = [name for name in self.names if name not in self.undefined]
        scorers = sorted(scorers, key=lambda name: len(scorers) > MAX_SCORERS and name != self.main)
        objectives = {objective_name(name): f"test_{name}" for name in scorers[:MAX_SCORERS]}
        objectives |= {name: name for name in validation.times}
        return replace(validation, objectives=objectives, constrained=list(self._bounds))

    def goals(self, validation: CrossValidation) -> Goals:
        objectives = dict.fromkeys(self.applied_to(validation).objectives, Objective("max"))
        objectives |= {name: Objective(log=True, cost=name == "fit_time") for name in validation.times}
        return Goals(objectives, self.study_constraints)

    @property
    def study_constraints(self) -> dict[str, Bounds]:
        """The constraints on columns of `cv_results_`, since a study's objective cannot be its constraint too."""
        return {f"mean_{key}": bounds for key, bounds in self._bounds.items()}

    @property
    def _bounds(self) -> dict[str, Bounds]:
        return {name if name in TIMES else f"test_{name}": pair for name, pair in self.constraints.items()}

    def resume(self, stored: Results) -> None:
        """Take up what an earlier run had found out."""
        self._learn_names(_scores(stored.results[0]))
        others = {name for name in self.names if objective_name(name) not in stored.goals.objectives}
        if 0 < len(self.names) - len(others) < MAX_SCORERS and not self.are_all_needed:
            self.undefined = others

    def review(self, study: Results, trial: Trial) -> None:
        self._learn_names(scores := _scores(trial))
        if trial.state != State.OK and not self.are_all_needed:
            self._give_up_undefined(study, scores)

    def _learn_names(self, scores: dict[str, float]) -> None:
        if scores and not self._are_named:
            self.names, self._are_named = list(scores) if self.names == ["score"] else self.names, True
            self.check_constraints()

    def _give_up_undefined(self, study: Results, scores: dict[str, float]) -> None:
        """Drop the scorers that gave no finite score for a good configuration from the objectives.

        The search avoids failures, and must not avoid good configurations for the sake of a lesser scorer.
        """
        defined = [
            s for s in self.names if s not in self.undefined and math.isfinite(scores.get(s, math.nan))
        ]
        main = self.main if self.main in self.names else next(iter(defined), None)
        if main in defined:
            others = [t.extras["means"].get(f"test_{main}", -math.inf) for t in study.trials if t.values]
            if not others or scores[main] >= median(others):
                self.undefined = set(self.names) - set(defined)
