"""Carrying a journal's configurations over into a space that has changed."""

from collections.abc import Mapping
from typing import Any

from mbmo.errors import InputError
from mbmo.space import Params, Space


class SpaceMigration:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._always: set[str] | None = None  # the parameters that every run so far has had
        self._added: Params = {}  # the others, each with the default that it came with

    def note(self, descriptions: Mapping[str, Any]) -> None:
        """Record one run's space. Call it for each run in order, after `Space.recognise`."""
        self._always = set(descriptions) if self._always is None else self._always & descriptions.keys()
        new = descriptions.keys() - self._always - self._added.keys()
        stored = {name: descriptions[name]["default"] for name in new if "default" in descriptions[name]}
        self._added |= self._space.from_json(stored)

    def carried(self, params: Params) -> Params:
        """The configuration with a value for each parameter added since. Values beyond a narrowed range stay."""
        space = self._space
        space.require_known(params)

        def value_of(name: str) -> Any:
            parameter = space.parameters[name]
            if name in params or name in self._added:
                value = params[name] if name in params else self._added[name]
                return value if parameter.excludes(value) else parameter.check(f"parameter {name!r}", value)
            is_new = name not in (self._always or ())
            if is_new and parameter.has_default:
                return space.defaults[name]
            hint = "; give it as `default` the value that the earlier trials had" if is_new else ""
            raise InputError(f"parameter {name!r} is missing from {params}{hint}")

        carried = space.conditions.completed(value_of)
        for name in params.keys() - carried.keys():
            if space.contains(carried):
                raise InputError(f"parameter {name!r} was active in {params}, and no longer is")
        return carried | params
