"""Grid Engine and its descendants."""

import re
from collections.abc import Collection

from mbmo.workers.batch.commands import Reply
from mbmo.workers.batch.system import BatchSystem, JobId, JobState, Listing, Status, bare_number, sole_match

MAX_EXPLAINED_JOBS = 100  # the most jobs whose details `qstat -j` is asked for
MAX_REASONS = 3  # the most that a refusal's message quotes
_ROW = re.compile(r"(?m)^ *(\d+) +-?[\d.]+ +(\S+) +\S+ +([A-Za-z]+)\b")  # id, priority, name, user and state
_GPUS_RESOURCE = re.compile(r"(?i)[\s,](?:\w*gpus?|gpu_card|cuda)=\d")
_CAUSES = re.compile(r"(?m)^(?:error reason[ \d]*|scheduling info): +(.+(?:\n +.+)*)")
_OTHER_QUEUE = "not contained in its hard queue list"
# What is said of any job that waits for its turn.
_ORDINARY = re.compile(
    rf"^-$|^\(Collecting|no messages available|{_OTHER_QUEUE}|because it is (full|overloaded)|overloaded or full"
    r"|offers only [ghq]c:|only offers \d+ slots"
)


class Sge(BatchSystem):
    directive_prefix = "#$"
    id_variable = "JOB_ID"

    def directives(self, mebibytes: int) -> list[str]:
        profile = self.profile
        is_asked_for = _GPUS_RESOURCE.search(" ".join(self.extra_directives))  # under the site's own name
        return [
            *([f"-q {profile.queue}"] if profile.queue else []),
            *([f"-P {profile.account}"] if profile.account else []),
            f"-l h_rt={profile.hours_minutes_seconds}",
            *([f"-l gpu={profile.gpus}"] if profile.gpus and not is_asked_for else []),
            "-cwd",
            "-j y",
            "-o /dev/null",
            "-S /bin/bash",
            "-w e",  # or a job that no queue can serve would wait for ever
            *self.extra_directives,
            f"-N {self.name}",
        ]

    async def submit(self, script: str) -> Reply:
        """Submit a job, and look into a refusal by `-w e`.

        That option gives no reasons, and also refuses jobs that ask for a measured value such as mem_free.
        """
        reply = await super().submit(script)
        if "no suitable queues" not in reply.text:
            return reply
        verification = await self._run("qsub", "-w", "v", script)
        reasons = re.findall(r"(?m)Job \d+ (.*cannot run.*)$", verification.text)
        reasons = [reason for reason in reasons if _OTHER_QUEUE not in reason]
        # Without any reason there is no node yet, as in a cloud that starts them on demand.
        if not reasons or any("unknown resource" in reason for reason in reasons):
            return await self._run("qsub", "-w", "n", script)
        return Reply(1, errors=f"no queue can ever serve it: {'; '.join(reasons[:MAX_REASONS])}")

    def read_id(self, reply: Reply) -> JobId | None:
        sentence = r'Your job(?:-array)? (\d+)\S* \(".*"\) has been submitted'
        found = sole_match(sentence, reply.text) or bare_number(reply)
        return JobId(*found) if found else None

    async def list_jobs(self, known: Collection[JobId], search: bool) -> Listing:
        # These options overrule those of a .sge_qstat file.
        reply = await self._run("qstat", "-u", self.user, "-s", "prs")
        states = {
            id_: state
            for id_, name, state in _ROW.findall(reply.output)
            if name == self.name or JobId(id_) in known
        }
        details = await self._details([id_ for id_, state in states.items() if {*state} & {*"Ehq"}])
        jobs = {JobId(id_): _status(state, details.get(id_, "")) for id_, state in states.items()}
        return Listing(jobs, f"qstat: {reply}" if reply.failed else "")

    async def cancel_by_name(self) -> bool:
        return not (await self._run("qdel", self.name)).failed

    async def _details(self, ids: list[str]) -> dict[str, str]:
        if not ids:
            return {}
        reply = await self._run("qstat", "-j", ",".join(ids[:MAX_EXPLAINED_JOBS]))
        _, *parts = re.split(r"(?m)^job_number: *(\d+)", reply.output)
        return dict(zip(parts[::2], parts[1::2], strict=True))


def _status(state: str, details: str) -> Status:
    lines = [line.strip() for block in _CAUSES.findall(details) for line in block.splitlines()]
    reasons = [line for line in lines if not _ORDINARY.search(line)][:1]
    cause = ", ".join([f"state {state}", *reasons])
    if "d" in state:
        return Status(JobState.ENDED, cause)
    if "E" in state:
        return Status(JobState.UNSCHEDULABLE, cause)
    if "h" in state and "w" in state and not re.search(r"(?m)^jid_predecessor_list:", details):
        return Status(JobState.HELD, cause)
    return Status(JobState.ALIVE, cause if reasons or "h" in state else "")
