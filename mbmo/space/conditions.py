"""Which parameters of a configuration are active."""

from collections.abc import Callable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from mbmo.errors import InputError, listing, require
from mbmo.space.categorical import Categorical
from mbmo.space.shorthand import Parameter

Params = dict[str, Any]


class Conditions:
    def __init__(self, parameters: Mapping[str, Parameter]) -> None:
        self._parameters = parameters
        self.of = {name: self._read(name) for name in parameters}  # the values that each parent must have
        try:
            self.parents_first = list(TopologicalSorter(self.of).static_order())
        except CycleError as cycle:
            raise InputError(f"conditions must not form a cycle; got {' → '.join(cycle.args[1])}") from None

    def is_active(self, name: str, params: Params) -> bool:
        condition = self.of[name]
        return not condition or all(self.is_among(parent, each, params) for parent, each in condition.items())

    def is_among(self, name: str, values: list[Any], params: Params) -> bool:
        """Whether the parameter has one of the checked values in a configuration."""
        # Choices are compared by identity, since == may take True for 1 or return an array.
        by_identity = isinstance(self._parameters[name], Categorical)
        return name in params and any(
            value is params[name] if by_identity else value == params[name] for value in values
        )

    def completed(self, value_of: Callable[[str], Any]) -> Params:
        """The configuration with these values, which are asked for only if their parameter is active."""
        params: Params = {}
        for name in self.parents_first:
            if self.is_active(name, params):
                params[name] = value_of(name)
        return {name: params[name] for name in self._parameters if name in params}

    def activating(self, params: Params, preferred: Params) -> Params:
        """The checked `params`, with values for any missing parents that make them active."""
        for name in reversed(self.parents_first):
            if name in params:
                needed = {
                    parent: preferred[parent] if self.is_among(parent, values, preferred) else values[0]
                    for parent, values in self.of[name].items()
                }
                if self.is_active(name, needed | params):
                    params = needed | params
        return params

    def _read(self, name: str) -> dict[str, list[Any]]:
        when = self._parameters[name].when or {}
        subject = f"the condition of {name!r}"
        require(isinstance(when, Mapping), subject, "a dict such as {'kernel': ['poly']}", when)
        condition = {}
        for parent, values in when.items():
            discrete = [other for other, p in self._parameters.items() if p.discrete and other != name]
            accepted = f"on another categorical or integer parameter ({listing(discrete) or 'there is none'})"
            require(parent in discrete, subject, accepted, parent)
            values = (
                list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
            )
            require(values, f"{subject} on {parent!r}", "a list of at least one value", values)
            condition[parent] = [
                self._parameters[parent].check(f"{subject} on {parent!r}", v) for v in values
            ]
        return condition
