"""The results folder of a script. Its journal has the first command as its fingerprint."""

import os
import shlex
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from mbmo.errors import InputError
from mbmo.files import write_whole
from mbmo.folder import JOURNAL, Folder
from mbmo.scripts.command import Command
from mbmo.scripts.resuming import only_adds_parameters
from mbmo.scripts.study_file import StudyFile
from mbmo.space.stored import is_literal
from mbmo.study import Results, Study, load
from mbmo.trials import Trial

COMMAND = "commands of mbmo run"  # as in "its results are for other …"
DIRECTORY = "working-directory.txt"  # names the directory in which the program ran
LATEST_COMMAND = "command.txt"  # exists only if the command has gained parameters since the first


def is_of_a_script(results: Results) -> bool:
    return results.fingerprint.keys() == {COMMAND}


def open_study(file: StudyFile, command: Command, path: Path, **options: Any) -> Study:
    """The folder's study, new or resumed. The options are those of `Study`."""
    line = shlex.join(command.words)
    first = _first_command(path, command, file) or line
    try:
        study = Study(**vars(file), **options, storage=path / JOURNAL, fingerprint={COMMAND: first})
    except InputError as error:
        if not (path / JOURNAL).is_file() or str(error).startswith("warm_start"):
            raise
        raise InputError(f"{error}; to start anew, choose another --out") from None
    if line != first or (path / LATEST_COMMAND).exists():
        write_whole(path / LATEST_COMMAND, os.fsencode(line))
    return study


def _first_command(path: Path, command: Command, file: StudyFile) -> str | None:
    """The first command of the folder's study, if `command` may resume that study."""
    with suppress(InputError):  # `Study` will say what is wrong with the journal, if there is one
        if is_of_a_script(earlier := load(path / JOURNAL)):
            added = {name: each for name, each in file.space.items() if name not in earlier.space.parameters}
            first = str(earlier.fingerprint[COMMAND])
            for line in (first, _latest_command(earlier, path)):
                if only_adds_parameters(shlex.split(line), command.words, added):
                    return first
    return None


def _latest_command(results: Results, path: Path) -> str:
    noted = path / LATEST_COMMAND
    return os.fsdecode(noted.read_bytes()) if noted.is_file() else str(results.fingerprint[COMMAND])


class ScriptFolder(Folder):
    def __init__(self, results: Results, path: Path) -> None:
        super().__init__(results, path)
        self._command = Command(shlex.split(_latest_command(results, path)), results.space.parameters)

    def command(self, trial: Trial) -> str:
        # Read from a journal, a choice that holds inf or nan only prints like the original.
        params = {name: value if is_literal(value) else repr(value) for name, value in trial.params.items()}
        return shlex.join(self._command.filled(params, trial.number, trial.path.absolute()))

    def page_command(self, trial: Trial) -> str:
        """The command that the report shows. A failed trial has one too, to see it fail again."""
        return self._change_of_directory + self.command(trial)

    def write(self) -> None:
        write_whole(self.path / DIRECTORY, bytes(Path.cwd()))
        super().write()

    @cached_property
    def _change_of_directory(self) -> str:
        noted = self.path / DIRECTORY
        return f"cd {shlex.quote(os.fsdecode(noted.read_bytes()))} && " if noted.is_file() else ""
