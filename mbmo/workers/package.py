"""The objective, packed for another process."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cloudpickle

from mbmo.errors import InputError
from mbmo.workers.roles import ObjectiveFunction


def pickled(value: object, name: str) -> bytes:
    """cloudpickle also takes functions and classes from a script or a notebook."""
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise InputError(
            f"{name} cannot be pickled for the workers ({error}); "
            "create files, locks and connections inside the objective"
        ) from error


def import_paths() -> list[str]:
    return [str(Path(entry).absolute()) for entry in sys.path]


@dataclass(frozen=True)
class Package:
    objective: bytes
    paths: list[str]  # where the driver imports from
    threads: int

    @classmethod
    def of(cls, objective: ObjectiveFunction, threads: int) -> Self:
        return cls(pickled(objective, "the objective"), import_paths(), threads)

    def unpack(self) -> ObjectiveFunction:
        """Load the objective, and call its `prepare` method if it has one: neither counts as a trial's time."""
        objective: ObjectiveFunction = cloudpickle.loads(self.objective)
        if hasattr(objective, "prepare"):
            objective.prepare()
        return objective
