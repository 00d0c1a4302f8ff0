"""An append-only file of JSON lines with one writer at a time. docs/journal.md has the format."""

import itertools
import json
import os
import socket
import sys
import time
from collections.abc import Iterator
from io import FileIO
from pathlib import Path
from typing import Any
from weakref import WeakSet

from mbmo.errors import InputError, RunError

Record = dict[str, Any]

FORMAT = "mbmo journal"
VERSION = 1
NAME_IN_A_FOLDER = "journal.jsonl"  # the journal's name in a results folder
PIECE = 1 << 20  # bytes that are read at a time
_HEADER = json.dumps({"format": FORMAT, "version": VERSION}).encode() + b"\n"

_locked_files: WeakSet[FileIO] = WeakSet()

if sys.platform == "win32":
    import msvcrt

    def _set_lock(file: FileIO, locked: bool) -> None:
        file.seek(1 << 40)  # nobody else can read a locked byte, so it lies beyond the end of any journal
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _set_lock(file: FileIO, locked: bool) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN)

    def _close_inherited_files() -> None:
        """Close the journals in a fork, which shares their locks and would keep them after the holder has died."""
        for file in _locked_files:
            file.close()

    os.register_at_fork(after_in_child=_close_inherited_files)


def journal_of(place: str | os.PathLike[str]) -> Path:
    """A journal's path, or that of the journal in a results folder."""
    path = Path(place).expanduser()
    return path / NAME_IN_A_FOLDER if path.is_dir() else path


class Journal:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._file: FileIO | None = None
        self._end = 0  # the offset after the last whole line that this object has read or written
        self._is_at_end = False  # the file is locked, and known to end there
        self._synced = time.monotonic()

    @property
    def trials_folder(self) -> Path:
        return self.path.with_name(self.path.name.removesuffix(".jsonl") + ".trials")

    def read(self, only: str = "") -> Iterator[Record]:
        """All records, or those of one event. A torn last line, left by a driver that died, is not one."""
        try:
            with self.path.open("rb") as file:
                header = file.readline(len(_HEADER) + 100)
        except OSError as error:
            raise InputError(f"cannot read the journal {self.path}: {error.strerror}") from None
        self._end = len(header) if header.endswith(b"\n") else 0
        if not self._end and _HEADER.startswith(header):
            return iter(())
        self._check_header(header)
        return (record for record in self._records(only.encode()) if not only or record.get("event") == only)

    def _records(self, word: bytes) -> Iterator[Record]:
        """Read the records a piece at a time, since a million reports would take a gigabyte as dicts."""
        with self.path.open("rb") as file:
            file.seek(self._end)
            first = 2
            while lines := [line for line in file.readlines(PIECE) if line.endswith(b"\n")]:
                self._end += sum(map(len, lines))
                try:  # faster than line by line
                    records = json.loads(b"[%b]" % b",".join(line for line in lines if word in line))
                except ValueError:
                    records = [self._parse(line, n) for n, line in enumerate(lines, first) if line.strip()]
                yield from records
                if file.tell() > self._end:  # the rest of a torn line may have come meanwhile
                    return
                first += len(lines)

    def lock(self) -> None:
        """Become the only writer. The system drops the lock when its holder dies, so none goes stale."""
        if self._file and not self._file.closed:
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            file = FileIO(self.path, "a+")
        except OSError as error:
            raise InputError(f"cannot open the journal {self.path}: {error.strerror}") from None
        try:
            _set_lock(file, True)
        except (BlockingIOError, PermissionError):
            file.close()
            raise RunError(f"the journal {self.path} is in use by {self._last_writer()}") from None
        except OSError as error:
            file.close()
            raise RunError(f"the file system of {self.path} cannot lock it: {error.strerror}") from None
        self._file, self._is_at_end = file, False
        _locked_files.add(file)

    def unlock(self) -> None:
        if self._file and not self._file.closed:
            _set_lock(self._file, False)  # a fork that native code made still has the file open
            self._file.close()
        self._file = None

    def append(self, *records: Record, sync: bool = True) -> None:
        """Put records on the disk before returning. Without `sync`, that happens only once a second."""
        self.lock()
        assert self._file is not None
        if not self._is_at_end:
            self._drop_torn_line(self._file)
        lines = b"".join(json.dumps(record).encode() + b"\n" for record in records)
        data = lines if self._end else _HEADER + lines
        try:
            written, self._is_at_end = 0, False
            while written < len(data):
                written += self._file.write(data[written:])
            if sync or time.monotonic() - self._synced > 1:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            self._file.truncate(self._end)
            raise RunError(f"cannot write to the journal {self.path}: {error.strerror}") from None
        self._end, self._is_at_end = self._end + len(data), True

    def _drop_torn_line(self, file: FileIO) -> None:
        file.seek(self._end)
        tail = file.readall()
        if b"\n" in tail:
            self.unlock()
            raise RunError(f"another study has written to {self.path} since this one read it; open it again")
        if tail:
            file.truncate(self._end)

    def set_aside(self) -> Path:
        """Move the journal and its trials' folders into a new folder beside them, and return that."""
        names = (self.path.with_name(f"no-results-{n}") for n in itertools.count(1))
        aside = next(name for name in names if not name.exists())
        aside.mkdir()
        # Windows moves no open file, and so none that another study has locked since.
        if sys.platform == "win32":
            self.unlock()
        for each in filter(Path.exists, (self.trials_folder, self.path)):
            each.rename(aside / each.name)
        return aside

    @staticmethod
    def writer() -> Record:
        return {"host": socket.gethostname(), "pid": os.getpid()}

    def _last_writer(self) -> str:
        writers = [record["writer"] for record in Journal(self.path).read(only="open")]
        if writers and writers[-1] == self.writer():
            return "another Study in this process; finish its running trials or call its close()"
        return "process {pid} on {host}".format(**writers[-1]) if writers else "another process"

    def _check_header(self, line: bytes) -> None:
        if FORMAT.encode() not in line:
            raise InputError(f"{self.path} exists and is not an mbmo journal; choose another path")
        version = self._parse(line, 1).get("version")
        if version != VERSION:
            raise InputError(f"{self.path} has format version {version}; this mbmo reads version {VERSION}")

    def _parse(self, line: bytes, number: int) -> Record:
        try:
            return dict(json.loads(line))
        except (ValueError, TypeError):
            raise InputError(f"line {number} of the journal {self.path} is damaged") from None
