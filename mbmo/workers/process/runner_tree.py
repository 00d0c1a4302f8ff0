"""The supervisor's handle on a runner and on all that its trials start."""

import contextlib
import os
import signal
from collections.abc import Callable, Collection

from mbmo.workers.process import ending, runner, tree
from mbmo.workers.process.channel import Channel
from mbmo.workers.process.leftovers import Leftovers
from mbmo.workers.roles import ObjectiveFunction

MAX_EXIT_SECONDS = 2.0


class RunnerTree:
    """Forks a runner. Every descendant of this process is then taken for the runner's, except the `prepared`."""

    def __init__(
        self, load: Callable[[], ObjectiveFunction], prepared: Collection[int], leftovers: Leftovers
    ) -> None:
        self._prepared, self._leftovers = prepared, leftovers
        self.exit_code: int | None = None
        self.unread_messages: list[object] = []  # the messages that were unread when it was killed
        self.channel, theirs = Channel.pair()
        runner.flush()
        self._pid = os.fork()
        if self._pid == 0:
            runner.serve(load, Channel(theirs))
        theirs.close()

    def has_ended(self) -> bool:
        """Whether the runner itself has. This also waits for the orphans that have ended."""
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._pid and self.exit_code is None:
                    self.exit_code = os.waitstatus_to_exitcode(ended[1])
        return self.exit_code is not None

    def memory_beyond(self, limit: float) -> int | None:
        """The resident bytes of the tree, if they are more than the limit."""
        members = tree.descendants(os.getpid())
        sizes = tree.resident_bytes(members)
        used = sum(sizes)
        if used > limit and len(sizes) > 1:  # forks share pages, the loaded data with this process too
            used = max(*sizes, min(used, tree.proportional_bytes([os.getpid(), *members])))
        return used if used > limit else None

    def let_exit(self) -> None:
        """Give an idle runner the time to end by itself."""
        self.channel.hang_up()
        tree.wait_until(self.has_ended, MAX_EXIT_SECONDS)

    def kill(self, gently: bool = True) -> None:
        """End the whole tree, and remove what it has left. `gently` gives the runner's descendants notice."""
        if self.channel.fileno() < 0:
            return
        if gently and (started := [pid for pid in self._members() if pid != self._pid]):
            if self.exit_code is None:
                # The trial must not go on when they end, but they need its pipes to stay open.
                os.kill(self._pid, signal.SIGSTOP)
            ending.terminate(started)
        ending.end(self._members)
        if not tree.LINUX:  # where orphans leave the tree, but seldom the group
            with contextlib.suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)
        self._leftovers.remove("trial", "runner")
        self.unread_messages = self.channel.unread_messages()
        self.channel.close()
        if self.exit_code is None:  # it is stuck in the kernel, and must not be given another trial
            self.exit_code = -signal.SIGKILL

    def _members(self) -> list[int]:
        self.has_ended()
        return tree.descendants(os.getpid(), skip=self._prepared.__contains__)
