"""The driver's environment for jobs of PBS and Grid Engine, which pass none on by themselves.

Their `-V` would not do. A login shell then resets PATH, Grid Engine drops LD_LIBRARY_PATH, and `qstat` can show
the variables, secrets included, to other users.
"""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

ENVIRONMENT = "environment.sh"

# These describe the driver's own job, machine or shell.
_LOCAL = re.compile(
    r"(PBS|SGE|PE)_\w+|JOB_(ID|NAME|SCRIPT)|NCPUS|NSLOTS|NHOSTS|NQUEUES|QUEUE|REQUEST|REQNAME|RESTARTED|ARC|ENVIRONMENT"
    r"|HOST|HOSTNAME|TMP|TMPDIR|XDG_RUNTIME_DIR|KRB5CCNAME|\w+_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL"
    r"|PWD|OLDPWD|SHLVL|SECONDS|SHELLOPTS|BASHOPTS|UID|EUID|PPID|_"
)
_FUNCTION = re.compile(r"BASH_FUNC_([\w-]+)(?:%%|\(\))")  # as bash exports `module`, for example


def save_environment(private: Path, directives: Sequence[str]) -> None:
    """Write the environment as a script for bash, without the variables that a directive sets with `-v`."""
    chosen = set(re.findall(r"(?:-v\s+[\"']?|,)(\w+)=", " ".join(d for d in directives if "-v " in d)))
    variables = [
        f"export {name}={shlex.quote(value)}"
        for name, value in os.environ.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and not _LOCAL.fullmatch(name) and name not in chosen
    ]
    functions = [
        f"{found[1]} {value}\nexport -f {found[1]}"
        for name, value in os.environ.items()
        if (found := _FUNCTION.fullmatch(name)) and value.startswith("() {")
    ]
    (private / ENVIRONMENT).touch(mode=0o600)
    (private / ENVIRONMENT).write_bytes(os.fsencode("\n".join([*variables, *functions])))
