"""The account of a run's jobs: which are there, which have failed, and when there is no hope left."""

import itertools
import re
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from mbmo.errors import RunError
from mbmo.workers.batch.commands import Reply
from mbmo.workers.batch.system import JobId, JobState, Listing, Status

MAX_ATTEMPTS = 3  # at each job, once the run has had a worker; before that, one
MAX_HELD_SECONDS = 30.0  # if all jobs are held, and the run has never had a worker
MIN_ABSENCES = 2  # a job has ended once so many listings in a row lack it: a new one may be slow to appear


@dataclass(eq=False)
class Job:
    worker: str  # its name
    failures: int = 0  # of the jobs that this one replaces
    reply: Reply | None = None  # none while it is being submitted
    id: JobId | None = None
    id_is_certain: bool = False  # otherwise it is that of one of the run's jobs whose replies were unreadable
    joined: bool = False
    absences: int = 0
    held_since: float | None = None


class Jobs:
    def __init__(self, logs: Path, warn: Callable[[str], None]) -> None:
        self._logs, self._warn = logs, warn
        self._serials = itertools.count()
        self._failures: list[int] = []  # of the jobs that are still to be replaced
        self._workers: Collection[str] = ()
        self._seen: set[JobId] = set()
        self.current: list[Job] = []
        self.unwanted: set[JobId] = set()  # to be cancelled
        self.had_workers = False
        self.has_unknown_jobs = False  # whether there may be jobs whose ids are unknown

    @property
    def waiting(self) -> list[Job]:
        return [job for job in self.current if job.reply and not job.joined]

    def add(self) -> Job:
        self.current.append(Job(str(next(self._serials)), self._failures.pop() if self._failures else 0))
        return self.current[-1]

    def submitted(self, job: Job, reply: Reply, id_: JobId | None) -> bool:
        """Note a submission's reply. Return whether the job may be queued, as it can be even after a timeout."""
        job.reply, job.id, job.id_is_certain = reply, id_, id_ is not None
        if id_:
            self._seen.add(id_)
            if job not in self.current:  # its worker has come and gone before the reply
                self.unwanted.add(id_)
            return True
        self.has_unknown_jobs = True
        if reply.code == 0 or job.joined or job not in self.current:
            return True
        if re.search(r"(?i)timed.?out", reply.text):
            self._warn(f"a job may not have been submitted: {reply}")
            return True
        self.current.remove(job)
        self._failures.append(job.failures)
        return False

    def note_workers(self, names: Collection[str]) -> None:
        if set(names) - set(self._workers):
            self.had_workers = True
            self._failures.clear()
            for job in self.current:
                job.failures = 0
        self._workers = names
        for job in list(self.current):
            if job.joined and job.worker not in names:
                self._drop(job)
            job.joined = job.worker in names

    def note_listing(self, listing: Listing, asked: list[Job]) -> None:
        """Update the `asked` jobs, which were submitted before the listing began. Raise if all are hopeless."""
        if listing.failure:
            self._warn(f"cannot tell how the jobs are doing, and will ask again: {listing.failure}")
        new = sorted(listing.jobs.keys() - self._seen)
        unidentified = sorted((job for job in asked if not job.id), key=lambda job: not job.joined)
        for job, id_ in zip(unidentified, new, strict=False):
            job.id = id_
            self._seen.add(id_)
        self.has_unknown_jobs |= len(new) > len(unidentified)
        for job in set(asked).intersection(self.waiting):
            if status := job.id and listing.jobs.get(job.id):
                job.absences = 0
                self._note_status(job, status)
            elif not listing.failure:
                job.absences += 1
                if job.absences >= MIN_ABSENCES:
                    self._note_status(job, Status(JobState.ENDED))

    def _note_status(self, job: Job, status: Status) -> None:
        now = time.monotonic()
        job.held_since = (job.held_since or now) if status.state == JobState.HELD else None
        if status.state == JobState.ENDED:
            self._fail(job, self._exit_message(job, status.cause))
        elif status.state == JobState.UNSCHEDULABLE:
            job.id_is_certain = True  # whichever of the run's jobs this is, it has to go
            self._fail(job, f"job {job.id} can never start: {status.cause}")
        elif status.state == JobState.HELD:  # it is not replaced, which would get round the hold
            cause = f"job {job.id} is held: {status.cause}"
            if not self.had_workers and all(
                each.held_since and now - each.held_since >= MAX_HELD_SECONDS for each in self.current
            ):
                raise RunError(f"no batch job could start a worker: {cause}")
            self._warn(cause)
        elif status.cause and not self._workers:
            self._warn(f"job {job.id} is waiting: {status.cause}")

    def _exit_message(self, job: Job, cause: str) -> str:
        if not job.id:
            return f"a job is not in the queue, after the reply: {job.reply}"
        state = f" ({cause})" if cause else ""
        return f"job {job.id} ended before its worker joined{state}; see {self._logs}"

    def _fail(self, job: Job, cause: str) -> None:
        self._drop(job)
        self._failures.append(job.failures + 1)
        failures = min(job.failures + 1, *(each.failures for each in self.current), MAX_ATTEMPTS)
        if not self._workers and failures >= (MAX_ATTEMPTS if self.had_workers else 1):
            raise RunError(f"no batch job could start a worker: {cause}")
        self._warn(cause)

    def _drop(self, job: Job) -> None:
        self.current.remove(job)
        if job.id and job.id_is_certain:
            self.unwanted.add(job.id)
