"""Requests to a running study from another process: small files, which only the driver takes and acts on.

They need nothing but the file system that holds the journal, and leave the driver as its only writer.
"""

import json
import logging
import math
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from mbmo.errors import InputError
from mbmo.files import write_whole
from mbmo.study import Results, Study

logger = logging.getLogger("mbmo")

REQUESTS = "requests"  # the requests' folder, beside the trials' folders
LOOK_SECONDS = 0.5  # between two looks for requests
ASKED_TO_STOP = "mbmo stop has asked for it"


def send(results: Results, kind: str, content: Any = None) -> Path:
    """Leave a request. Its file is gone once the driver has taken it."""
    path = results.trials_folder / REQUESTS / f"{time.time_ns()}-{secrets.token_hex(4)}.{kind}"
    write_whole(path, json.dumps(content).encode())
    return path


def refusal_of(request: Path) -> Path:
    """Where the driver says why it has refused a request."""
    return request.with_suffix(".refused")


class Steering:
    """Takes requests in the driver. A new run keeps waiting configurations, but drops an earlier run's stop."""

    def __init__(self, study: Study) -> None:
        self._study, self._folder = study, study.trials_folder / REQUESTS
        self._due_at = -math.inf
        for stale in self._folder.glob("*.stop"):
            stale.unlink(missing_ok=True)

    def take_requests(self) -> bool:
        """Act on the waiting requests, and return whether a configuration was enqueued."""
        if (now := time.monotonic()) < self._due_at:
            return False
        self._due_at = now + LOOK_SECONDS
        for request in self._folder.glob("*.stop"):
            logger.warning("%s: no new trial starts, and those that are running may finish", ASKED_TO_STOP)
            self._study.stop(ASKED_TO_STOP)
            request.unlink(missing_ok=True)
        requests = sorted(self._folder.glob("*.enqueue"))
        for request in requests:
            with suppress(FileNotFoundError):  # the user has withdrawn it
                self._enqueue(request)
                request.unlink()
        return bool(requests)

    def _enqueue(self, request: Path) -> None:
        try:
            self._study.enqueue(self._study.space.from_json(json.loads(request.read_bytes())))
        except (InputError, ValueError, TypeError) as error:
            logger.warning("a configuration from mbmo enqueue is refused: %s", error)
            write_whole(refusal_of(request), str(error).encode())
