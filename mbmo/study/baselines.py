"""The configurations that a study starts with: its parameters' defaults, and the user's `initial` ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mbmo.errors import InputError, require
from mbmo.space import Allowed, Params, Space
from mbmo.trials import Ledger

Initial = Sequence[Mapping[str, Any]] | Mapping[str, Any] | None

MAX_COMPLETIONS = 20_000  # random completions that are tried if the usual values are forbidden


@dataclass(frozen=True)
class Baseline:
    params: Params
    stated: Params  # the part of `params` that the user has given


def listed(initial: Initial) -> Sequence[Mapping[str, Any]]:
    given = [] if initial is None else [initial] if isinstance(initial, Mapping) else initial
    legal = isinstance(given, Sequence) and all(isinstance(each, Mapping) for each in given)
    require(legal, "initial", "a list of dicts of parameters", initial)
    return given


def baselines_of(space: Space, initial: Initial, allowed: Allowed | None) -> list[Baseline]:
    """The checked and completed baselines, with the defaults first."""
    named = [("the defaults", space.defaults)] if space.defaults else []
    baselines = []
    for subject, stated in [*named, *((f"initial[{i}]", each) for i, each in enumerate(listed(initial)))]:
        try:
            baselines.append(_baseline(space, stated, allowed))
        except InputError as error:
            raise InputError(f"cannot start with {subject}: {error}") from error.__cause__
    return baselines


def completed(space: Space, given: Mapping[str, Any]) -> Params:
    """A partial configuration, checked and completed as one of `initial` is."""
    return _baseline(space, given, None).params


def missing(baselines: list[Baseline], ledger: Ledger) -> list[Params]:
    """The baselines that no trial stands for yet, each once.

    A trial matches a partial baseline if the given parameters agree. The others depend on the space, which may
    have changed.
    """
    space = ledger.space
    wanted = dict(zip(space.keys_of([each.params for each in baselines]), baselines, strict=True))
    # Marked trials that do not count: voided or forbidden ones, and lost ones that may not run again.
    void = {n for n in ledger.outside if n in ledger.to_retry or ledger.trials[n].forbidden} | ledger.voided
    marked = [ledger.configurations[t.number] for t in ledger.trials if t.baseline and t.number not in void]
    # A trial beyond a narrowed range has the key of the nearest configuration within it, but is another.
    keys = [(key, space.contains(params)) for key, params in zip(space.keys_of(marked), marked, strict=True)]
    spare = dict(zip(keys, marked, strict=True))
    due = []
    for baseline in [baseline for key, baseline in wanted.items() if spare.pop((key, True), None) is None]:
        alike = (key for key, params in spare.items() if _agrees(params, baseline.stated, space))
        if (found := next(alike, None)) is None:
            due.append(baseline.params)
        else:
            del spare[found]
    return due


def _agrees(params: Params, stated: Params, space: Space) -> bool:
    return all(space.conditions.is_among(name, [value], params) for name, value in stated.items())


def _baseline(space: Space, given: Mapping[str, Any], allowed: Allowed | None) -> Baseline:
    space.require_known(given)
    stated = {name: space.parameters[name].check(f"parameter {name!r}", v) for name, v in given.items()}
    for params in _completions(space, stated):
        if allowed is None or allowed.holds_for(params):
            return Baseline(params, {name: value for name, value in stated.items() if name in params})
    raise InputError(f"allowed forbids {stated}")


def _completions(space: Space, stated: Params) -> Iterator[Params]:
    """Ways to complete a partial configuration, the usual one first.

    There, a missing parameter takes its default, or else the middle of its range or its first choice, and a
    fidelity takes its top. Then come random values: first for the parameters without a default, then for all.
    """
    fixed = space.conditions.activating(stated, space.defaults)
    middles = {
        name: parameter.decode(1) if parameter.fidelity else parameter.middle
        for name, parameter in space.parameters.items()
    }
    yield (usual := space.check(middles | space.defaults | fixed))
    for kept in (space.defaults | fixed, fixed) if space.defaults.keys() - fixed.keys() else (fixed,):
        if usual.keys() - kept.keys():
            rng = np.random.default_rng(0)
            for _ in range(MAX_COMPLETIONS // 100):
                columns = zip(space.parameters.items(), rng.random((space.dimension, 100)), strict=True)
                drawn = [parameter.decode_all(units) for (_, parameter), units in columns]
                for values in zip(*drawn, strict=True):
                    yield space.conditions.completed(
                        (dict(zip(space.parameters, values, strict=True)) | kept).__getitem__
                    )
