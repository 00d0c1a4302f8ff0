"""A batch system's commands, which sites wrap in scripts that may chatter, fail or hang."""

import asyncio
import contextlib
import logging
import os
import re
import shlex
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from subprocess import DEVNULL
from tempfile import TemporaryFile

logger = logging.getLogger("mbmo")

MAX_COMMAND_SECONDS = 60.0
MAX_QUOTED_CHARACTERS = 600
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_ERROR = re.compile(r"(?im)^(\w+:? )?(error|fatal):")


@dataclass(frozen=True)
class Reply:
    code: int
    output: str = ""
    errors: str = ""

    def __str__(self) -> str:
        return " ".join(self.text.split())[-MAX_QUOTED_CHARACTERS:] or f"no output, exit code {self.code}"

    @property
    def text(self) -> str:
        return f"{self.output}\n{self.errors}"

    @property
    def failed(self) -> bool:
        """Whether the command failed, by its exit code or its output, since a wrapper may swallow the code."""
        return bool(self.code or _ERROR.search(self.text))


async def run(command: Sequence[str], environment: Mapping[str, str]) -> Reply:
    # Files, since a wrapper's background process would keep a pipe open.
    with TemporaryFile() as output, TemporaryFile() as errors:
        try:
            process = await asyncio.create_subprocess_exec(
                *command, env=environment, stdin=DEVNULL, stdout=output, stderr=errors, start_new_session=True
            )
        except OSError as error:
            return Reply(127, errors=f"cannot run {command[0]}: {error.strerror}")
        try:
            async with asyncio.timeout(MAX_COMMAND_SECONDS):
                await process.wait()
        except TimeoutError:
            errors.write(f"\n{command[0]} timed out after {MAX_COMMAND_SECONDS:g} s".encode())
        finally:
            if process.returncode is None:
                with contextlib.suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
            code = await process.wait()
        texts = []
        for file in (output, errors):
            file.seek(0)
            texts.append(_COLOUR.sub("", file.read().decode(errors="replace")).replace("\r", ""))
    reply = Reply(code, *texts)
    if reply.failed:
        logger.info("%s failed: %s", shlex.join(command), reply)
    return reply
