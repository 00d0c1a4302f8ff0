"""`ParetoSearchCV`'s defaults and `initial`. What they leave out is taken from the estimator, where possible."""

from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

from mbmo.errors import InputError
from mbmo.integrations.search_cv.distributions import SearchSpace
from mbmo.space import Params, Space
from mbmo.study.baselines import Initial, listed


def with_baselines(space: SearchSpace, initial: Initial, estimator: Any) -> tuple[SearchSpace, list[Params]]:
    """The space with its defaults completed, and the initial configurations in the study's names."""
    given = listed(initial)
    has_defaults = any(parameter.has_default for parameter in space.parameters.values())
    if not (given or has_defaults):
        return space, []
    own = _legal_settings(space, estimator.get_params())
    if has_defaults:
        whole = Space(space.parameters)
        fixed = whole.conditions.activating(whole.defaults, own)
        active = whole.conditions.completed((dict.fromkeys(space.parameters) | own | fixed).__getitem__)
        own = {key: value for key, value in own.items() if key in active and active[key] is value}
        space = copy(space)
        space.parameters = {
            key: replace(p, default=own[key]) if key in own else p for key, p in space.parameters.items()
        }
        own = {}
    return space, [space.params_for(settings, own) for settings in given]


def _legal_settings(space: SearchSpace, settings: Mapping[str, Any]) -> Params:
    """The estimator's settings that lie in the space, for parameters without a default, by the study's names."""
    legal = {}
    for key, name in space.estimator_names.items():
        if name in settings and not space.parameters[key].has_default:
            with suppress(InputError):
                legal[key] = space.parameters[key].check(name, settings[name])
    return legal
