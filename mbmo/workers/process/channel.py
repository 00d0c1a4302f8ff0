"""Messages in both directions between two processes."""

import contextlib
import fcntl
import os
import pickle
import select
import signal
import socket
import struct
import threading
import weakref
from collections.abc import Iterator
from typing import Any, Self

MARK = b"\x00\xfembmo\xfd\x01"  # starts a message, so that bytes written to the wrong descriptor are skipped
HEADER = struct.Struct(f"{len(MARK)}sQ")
CHUNK = 1 << 16


class Channel:
    """One end of a socket pair. It belongs to one process: no fork of that can speak in its name."""

    def __init__(self, end: socket.socket) -> None:
        end.set_inheritable(False)
        end.setblocking(True)  # whatever `socket.setdefaulttimeout` says
        self._socket, self._owner = end, os.getpid()
        self._received = bytearray()
        self._sending = threading.Lock()
        _open.add(self)

    @classmethod
    def pair(cls) -> tuple[Self, socket.socket]:
        """A channel, and the socket that the other process makes its own from."""
        ours, theirs = socket.socketpair()
        return cls(ours), theirs

    @property
    def is_ours(self) -> bool:
        return os.getpid() == self._owner

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, message: object) -> None:
        """From any thread. In a fork it does nothing."""
        if self.is_ours:
            body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
            with self._sending:
                self._socket.sendall(HEADER.pack(MARK, len(body)) + body)

    def receive(self) -> Any:
        """The next message. Raises EOFError once the other end is closed."""
        while (message := self._take()) is None:
            self._read()
        return message

    def arrived(self) -> list[Any]:
        """The messages that are complete, once `poll` has found something to read. It awaits no others."""
        self._read()
        return list(iter(self._take, None))

    def unread_messages(self) -> list[Any]:
        """The whole messages that a process which has ended has left unread."""
        messages = []
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while self.has_news():
                messages += self.arrived()
        return messages

    def has_news(self, timeout: float = 0) -> bool:
        """Whether there is something to read, after waiting up to so many seconds."""
        return self._is_ready(select.POLLIN, timeout)

    def has_room(self) -> bool:
        """Whether some tens of kilobytes can be sent without waiting."""
        return self._is_ready(select.POLLOUT, 0)

    def _is_ready(self, event: int, timeout: float) -> bool:
        readiness = select.poll()
        readiness.register(self._socket, event)
        return bool(readiness.poll(1000 * timeout))

    def _read(self) -> None:
        if not (chunk := self._socket.recv(CHUNK)):
            raise EOFError
        self._received += chunk

    def _take(self) -> Any:
        """The next message that has been read in full, or None."""
        start = self._received.find(MARK)
        if start < 0 or len(self._received) < start + HEADER.size:
            return None
        end = start + HEADER.size + HEADER.unpack_from(self._received, start)[1]
        if len(self._received) < end:
            return None
        body = self._received[start + HEADER.size : end]
        del self._received[:end]
        return pickle.loads(body)

    @contextlib.contextmanager
    def signalling(self, number: int) -> Iterator[None]:
        """Have Linux send this process a signal if the other end speaks or closes while nobody listens."""
        flags = fcntl.fcntl(self, fcntl.F_GETFL)
        fcntl.fcntl(self, fcntl.F_SETOWN, self._owner)
        fcntl.fcntl(self, fcntl.F_SETSIG, number)
        fcntl.fcntl(self, fcntl.F_SETFL, flags | os.O_ASYNC)
        try:
            if self.has_news():
                signal.raise_signal(number)
            yield
        finally:
            fcntl.fcntl(self, fcntl.F_SETFL, flags)

    def hang_up(self) -> None:
        """End the conversation, for the other process and for a thread of this one that waits."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()


def _close_inherited() -> None:
    """A fork that kept a channel open would hide the end of its owner."""
    for channel in _open:
        channel.close()


_open: weakref.WeakSet[Channel] = weakref.WeakSet()
os.register_at_fork(after_in_child=_close_inherited)
