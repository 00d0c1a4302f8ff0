"""Categorical parameters, whose choices may be any Python values."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from mbmo.arrays import Array, Indices
from mbmo.errors import InputError, listing, require

MOST_CHOICES = 1000  # every choice is a column of the models' input


@dataclass
class Categorical:
    """One of `choices`, which have no order. `when` is as for `Real`."""

    choices: Sequence[Any]
    _: KW_ONLY
    when: Mapping[str, Any] | None = None
    discrete: ClassVar[bool] = True

    def __post_init__(self) -> None:
        # A set's order changes from run to run, and with it the trials of a seeded study.
        ordered = isinstance(self.choices, Iterable) and not isinstance(
            self.choices, str | bytes | set | frozenset
        )
        require(ordered, "Categorical's choices", "a list or tuple", self.choices)
        self.choices = tuple(islice(self.choices, MOST_CHOICES + 1))
        count = len(self.choices)
        if not 1 <= count <= MOST_CHOICES:
            raise InputError(
                f"Categorical takes 1 to {MOST_CHOICES} choices; got {'more' if count else 'none'}"
            )
        self._stored = _stored_forms(self.choices)
        self._index_by_key = {_key(stored): index for index, stored in enumerate(self._stored)}
        self._index_by_identity = {id(choice): index for index, choice in enumerate(self.choices)}
        distinct = len(self._index_by_key) == len(self._index_by_identity) == count
        require(distinct, "Categorical's choices", "distinct", self.choices)

    def __reduce__(self) -> tuple[Any, ...]:
        # Identities do not survive a copy, so the look-up tables are built afresh.
        return Categorical, (self.choices,), {"when": self.when}

    def check(self, name: str, value: Any) -> Any:
        """The choice that the value stands for, or an error if there is none."""
        return self.choices[self._index(value, name)]

    def encode(self, choices: Sequence[Any]) -> Array:
        return self._centres(np.array([self._index(choice) for choice in choices]))

    def decode(self, unit: float) -> Any:
        return self.choices[int(self._indices(np.array(unit)))]

    def snap(self, units: Array) -> Array:
        return self._centres(self._indices(units))

    def features(self, units: Array, active: Any) -> Array:
        """One indicator per choice, so that models see no order among them."""
        indicators = (self._indices(units)[:, None] == np.arange(len(self.choices))) & active[:, None]
        one_is_enough = len(self.choices) == 2 and not self.when
        return np.asarray(indicators[:, 1:] if one_is_enough else indicators, dtype=float)

    def levels(self) -> Iterator[Any]:
        return iter(self.choices)

    def to_json(self, choice: Any) -> Any:
        return self._stored[self._index(choice)]

    def from_json(self, stored: Any) -> Any:
        index = self._index_by_key.get(_key(stored))
        return stored if index is None else self.choices[index]

    def describe(self) -> dict[str, Any]:
        return {"type": "categorical", "choices": self._stored}

    def _index(self, value: Any, name: str = "a choice") -> int:
        index = self._index_by_identity.get(id(value))
        if index is None:
            index = self._index_by_key.get(_key(_stored_form(value)))
        if index is None and isinstance(value, int | float) and value in self._stored:
            index = self._stored.index(value)  # 2.0 for 2, as tables hand it back
        if index is None:
            raise InputError(f"{name} must be one of {listing(self.choices)}; got {value!r}")
        return index

    def _indices(self, units: Array) -> Indices:
        return np.minimum(units * len(self.choices), len(self.choices) - 1).astype(np.int64)

    def _centres(self, indices: Indices) -> Array:
        return (indices + 0.5) / len(self.choices)


@dataclass(frozen=True)
class _StandIn:
    stored: dict[str, Any]

    def __repr__(self) -> str:
        return str(self.stored["repr"])


def stand_in(stored: Any) -> Any:
    """A stored choice, or something that prints like it."""
    return _StandIn(stored) if isinstance(stored, dict) else stored


def _key(stored: Any) -> str:
    """Unlike ==, it tells 1 from 1.0 and True."""
    return repr(stored)


def _stored_form(choice: Any) -> Any:
    """A JSON value that names the choice, and does so again in the next run."""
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
    return {"repr": re.sub(r" at 0x[0-9a-fA-F]+", "", text)}


def _stored_forms(choices: Sequence[Any]) -> list[Any]:
    """Objects that print alike, such as two lambdas, are told apart by their order."""
    forms = [_stored_form(choice) for choice in choices]
    seen: Counter[str] = Counter()
    for choice, form in zip(choices, forms, strict=True):
        if not isinstance(form, dict) or isinstance(choice, _StandIn):
            continue
        if type(choice) not in (tuple, list, dict) or form["repr"] != repr(choice):
            seen[form["repr"]] += 1
            if seen[form["repr"]] > 1:
                form["occurrence"] = seen[form["repr"]]
    return forms
