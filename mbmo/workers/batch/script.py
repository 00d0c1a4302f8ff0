"""The job script. Only the profile's `setup` is shell code: all else is quoted."""

import math
import shlex
from pathlib import Path

from dask.utils import parse_bytes

from mbmo.workers.batch.environment import ENVIRONMENT
from mbmo.workers.batch.system import BatchSystem

KEY, CERTIFICATE = "key.pem", "certificate.pem"
LOOPBACK = "127.0.0.1:0"
MAX_MARGIN = 120  # seconds between a worker's end and its job's
MAX_CONNECT_SECONDS = 60


def job_script(system: BatchSystem, scheduler_address: str, logs: Path, keys: Path) -> str:
    """The text of the jobs' script. It ends in the worker's command, to which each job adds its `--name`."""
    profile = system.profile
    memory = parse_bytes(profile.memory)
    lifetime = profile.seconds - min(MAX_MARGIN, profile.seconds // 4)
    worker = [
        *(profile.python, "-m", "distributed.cli.dask_worker", scheduler_address),
        *("--nthreads", profile.cores, "--memory-limit", memory, "--death-timeout", MAX_CONNECT_SECONDS),
        "--no-nanny",  # evaluations have a supervisor of their own
        *(("--interface", profile.interface) if profile.interface else ()),
        *("--no-dashboard", "--dashboard-address", LOOPBACK, "--protocol", "tls"),
        *("--tls-ca-file", keys / CERTIFICATE, "--tls-cert", keys / CERTIFICATE, "--tls-key", keys / KEY),
    ]
    lines = [
        "#!/usr/bin/env bash",
        *(f"{system.directive_prefix} {line}" for line in system.directives(math.ceil(memory / 2**20))),
        # Each system reads a log's path by its own rules, so the script redirects its output itself.
        f'exec >>{shlex.quote(str(logs))}/"${system.id_variable}".log 2>&1',
        f"cd {shlex.quote(str(Path.cwd()))}",
        *([] if system.passes_environment else [f"source {shlex.quote(str(keys / ENVIRONMENT))}"]),
        *profile.setup,
        # The setup has used some of the lifetime.
        f"{shlex.join(map(str, worker))} --lifetime $(({lifetime} - SECONDS))s",
    ]
    return "\n".join(lines)
