"""What the registry in `learners` says of a learner, its family and its parameters."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from mbmo.space import Parameter, Params
from mbmo_solvers.extras import has_extra

USUAL_ROWS = 10_000  # the number of rows that the settings' usual values are for


@dataclass(frozen=True)
class Setting:
    """A parameter, and what the search believes of it at first. Learners that share one share what is learned."""

    parameter: Parameter
    usual: Any  # on `USUAL_ROWS` rows, and for γ in units of one over the features' total variance
    time_power: float = 0.0  # a fit's time grows about with this power of the value
    fidelity: float = 0.0  # a factor f on the value gains about as much as f to this power on the rows
    importance: float = 1.0  # how often it is changed, relative to others
    drift: float = 0.0  # the best value grows about with this power of the rows
    needs: Literal["regression", "categories"] | None = None  # a task without this leaves it out


@dataclass(frozen=True)
class Family:
    """Learners that are alike enough for one surrogate model."""

    name: str
    promise: float  # how often its learners are the most accurate, relative to others
    tunability: float  # how much tuning tends to gain over the usual values, likewise
    first_share: float  # of the time budget, that each of its first trials may take
    starts: Sequence[Params] = ({},)  # the first trials, as changes to the usual values
    is_trees: bool = False


@dataclass(frozen=True)
class Learner:
    """What the search knows of a learner. Its estimators are named as "module:class", to load only when needed."""

    name: str
    family: Family
    settings: Sequence[str]
    classifier: str
    regressor: str | None = None
    probabilities: bool = True  # or else it has `class_margins`, and calibration takes five more fits
    weights: bool = True
    time_power: float = 1.0  # a fit's time grows about with this power of the rows
    pair_seconds: float = 0.0  # the least time of a fit, for each pair of classes
    steps: Literal["trees", "epochs"] | None = None  # if it grows in stages, each of which is a result
    can_pause: bool = False
    fixed: Params = field(default_factory=dict)  # settings that the search does not vary
    arguments: Callable[[Params], Params] = field(default=dict)  # the estimator's, from the settings
    regressor_arguments: Callable[[Params], Params] | None = None  # if they are not the same
    is_svm: bool = False
    extra: str | None = None  # the optional dependency that it needs

    @property
    def is_installed(self) -> bool:
        return self.extra is None or has_extra(self.extra)

    def arguments_for(self, settings: Params, is_regression: bool) -> Params:
        return ((is_regression and self.regressor_arguments) or self.arguments)(settings)

    def estimator(self, is_regression: bool) -> Any:
        return pkgutil.resolve_name(str(self.regressor if is_regression else self.classifier))
