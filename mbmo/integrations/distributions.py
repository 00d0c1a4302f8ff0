"""scikit-learn's `param_distributions` as a space."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real as Number
from typing import Any

import numpy as np

from mbmo.errors import require
from mbmo.space import Categorical, Integer, Parameter, Params, Real

TAIL = 1e-3  # of a distribution's mass, left out at an end that has no bound
DRAWS = 200  # from a distribution that can only be sampled
LEAST_ORDERED = 4  # numbers in a list, for their order to help more than it restricts
BRANCH = "space"  # which dict of a list

Decode = Callable[[Any], Any]


class SearchSpace:
    """`parameters` is what a study searches, and `settings` turns its configurations into the estimator's."""

    def __init__(self, given: Mapping[str, Any] | Sequence[Mapping[str, Any]], seed: int) -> None:
        branches = [given] if isinstance(given, Mapping) else given
        legal = isinstance(branches, Sequence) and branches and all(isinstance(b, Mapping) for b in branches)
        require(
            legal, "space", "a dict of parameters, lists or distributions, or a list of such dicts", given
        )
        self.parameters: dict[str, Parameter] = {}
        self._decoders: dict[str, tuple[str, Decode]] = {}
        several = len(branches) > 1 or not branches[0]
        if several:
            self.parameters[BRANCH] = Categorical(range(len(branches)))
        for index, branch in enumerate(branches):
            prefix = f"{index}:" if several else ""
            parents = {parent for p in branch.values() for parent in getattr(p, "when", None) or {}}
            for name, values in branch.items():
                parameter, decode = _translated(name, values, seed, keep_values=name in parents)
                when = {prefix + parent: allowed for parent, allowed in (parameter.when or {}).items()}
                when |= {BRANCH: [index]} if several else {}
                self.parameters[f"{prefix}{name}"] = replace(parameter, when=when or None)
                self._decoders[f"{prefix}{name}"] = name, decode

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self._decoders.values()))

    def settings(self, params: Params) -> dict[str, Any]:
        return {name: decode(params[key]) for key, (name, decode) in self._decoders.items() if key in params}


def _translated(name: str, values: Any, seed: int, keep_values: bool) -> tuple[Parameter, Decode]:
    if isinstance(values, Parameter):
        return values, _unchanged
    if hasattr(values, "ppf"):
        return _distribution(values)
    if hasattr(values, "rvs"):
        state = np.random.RandomState(seed)
        values = [values.rvs(random_state=state) for _ in range(DRAWS)]
    listed = isinstance(values, Sequence | np.ndarray) and not isinstance(values, str) and len(values)
    require(
        listed, f"parameter {name!r}", "a non-empty list, a SciPy distribution or an mbmo parameter", values
    )
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if not keep_values and (isinstance(values, range) or all(_is_number(value) for value in values)):
        ordered = values if isinstance(values, range) else sorted({(v, repr(v)): v for v in values}.values())
        if len(ordered) >= LEAST_ORDERED:
            return Integer(0, len(ordered) - 1), ordered.__getitem__
    # Objects that print alike may still differ, but plain values that do are repeats.
    plain = (str, int, float, tuple, type(None))
    distinct = {repr(value) if isinstance(value, plain) else id(value): value for value in values}
    return Categorical(list(distinct.values())), _unchanged


def _distribution(distribution: Any) -> tuple[Parameter, Decode]:
    kind = getattr(getattr(distribution, "dist", None), "name", "")
    low, high = map(float, distribution.support()) if hasattr(distribution, "support") else (-np.inf, np.inf)
    if kind in ("loguniform", "reciprocal") and low > 0:
        return Real(low, high, log=True), _unchanged
    if kind == "uniform" and low > 0:
        return Real(low, high), _unchanged
    if kind == "randint":
        return (Integer(int(low), int(high)) if high > low else Categorical([int(low)])), _unchanged
    # The search likes bounds, and this one may be illegal, as C = 0 is: so the outermost quantiles are left out.
    convert = int if hasattr(distribution, "pmf") else float
    return Real(TAIL, 1 - TAIL), lambda quantile: convert(distribution.ppf(quantile))


def _is_number(value: Any) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool) and value == value


def _unchanged(value: Any) -> Any:
    return value
