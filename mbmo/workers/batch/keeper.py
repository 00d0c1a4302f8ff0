"""The process that submits, watches and cancels a run's jobs.

It is apart from the driver so that no slow command holds that up, and so that the jobs are cancelled however
the driver ends. The driver sends the names of its workers, and gets warnings and at last perhaps an error.
"""

import asyncio
import contextlib
import logging
import re
import shutil
import signal
import sys
import time
from collections.abc import Coroutine
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from mbmo.errors import RunError
from mbmo.workers.batch.cancelling import cancel
from mbmo.workers.batch.commands import Reply
from mbmo.workers.batch.jobs import Job, Jobs
from mbmo.workers.batch.system import BatchSystem, JobId

logger = logging.getLogger("mbmo")

TICK = 0.05  # seconds between two rounds of the keeper's loop
MIN_PAUSE, MAX_PAUSE = 1.0, 60.0  # seconds between questions to the batch system, which is shared
MAX_SUBMISSIONS_AT_ONCE = 8
# The most rounds of refused submissions in a row while no job is left.
MAX_REFUSALS_AT_FIRST = 3  # before the run has had a worker: three seconds
MAX_REFUSALS = 7  # afterwards: a minute


@dataclass(frozen=True)
class Order:
    system: BatchSystem
    script: str
    private: Path  # the folder of the keys, and of each job's copy of the script
    logs: Path


class Keeper:
    def __init__(self, order: Order, driver: Connection) -> None:
        self._order, self._system, self._driver = order, order.system, driver
        self._jobs = Jobs(order.logs, self._warn)
        self._submissions: set[asyncio.Task[None]] = set()
        self._cancellations: set[asyncio.Task[None]] = set()
        self._uncancelled: set[JobId] = set()
        self._warned: set[str] = set()
        self._refusals, self._refusal, self._next_submission = 0, "", 0.0
        self.stopped = False

    async def keep(self) -> bool:
        """Keep the jobs going until the driver has finished or died. Return whether all have left the queue."""
        watching = asyncio.create_task(self._watch())
        try:
            while self._listen():
                if watching.done():
                    watching.result()
                self._replenish()
                self._cancel_unwanted()
                await asyncio.sleep(TICK)
        except RunError as error:
            self._tell(error)
        finally:
            watching.cancel()
            cleared = await self._clear_queue()
            shutil.rmtree(self._order.private, ignore_errors=True)  # a killed driver cannot
        return cleared

    def _listen(self) -> bool:
        try:
            while not self.stopped and self._driver.poll():
                if (workers := self._driver.recv()) is None:
                    return False
                self._jobs.note_workers(workers)
        except (EOFError, OSError):
            return False
        return not self.stopped

    def _replenish(self) -> None:
        jobs = self._jobs
        # A limit on submissions refuses just some.
        if not jobs.current and self._refusals >= (
            MAX_REFUSALS if jobs.had_workers else MAX_REFUSALS_AT_FIRST
        ):
            raise RunError(f"no batch job could start a worker: {self._refusal}")
        if time.monotonic() >= self._next_submission:
            room = MAX_SUBMISSIONS_AT_ONCE - len(self._submissions)
            for _ in range(min(self._system.profile.jobs - len(jobs.current), room)):
                _start(self._submit(jobs.add()), self._submissions)

    async def _submit(self, job: Job) -> None:
        script = self._order.private / f"job-{job.worker}.sh"
        try:
            script.write_text(f"{self._order.script} --name {job.worker}\n", errors="surrogateescape")
        except OSError as error:
            reply = Reply(1, errors=f"cannot write {script}: {error.strerror}")
        else:
            reply = await self._system.submit(str(script))
        logger.info("submission %s: %s", job.worker, reply)
        if self._jobs.submitted(job, reply, self._system.read_id(reply)):
            self._refusals = 0
        elif time.monotonic() >= self._next_submission:  # once for those that were submitted together
            self._next_submission = time.monotonic() + min(
                MIN_PAUSE * 2 ** min(self._refusals, 10), MAX_PAUSE
            )
            self._refusals, self._refusal = self._refusals + 1, f"a job was refused: {reply}"
            self._warn(self._refusal)

    async def _watch(self) -> None:
        pause = MIN_PAUSE
        while True:
            await asyncio.sleep(MIN_PAUSE)
            if not self._jobs.waiting:  # dask tells when a worker leaves
                pause = MIN_PAUSE
                continue
            asked = [job for job in self._jobs.current if job.reply]
            known = {job.id for job in asked if job.id}
            listing = await self._system.list_jobs(known, search=not all(job.id for job in asked))
            self._jobs.note_listing(listing, asked)
            if listing.failure or not any(job.absences for job in self._jobs.waiting):
                await asyncio.sleep(pause)
                pause = min(1.5 * pause, MAX_PAUSE)

    def _cancel_unwanted(self) -> None:
        if unwanted := self._jobs.unwanted:
            self._jobs.unwanted = set()
            self._uncancelled |= unwanted
            _start(self._cancel(unwanted), self._cancellations)

    async def _cancel(self, jobs: set[JobId]) -> None:
        if await cancel(self._system, jobs):
            self._uncancelled -= jobs

    async def _clear_queue(self) -> bool:
        jobs = self._jobs
        for task in self._cancellations:
            task.cancel()
        known = {job.id for job in jobs.current if job.id} | jobs.unwanted | self._uncancelled
        first = asyncio.create_task(cancel(self._system, known, jobs.has_unknown_jobs))
        cleared = True
        if self._submissions:  # killing the command would not take back its request
            await asyncio.wait(self._submissions)
            late = ({job.id for job in jobs.current if job.id} | jobs.unwanted) - known
            cleared = await cancel(self._system, late, jobs.has_unknown_jobs)
        return await first and cleared

    def _warn(self, message: str) -> None:
        """Log a warning, and tell the driver if it is the first of its kind."""
        logger.info("%s", message)
        if (kind := re.sub(r"\d+", "", message)) not in self._warned:
            self._warned.add(kind)
            self._tell(message)

    def _tell(self, message: str | RunError) -> None:
        with contextlib.suppress(OSError):
            self._driver.send(message)


def _start(work: Coroutine[Any, Any, None], tasks: set[asyncio.Task[None]]) -> None:
    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    driver = Connection(int(sys.argv[1]))
    keeper = Keeper(driver.recv(), driver)
    signal.signal(signal.SIGTERM, lambda *_: setattr(keeper, "stopped", True))
    sys.exit(0 if asyncio.run(keeper.keep()) else "some jobs could not be cancelled")
