"""Keeping an open page current, without a server.

A page may not read files, but it may load scripts from beside it. It asks for the tiny `pulse.js` every second,
which says that the watcher is alive, and for `content.js` when that has a new version.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import monotonic, process_time, sleep, time, time_ns
from urllib.parse import quote

from mbmo.files import write_whole
from mbmo.report.content import content_of
from mbmo.report.page import as_json, as_page
from mbmo.report.subject import Subject

PAUSE = 2  # seconds between beats
MAX_SHARE = 0.1  # of a core, which the run's trials need more
MISSED_BEATS = 5  # after which a page says that the watcher has stopped


class Watcher:
    """Rewrites a page whenever one of the journals has changed. `read` gives their studies as they stand."""

    def __init__(
        self, journals: list[Path], read: Callable[[], list[Subject]], path: Path, title: str
    ) -> None:
        self._journals, self._read, self._path, self._title = journals, read, path, title
        self._updates = path.with_name(f"{path.name}.updates")
        self._seen: list[tuple[int, int]] = []
        self._content: dict[str, object] = {}
        self._busy_seconds = 0.0  # of the last refresh, during which there was no beat

    def refresh(self) -> None:
        seen = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self._journals)]
        if seen == self._seen:
            return
        began = monotonic()
        self._content = content_of(self._read(), self._title) | {"version": str(time_ns())}
        write_whole(self._updates / "content.js", f"receive({as_json(self._content)})".encode())
        self._seen, self._busy_seconds = seen, monotonic() - began
        self._beat()
        write_whole(self._path, as_page(self._content, updates=f"./{quote(bytes(Path(self._updates.name)))}"))

    def run(self) -> None:
        """Refresh until an interrupt."""
        while True:
            began = process_time()
            self.refresh()
            for _ in range(1 + int((process_time() - began) / MAX_SHARE / PAUSE)):
                sleep(PAUSE)
                self._beat()

    def close(self) -> None:
        """Leave an ordinary page, and nothing beside it."""
        if self._content:
            write_whole(self._path, as_page(self._content))
        for name in ("pulse.js", "content.js"):
            (self._updates / name).unlink(missing_ok=True)
        with suppress(OSError):
            self._updates.rmdir()

    def _beat(self) -> None:
        patience = MISSED_BEATS * (PAUSE + self._busy_seconds)
        pulse = {"version": self._content["version"], "beat": time(), "patience": patience}
        write_whole(self._updates / "pulse.js", f"receive({json.dumps(pulse)})".encode())
