"""Messages in both directions between two processes."""

import contextlib
import os
import pickle
import selectors
import socket
import struct
import sys
import threading
import weakref
from collections.abc import Collection
from typing import Any

# A message is one of these kinds and its content, in Python's own types: a supervisor imports no others.
PACKAGE, TRIAL, VERDICT = "package", "trial", "verdict"  # towards the runner
REPORT, TIMER, LOG, OUTCOME = "report", "timer", "log", "outcome"  # towards the driver

MARK = b"\x00\xfembmo\xfd\x01"  # starts a message, so that bytes written to the wrong descriptor are skipped
HEADER = struct.Struct(f"{len(MARK)}sQ")
CHUNK = 1 << 16  # bytes that are read at a time
BROKEN = (EOFError, OSError, pickle.UnpicklingError)

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # neither needs setting up


class Channel:
    """One end of a socket pair. A fork of its process cannot use it, unless it is `shared`."""

    def __init__(self, end: socket.socket, shared: bool = False) -> None:
        end.set_inheritable(False)
        end.setblocking(True)  # whatever `socket.setdefaulttimeout` says
        if end.family == socket.AF_INET:  # as on Windows, where small messages would otherwise be held back
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._socket, self._owner, self._shared = end, os.getpid(), shared
        self._received, self.unsent = bytearray(), bytearray()
        self._sending = threading.Lock()
        _open.add(self)

    @property
    def is_ours(self) -> bool:
        return os.getpid() == self._owner

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, message: object) -> None:
        """Send from any thread, after what has been posted, and wait for room."""
        if self._shared or self.is_ours:
            with self._sending:
                self._socket.sendall(self.unsent + _framed(message) if self.unsent else _framed(message))
                self.unsent.clear()

    def post(self, message: object) -> None:
        """Send without waiting. What finds no room is sent during `wait`."""
        self.unsent += _framed(message)
        self._push()

    def receive(self) -> Any:
        """Wait for the next message. Raises EOFError once the other end is closed."""
        while (message := self._take()) is None:
            self._read()
        return message

    def arrived(self) -> list[Any]:
        """Return the complete messages, once `wait` has found something to read."""
        self._read()
        return list(iter(self._take, None))

    def hang_up(self) -> None:
        """End the conversation, for the other process and for a thread of this one that waits."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()

    def _push(self) -> None:
        self._socket.setblocking(False)
        try:
            del self.unsent[: self._socket.send(self.unsent)]
        except BlockingIOError:
            pass
        except OSError:  # the reader notices that the other end has gone
            self.unsent.clear()
        self._socket.setblocking(True)

    def _read(self) -> None:
        if not (chunk := self._socket.recv(CHUNK)):
            raise EOFError
        self._received += chunk

    def _take(self) -> Any:
        start = self._received.find(MARK)
        if start < 0 or len(self._received) < start + HEADER.size:
            return None
        end = start + HEADER.size + HEADER.unpack_from(self._received, start)[1]
        if len(self._received) < end:
            return None
        body = self._received[start + HEADER.size : end]
        del self._received[:end]
        return pickle.loads(body)


def wait(channels: Collection[Channel], seconds: float) -> list[Channel]:
    """Send what was posted, and return the channels with something to read, waiting at most these seconds."""
    selector, readable = _Selector(), []
    for channel in channels:
        writing = selectors.EVENT_WRITE if channel.unsent else 0
        selector.register(channel.fileno(), selectors.EVENT_READ | writing, channel)
    for key, events in selector.select(seconds):
        if events & selectors.EVENT_WRITE:
            key.data._push()
        if events & selectors.EVENT_READ:
            readable.append(key.data)
    return readable


def _framed(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(MARK, len(body)) + body


def _after_fork() -> None:
    for channel in _open:
        channel._sending = threading.Lock()  # the thread that held it has not come along
        if not channel._shared:  # a fork that kept it open would hide the end of its owner
            channel.close()


_open: weakref.WeakSet[Channel] = weakref.WeakSet()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
