"""How an ensemble stands in a study's record."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from mbmo.space import Params
from mbmo.study.picking import front_of
from mbmo.trials import Goals, Trial

ENSEMBLE = "ensemble"  # the solver in an ensemble's parameters
MEMBERS = "members"  # the extra of an ensemble that has the fields of each `Member`


class Member(NamedTuple):
    weight: float
    sharpness: float | None  # the factor that makes logits of an SVM's margins
    # The other fields are those of the member's trial.
    number: int
    step: int | None
    params: Params
    values: dict[str, float]
    extras: dict[str, Any]

    @property
    def trial(self) -> Trial:
        return Trial(self.number, self.params, values=self.values, extras=self.extras, step=self.step)


def is_ensemble(trial: Trial) -> bool:
    return bool(trial.params["solver"] == ENSEMBLE)


def members_of(trial: Trial) -> list[Member]:
    """An ensemble's members, the heaviest first. A single model has none."""
    return [Member(**fields) for fields in trial.extras.get(MEMBERS, ())]


def solvers_of(trial: Trial) -> Counter[str]:
    """The solvers that a single model or an ensemble needs, each with its number of models."""
    return Counter(each.params["solver"] for each in [m.trial for m in members_of(trial)] or [trial])


def single_front(results: Iterable[Trial], goals: Goals) -> list[Trial]:
    """The front as it would be without ensembles."""
    return front_of([trial for trial in results if not is_ensemble(trial)], goals, {})
