"""Whether a changed command may resume a study."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from mbmo.scripts.command import RESUME_STEP, as_text
from mbmo.space import Parameter

_GAP = r"[\0\s,]"  # between arguments, the words of a shell's line, or the entries of a JSON object
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def only_adds_parameters(old: Sequence[str], new: Sequence[str], added: Mapping[str, Parameter]) -> bool:
    """Whether the old command is the new one with each added parameter left out, or set to its default.

    What passes a parameter on is its placeholder, with any option and any `name=` before it.
    """
    defaults = {name: each.default if each.has_default else None for name, each in added.items()}
    names = "|".join(map(re.escape, [*added, RESUME_STEP]))
    passing = re.compile(
        rf"(?P<option>{_GAP}+--?[^\W\d][\w.-]*)?(?P<gap>{_GAP}+)(?P<label>(?:[^\0\s,{{}}]*[=:] ?)?[\"']?)"
        rf"(?P<placeholder>\{{(?P<name>{names})(?:(?P<spread>\.\.\.)|:(?P<switch>[^{{}}\s]+))?\}})(?P<quote>[\"']?)"
    )
    # Literal text and the passing of a parameter alternate, and the old command must follow them in order.
    line, rests, end = "\0".join(new), {"\0".join(old)}, 0
    for found in passing.finditer(line):
        rests = _after([line[end : found.start()]], rests)
        rests = _after(_earlier_forms(found, defaults.get(found["name"]), rests), rests)
        end = found.end()
    return line[end:] in rests


def _after(beginnings: list[str], texts: set[str]) -> set[str]:
    return {text.removeprefix(each) for text in texts for each in beginnings if text.startswith(each)}


def _earlier_forms(found: re.Match[str], default: Any, rests: set[str]) -> list[str]:
    option = found["option"] or ""  # it may be a flag that has nothing to do with the parameter
    if found["switch"]:
        return [found[0], option + (found["gap"] + found["label"] + found["switch"] if default else "")]
    values = [] if default is None else [as_text(default)]
    if found["spread"] and isinstance(default, list):
        values = ["\0".join(map(as_text, default))]
    elif isinstance(default, int | float):  # which may have been spelt as 1e-3
        values += [text for rest in rests for text in re.findall(_NUMBER, rest) if float(text) == default]
    filled = [found[0].replace(found["placeholder"], value) for value in values]
    is_own_option = not found["label"].startswith("-")
    return [found[0], option, *([""] if is_own_option else []), *filled]
