"""Hashes of Python objects by what they hold, which are the same in another process.

A pickle would not do: it depends on line numbers, on the order of sets and on which equal objects are shared.
"""

import copyreg
import hashlib
import random
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from mbmo.space.source import nested_code, syntax_of

SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)


class Digests:
    """Computes the hashes of objects, and remembers those of their parts.

    `loose` leaves out what may differ in the same choice: the code of named functions and classes, the state
    of random generators, and what an estimator has learnt. `compiled` takes functions by their bytecode, which
    their copies have too, and not by their source, which is the same in every version of Python.
    """

    def __init__(self, loose: bool = False, compiled: bool = False) -> None:
        self._loose, self._compiled = loose, compiled
        # By identity. Each entry holds its object too, so that no other gets its address.
        self._known: dict[int, tuple[Any, str]] = {}
        self._cyclic: dict[int, tuple[Any, str]] = {}  # digests that depend on where the walk began
        self._cycles = 0

    def of(self, value: Any) -> str:
        self._cyclic.clear()
        return _hashed(self._text(value).encode())

    def met(self) -> list[Any]:
        """The objects that the digests so far were made of."""
        return [value for value, _ in [*self._known.values(), *self._cyclic.values()]]

    def _text(self, value: Any) -> str:
        if type(value) in SCALARS or isinstance(value, PurePath):
            return repr(value)
        key = id(value)
        if key in self._cyclic:
            self._cycles += 1
            return self._cyclic[key][1]
        if key not in self._known:
            cycles, self._cyclic[key] = self._cycles, (value, f"cycle {len(self._cyclic)}")
            parts = [_name(type(value))]
            with suppress(Exception):  # what cannot be looked into is known by its type alone
                parts += map(self._text, self._parts(value))
            self._cyclic[key] = value, _hashed(",".join(parts).encode())
            if self._cycles != cycles:
                return self._cyclic[key][1]
            self._known[key] = self._cyclic.pop(key)
        return self._known[key][1]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return list(value)
        if type(value) is dict:
            items = [f"{self._text(key)}:{self._text(item)}" for key, item in value.items()]
            return sorted(items) if self._loose else items
        if isinstance(value, set | frozenset):
            return sorted(map(self._text, value))
        if hasattr(type(value), "__torch_function__") and hasattr(value, "numpy"):
            return [value.numpy(force=True)]  # a tensor's pickle has its address
        if type(value) in (np.ndarray, np.memmap) or isinstance(value, np.generic):
            content = value.tolist() if value.dtype.hasobject else _hashed(value.tobytes())
            return [str(value.dtype), value.shape, content]
        if isinstance(value, ModuleType):
            return [value.__name__]
        if isinstance(value, Enum):
            return [value.name, value.value]
        if isinstance(value, type):
            return self._class_parts(value)
        if isinstance(value, FunctionType):
            if self._loose and _is_importable(value):
                return [_name(value)]
            return [(not self._compiled and syntax_of(value)) or value.__code__, *_surroundings(value)]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, CellType):
            return [value.cell_contents]
        if self._loose and isinstance(value, GENERATORS):
            return []
        if self._loose and hasattr(type(value), "get_params"):
            return [type(value), value.get_params(deep=False)]
        return _state(value)

    def _class_parts(self, kind: type) -> list[Any]:
        if _is_importable(kind) and (self._loose or kind.__module__ != "__main__"):
            return [_name(kind)]
        members = {name: getattr(member, "__func__", member) for name, member in vars(kind).items()}
        own = {
            name: member
            for name, member in members.items()
            if isinstance(member, FunctionType) or not name.startswith("_")
        }
        return [_name(kind), kind.__bases__, own]


def without_addresses(text: str) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def _surroundings(function: FunctionType) -> list[Any]:
    """The values that a function works with. Globals that can change while a program runs are left out."""
    used = {}
    for name in sorted({name for code in nested_code(function.__code__) for name in code.co_names}):
        value = function.__globals__.get(name)
        if isinstance(value, FunctionType):
            used[name] = value if "<" in value.__code__.co_qualname else value.__qualname__
        elif not name.startswith("__") and value is not None and type(value) in SCALARS:
            used[name] = value
    closure = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    return [function.__name__, function.__defaults__, function.__kwdefaults__, closure, used]


def _state(value: Any) -> list[Any]:
    """The state of an object, as pickle would see it."""
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # such as a lock or an open file
        return [type(value), without_addresses(repr(value)), getattr(value, "__dict__", None)]
    if isinstance(reduced, str):
        return [getattr(value, "__module__", None), reduced, getattr(value, "__wrapped__", None)]
    return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in reduced[1:])]


def _is_importable(thing: type | FunctionType) -> bool:
    found: Any = sys.modules.get(thing.__module__)
    for name in thing.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is thing


def _name(thing: type | FunctionType) -> str:
    return f"{thing.__module__}.{thing.__qualname__}"


def _hashed(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
