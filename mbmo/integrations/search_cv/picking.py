"""Which row of `cv_results_` is the best, by `ParetoSearchCV`'s `refit`."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from mbmo.errors import RunError, require
from mbmo.integrations.search_cv.objectives import objective_name
from mbmo.study import Study
from mbmo.trials import Trial

REFITS = "a boolean, 'knee', a scorer's name, the arguments of Study.pick or a function"


def rows_of(entries: list[Trial], trials: list[Trial]) -> list[int]:
    """The places among `trials` of some entries of the front."""
    rows = {(trial.number, trial.step): row for row, trial in enumerate(trials)}
    return [rows[entry.number, entry.step] for entry in entries]


@dataclass(frozen=True)
class Refit:
    given: Any

    def __post_init__(self) -> None:
        given = self.given
        if isinstance(given, dict):
            legal = bool(given) and given.keys() <= {"objective", "within", "limits"}
        else:
            legal = callable(given) or isinstance(given, str) or given in (True, False)
        require(legal, "refit", REFITS, given)

    def require_among(self, scorers: list[str]) -> None:
        if isinstance(self.given, str):
            require(self.given in ("knee", *scorers), "refit", REFITS, self.given)

    @property
    def rule(self) -> dict[str, Any] | None:
        """The arguments of `Study.pick`, if the pick weighs several objectives."""
        return self.given if isinstance(self.given, dict) else {} if self.given == "knee" else None

    def main_of(self, scorers: list[str]) -> str:
        return self.given if isinstance(self.given, str) and self.given in scorers else scorers[0]

    def best_index(self, study: Study, trials: list[Trial], results: dict[str, Any], scorer: str) -> int:
        """The index of the best row of `results`. `trials` has a trial for each row."""
        if callable(self.given):
            index = self.given(results)
            legal = isinstance(index, Integral) and 0 <= int(index) < len(trials)
            require(legal, "what refit returns", "the index of a row of cv_results_", index)
            return int(index)
        eligible = (results["n_folds"] > 0) & (results["state"] != "stopped")
        for column, (low, high) in study.goals.constraints.items():
            eligible &= (low <= results[column]) & (results[column] <= high)
        if study.goals.constraints and not eligible.any():
            raise RunError(
                f"none of {len(trials)} configurations meets the constraints; cv_results_ has them all"
            )
        if self.rule is not None:
            return rows_of([study.pick(**self.rule)], trials)[0]
        # Among equal scores, the front has the quickest.
        front, name = study.front, objective_name(scorer)
        picked = rows_of([study.pick(name)], trials) if front and name in front[0].values else []
        return int(
            min(picked + np.flatnonzero(eligible).tolist(), key=results[f"rank_test_{scorer}"].__getitem__)
        )
