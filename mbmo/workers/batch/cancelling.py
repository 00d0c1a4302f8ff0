"""Getting the run's jobs out of the queue, and no others."""

import asyncio
import logging

from mbmo.workers.batch.system import BatchSystem, JobId, JobState

logger = logging.getLogger("mbmo")

RETRY_PAUSES = (0.5, 1, 2, 4, 8, 15, 30, 60)  # seconds


async def cancel(system: BatchSystem, jobs: set[JobId], search: bool = False) -> bool:
    """Cancel the jobs, and with `search` all others that bear the run's name. Return whether they are gone."""
    for pause in (0, *RETRY_PAUSES):
        await asyncio.sleep(pause)
        if jobs and await system.cancel(jobs):
            logger.info("cancelled %s", ", ".join(map(str, sorted(jobs))))
            jobs = set()
        if search and await system.cancel_by_name():
            logger.info("cancelled all jobs named %s", system.name)
            search = False
        if jobs or search:  # cancelling fails also if a job has ended by itself
            listing = await system.list_jobs(jobs, search)
            ended = {job for job, status in listing.jobs.items() if status.state == JobState.ENDED}
            listed = {job for job in listing.jobs if search or job in jobs}
            jobs = ((jobs | listed) if listing.failure else listed) - ended
            search = search and bool(listing.failure)
        if not jobs and not search:
            return True
    return False
