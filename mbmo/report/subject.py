"""The studies that a report is about."""

from collections.abc import Callable, Mapping
from functools import cached_property
from operator import attrgetter
from typing import Any

from mbmo.errors import InputError, require
from mbmo.study import Results
from mbmo.study.effects import Effects
from mbmo.study.picking import estimate_of
from mbmo.trials import Trial

MAX_STUDIES = 20

Studies = Results | Mapping[str, Results]


def configuration(trial: Trial) -> str:
    return repr(trial.params)


class Subject(Results):
    """A study as it stands. It finds the front only once, which takes a second among a million reports.

    `command` gives the text to copy for a trial, if there is any. `trivial` has the values of a trivial model.
    `extras` gives a trial's extras, including its test scores. `origin` has a table's schema and split.
    """

    def __init__(
        self,
        results: Results,
        name: str,
        command: Callable[[Trial], str] = configuration,
        trivial: Mapping[str, float] | None = None,
        extras: Callable[[Trial], Mapping[str, Any]] = attrgetter("extras"),
        origin: Mapping[str, Any] | None = None,
    ) -> None:
        vars(self).update(vars(results))
        self.name, self.command, self.trivial, self.extras = name, command, trivial or {}, extras
        self.origin, self._seconds = origin or {}, results.clock

    @property
    def clock(self) -> float:
        return self._seconds

    @cached_property
    def results(self) -> list[Trial]:
        return super().results

    @cached_property
    def front(self) -> list[Trial]:
        return super().front

    def estimate(self, trial: Trial) -> dict[str, float]:
        return estimate_of(trial, self._estimates)

    def effects(self, trial: Trial | None = None) -> Effects | None:
        return super().effects(trial) if trial else self._effects

    @cached_property
    def _effects(self) -> Effects | None:
        return super().effects()

    def members(self, trial: Trial) -> list[dict[str, Any]]:
        """The members of an ensemble of `mbmo tune`, which is the only kind of voided trial that has a result."""
        return list(trial.extras.get("members", ())) if trial.values and trial.number in self.voided else []

    def is_trivial(self, trial: Trial) -> bool:
        """Whether the trial has a result that beats the trivial model by no more than its standard error."""
        name = self.goals.main
        if name not in self.trivial or name not in trial.values:
            return False
        lead = self.goals.objectives[name].sign * (self.trivial[name] - trial.values[name])
        return lead <= (trial.standard_error(name) or 0)

    @cached_property
    def _estimates(self) -> dict[int, dict[str, float]]:
        return self._denoised.by_number()


def subjects_of(studies: Studies, command: Callable[[Trial], str] = configuration) -> list[Subject]:
    named = studies if isinstance(studies, Mapping) else {"study": studies}
    legal = all(isinstance(study, Results) for study in named.values())
    require(legal, "what is reported on", "a study, or a dict of studies by name", studies)
    return [Subject(study, str(name), command) for name, study in named.items()]


def check_comparable(subjects: list[Subject]) -> None:
    require(1 <= len(subjects) <= MAX_STUDIES, "the number of studies", f"1 to {MAX_STUDIES}", len(subjects))
    first, *others = ({name: o.direction for name, o in s.goals.objectives.items()} for s in subjects)
    for subject, objectives in zip(subjects[1:], others, strict=True):
        if objectives != first:
            raise InputError(
                f"studies in one report need the same objectives, but {subjects[0].name!r} has {first} "
                f"and {subject.name!r} has {objectives}"
            )
