"""Choices as JSON values, and which choices of two runs are the same. docs/journal.md has the rules."""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mbmo.errors import InputError
from mbmo.space.digests import SCALARS, Digests, without_addresses


@dataclass(frozen=True)
class _StandIn:
    stored: dict[str, Any]

    def __repr__(self) -> str:
        return str(self.stored["repr"])


def stand_in(stored: Any) -> Any:
    """A stored choice, or something that prints like it."""
    if not isinstance(stored, dict):
        return stored
    with suppress(ValueError, TypeError, SyntaxError):
        literal = None if _has_digest(stored) else ast.literal_eval(stored["repr"])
        if type(literal) in (tuple, list, dict) and repr(literal) == stored["repr"]:
            return literal
    return _StandIn(stored)


def key_of(stored: Any) -> str:
    """A key for a stored choice. Unlike ==, it tells 1 from 1.0 and True."""
    return repr(stored)


def is_literal(value: Any) -> bool:
    """Whether the value's repr describes it completely."""
    if type(value) is dict:
        return all(map(is_literal, value.items()))
    return all(map(is_literal, value)) if type(value) in (tuple, list) else type(value) in SCALARS


def stored_forms(choices: Sequence[Any]) -> list[Any]:
    """JSON values that name the choices. Objects that nothing else tells apart are numbered."""
    exact, loose = Digests(), Digests(loose=True)
    forms = [_stored_form(choice, exact, loose) for choice in choices]
    objects = [i for i, form in enumerate(forms) if _has_digest(form) and type(choices[i]) is not _StandIn]
    for twins in _grouped(objects, lambda i: key_of(forms[i])).values():
        for occurrence, i in enumerate(twins if len(twins) > 1 else [], 1):
            forms[i] |= {"occurrence": occurrence, "of": len(twins)}
    return forms


def matches(earlier: Sequence[Any], later: Sequence[Any]) -> dict[int, int]:
    """Map each stored object's place in `earlier` to its place in `later`, where the match is certain."""
    old, new = ([i for i, form in enumerate(forms) if isinstance(form, dict)] for forms in (earlier, later))
    found: dict[int, int] = {}
    for field in ("digest", "loose", "repr"):
        before = _grouped(old, lambda i: earlier[i].get(field))  # noqa: B023
        after = _grouped(new, lambda i: later[i].get(field))  # noqa: B023
        taken = set(found.values())
        for value, places in before.items():
            others = after.get(value, [])
            if value is None or len(places) != len(others) or (field == "loose" and len(places) > 1):
                continue
            for place, other in zip(places, others, strict=True):
                no_better_way = field != "repr" or not _has_digest(earlier[place])
                if no_better_way and place not in found and other not in taken:
                    found[place] = other
    return found


class Renaming:
    """What the choices of the run that is being replayed are stored as today."""

    def __init__(self, name: str, today: Sequence[Any]) -> None:
        self._name, self._today = name, today
        self._forms: dict[str, Any] = {}
        self._previous: Sequence[Any] = []

    def learn(self, choices: Sequence[Any]) -> None:
        """Take in one run's description. Call it for each run of the journal, in order."""
        forms = {key_of(choices[old]): self._today[new] for old, new in matches(choices, self._today).items()}
        # A choice without a digest was matched by its place, which the next run's digests may prove wrong.
        for old, new in matches(self._previous, choices).items():
            form = self._previous[old]
            taken_for = self._forms.get(key_of(form))
            if taken_for and not _has_digest(form) and forms.get(key_of(choices[new])) != taken_for:
                raise InputError(
                    f"several choices of {self._name!r} print as {form['repr']}, and the journal identifies them "
                    "by their position, which has changed; restore them, or use another journal"
                )
        self._forms, self._previous = forms, choices

    def __call__(self, stored: Any) -> Any:
        return self._forms.get(key_of(stored), stored) if isinstance(stored, dict) else stored


def _stored_form(choice: Any, exact: Digests, loose: Digests) -> Any:
    if isinstance(choice, _StandIn):
        return choice.stored
    if isinstance(choice, np.generic):
        choice = choice.item()
    if (
        choice is None
        or type(choice) in (str, int, bool)
        or (type(choice) is float and math.isfinite(choice))
    ):
        return choice
    text = repr(sorted(map(repr, choice))) if isinstance(choice, Set) else repr(choice)
    form = {"repr": without_addresses(text)}
    if is_literal(choice) and form["repr"] == text:
        return form
    # An object that describes itself is taken at its word, unless it shortens or rounds, as arrays do.
    described = form["repr"] == text and not re.search(r"\.\.|…|<locals>|array\(", text)
    described &= not hasattr(choice, "shape")
    return form | {"digest": exact.of(choice), "loose": loose.of(text if described else choice)}


def _has_digest(form: Any) -> bool:
    return isinstance(form, Mapping) and "digest" in form


def _grouped(places: Iterable[int], key: Callable[[int], Hashable]) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for place in places:
        groups[key(place)].append(place)
    return groups
