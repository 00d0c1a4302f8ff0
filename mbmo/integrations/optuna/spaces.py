"""The space that Optuna's trials reveal, since an objective defines its own as it runs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from mbmo.space import Categorical, Integer, Parameter, Params, Real


@dataclass
class ObservedSpace:
    distributions: dict[str, BaseDistribution] = field(default_factory=dict)  # the latest of each parameter
    conditions: dict[str, dict[str, list[Any]]] = field(default_factory=dict)  # each one's `when`
    edited: set[str] = field(default_factory=set)  # whose range was changed between runs
    dependent: set[str] = field(default_factory=set)  # whose range changes from trial to trial
    unexplained: set[str] = field(default_factory=set)  # absent from some trials, for no reason that shows

    def within(self, distributions: dict[str, BaseDistribution]) -> "ObservedSpace":
        conditions = {
            name: when for name, when in self.conditions.items() if when.keys() <= distributions.keys()
        }
        return replace(self, distributions=distributions, conditions=conditions)

    def parameters(self) -> dict[str, Parameter]:
        """The space as mbmo's parameters.

        One whose range changes from trial to trial stands for its position within the range, from 0 to 1.
        """
        return {
            name: Real(0, 1, when=self.conditions.get(name))
            if name in self.dependent
            else parameter_of(distribution, self.conditions.get(name))
            for name, distribution in self.distributions.items()
        }


def observed_space(trials: Sequence[FrozenTrial]) -> ObservedSpace:
    ranges = defaultdict(list)
    for trial in trials:
        for name, distribution in trial.distributions.items():
            ranges[name].append(distribution)
    # One that was pruned may not have come to all its parameters.
    complete = [trial.params for trial in trials if trial.state == TrialState.COMPLETE]
    space, parents = ObservedSpace(), dict[str, BaseDistribution]()
    for name, seen in ranges.items():  # a parent is suggested before its children
        space.distributions[name] = seen[-1]
        runs = [(distribution, len(list(run))) for distribution, run in groupby(seen)]
        if len(runs) > 1:
            lasting = all(length > 1 for _, length in runs[:-1]) and len(dict(runs)) == len(runs)
            (space.edited if lasting else space.dependent).add(name)
        if lacking := [params for params in complete if name not in params]:
            if when := _condition(parents, [t.params for t in trials if name in t.params], lacking):
                space.conditions[name] = when
            else:
                space.unexplained.add(name)
        if len(runs) == 1 and name not in space.unexplained:
            parents[name] = seen[-1]
    return space


def parameter_of(distribution: BaseDistribution, when: Mapping[str, Any] | None = None) -> Parameter:
    if isinstance(distribution, CategoricalDistribution):
        return Categorical(
            list({repr(choice): choice for choice in distribution.choices}.values()), when=when
        )
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    if distribution.single():
        return Categorical([distribution.low], when=when)
    if isinstance(distribution, IntDistribution):
        return Integer(
            distribution.low, distribution.high, log=distribution.log, step=distribution.step, when=when
        )
    return Real(distribution.low, distribution.high, log=distribution.log, step=distribution.step, when=when)


def storable(value: Any, distribution: BaseDistribution) -> Any:
    """A value that Optuna can store exactly.

    It stores integers as floats, so beyond 2⁵³ it would record another value than the objective got.
    """
    if not isinstance(distribution, IntDistribution):
        return value
    nearest = float(value)
    candidates = nearest, math.nextafter(nearest, -math.inf), math.nextafter(nearest, math.inf)
    return next((int(each) for each in candidates if distribution.low <= each <= distribution.high), value)


def _condition(
    parents: Mapping[str, BaseDistribution], having: Iterable[Params], lacking: list[Params]
) -> dict[str, list[Any]] | None:
    """A `when` that tells the trials `having` a parameter from those `lacking` it, or None if there is none.

    It names one discrete parent: a categorical one if possible, and then the one that needs the fewest values.
    """
    found = []
    for parent, distribution in parents.items():
        if not isinstance(distribution, FloatDistribution) and all(parent in params for params in having):
            values = {repr(params[parent]): params[parent] for params in having}
            if not any(parent in params and repr(params[parent]) in values for params in lacking):
                found.append(
                    (not isinstance(distribution, CategoricalDistribution), len(values), parent, values)
                )
    return {min(found)[2]: list(min(found)[3].values())} if found else None
