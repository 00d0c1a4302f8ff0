"""The objective, packed for another process."""

import sys
from dataclasses import dataclass
from typing import Self

from mbmo.errors import InputError
from mbmo.workers import gpus
from mbmo.workers.package import script
from mbmo.workers.package.process_state import ProcessState
from mbmo.workers.package.script import Script
from mbmo.workers.package.settings import Settings
from mbmo.workers.roles import ObjectiveFunction


def pickled(value: object, name: str) -> bytes:
    """Pickle a value for the workers, even a function or class from a script or a notebook."""
    try:
        return script.dumps(value)
    except Exception as error:
        raise InputError(
            f"{name} cannot be pickled for the workers ({error}); "
            "create files, locks and connections inside the objective"
        ) from error


@dataclass(frozen=True)
class Package:
    objective: bytes
    threads: int
    script: Script
    state: ProcessState
    settings: Settings

    @classmethod
    def of(cls, objective: ObjectiveFunction, threads: int) -> Self:
        surroundings = Script.running(), ProcessState.current(), Settings.current()
        return cls(pickled(objective, "the objective"), threads, *surroundings)

    def unpack(self, gpu: str) -> ObjectiveFunction:
        """Load the objective, and call its `prepare` method if it has one: neither counts as a trial's time."""
        self.script.install()
        sys.argv = self.state.argv  # a module may read it on import
        objective: ObjectiveFunction = script.loads(self.objective)
        # After the imports, as in the program, so that what it has set overrides what they do.
        self.state.apply()
        self.settings.apply()
        gpus.keep_to(gpu)
        if hasattr(objective, "prepare"):
            objective.prepare()
        return objective
