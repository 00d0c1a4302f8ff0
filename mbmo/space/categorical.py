"""Categorical and ordinal parameters, whose choices may be any Python values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import Enum
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np

from mbmo.arrays import Array, Indices
from mbmo.errors import InputError, is_number, listing, require
from mbmo.space.digests import Digests
from mbmo.space.stored import key_of, matches, stored_forms

MAX_LISTED = 20  # the most choices that an error message lists


class Missing(Enum):
    DEFAULT = "none"  # None may be a choice

    def __repr__(self) -> str:
        return "<none>"


@dataclass
class Categorical:
    """A parameter that takes one of several choices, which have no order.

    Parameters
    ----------
    choices : list or tuple
        Up to 1,000 distinct Python values of any type.
    when
        As for `Real`.
    default : object, optional
        The choice in the study's first trial, as with `Real`. `None` counts as a choice.
    """

    choices: Sequence[Any]
    _: KW_ONLY
    when: Mapping[str, Any] | None = None
    default: Any = Missing.DEFAULT
    fidelity = False  # which needs an order
    discrete: ClassVar[bool] = True
    ordered: ClassVar[bool] = False
    MAX_CHOICES: ClassVar[int] = 1000  # every choice is a column of the models' input

    def __post_init__(self) -> None:
        kind = type(self).__name__
        # A set's order changes from run to run, and with it the trials of a seeded study.
        listed = isinstance(self.choices, Iterable) and not isinstance(
            self.choices, str | bytes | set | frozenset
        )
        require(listed, f"{kind}'s choices", "a list or tuple", self.choices)
        self.choices = tuple(islice(self.choices, self.MAX_CHOICES + 1))
        count = len(self.choices)
        if not 1 <= count <= self.MAX_CHOICES:
            raise InputError(
                f"{kind} takes 1 to {self.MAX_CHOICES} choices; got {'more' if count else 'none'}"
            )
        self._stored = stored_forms(self.choices)
        self._index_by_key = {key_of(stored): index for index, stored in enumerate(self._stored)}
        self._note_identities()
        distinct = len(self._index_by_key) == len(self._index_by_identity) == count
        require(distinct, f"{kind}'s choices", "distinct", self.choices)
        if self.has_default:
            self.default = self.check(f"{kind}'s default", self.default)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._note_identities()  # they do not survive a copy

    @property
    def has_default(self) -> bool:
        return self.default is not Missing.DEFAULT

    @property
    def middle(self) -> Any:
        return self.decode(0.5 if self.ordered else 0)

    def without_default(self) -> Self:
        return replace(self, default=Missing.DEFAULT)

    def excludes(self, value: Any) -> bool:
        """Whether the value is beyond the range, which only an `Ordinal` of numbers has."""
        return False

    def check(self, name: str, value: Any) -> Any:
        """The choice that the value stands for, or an error if there is none."""
        return self.choices[self._index(value, name)]

    def encode(self, choices: Sequence[Any]) -> Array:
        return self._centres(np.array([self._index(choice) for choice in choices]))

    def decode(self, unit: float) -> Any:
        return self.choices[min(int(unit * len(self.choices)), len(self.choices) - 1)]

    def decode_all(self, units: Array) -> list[Any]:
        return [self.choices[index] for index in self._indices(units).tolist()]

    def snap(self, units: Array) -> Array:
        return self._centres(self._indices(units))

    def features(self, units: Array, active: Any) -> Array:
        """One indicator per choice, so that models see no order among them."""
        first = int(len(self.choices) == 2 and not self.when)  # of two, one is enough
        indicators = self._indices(units)[:, None] == np.arange(first, len(self.choices))
        return np.asarray(indicators & active[:, None] if self.when else indicators, dtype=float)

    def levels(self) -> Iterator[Any]:
        return iter(self.choices)

    def to_json(self, choice: Any) -> Any:
        return choice if self.excludes(choice) else self._stored[self._index(choice)]

    def from_json(self, stored: Any, name: str = "a parameter") -> Any:
        index = self._index_by_key.get(key_of(stored))
        if index is None and isinstance(stored, dict):
            raise InputError(
                f"its trials used {stored['repr']} for {name!r}, which matches none of the current choices; "
                "restore the choices as they were, or use another journal"
            )
        return stored if index is None else self.choices[index]

    def describe(self) -> dict[str, Any]:
        return {"type": "ordinal" if self.ordered else "categorical", "choices": self._stored}

    def _note_identities(self) -> None:
        self._index_by_identity = {id(choice): index for index, choice in enumerate(self.choices)}

    def _index(self, value: Any, name: str = "a choice") -> int:
        index = self._index_by_identity.get(id(value))
        if index is not None:
            return index
        (stored,) = stored_forms([value])
        index = self._index_by_key.get(key_of(stored))
        if index is None and isinstance(stored, dict):
            index = matches([stored], self._stored).get(0)
            index = self._original_of(value) if index is None else index
        elif index is None and isinstance(stored, int | float) and stored in self._stored:
            index = self._stored.index(stored)  # 2.0 for 2, as tables hand it back
        if index is None:
            choices = listing(self.choices[:MAX_LISTED]) + (", …" if len(self.choices) > MAX_LISTED else "")
            raise InputError(f"{name} must be one of {choices}; got {value!r}")
        return index

    def _original_of(self, copy: Any) -> int | None:
        digests = Digests(compiled=True)
        alike = [index for index, choice in enumerate(self.choices) if digests.of(choice) == digests.of(copy)]
        return alike[0] if len(alike) == 1 else None

    def _indices(self, units: Array) -> Indices:
        return np.minimum(units * len(self.choices), len(self.choices) - 1).astype(np.int64)

    def _centres(self, indices: Indices) -> Array:
        return (indices + 0.5) / len(self.choices)


@dataclass
class Ordinal(Categorical):
    """A parameter that takes one of several ordered choices. Neighbours are expected to give similar results.

    Parameters
    ----------
    choices : list or tuple
        Up to a million distinct Python values of any type, in their order.
    when, default
        As for `Categorical`.
    fidelity : bool, default=False
        As for `Real`. The last choice is the real thing.
    """

    fidelity: bool = field(default=False, kw_only=True)
    ordered = True
    MAX_CHOICES = 1_000_000

    def excludes(self, value: Any) -> bool:
        return is_number(value) and self._range is not None and not self._range[0] <= value <= self._range[1]

    def encode(self, choices: Sequence[Any]) -> Array:
        """A number beyond the range gets the nearest end, as with `Real`."""
        if ends := self._range:
            choices = [
                ends[bool(choice > ends[1])] if self.excludes(choice) else choice for choice in choices
            ]
        return super().encode(choices)

    @cached_property
    def _range(self) -> tuple[Any, Any] | None:
        return (min(self.choices), max(self.choices)) if all(map(is_number, self.choices)) else None

    def features(self, units: Array, active: Any) -> Array:
        return units[:, None]
