"""Telling whether a program that died of SIGTERM has sent that signal itself."""

import contextlib
import subprocess
import sys

from mbmo.scripts.process import Process


class Bystander:
    """An idle process in the program's process group.

    A script with `trap 'kill 0' EXIT` signals its whole group as it ends, and so dies of SIGTERM like a program
    that somebody has killed. But only in the first case does the bystander die with it.
    """

    def __init__(self, program: Process) -> None:
        self._idler = None
        if sys.platform != "win32":
            with contextlib.suppress(OSError):  # on macOS, a group is gone once its program has ended
                command = ["/bin/sh", "-c", "read _"]
                self._idler = subprocess.Popen(command, stdin=subprocess.PIPE, process_group=program.pid)
        self._came_too_late = program.exit_code is not None

    def saw_a_group_signal(self) -> bool:
        """Ask once the program has ended. One that ended at once has left nobody else the time to kill it."""
        self.close()
        return self._came_too_late or not self._idler or self._idler.returncode < 0

    def close(self) -> None:
        if self._idler and self._idler.returncode is None:
            self._idler.communicate()
