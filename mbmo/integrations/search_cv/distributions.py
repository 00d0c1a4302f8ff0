"""scikit-learn's `param_distributions` as a space."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from mbmo.errors import InputError, listing, require
from mbmo.space import Categorical, Integer, Parameter, Params, Real, as_parameter

# A distribution never draws its bounds, which may be illegal, as C = 0 is. The search likes bounds.
QUANTILES = np.arange(1, 1000) / 1000
DRAWS = 200  # from a distribution that can only be sampled


class SearchSpace:
    """A user's space, as the `parameters` that a study searches.

    They have the estimator's names and values, with two exceptions. A list of dicts adds a parameter that says
    which dict is used. A name whose values differ between the dicts gets each dict's number as a prefix.
    """

    def __init__(self, given: Mapping[str, Any] | Sequence[Mapping[str, Any]], seed: int) -> None:
        dicts = [given] if isinstance(given, Mapping) else given
        legal = isinstance(dicts, Sequence) and dicts and all(isinstance(each, Mapping) for each in dicts)
        require(
            legal, "space", "a dict of parameters, lists or distributions, or a list of such dicts", given
        )
        branches = [{name: _parameter(name, values, seed) for name, values in d.items()} for d in dicts]
        self.names = list(dict.fromkeys(name for branch in branches for name in branch))
        self.parameters: dict[str, Parameter] = branches[0]
        self.estimator_names = {name: name for name in self.names}  # by the study's names
        self._keys = [dict(self.estimator_names)]  # for each dict: the study's names, by the estimator's
        self._which = ""  # the parameter that says which dict
        if len(branches) > 1 or not branches[0]:
            self._unite(branches)

    def settings(self, params: Params) -> dict[str, Any]:
        return {name: params[key] for key, name in self.estimator_names.items() if key in params}

    def judged_by(self, allowed: Callable[[dict[str, Any]], object], params: Params) -> object:
        return allowed(self.settings(params))

    def params_for(self, settings: Mapping[str, Any], usual: Params) -> Params:
        """Some settings in the study's names, for the first dict that takes them, with `usual` values added."""
        for name in settings.keys() - set(self.names):
            raise InputError(
                f"initial has {name!r}, which is not in the space; that has {listing(self.names)}"
            )
        if not self._which:
            return self._translated(settings, self._keys[0], usual)
        for index, keys in enumerate(self._keys):
            if settings.keys() <= keys.keys():
                with suppress(InputError):
                    return self._translated(settings, keys, usual) | {self._which: index}
        raise InputError(f"initial has {dict(settings)}, which fits none of the dicts of the space")

    def _translated(self, settings: Mapping[str, Any], keys: dict[str, str], usual: Params) -> Params:
        params = {
            keys[name]: self.parameters[keys[name]].check(f"{name!r} in initial", value)
            for name, value in settings.items()
        }
        # A usual value must neither activate a branch, nor make a given value inactive.
        parents = {key: set(self.parameters[key].when or {}) - {self._which} for key in keys.values()}
        free = {key for key in parents if not parents[key]}.difference(*(parents[key] for key in params))
        return {key: value for key, value in usual.items() if key in free} | params

    def without(self, name: str) -> "SearchSpace":
        """A copy in which the study does not search this parameter, though `settings` still passes it on."""
        space = copy(self)
        others = {key: parameter for key, parameter in self.parameters.items() if key != name}
        space.parameters = others or {"space": Categorical([0])}
        return space

    def _unite(self, branches: list[dict[str, Parameter]]) -> None:
        which = "which space" if "space" in self.names else "space"
        self.parameters, self.estimator_names = {which: Categorical(range(len(branches)))}, {}
        self._which, self._keys = which, []
        having = {name: [i for i, branch in enumerate(branches) if name in branch] for name in self.names}
        shared = {name for name in self.names if _are_one([branches[i][name] for i in having[name]])}
        for index, branch in enumerate(branches):
            keys = {name: name if name in shared else f"{index}:{name}" for name in branch}
            self._keys.append(keys)
            for name, parameter in branch.items():
                when = {keys.get(parent, parent): values for parent, values in (parameter.when or {}).items()}
                when[which] = having[name] if name in shared else [index]
                self.parameters[keys[name]] = replace(parameter, when=when)
                self.estimator_names[keys[name]] = name


def _are_one(parameters: list[Parameter]) -> bool:
    kinds = {repr((p.describe(), p.has_default and [p.to_json(p.default)])) for p in parameters}
    return len(parameters) == 1 or (len(kinds) == 1 and not any(p.when for p in parameters))


def _parameter(name: str, given: Any, seed: int) -> Parameter:
    quantile = getattr(given, "ppf", None) or getattr(given, "icdf", None)
    if quantile and np.ndim(quantile(0.5)) == 0:
        return _distribution(name, given, quantile)
    if hasattr(given, "rvs"):
        state = np.random.RandomState(seed)
        given = [given.rvs(random_state=state) for _ in range(DRAWS)]
    elif isinstance(given, Iterable) and not isinstance(given, str | range | np.ndarray | Mapping | set):
        given = list(given)
    return as_parameter(name, given)


def _distribution(name: str, distribution: Any, quantile: Any) -> Parameter:
    kind = getattr(getattr(distribution, "dist", distribution), "name", "")
    values = np.asarray(quantile(QUANTILES), dtype=float)
    require(np.isfinite(values).all(), f"the quantiles of parameter {name!r}", "finite", values[0])
    low, high = values[[0, -1]].tolist()
    if kind in ("uniform", "loguniform", "reciprocal") and low < high:
        return Real(low, high, log=kind != "uniform" and low > 0)
    if kind == "randint" and low < high and max(map(abs, distribution.support())) <= 2**53:
        return Integer(*map(int, distribution.support()))
    whole = hasattr(distribution, "pmf") and (values == np.floor(values)).all()
    return as_parameter(name, list(map(int if whole else float, values)))
