"""The user's script or notebook as a worker's `__main__`, without running it again.

cloudpickle copies its functions and classes, but leaves them without a module. Here they get their names and
their common globals back, which pickle and so multiprocessing depend on.
"""

import functools
import io
import marshal
import os
import pickle
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cloudpickle

from mbmo.files import write_whole
from mbmo.workers.process import FOLDER

MAX_SPARE_BYTES = 1_000_000  # of a definition that the objective does not refer to, with its data
CACHED_FUNCTION = type(functools.cache(len))
STORED = "script.pickle"

_defined: dict[str, Any] = {}  # in this process, by qualified name
_sources: dict[str, bytes] = {}  # a pickle that defines each name


@dataclass(frozen=True)
class Script:
    attributes: dict[str, Any]
    definitions: dict[str, bytes]  # loaded when asked for by name, as when a trial unpickles a model

    @classmethod
    def running(cls) -> Self:
        names = dict(_namespace())
        spares = {name: spare(value) for name, value in names.items() if _name_in_script(value) == name}
        return cls(
            {name: names[name] for name in ("__file__", "__package__", "__doc__") if name in names},
            {name: source for name, source in spares.items() if source},
        )

    @staticmethod
    def stored() -> "Script":
        """Load the trial's copy of the script, in a process that the trial has spawned."""
        script: Script = pickle.loads(Path(os.environ[FOLDER], STORED).read_bytes())
        return script

    def install(self) -> None:
        """Become `__main__`, here and in the processes that multiprocessing starts from here."""
        sys.modules["__main__"] = sys.modules["__mp_main__"] = types.ModuleType("__main__")
        _namespace().update(self.contents())

    def contents(self) -> dict[str, Any]:
        """Return the module's first contents. It loads its definitions when they are asked for."""
        _sources.update(self.definitions)
        return {**self.attributes, "__spec__": _Spec(self.attributes), "__getattr__": _definition}


class _Spec:
    """multiprocessing runs the module with this name as a new process's `__main__`.

    Without one it would run the script, which with no `__main__` guard would tune all over again.
    """

    loader = origin = None

    def __init__(self, attributes: dict[str, Any]) -> None:
        self._attributes, self._stored = attributes, -1
        self.parent = attributes.get("__package__")

    @property
    def name(self) -> str:
        if self._stored < len(_sources):  # only now, since the definitions may refer to gigabytes of data
            write_whole(Path(os.environ[FOLDER], STORED), pickle.dumps(Script(self._attributes, _sources)))
            self._stored = len(_sources)
        return f"{__package__}.spawned"


def dumps(value: object, file: io.BytesIO | None = None) -> bytes:
    file = file or io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


def spare(value: object) -> bytes | None:
    """A pickle of something that no trial may need, unless it is large or cannot be made."""
    try:
        return dumps(value, _SmallFile())
    except Exception:
        return None


def loads(source: bytes) -> Any:
    """Unpickle. Globals that this process already has keep their values."""
    if __name__.encode() not in source:  # it holds nothing of the script
        return pickle.loads(source)
    before = dict(_namespace())
    try:
        return pickle.loads(source)
    finally:
        _namespace().update(before)
        for name in _defined:
            _sources.setdefault(name, source)


class _Pickler(cloudpickle.Pickler):  # type: ignore[no-any-unimported, unused-ignore]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.globals_ref[id(_namespace())] = _Namespace()  # cloudpickle has no public way to share globals

    def reducer_override(self, value: Any) -> Any:
        if type(value) is types.CodeType:  # cloudpickle would drop its file's name, which tracebacks need
            return marshal.loads, (marshal.dumps(value),)
        if not (name := _name_in_script(value)):
            return super().reducer_override(value)
        if isinstance(value, CACHED_FUNCTION):  # which would be pickled by its name alone
            return _define, (name, _cached, (value.__wrapped__, value.cache_parameters()))
        if (reduction := super().reducer_override(value)) is NotImplemented:
            return reduction
        make, arguments, *state = reduction
        return _define, (name, make, arguments), *state


class _Namespace:
    def __reduce__(self) -> tuple[Any, ...]:
        return _namespace, ()


class _SmallFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_SPARE_BYTES:
            raise OverflowError
        return super().write(data)


def _namespace() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def _name_in_script(value: Any) -> str | None:
    """The name by which pickle would find a function or class of the script."""
    is_definition = issubclass(type(value), type | types.FunctionType | CACHED_FUNCTION)
    if not is_definition or getattr(value, "__module__", None) != "__main__":
        return None
    name: str = getattr(value, "__qualname__", "")
    first, *rest = name.split(".")
    found = functools.reduce(lambda outer, part: getattr(outer, part, None), rest, _namespace().get(first))
    return name if found is value else None


def _define(name: str, make: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    if name not in _defined:
        _defined[name] = make(*arguments)
        _defined[name].__qualname__ = name
        if "." not in name:
            _namespace()[name] = _defined[name]
    return _defined[name]


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _definition(name: str) -> Any:
    if name in _sources and name not in _defined:
        loads(_sources[name])
    if name not in _defined:
        raise AttributeError(f"module '__main__' has no attribute {name!r}")
    return _defined[name]
