"""What the program has set in Python and its libraries before it began to tune: warnings, logging and the like."""

import contextlib
import locale
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from mbmo.workers.package import logs, script

# How to read a module's setting, and how to restore it.
SETTINGS: list[tuple[str, Callable[[Any], Any], Callable[[Any, Any], Any]]] = [
    ("sys", lambda m: m.getrecursionlimit(), lambda m, limit: m.setrecursionlimit(limit)),
    ("sys", lambda m: m.get_int_max_str_digits(), lambda m, digits: m.set_int_max_str_digits(digits)),
    ("gc", lambda m: m.isenabled(), lambda m, enabled: enabled or m.disable()),
    ("locale", lambda m: m.setlocale(m.LC_ALL), lambda m, name: m.setlocale(m.LC_ALL, name)),
    ("decimal", lambda m: m.getcontext(), lambda m, context: m.setcontext(context)),
    ("socket", lambda m: m.getdefaulttimeout(), lambda m, seconds: m.setdefaulttimeout(seconds)),
    (
        "multiprocessing",
        lambda m: m.get_start_method(allow_none=True),
        lambda m, method: m.set_start_method(method, force=True),
    ),
    ("numpy", lambda m: m.geterr(), lambda m, handling: m.seterr(**handling)),
    ("sklearn", lambda m: m.get_config(), lambda m, config: m.set_config(**config)),
    ("torch", lambda m: m.get_default_dtype(), lambda m, dtype: m.set_default_dtype(dtype)),
    ("warnings", lambda m: _warning_filters(), lambda m, filters: _set_warning_filters(filters)),
    ("logging", lambda m: m.root.manager.disable, lambda m, level: m.disable(level)),
    ("logging", lambda m: logs.describe(), lambda m, loggers: logs.mirror(loggers)),
]


@dataclass(frozen=True)
class Settings:
    values: list[bytes | None]  # one for each of SETTINGS

    @classmethod
    def current(cls) -> Self:
        return cls([_value(name, get) for name, get, _ in SETTINGS])

    def apply(self) -> None:
        """Restore the settings of the libraries that are loaded. Importing others would take seconds."""
        for (name, _, restore), value in zip(SETTINGS, self.values, strict=True):
            if value and name in sys.modules:
                with contextlib.suppress(locale.Error):  # this machine may not have it
                    restore(sys.modules[name], script.loads(value))


def _value(module: str, get: Callable[[Any], Any]) -> bytes | None:
    with contextlib.suppress(KeyError, AttributeError):  # it is not imported, or only half so far
        return script.spare(get(sys.modules[module]))
    return None


class _ByName(type):
    """Stands for a warning's class whose module may never be imported."""

    def __subclasscheck__(cls, other: type) -> bool:
        return _name(cls) in map(_name, other.__mro__)


def _name(category: type) -> tuple[str, str]:
    return category.__module__, category.__name__


def _warning_filters() -> list[tuple[Any, ...]]:
    filters: Any = warnings.filters
    return [(action, text, _name(category), *place) for action, text, category, *place in filters]


def _set_warning_filters(filters: list[tuple[Any, ...]]) -> None:
    warnings.resetwarnings()
    for action, text, (module, name), *place in filters:
        category = getattr(sys.modules.get(module), name, None) or _ByName(
            name, (Warning,), {"__module__": module}
        )
        warnings.filters.append((action, text, category, *place))  # type: ignore[attr-defined]
