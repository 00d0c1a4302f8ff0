"""A cluster profile: what to ask a batch system for. docs/clusters.md explains each key."""

import os
import re
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Self

from mbmo.errors import InputError, listing, require, require_count

SCHEDULERS = ("slurm", "pbs", "sge")
MAX_JOBS = 10_000
_WALLTIME = re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)")
_MEMORY = re.compile(r"(?i)[1-9]\d*(\.\d+)? ?[MGT](i?B)?")
_NAME = re.compile(r"\w[\w.,@:+/-]*", re.ASCII)  # batch systems have no common way to quote anything else


@dataclass(frozen=True)
class Profile:
    scheduler: str
    jobs: int
    memory: str
    walltime: str
    cores: int = 1
    gpus: int = 0
    gpus_per_trial: int = 1
    queue: str | None = None
    account: str | None = None
    interface: str | None = None
    python: str = sys.executable
    directives: Sequence[str] = ()
    setup: Sequence[str] = ()

    def __post_init__(self) -> None:
        require(self.scheduler in SCHEDULERS, "scheduler", f"one of {listing(SCHEDULERS)}", self.scheduler)
        require_count("jobs", self.jobs)
        require(self.jobs <= MAX_JOBS, "jobs", f"at most {MAX_JOBS}", self.jobs)
        require_count("gpus", self.gpus, minimum=0)
        require_count("gpus_per_trial", self.gpus_per_trial)
        groups, rest = divmod(self.gpus, self.gpus_per_trial)
        fits = not rest and (groups or self.gpus_per_trial == 1)
        require(fits, "gpus", f"a multiple of gpus_per_trial ({self.gpus_per_trial})", self.gpus)
        require_count("cores", self.cores)
        require(self.cores >= groups, "cores", f"at least {groups}, so that no GPU is idle", self.cores)
        require(_MEMORY.fullmatch(str(self.memory)), "memory", 'a size such as "4GB"', self.memory)
        long_enough = _WALLTIME.fullmatch(self.walltime) and self.seconds >= 10
        require(long_enough, "walltime", 'hours, minutes and seconds, as in "08:00:00"', self.walltime)
        for name in ("queue", "account", "interface"):
            value = getattr(self, name)
            plain = value is None or _NAME.fullmatch(str(value))
            require(plain, name, "a name without spaces or quotes", value)
        require(isinstance(self.python, str), "python", "the path of an interpreter", self.python)
        for name in ("directives", "setup"):
            lines = getattr(self, name)
            legal = isinstance(lines, list | tuple) and all(
                isinstance(s, str) and s.isprintable() for s in lines
            )
            require(legal, name, "a list of single lines", lines)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        try:
            settings = tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
            known = {field.name: field.default for field in fields(cls)}
            for key in settings.keys() - known.keys():
                raise InputError(f"it has the key {key!r}; the keys are {listing(known)}")
            if missing := [
                key for key, default in known.items() if default is MISSING and key not in settings
            ]:
                raise InputError(f"it lacks {listing(missing)}")
            # TOML takes an unquoted 08:00:00 for a time of day.
            settings["walltime"] = str(settings["walltime"])
            settings["scheduler"] = str(settings["scheduler"]).lower()
            require_count("gpus_per_trial", size := settings.get("gpus_per_trial", 1))
            require_count("gpus", settings.setdefault("gpus", size if "gpus_per_trial" in settings else 0), 0)
            settings.setdefault("cores", settings["gpus"] // size or 1)
            return cls(**settings)
        except OSError as error:
            raise InputError(f"cannot read the profile {path}: {error.strerror}") from None
        except ValueError as error:
            raise InputError(f"cannot use the TOML profile {path}: {error}") from None

    @property
    def cpus(self) -> int:
        """The CPUs of a job. Data-parallel training has a process for each of a trial's GPUs."""
        return self.cores * self.gpus_per_trial

    @property
    def seconds(self) -> int:
        """The walltime in seconds."""
        parts = _WALLTIME.fullmatch(self.walltime)
        assert parts
        days, hours, minutes, seconds = (int(part or 0) for part in parts.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds

    @property
    def hours_minutes_seconds(self) -> str:
        """The walltime as all batch systems read it."""
        minutes, seconds = divmod(self.seconds, 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
