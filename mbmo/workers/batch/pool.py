"""A dask cluster of batch jobs, kept at full strength and closed to everyone without its key."""

import logging
import secrets
import shutil
import string
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from distributed import Client, Scheduler, SpecCluster
from distributed.security import Security

from mbmo.errors import InputError, RunError
from mbmo.workers.batch.environment import save_environment
from mbmo.workers.batch.keeper import Order
from mbmo.workers.batch.link import KeeperLink
from mbmo.workers.batch.pbs import Pbs
from mbmo.workers.batch.profile import Profile
from mbmo.workers.batch.script import CERTIFICATE, KEY, LOOPBACK, job_script
from mbmo.workers.batch.sge import Sge
from mbmo.workers.batch.slurm import Slurm
from mbmo.workers.batch.system import BatchSystem
from mbmo.workers.dask.pool import DaskPool
from mbmo.workers.gpus import VISIBLE, devices, share_out
from mbmo.workers.package import Package
from mbmo.workers.roles import Slot

SYSTEMS: dict[str, type[BatchSystem]] = {"slurm": Slurm, "pbs": Pbs, "sge": Sge}


@contextmanager
def job_pool(profile: Profile, folder: Path, package: Package) -> Iterator["JobPool"]:
    system = SYSTEMS[profile.scheduler](profile, _unique_name())
    if not shutil.which(system.submit_command):
        raise InputError(
            f"the profile is for {profile.scheduler}, but this machine has no {system.submit_command}"
        )
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            keys = Path(stack.enter_context(TemporaryDirectory(prefix=".keys-", dir=folder)))  # mode 0700
            if not system.passes_environment:
                save_environment(keys, system.extra_directives)
        except OSError as error:
            raise InputError(f"cannot write to the jobs' folder {folder}: {error.strerror}") from None
        cluster = stack.enter_context(_empty_cluster(profile, _temporary_security(keys)))
        client = stack.enter_context(Client(cluster, set_as_default=False))
        order = Order(system, job_script(system, cluster.scheduler_address, folder, keys), keys, folder)
        keeper = stack.enter_context(closing(KeeperLink(order)))
        yield stack.enter_context(JobPool(client, package, order, keeper))


class JobPool(DaskPool):
    def __init__(self, client: Client, package: Package, order: Order, keeper: KeeperLink) -> None:
        super().__init__(client, package)
        self._order, self._keeper = order, keeper

    def __str__(self) -> str:
        system, logs = self._order.system, self._order.logs
        jobs = f"{system.profile.jobs} {system.profile.scheduler.upper()} jobs named {system.name}"
        queue = f" in the queue {system.profile.queue}" if system.profile.queue else ""
        return f"from {jobs}{queue}, whose logs go to {logs}"

    def _with_gpus(self, slot: Slot, count: int, visible: str | None) -> list[Slot]:
        """A new job's slots. Its GPUs are its own, even if another job on its host uses the same numbers."""
        profile = self._order.system.profile
        if not profile.gpus:
            return [slot] * count
        if visible is None:  # a guess might take another job's
            raise RunError(
                f"the profile asks for GPUs, but the job on {slot.host} has no {VISIBLE} to say which are its "
                "own; export that in the profile's setup"
            )
        size = profile.gpus_per_trial
        groups = [range(first, first + size) for first in range(0, profile.gpus, size)]
        listed = devices(groups, visible, f"the job on {slot.host}")
        return [replace(slot, gpu=gpu) for gpu in share_out(listed, count)]

    def _recount(self) -> None:
        super()._recount()
        cluster: Any = self._client.cluster
        workers = list(cluster.scheduler.workers.values())  # at once, as dask's thread changes them
        self._keeper.exchange({str(worker.name) for worker in workers})


def _unique_name() -> str:
    """A random name for the run's jobs. It has ten characters, which is all that Grid Engine lists."""
    return "mbmo" + "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(6))


def _empty_cluster(profile: Profile, security: Security) -> SpecCluster:
    options = {
        "protocol": "tls://",
        "security": security,
        "interface": profile.interface,
        "dashboard": False,
        "dashboard_address": LOOPBACK,
    }
    try:
        scheduler = {"cls": Scheduler, "options": options}
        return SpecCluster(scheduler=scheduler, security=security, silence_logs=logging.ERROR)
    except (ValueError, RuntimeError) as error:  # such as an interface that this machine lacks
        raise InputError(f"cannot start a cluster from the profile: {error}") from None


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
