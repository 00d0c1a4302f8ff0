"""What the user says of a table's columns, in columns.toml or in the options that are short for it."""

import json
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from mbmo.errors import InputError, is_number, listing, require
from mbmo.tasks.data.dataset import Dataset
from mbmo.tasks.data.fields import KINDS, Field
from mbmo.tasks.data.schema import Schema

_HELP = f"""\
# How mbmo reads the table. To change that, edit this file and give it to mbmo tune as --columns.
# Kinds: {", ".join(KINDS)}.
# "groups" keeps rows of one value together, and "time" tests on the latest rows. Each is a column, or false.
"""
_TEXTS = "a list of texts or numbers", lambda value: isinstance(value, list)
_KEYS: dict[str, Any] = {
    "kind": (f"one of {listing(KINDS)}", lambda value: value in KINDS),
    "unit": ("text", lambda value: isinstance(value, str)),
    "units": (
        "like { kg = 1, g = 0.001 }",
        lambda value: isinstance(value, dict) and all(map(is_number, value.values())),
    ),
    "missing": _TEXTS,
    "keep": _TEXTS,
    "decimal": ("'.' or ','", lambda value: value in (".", ",")),
    "day_first": ("true or false", lambda value: isinstance(value, bool)),
    "remark": ("text", lambda value: isinstance(value, str)),
}


@dataclass(frozen=True)
class Declarations:
    """The user's statements about a table. Whatever is None or absent is inferred."""

    columns: dict[str, Field] = field(default_factory=dict)
    task: str | None = None
    groups: str | Literal[False] | None = None
    time: str | Literal[False] | None = None
    encoding: str | None = None

    @classmethod
    def of(cls, content: dict[str, Any]) -> Self:
        """The declarations in the content of a columns.toml."""
        settings = dict(content)
        columns = settings.pop("columns", {})
        require(isinstance(columns, dict), "--columns: columns", "a table, [columns]", columns)
        for key, value in settings.items():
            require(
                key in ("task", "groups", "time", "encoding"),
                "--columns: a key",
                "task, groups, time or encoding",
                key,
            )
            require(
                isinstance(value, str) or value is False,
                f"--columns: {key}",
                "a name in quotes, or false",
                value,
            )
        return cls({name: _field(name, entry) for name, entry in columns.items()}, **settings)


def _field(name: str, entry: Any) -> Field:
    entry = dict(entry) if isinstance(entry, dict) else {"kind": entry}
    for key, value in entry.items():
        require(key in _KEYS, f"--columns: a key of {name!r}", f"one of {listing(_KEYS)}", key)
        require(_KEYS[key][1](value), f"--columns: the {key} of {name!r}", _KEYS[key][0], value)
    if "unit" in entry:  # as declared, it is also the unit of a bare number
        entry["units"] = {"": 1, entry.pop("unit"): 1}
    return Field(**entry | {key: tuple(map(str, entry[key])) for key in ("missing", "keep") if key in entry})


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def content_of(dataset: Dataset) -> dict[str, Any] | None:
    """Declarations that leave nothing to infer, as plain values. None for a LIBSVM file."""
    if not isinstance(schema := dataset.layout, Schema):
        return None
    task = "regression" if dataset.is_regression else "classification"
    usual = vars(Field()) | {"units": {"": 1}, "decimal": "."}
    columns = {
        name: {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in vars(each).items()
            if key in _KEYS and value not in (usual[key], None)
        }
        for name, each in schema.fields.items()
    }
    settings = {"task": task, "groups": schema.groups or False, "time": schema.time or False}
    return settings | ({"encoding": schema.encoding} if schema.encoding else {}) | {"columns": columns}


def as_toml(content: dict[str, Any]) -> str:
    """The text of a columns.toml, with a line for each column. JSON's texts, numbers and lists are also TOML's."""

    def written(value: Any) -> str:
        if not isinstance(value, dict):
            return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
        return (
            "{ "
            + ", ".join(
                f"{key if key in _KEYS else written(key)} = {written(each)}" for key, each in value.items()
            )
            + " }"
        )

    lines = [
        *(f"{key} = {written(value)}" for key, value in content.items() if key != "columns"),
        "",
        "[columns]",
    ]
    for name, entry in content["columns"].items():
        keys = {key: value for key, value in entry.items() if key != "remark"}
        remark = f"  # {entry['remark']}" if "remark" in entry else ""
        lines.append(f"{written(name)} = {written(keys if len(keys) > 1 else keys['kind'])}{remark}")
    return _HELP + "\n".join(lines) + "\n"
