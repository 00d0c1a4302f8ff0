"""The searched parameter that counts an ensemble's iterations, if training on gives what a fresh fit gives."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.pipeline import Pipeline

from mbmo.integrations.search_cv.distributions import SearchSpace
from mbmo.space import Categorical, Integer, Parameter

MAX_STEPS = 15  # sizes of the ensemble that are scored
MAX_ROWS_WITHOUT_STOPPING = 10_000  # on more rows, early_stopping="auto" is in effect

# Not their subclasses, which may fit in another way.
FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
HISTOGRAM_BOOSTING = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)


class NoCurves(Exception):
    """Learning curves are impossible, for the reason that the message gives."""


@dataclass(frozen=True)
class Iterations:
    name: str
    steps: list[int]  # some of its legal values, ascending


def last_step(estimator: Any) -> tuple[str, Any]:
    """The prefix of a pipeline's last estimator in parameter names, and that estimator."""
    if type(estimator) is not Pipeline:
        return "", estimator
    name, last = estimator.steps[-1]
    prefix, last = last_step(last)
    return f"{name}__{prefix}", last


def iterations_of(estimator: Any, space: SearchSpace, training_rows: int) -> Iterations:
    prefix, last = last_step(estimator)
    if type(last) not in (*FORESTS, *BOOSTING, *HISTOGRAM_BOOSTING):
        raise NoCurves(f"{type(last).__name__} is not one of scikit-learn's forests or gradient boosters")
    name = prefix + ("max_iter" if type(last) in HISTOGRAM_BOOSTING else "n_estimators")
    if name not in space.names:
        raise NoCurves(f"{name} is not searched")
    parameters = space.parameters
    if (
        name not in parameters
        or parameters[name].when
        or any(name in (p.when or {}) for p in parameters.values())
    ):
        raise NoCurves(f"{name} is part of a condition or of a list of dicts")
    if any(
        prefix.startswith(other.removesuffix("__steps") + "__") or other == "steps" for other in space.names
    ):
        raise NoCurves("the search replaces the pipeline's last step")

    def values(option: str) -> Sequence[Any]:
        """All values of an option that the estimator may get, or the upper end of its range."""
        given = parameters.get(prefix + option, Categorical([getattr(last, option, None)]))
        return given.choices if isinstance(given, Categorical) else [given.high]

    if any(isinstance(state, np.random.RandomState) for state in values("random_state")):
        raise NoCurves("random_state is a generator")
    is_large = training_rows > MAX_ROWS_WITHOUT_STOPPING
    if type(last) in HISTOGRAM_BOOSTING:
        if any(is_large if stops == "auto" else stops for stops in values("early_stopping")):
            raise NoCurves("early_stopping is in effect")
    else:
        for option in ("n_iter_no_change", "init", "oob_score"):
            if any(value not in (None, False) for value in values(option)):
                raise NoCurves(f"{option} is set")
    return Iterations(name, _steps(name, parameters[name]))


def _steps(name: str, parameter: Parameter) -> list[int]:
    """Evenly spaced on a log scale, from the first legal value to the last."""
    legal: Sequence[int] = []
    if isinstance(parameter, Integer):
        legal = range(int(parameter.low), int(parameter.high) + 1, int(parameter.step))
    elif isinstance(parameter, Categorical) and all(isinstance(n, Integral) for n in parameter.choices):
        legal = sorted(map(int, parameter.choices))
    legal = legal[bisect_left(legal, 1) :]
    if len(legal) < 2:
        raise NoCurves(f"{name} is not searched over several whole numbers")
    if len(legal) <= MAX_STEPS:
        return list(legal)
    targets = np.geomspace(legal[0], legal[-1], MAX_STEPS)[:-1].round()
    return sorted({legal[bisect_left(legal, target)] for target in targets} | {legal[-1]})
