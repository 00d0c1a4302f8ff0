"""PBS Professional, OpenPBS and Torque."""

import re
from collections.abc import Collection

from mbmo.workers.batch.commands import Reply
from mbmo.workers.batch.system import BatchSystem, JobId, JobState, Listing, Status, bare_number, sole_match

_GONE = re.compile(r"(?im)^qstat: (?:Unknown Job Id(?: Error)? (\d+)|(\d+)\S* Job has finished)")
_SERVER_OPTION = re.compile(r"(?:^|\s)-q\s*[\w.-]*(@[\w.:-]+)")
_RESOURCES_OPTION = re.compile(r"(?:^|\s)-l\s*(\S+)")
# The resources of a chunk, which cannot stand beside a select statement.
_OF_A_CHUNK = {"ncpus", "mem", "ngpus", "vmem", "arch", "host"}
_BUSY = re.compile(r"(?i)Not Running: (Insufficient amount|Not enough free|No available resources)")


class Pbs(BatchSystem):
    directive_prefix = "#PBS"
    id_variable = "PBS_JOBID"

    def directives(self, mebibytes: int) -> list[str]:
        profile = self.profile
        return [
            *([f"-q {profile.queue}"] if profile.queue else []),
            *([f"-A {profile.account}"] if profile.account else []),
            f"-l walltime={profile.hours_minutes_seconds}",
            "-o /dev/null",
            "-j oe",
            "-S /bin/bash",
            *self._with_resources(f"{mebibytes}MB"),
            f"-N {self.name}",
        ]

    def _with_resources(self, memory: str) -> list[str]:
        """The profile's directives, completed in their own style, since PBS refuses a mixture of styles."""
        profile, lines = self.profile, self.extra_directives
        ours = {"ncpus": profile.cpus, "mem": memory, "ngpus": profile.gpus}
        requests = " ".join(_RESOURCES_OPTION.findall(" ".join(lines)))
        theirs = set(re.findall(r"(\w+)=", requests))

        def lacking(resources: dict[str, object]) -> list[str]:
            return [f"{name}={value}" for name, value in resources.items() if value and name not in theirs]

        def extended(statement: str, more: list[str]) -> list[str]:
            pattern = rf"((?:-l\s*[\"']?|,){statement}=[^\s,+\"']+)"
            return [re.sub(pattern, ":".join([r"\1", *more]), line) for line in lines]

        if "select" in theirs:
            return extended("select", lacking(ours))
        if "nodes" in theirs:  # as in Torque
            nodes = extended("nodes", lacking({"ppn": profile.cpus, "gpus": profile.gpus}))
            return [*(f"-l {each}" for each in lacking({"mem": memory})), *nodes]
        if theirs & _OF_A_CHUNK:
            return [*(f"-l {each}" for each in lacking(ours)), *lines]
        return [f"-l select=1:{':'.join(lacking(ours))}", *lines]

    def read_id(self, reply: Reply) -> JobId | None:
        found = sole_match(r"(\d+(?:\[\])?\.[A-Za-z][\w.@:-]+)[ \t]*$", reply.output) or bare_number(reply)
        return JobId(*found) if found and not reply.code else None

    async def list_jobs(self, known: Collection[JobId], search: bool) -> Listing:
        # Only a search asks for everybody's jobs, which is hard on a large server.
        server = _SERVER_OPTION.findall(" ".join(self.directives(0)))[-1:]
        reply = await self._run("qstat", "-f", *(server if search else [job.id for job in known]))
        by_number = {_number(job.id): job for job in known}  # the server's name may be spelt more fully
        listing = Listing()
        for record in re.split(r"(?m)^Job Id: *", reply.output.replace("\n\t", ""))[1:]:
            id_ = record.partition("\n")[0].strip()
            attributes = dict(re.findall(r"(?m)^ +(\S+) = (.*?) *$", record))
            if _number(id_) in by_number or attributes.get("Job_Name") == self.name:
                listing.jobs[by_number.get(_number(id_), JobId(id_))] = _status(attributes)
        for unknown, finished in _GONE.findall(reply.text):
            if job := by_number.get(unknown or finished):
                listing.jobs[job] = Status(JobState.ENDED)
        # One job that has ended is enough for an exit code.
        if reply.failed if search else not listing.jobs.keys() >= set(known):
            listing.failure = f"qstat: {Reply(reply.code, errors=reply.errors)}"
        return listing


def _number(id_: str) -> str:
    return re.split(r"\D", id_)[0]


def _status(attributes: dict[str, str]) -> Status:
    state, comment = attributes.get("job_state", ""), attributes.get("comment", "")
    cause = ", ".join(filter(None, [f"state {state}", comment]))
    if state in ("C", "E", "F", "X"):
        return Status(JobState.ENDED, cause)
    if re.search(r"(?i)can never run|too many failed attempts", comment) and state != "R":
        return Status(JobState.UNSCHEDULABLE, cause)
    if state == "H" and "depend" not in attributes:
        return Status(JobState.HELD, f"{cause}, Hold_Types {attributes.get('Hold_Types', 'unknown')}")
    is_notable = state == "H" or (comment and state != "R" and not _BUSY.match(comment))
    return Status(JobState.ALIVE, cause if is_notable else "")
