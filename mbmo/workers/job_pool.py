"""A dask cluster of batch jobs, kept at full strength and closed to everyone without its key."""

import logging
import math
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import dask
from dask_jobqueue.core import JobQueueCluster
from distributed import Client
from distributed.core import Status
from distributed.security import Security

from mbmo.errors import InputError, RunError
from mbmo.workers.dask_pool import DaskPool
from mbmo.workers.job_script import CERTIFICATE, KEY, LOOPBACK, SYSTEMS, job_options
from mbmo.workers.package import Package
from mbmo.workers.profile import Profile

logger = logging.getLogger("mbmo")

FIRST_CHECK, LONGEST_CHECK = 2.0, 60.0  # seconds between questions to the batch system, which is shared
CHECKED_AT_ONCE = 20
MOST_FUTILE_ROUNDS = 3  # of jobs that all end without a worker, before the run gives up


@contextmanager
def job_pool(profile: Profile, folder: Path, package: Package) -> Iterator["JobPool"]:
    job = SYSTEMS[profile.scheduler].job
    if not shutil.which(job.submit_command):
        raise InputError(
            f"the profile is for {profile.scheduler}, but this machine has no {job.submit_command}"
        )
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            keys = Path(stack.enter_context(TemporaryDirectory(prefix=".keys-", dir=folder)))  # mode 0700
        except OSError as error:
            raise InputError(f"cannot write to the jobs' folder {folder}: {error.strerror}") from None
        stack.enter_context(dask.config.set({"distributed.deploy.lost-worker-timeout": "1s"}))
        try:
            cluster = JobQueueCluster(
                job_cls=cast(Any, type(job.__name__, (_Job, job), {})),
                security=_temporary_security(keys),
                interface=profile.interface,
                scheduler_options={"dashboard": False, "dashboard_address": LOOPBACK},
                **job_options(profile, folder, keys),
            )
        except (ValueError, RuntimeError) as error:  # such as an interface that this machine lacks
            raise InputError(f"cannot start a cluster from the profile: {error}") from None
        stack.enter_context(cluster)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        yield stack.enter_context(JobPool(client, package, profile, folder))


class JobPool(DaskPool):
    def __init__(self, client: Client, package: Package, profile: Profile, logs: Path) -> None:
        super().__init__(client, package)
        self._cluster: Any = client.cluster
        self._profile, self._logs = profile, logs
        self._has_had_workers = False
        self._futile: Counter[str] = Counter()  # jobs by their worker's name, since a worker last joined
        self._pause, self._checked = FIRST_CHECK, time.monotonic()

    def __str__(self) -> str:
        profile = self._profile
        queue = f" in the queue {profile.queue}" if profile.queue else ""
        return f"from {profile.jobs} {profile.scheduler.upper()} jobs{queue}, whose logs go to {self._logs}"

    def _recount(self) -> None:
        before = self._workers.keys()
        super()._recount()
        if self._workers.keys() - before:
            self._has_had_workers = True
            self._futile.clear()
        if time.monotonic() - self._checked > self._pause:
            self._forget_futile_jobs()
            self._pause, self._checked = min(1.5 * self._pause, LONGEST_CHECK), time.monotonic()
        if len(self._cluster.workers) < self._profile.jobs:
            self._cluster.scale(jobs=self._profile.jobs)

    def _forget_futile_jobs(self) -> None:
        """dask-jobqueue would wait for ever for a job that was refused, or that ended before its worker joined."""
        joined = {worker["name"] for worker in list(self._cluster.scheduler_info["workers"].values())}
        jobs = self._cluster.workers.copy()
        for name in joined & jobs.keys():
            jobs[name].checked = math.inf  # dask looks after it from now on
        waiting = sorted(
            (job for job in jobs.values() if job.checked < math.inf), key=lambda job: job.checked
        )
        for job in waiting[:CHECKED_AT_ONCE]:
            job.checked = time.monotonic()
            if job.refusal or self._has_ended(job.job_id):
                self._cluster.sync(job.close)  # in case the batch system only failed to answer
                self._cluster.workers.pop(job.name, None)
                ended = f"job {job.job_id} ended before its worker joined; see {self._logs}"
                self._report(job.name, job.refusal or ended)

    def _has_ended(self, job_id: str) -> bool:
        answer = subprocess.run(
            [*SYSTEMS[self._profile.scheduler].status, job_id], capture_output=True, text=True
        )
        unknown = any(
            word in answer.stderr.lower() for word in ("invalid job", "unknown job", "finished", "exist")
        )
        return unknown if answer.returncode else not answer.stdout.strip()

    def _report(self, name: str, cause: str) -> None:
        """Give up only when no job is left to hope for: a limit on submissions refuses just some."""
        self._futile[name] += 1
        rounds = MOST_FUTILE_ROUNDS if self._has_had_workers else 1
        if not self._workers and all(self._futile[each] >= rounds for each in self._cluster.worker_spec):
            raise RunError(f"no batch job gives a worker: {cause}")
        logger.log(logging.WARNING if self._futile.total() == 1 else logging.INFO, "%s", cause)


class _Job:
    """Mixed into a batch system's job class."""

    refusal = ""
    checked = 0.0

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"security": None})  # job_options names the keys, quoted

    async def _submit_job(self, script: str) -> Any:
        """An exception would only be logged by dask's event loop."""
        try:
            return await super()._submit_job(script)  # type: ignore[misc]
        except RuntimeError as error:
            self.refusal = f"a job was refused: {str(error).partition('stderr:')[2].strip()}"

    async def close(self) -> None:
        await super().close()  # type: ignore[misc]
        self.status = Status.closed  # dask insists on it, and dask-jobqueue leaves it out

    def _job_id_from_submit_output(self, output: str) -> Any:
        return None if self.refusal else super()._job_id_from_submit_output(output)  # type: ignore[misc]


def _temporary_security(keys: Path) -> Security:
    """One new self-signed certificate, which the scheduler, the workers and the client all must show."""
    made = Security.temporary()
    for name, content in ((KEY, made.tls_worker_key), (CERTIFICATE, made.tls_ca_file)):
        (keys / name).touch(mode=0o600)
        (keys / name).write_text(content)
    files = {"key": str(keys / KEY), "cert": str(keys / CERTIFICATE)}
    roles = {
        f"tls_{role}_{part}": files[part] for role in ("client", "scheduler", "worker") for part in files
    }
    return Security(require_encryption=True, tls_ca_file=files["cert"], **roles)
