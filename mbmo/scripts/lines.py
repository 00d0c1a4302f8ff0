"""Finding and reading the lines `mbmo: {...}` in a program's output."""

import json
import re
from dataclasses import dataclass
from typing import Any

from mbmo.errors import InputError, require
from mbmo.trials import Goals
from mbmo.trials.curve import MAX_STEP

MAX_LINE = 1_000_000  # bytes
MAX_QUOTED = 200  # characters of a line, in an error
OVERLAP = 64  # bytes kept of an unfinished line, in which the marker may have begun

# At the start of a line, or anywhere before a brace. After a quote it is source code, as in a traceback.
_MARKER = re.compile(rb"""mbmo:(?:(?<![^\r\n]mbmo:)|(?<!['"`]mbmo:)(?=[ \t]*\{))""")
_BRACE_OR_BREAK = re.compile(rb'"(?:[^"\\\r\n]|\\.)*+"?|[{}\r\n]')  # strings are matched only to skip them
# As printf, f-strings and R spell them. Strings are matched only to skip them.
_NOT_FINITE = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?P<nan>-?\b(?i:nan?)\b)|(?P<inf>\b(?i:inf)\b)')


class Scanner:
    """Takes one stream piece by piece, and keeps little more of it than an unfinished marked line."""

    def __init__(self) -> None:
        self._rest = b"\n"  # its first byte only shows what came before

    def feed(self, piece: bytes) -> list[bytes]:
        """What follows each marker, as far as it is now complete. An empty piece ends the stream."""
        text = self._rest + (piece or b"\n")
        lines: list[bytes] = []
        position = 1
        while marker := _MARKER.search(text, position):
            end = _end_of_line(text, marker.end())
            if end is None and len(text) - marker.end() <= MAX_LINE:
                self._rest = text[marker.start() - 1 :]
                return lines
            position = end or len(text)
            lines.append(text[marker.end() : position])
        self._rest = text[max(position, len(text) - OVERLAP) - 1 :]
        return lines


def _end_of_line(text: bytes, start: int) -> int | None:
    """Where a marked line ends, or None if it is unfinished.

    It ends with its JSON object, so that a forgotten line break neither hides nor delays a report.
    """
    depth = 0
    for token in _BRACE_OR_BREAK.finditer(text, start):
        if token[0] in (b"\r", b"\n"):
            return token.start()
        depth += (token[0] == b"{") - (token[0] == b"}")
        if token[0] == b"}" and depth <= 0:
            return token.end()
    return None


@dataclass(frozen=True)
class MarkedLine:
    """What a line `mbmo: {...}` says."""

    step: int | None  # None for the final result
    values: dict[str, Any]

    @classmethod
    def read(cls, marked: bytes, goals: Goals) -> "MarkedLine":
        text = marked.decode(errors="replace").strip()
        try:
            if len(marked) > MAX_LINE:
                raise InputError(f"it is longer than {MAX_LINE:,} bytes")
            values = _object_in(text)
            step = _step(values.pop("step")) if "step" in values else None
            for name in values.keys() & goals.names:
                value = values.pop(name)
                require(type(value) in (int, float, type(None)), name, "a number", value)
                if value is not None or step is None:  # in a report, null is a value that is not known yet
                    values[name] = float("nan" if value is None else str(value))
        except InputError as error:
            raise InputError(f"the line `mbmo: {text[:MAX_QUOTED]}` is malformed: {error}") from None
        return cls(step, values)


def _object_in(text: str) -> dict[str, Any]:
    spelt = _NOT_FINITE.sub(lambda m: "NaN" if m["nan"] else "Infinity" if m["inf"] else m[0], text)
    try:
        values = json.loads(spelt)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON ({error})") from None
    require(isinstance(values, dict), "it", 'a JSON object such as {"loss": 0.4}', type(values).__name__)
    return dict(values)


def _step(step: Any) -> int:
    whole = type(step) in (int, float) and 0 <= step <= MAX_STEP and step == int(step)
    require(whole, "step", "a whole number from 0 to 2⁵²", step)
    return int(step)
