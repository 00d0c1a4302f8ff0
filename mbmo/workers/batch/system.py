"""What mbmo needs of a batch system."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar, NamedTuple

import psutil

from mbmo.workers.batch.commands import Reply, run
from mbmo.workers.batch.profile import Profile


class JobId(NamedTuple):
    id: str
    cluster: str = ""  # SLURM's cluster, each of which has its own job numbers

    def __str__(self) -> str:
        return f"{self.id} on {self.cluster}" if self.cluster else self.id


class JobState(Enum):
    ALIVE = auto()  # queued or running
    HELD = auto()  # until somebody releases it
    UNSCHEDULABLE = auto()  # it stays in the queue, and can never start
    ENDED = auto()


class Status(NamedTuple):
    state: JobState
    cause: str = ""  # in the batch system's words


@dataclass
class Listing:
    """The run's jobs. Only without a failure does it mean anything that a job is not among them."""

    jobs: dict[JobId, Status] = field(default_factory=dict)
    failure: str = ""


class BatchSystem(ABC):
    """The commands of a batch system, for one run.

    A job is the run's own if a reply names it beyond doubt, or if it bears the run's `name`.
    """

    submit_command: ClassVar[str] = "qsub"
    directive_prefix: ClassVar[str]
    id_variable: ClassVar[str]
    passes_environment: ClassVar[bool] = False  # from the submit command to the job

    def __init__(self, profile: Profile, name: str) -> None:
        self.profile, self.name = profile, name
        # A directive that is pasted from a job script would be a comment after a second prefix.
        self.extra_directives = [
            line.strip().removeprefix(self.directive_prefix).strip() for line in profile.directives
        ]
        self.user: str = psutil.Process().username()

    @abstractmethod
    def directives(self, mebibytes: int) -> list[str]:
        """What each job asks for, combined with the profile's directives, which cannot replace the job's name."""

    @abstractmethod
    def read_id(self, reply: Reply) -> JobId | None:
        """The id of the job that was submitted, or None if it would take a guess."""

    @abstractmethod
    async def list_jobs(self, known: Collection[JobId], search: bool) -> Listing:
        """The known jobs and, at least with `search`, all others that bear the name."""

    async def submit(self, script: str) -> Reply:
        return await self._run(self.submit_command, script)

    async def cancel(self, jobs: Collection[JobId]) -> bool:
        return not (await self._run("qdel", *(job.id for job in jobs))).failed

    async def cancel_by_name(self) -> bool:
        """Cancel all jobs that bear the run's name. Return whether that is possible, and has worked."""
        return False

    async def _run(self, *command: str) -> Reply:
        return await run(command, os.environ)


def sole_match(pattern: str, text: str) -> tuple[str, ...] | None:
    """The groups of a pattern that starts a line, if all such lines agree."""
    found = {match.groups("") for match in re.finditer(rf"(?m)^[ \t]*{pattern}", text)}
    return found.pop() if len(found) == 1 else None


def bare_number(reply: Reply) -> tuple[str, ...] | None:
    """The number that is a reply's whole output. Beside other output, a number may be part of a banner."""
    match = re.fullmatch(r"\s*(\d+)\s*", reply.output)
    return match.groups() if match and not reply.failed else None
