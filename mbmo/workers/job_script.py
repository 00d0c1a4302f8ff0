"""From a profile to dask-jobqueue's job. That library quotes nothing, so paths are quoted here."""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

from dask_jobqueue.pbs import PBSJob
from dask_jobqueue.sge import SGEJob
from dask_jobqueue.slurm import SLURMJob

from mbmo.workers.profile import Profile

KEY, CERTIFICATE = "key.pem", "certificate.pem"
LOOPBACK = "127.0.0.1:0"
MOST_MARGIN = 120  # seconds between a worker's end and its job's


class System(NamedTuple):
    job: Any
    job_id: str  # the variable that holds it
    status: tuple[str, ...]  # given a job's id, this prints something while the job is queued or running
    directives: tuple[str, ...]
    account: str = "account"


# Each system reads a log's path by its own rules, so the script redirects its output itself.
SYSTEMS = {
    "slurm": System(SLURMJob, "SLURM_JOB_ID", ("squeue", "--noheader", "--jobs"), ("-o /dev/null",)),
    "pbs": System(PBSJob, "PBS_JOBID", ("qstat",), ("-o /dev/null", "-j oe", "-S /bin/bash")),
    "sge": System(SGEJob, "JOB_ID", ("qstat", "-j"), ("-o /dev/null", "-S /bin/bash"), account="project"),
}


def job_options(profile: Profile, logs: Path, keys: Path) -> dict[str, Any]:
    """The arguments of the system's job class."""
    system = SYSTEMS[profile.scheduler]
    minutes, seconds = divmod(profile.seconds, 60)
    lifetime = profile.seconds - min(MOST_MARGIN, profile.seconds // 4)
    key, certificate = (shlex.quote(str(keys / name)) for name in (KEY, CERTIFICATE))
    return {
        "job_name": "mbmo",
        "queue": profile.queue,
        system.account: profile.account,
        "walltime": f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}",
        "cores": profile.cores,
        "memory": profile.memory,
        "job_extra_directives": [*system.directives, *profile.directives],
        "job_script_prologue": [
            f'exec >>{shlex.quote(str(logs))}/"${system.job_id}".log 2>&1',
            f"cd {shlex.quote(str(Path.cwd()))}",
            *profile.setup,
        ],
        "python": shlex.quote(profile.python),
        "processes": 1,  # with more, dask-jobqueue cannot tell which job a worker belongs to
        "nanny": False,  # evaluations have a supervisor of their own
        "worker_extra_args": [
            f"--lifetime $(({lifetime} - SECONDS))s",  # the setup has used some of it
            f"--no-dashboard --dashboard-address {LOOPBACK}",
            f"--tls-ca-file {certificate} --tls-cert {certificate} --tls-key {key}",
        ],
    }
