"""A Griffe extension that follows the docstrings' references, so that they can stay plain text.

A parameter that is described only by "As for `tune`." gets the type and the description that it has there.
A name in backticks becomes a link, if it has an entry in the reference.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import griffe

PAGES = Path(__file__).parent


class CrossReferences(griffe.Extension):
    def __init__(self) -> None:
        text = "\n".join(page.read_text("utf-8") for page in PAGES.glob("*.md"))
        self._paths = {
            path.rpartition(".")[2]: path for path in re.findall(r"^::: (\S+)", text, re.MULTILINE)
        }

    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        owners = list(_documented(pkg))
        for owner in owners:
            owner.docstring.value = re.sub(r"(?<!\[)`(\w+)(\.\w+)?`", self._link, owner.docstring.value)
        for owner in owners:
            for parameter in _parameters(owner):
                original = _original(parameter, pkg)
                if original is not parameter:
                    parameter.annotation, parameter.description = original.annotation, original.description
                    # Griffe gives all the names on one line the default of the first.
                    parameter.value = owner.parameters[parameter.name].default
                if isinstance(parameter.annotation, griffe.ExprTuple):  # as it reads "str, path or list"
                    parameter.annotation = ", ".join(map(str, parameter.annotation.elements))

    def _link(self, name: re.Match[str]) -> str:
        path = self._paths.get(name[1])
        return f"[{name[0]}][{path}{name[2] or ''}]" if path else name[0]


def _documented(parent: griffe.Object) -> Iterator[griffe.Object]:
    for member in parent.members.values():
        if not member.is_alias:
            if member.docstring:
                yield member
            yield from _documented(member)


def _parameters(owner: griffe.Object) -> list[griffe.DocstringParameter]:
    if not (owner.docstring and "Parameters\n---" in owner.docstring.value):
        return []
    sections = owner.docstring.parsed
    return next(each.value for each in sections if isinstance(each, griffe.DocstringSectionParameters))


def _original(parameter: griffe.DocstringParameter, pkg: griffe.Module) -> griffe.DocstringParameter:
    if reference := re.fullmatch(r"As for \[.+\]\[(.+)\]\.", parameter.description):
        for other in _parameters(pkg.modules_collection[reference[1]]):
            if other.name == parameter.name:
                return _original(other, pkg)
    return parameter
