"""SLURM."""

import os
import re
from collections.abc import Collection

from mbmo.workers.batch.commands import Reply, run
from mbmo.workers.batch.profile import Profile
from mbmo.workers.batch.system import BatchSystem, JobId, JobState, Listing, Status, bare_number, sole_match

_CLUSTERS_OPTION = re.compile(r"""(?:^|\s)(?:-M\s*|--clusters?[=\s]\s*)["']?([\w.,-]+)""")
_GRES_OPTION = re.compile(r"""(?:^|\s)--gres[=\s]\s*["']?([^\s"']+)["']?""")
_GPUS_OPTION = re.compile(r"(?:^|\s)(?:--gpus|-G|--tres-per-task[=\s]\S*gres/gpu\b)")
_STATES = {
    JobState.ENDED: r"BOOT_FAIL|CANCELLED|COMPLET(ED|ING)|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|TIMEOUT",
    JobState.UNSCHEDULABLE: (
        r"PartitionTimeLimit|DependencyNeverSatisfied|Invalid(Account|QOS)|(Account|QOS)NotAllowed"
        r"|(Assoc|QOS)Max\w+Per(Job|Node)\w*|QOSMin\w+|launch.failed.requeued.held"
    ),
    JobState.HELD: r"JobHeld\w+|JobHoldMaxRequeue|BadConstraints|PartitionConfig|\w+_HOLD|SPECIAL_EXIT|held",
}
_ORDINARY = re.compile(r"\b(None|Priority|Resources|Prolog|RUNNING|CONFIGURING)\b")


class Slurm(BatchSystem):
    submit_command = "sbatch"
    directive_prefix = "#SBATCH"
    id_variable = "SLURM_JOB_ID"
    passes_environment = True

    def __init__(self, profile: Profile, name: str) -> None:
        super().__init__(profile, name)
        in_directives = _CLUSTERS_OPTION.findall(" ".join(self.extra_directives)) or [""]
        asked = os.environ.get("SBATCH_CLUSTERS") or os.environ.get("SLURM_CLUSTERS") or in_directives[-1]
        self._asked = asked.split(",")
        self._clusters = set(self._asked)  # the clusters asked for, and those that replies have named

    def directives(self, mebibytes: int) -> list[str]:
        """The job's options, merged with the profile's directives.

        Of two equal options sbatch takes the later, and it refuses two ways to ask for memory or CPUs.
        """
        profile, theirs = self.profile, " ".join(self.extra_directives)
        resources = [each for listed in _GRES_OPTION.findall(theirs) for each in listed.split(",")]
        has_gpus = _GPUS_OPTION.search(theirs) or any(
            re.match(r"(gres[:/])?gpu(:|$)", each) for each in resources
        )
        if profile.gpus and not has_gpus:
            resources = [*(each for each in resources if each != "none"), f"gpu:{profile.gpus}"]
        return [
            *([f"-p {profile.queue}"] if profile.queue else []),
            *([f"-A {profile.account}"] if profile.account else []),
            "-n 1",
            *([] if "--cpus-per-gpu" in theirs else [f"--cpus-per-task={profile.cpus}"]),
            *([] if "--mem-per-" in theirs else [f"--mem={mebibytes}M"]),
            *([f"--gres={','.join(resources)}"] if resources else []),
            f"-t {profile.hours_minutes_seconds}",
            "-o /dev/null",
            *filter(None, (_GRES_OPTION.sub("", line).strip() for line in self.extra_directives)),
            f"-J {self.name}",
        ]

    def read_id(self, reply: Reply) -> JobId | None:
        found = (
            sole_match(r"(?:sbatch: )?Submitted batch job (\d+)\b(?: on cluster ([\w.-]*\w))?", reply.text)
            or sole_match(r"(\d+);([A-Za-z][\w.-]*)[ \t]*$", reply.output)
            or bare_number(reply)
        )
        if not found:
            return None
        job = JobId(*found)
        if job.cluster:
            self._clusters.add(job.cluster)
            return job
        # The same number on another cluster is another job.
        return JobId(job.id, self._asked[0]) if len(self._asked) == 1 and self._asked != ["all"] else None

    async def list_jobs(self, known: Collection[JobId], search: bool) -> Listing:
        listing = Listing()
        options = f"--user={self.user}", "--all", "--states=all", "--format=%i %j %T %r"
        for cluster in sorted(self._clusters):
            reply = await self._run("squeue", *_on(cluster), *options)
            if reply.failed:
                listing.failure = f"squeue: {reply}"
            source = cluster
            for line in reply.output.splitlines():
                if cluster == "all" and (heading := re.match(r"CLUSTER: (\S+)", line)):
                    source = heading[1]
                elif source != "all" and (row := re.match(r"\s*(\d+)(?:[_+]\S+)?\s(.*)", line)):
                    job = JobId(row[1], source)
                    if job in known or self.name in row[2].split():
                        listing.jobs[job] = _status(row[2].replace(self.name, "").strip())
        return listing

    async def cancel(self, jobs: Collection[JobId]) -> bool:
        replies = [
            await self._run("scancel", *_on(cluster), *(job.id for job in jobs if job.cluster == cluster))
            for cluster in {job.cluster for job in jobs}
        ]
        return not any(reply.failed for reply in replies)

    async def cancel_by_name(self) -> bool:
        filters = f"--user={self.user}", f"--name={self.name}"
        replies = [await self._run("scancel", *_on(cluster), *filters) for cluster in sorted(self._clusters)]
        return not any(reply.failed for reply in replies)

    async def _run(self, *command: str) -> Reply:
        """Run a command without the environment variables that would hide jobs, or overrule the job script."""
        unwanted = "SQUEUE_.*|SCANCEL_.*|SLURM_CLUSTERS"
        if command[0] == self.submit_command:
            options = ["JOB_NAME", "WAIT", "ARRAY_INX", "TIMELIMIT", "MEM_PER_.*", "OUTPUT", "ERROR"]
            options += ["PARTITION"] * bool(self.profile.queue) + ["ACCOUNT"] * bool(self.profile.account)
            options += ["GRES", "GPUS.*"] * bool(self.profile.gpus)
            unwanted = f"SBATCH_({'|'.join(options)})"
        return await run(command, {k: v for k, v in os.environ.items() if not re.fullmatch(unwanted, k)})


def _on(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


def _status(state_and_reason: str) -> Status:
    for state, pattern in _STATES.items():
        if re.search(rf"\b({pattern})\b", state_and_reason):
            return Status(state, state_and_reason)
    return Status(JobState.ALIVE, "" if _ORDINARY.search(state_and_reason) else state_and_reason)
