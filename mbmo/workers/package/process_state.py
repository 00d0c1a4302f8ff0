"""What a trial would find in the driver's process, apart from what belongs to the machine that it runs on."""

import contextlib
import os
import signal
import sys
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from mbmo.workers.package import script
from mbmo.workers.process.tree import WINDOWS

FLAGS = {
    "optimize": "O",
    "dont_write_bytecode": "B",
    "no_user_site": "s",
    "no_site": "S",
    "ignore_environment": "E",
    "bytes_warning": "b",
    "isolated": "I",
    "safe_path": "P",
}
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)  # their handlers are for ending the run, which the driver does


@dataclass(frozen=True)
class ProcessState:
    python: str
    flags: list[str]
    argv: list[str]
    paths: list[str]
    directory: str
    # The variables that the program has changed, each with its value before and after.
    variables: dict[str, tuple[str | None, str | None]]
    umask: int
    ignored: set[int]  # signals
    blocked: set[int]
    handlers: dict[int, bytes]
    shares_memory: bool

    @classmethod
    def current(cls) -> Self:
        inherited = psutil.Process().environ()
        variables = {name: (inherited.get(name), os.environ.get(name)) for name in {*inherited, *os.environ}}
        handlers = {int(number): signal.getsignal(number) for number in signal.valid_signals()}
        return cls(
            python=sys.executable,
            flags=_interpreter_flags(),
            argv=list(sys.argv),
            paths=list(map(str, sys.path)),
            directory=str(Path.cwd()),
            variables={name: values for name, values in variables.items() if values[0] != values[1]},
            umask=_umask(),
            ignored={number for number, handler in handlers.items() if handler == signal.SIG_IGN},
            blocked=set() if WINDOWS else set(map(int, signal.pthread_sigmask(signal.SIG_BLOCK, []))),
            handlers={
                number: source
                for number, handler in handlers.items()
                if number not in STOP_SIGNALS and _stands_alone(handler) and (source := script.spare(handler))
            },
            shares_memory="multiprocessing.shared_memory" in sys.modules,
        )

    def environment(self) -> dict[str, str]:
        """This process's environment with the program's changes, except where a batch job has its own value."""
        changes = {name: now for name, (was, now) in self.variables.items() if os.environ.get(name) == was}
        return {name: value for name, value in {**os.environ, **changes}.items() if value is not None}

    def import_paths(self) -> list[str]:
        """The `sys.path` for a worker. Another installation of Python must find its own libraries first."""
        here = list(map(str, sys.path))
        first, second = (self.paths, here) if sys.executable == self.python else (here, self.paths)
        return [*first, *(path for path in second if path not in first)]

    def apply(self) -> None:
        os.umask(self.umask)
        with contextlib.suppress(AttributeError):  # a killed trial would lose what it has printed
            sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        if not WINDOWS:
            signal.pthread_sigmask(signal.SIG_SETMASK, self.blocked)
        for number in signal.valid_signals():
            if number in self.ignored:
                signal.signal(number, signal.SIG_IGN)
            elif signal.getsignal(number) == signal.SIG_IGN:
                signal.signal(
                    number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
                )
        for caught, source in self.handlers.items():
            with contextlib.suppress(ImportError):  # of a tool that only the driver's machine has
                signal.signal(caught, script.loads(source))


def _interpreter_flags() -> list[str]:
    flags = [f"-{letter}" for name, letter in FLAGS.items() for _ in range(getattr(sys.flags, name))]
    flags += [f"-W{option}" for option in sys.warnoptions]
    return flags + [
        f"-X{name}" + ("" if value is True else f"={value}") for name, value in sys._xoptions.items()
    ]


def _umask() -> int:
    umask = os.umask(0o077)  # the only way to read it; another thread's file is at worst too private
    os.umask(umask)
    return umask


def _stands_alone(handler: object) -> bool:
    """Whether a signal's handler can move to a worker. A library's method or closure is tied to the driver."""
    return isinstance(handler, types.FunctionType) and (
        handler.__module__ == "__main__" or not handler.__closure__
    )
