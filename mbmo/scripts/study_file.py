"""The TOML file that describes a script's study. docs/scripts.md explains each key."""

import math
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, Self, TypeVar

from mbmo.errors import InputError, listing, require
from mbmo.scripts.rules import Rules
from mbmo.space import Categorical, Integer, Ordinal, Parameter, Params, Real, as_parameter
from mbmo.study import Study
from mbmo.trials import Bounds, Objective

TYPES: dict[str, type[Parameter]] = {
    "real": Real,
    "integer": Integer,
    "ordinal": Ordinal,
    "categorical": Categorical,
}

Built = TypeVar("Built")


@dataclass(frozen=True)
class StudyFile:
    """A study file's settings. The fields are the file's keys, and also arguments of `Study`."""

    space: dict[str, Parameter]
    objectives: dict[str, Objective]
    constraints: dict[str, Bounds] = field(default_factory=dict)
    max_steps: int | None = None
    min_steps: int | None = None
    resumable: bool = False
    partial_results: bool | None = None
    initial: list[Params] = field(default_factory=list)
    allowed: Rules | None = None
    warm_start: list[Path] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            _check_keys(settings, cls)
            readers = {"space": _parameter, "objectives": _objective, "constraints": _bounds}
            for key, read in readers.items():
                entries = settings.setdefault(key, {})
                filled = isinstance(entries, dict) and (entries or key == "constraints")
                require(filled, f"[{key}]", "a table with at least one entry", entries)
                for name, given in entries.items():
                    with _within(f"{name!r} in [{key}]"):
                        require(key == "space" or name != "step", "its name", "other than step", name)
                        _refuse_misplaced(name, given)
                        entries[name] = read(name, given)
            if "allowed" in settings:
                settings["allowed"] = Rules(settings["allowed"], settings["space"])
            earlier = _paths(settings.pop("warm_start", []), path.parent)
            Study(**settings, seed=0)  # which checks them
            return cls(**settings, warm_start=earlier)
        except OSError as error:
            raise InputError(f"cannot read the study file {path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"cannot use the study file {path}: TOML must be saved as UTF-8") from None
        except (ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"cannot use the study file {path}: {error}") from None


def _refuse_misplaced(name: str, given: Any) -> None:
    """Refuse a top-level key that follows a table: TOML puts it there, where it would pass for a parameter."""
    if name in ("allowed", "initial", "warm_start") and isinstance(given, list | str):
        items = given if isinstance(given, list) else [given]
        is_a_key = all(isinstance(item, dict if name == "initial" else str) for item in items)
    else:
        is_a_key = name in ("resumable", "partial_results") and isinstance(given, bool)
    if is_a_key:
        raise InputError(f"put {name} above the first [table]; as a parameter it needs {{ type = … }}")


def _paths(given: Any, folder: Path) -> list[Path]:
    names = given if isinstance(given, list) else [given]
    require(all(isinstance(name, str) for name in names), "warm_start", "a path or a list of paths", given)
    return [folder / Path(name).expanduser() for name in names]


def _parameter(name: str, given: Any) -> Parameter:
    _check_values(given)
    if not isinstance(given, dict):
        return as_parameter(name, given)
    if "type" not in given:
        hint = "; put a name with a dot in quotes" if given.keys().isdisjoint({"low", "choices"}) else ""
        raise InputError(f"it lacks 'type', which is one of {listing(TYPES)}{hint}")
    kind = given.pop("type")
    require(kind in list(TYPES), "type", f"one of {listing(TYPES)}", kind)
    require(isinstance(given.get("choices", []), list), "choices", "a list", given.get("choices"))
    when = given.get("when", {})
    require(isinstance(when, dict), "when", 'a table such as { kernel = ["poly"] }', when)
    return _built(TYPES[kind], given)


def _check_values(given: Any) -> None:
    if isinstance(given, list | dict):
        for item in given.values() if isinstance(given, dict) else given:
            _check_values(item)
    elif not isinstance(given, str | int | float):
        raise InputError(f"put the date or time {given} in quotes")
    else:
        require("\0" not in str(given), "a value", "free of null characters, as any argument is", given)


def _objective(_: str, given: Any) -> Objective:
    return _built(Objective, given) if isinstance(given, dict) else Objective(given)


def _bounds(_: str, given: Any) -> Bounds:
    if isinstance(given, list) and len(given) == 2:
        return None if given[0] == -math.inf else given[0], None if given[1] == math.inf else given[1]
    require(given and isinstance(given, dict), "it", "a table such as { high = 2e9 }, or [low, high]", given)
    _refuse_unknown(given, ["low", "high"])
    return given.get("low"), given.get("high")


def _built(kind: type[Built], table: dict[str, Any]) -> Built:
    _check_keys(table, kind)
    return kind(**table)


def _check_keys(table: dict[str, Any], kind: Any) -> None:
    """Check a table's keys against the fields of the dataclass `kind`."""
    _refuse_unknown(table, [each.name for each in fields(kind)])
    for each in fields(kind):
        if each.name not in table:
            if each.default is MISSING and each.default_factory is MISSING:
                raise InputError(f"it lacks {each.name!r}")
        elif each.type is bool:
            require(isinstance(table[each.name], bool), each.name, "true or false", table[each.name])


def _refuse_unknown(table: dict[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise InputError(f"it has the unknown key {key!r}; the keys are {listing(known)}")


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
