"""Workers in batch jobs. This module loads dask only when they start."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mbmo.errors import require
from mbmo.workers.batch.profile import Profile
from mbmo.workers.package import Package
from mbmo.workers.roles import ObjectiveFunction, Pool


class Cluster:
    """Workers in batch jobs of SLURM, PBS or SGE, which are submitted for the run and cancelled at its end.

    Parameters
    ----------
    profile : str or path
        A TOML file that names the batch system and gives the number of jobs and their resources.
    folder : str or path, default="mbmo-jobs"
        The folder for the jobs' logs and, during the run, its TLS keys. The nodes must be able to reach it.

    Raises
    ------
    InputError
        If the profile cannot be read or is invalid.
    """

    def __init__(self, profile: str | os.PathLike[str], folder: str | os.PathLike[str] = "mbmo-jobs") -> None:
        require(isinstance(profile, str | os.PathLike), "cluster", "the path of a profile", profile)
        self.profile = Profile.read(profile)
        self.folder = Path(folder).expanduser().absolute()

    @contextmanager
    def start(self, objective: ObjectiveFunction) -> Iterator[Pool]:
        from mbmo.workers.batch.pool import job_pool

        with job_pool(self.profile, self.folder, Package.of(objective, threads=1)) as pool:
            yield pool
