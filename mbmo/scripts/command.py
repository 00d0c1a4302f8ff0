"""A command with placeholders, and the arguments that a trial gets from it. docs/scripts.md has the rules."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mbmo.errors import InputError, listing, require
from mbmo.space import Categorical, Parameter, Params

NUMBER, FOLDER, RESUME_STEP, ALL_PARAMS = "trial.number", "trial.folder", "trial.resume_step", "trial.params"
_OPTION = re.compile(r"--?[^\W\d][\w.-]*")  # without a value


@dataclass(frozen=True)
class _Placeholder:
    name: str
    if_true: str | None = None  # the text that a boolean switches on
    spread: bool = False  # whether a list's items are separate arguments


class Command:
    def __init__(self, words: Sequence[str], parameters: Mapping[str, Parameter]) -> None:
        self.words, self._parameters = list(words), parameters
        names = "|".join(map(re.escape, parameters))
        pattern = (
            rf"\{{(?P<spread>{names})\.\.\.\}}|\{{(?P<name>{names}|[^\W\d][\w.-]*)\}}"
            rf"|\{{(?P<switch>{names}):(?P<text>[^{{}}\s]+)\}}"
        )
        # JSON has "}}" but never "{{", so only the latter shows that braces are doubled.
        self._arguments = [_pieces(word, pattern + (r"|\{\{|\}\}" if "{{" in word else "")) for word in words]

    def check(self) -> None:
        """Refuse a command that would not pass each value on."""
        used = {each.name for pieces in self._arguments for each in _placeholders(pieces)}
        for place, pieces in enumerate(self._arguments):
            for placeholder in _placeholders(pieces):
                self._check_placeholder(placeholder)
                is_alone = len(pieces) == 1 or not placeholder.spread
                require(is_alone, f"{{{placeholder.name}...}}", "an argument of its own", self.words[place])
            self._check_can_be_left_out(place)
        for name in self._parameters:
            if name not in used and ALL_PARAMS not in used:
                raise InputError(f"the command never gets the parameter {name!r}; put {{{name}}} in it")

    def check_program(self, on_this_machine: bool) -> None:
        """Refuse a program that cannot be run.

        For other machines any bare name passes, since they have a PATH of their own.
        """
        program = self.words[0]
        is_a_whole_line = len(self.words) == 1 and " " in program
        if (
            ("{" in program and not is_a_whole_line)
            or shutil.which(program)
            or not (on_this_machine or "/" in program)
        ):
            return
        if Path(program).is_file():
            advice = f"write ./{program}" if shutil.which(f"./{program}") else "put its interpreter before it"
            raise InputError(f"the file {program} cannot be run as it is; {advice}")
        advice = "; give the command as separate words, without quotes around it" if " " in program else ""
        raise InputError(f"there is no program {program!r}{advice}")

    def filled(self, params: Params, number: int, folder: Path, resume_step: int = 0) -> list[str]:
        values = {NUMBER: number, FOLDER: str(folder), RESUME_STEP: resume_step, ALL_PARAMS: params} | params
        arguments: list[str] = []
        for place, pieces in enumerate(self._arguments):
            first = pieces[0]
            texts = [piece if isinstance(piece, str) else _text(piece, values) for piece in pieces]
            spread = params.get(first.name) if isinstance(first, _Placeholder) and first.spread else None
            if isinstance(spread, list):
                arguments += map(as_text, spread)
            elif None not in texts:
                arguments.append("".join(filter(None, texts)))
            elif self._is_value_of_option(place):
                arguments.pop()
        return arguments

    def _is_value_of_option(self, place: int) -> bool:
        first = self._arguments[place][0]
        is_option = first.startswith("-") if isinstance(first, str) else first.if_true is not None
        return place > 0 and not is_option and bool(_OPTION.fullmatch(self.words[place - 1]))

    def _check_placeholder(self, placeholder: _Placeholder) -> None:
        name, known = placeholder.name, [*self._parameters, NUMBER, FOLDER, RESUME_STEP, ALL_PARAMS]
        if name not in known:
            raise InputError(
                f"the command has {{{name}}}, which is none of {listing(known)}; "
                f"for the text itself, write {{{{{name}}}}}"
            )
        if placeholder.if_true is not None:
            parameter = self._parameters[name]
            boolean = isinstance(parameter, Categorical) and set(map(type, parameter.choices)) == {bool}
            accepted = f"written {{{name}}}, since it is no boolean"
            require(boolean, f"parameter {name!r}", accepted, f"{{{name}:{placeholder.if_true}}}")

    def _check_can_be_left_out(self, place: int) -> None:
        word, pieces = self.words[place], self._arguments[place]
        own = [each for each in _placeholders(pieces) if each.name in self._parameters]
        conditions = [{each.name: True} if each.if_true else self._parameters[each.name].when for each in own]
        if not any(conditions):
            return
        subject = f"the argument {word!r} is left out of some trials"
        require(place > 0, "the program", "there in every trial", word)
        if any(condition != conditions[0] for condition in conditions):
            raise InputError(
                f"{subject}, so it cannot hold all of {listing(each.name for each in own)}; "
                f"give them separate arguments, or use {{{ALL_PARAMS}}}"
            )
        if len(pieces) > 1 and self._is_value_of_option(place):
            option = self.words[place - 1]
            raise InputError(
                f"{subject}, and it is unclear whether {option} goes with it; "
                f"write {option}={word} if so, and else put another argument between them"
            )


def _pieces(word: str, pattern: str) -> list[str | _Placeholder]:
    pieces: list[str | _Placeholder] = []
    end = 0
    for found in re.finditer(pattern, word):
        name = found["name"] or found["switch"] or found["spread"]
        piece = _Placeholder(name, found["text"], bool(found["spread"])) if name else found[0][0]
        pieces += [word[end : found.start()], piece]
        end = found.end()
    return [piece for piece in [*pieces, word[end:]] if piece] or [""]


def _placeholders(pieces: list[str | _Placeholder]) -> list[_Placeholder]:
    return [piece for piece in pieces if isinstance(piece, _Placeholder)]


def _text(placeholder: _Placeholder, values: Mapping[str, Any]) -> str | None:
    """The text for a placeholder, or None if its argument is to be left out."""
    value = values.get(placeholder.name)
    if value is None or placeholder.if_true:
        return placeholder.if_true if value else None
    return as_text(value)


def as_text(value: Any) -> str:
    if isinstance(value, float):  # argparse takes -1e-05 for an option, and YAML 1.1 takes 1e-05 for text
        return np.format_float_positional(value, trim="0")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
