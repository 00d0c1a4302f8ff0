"""Where machine code is kept between processes. Asking it does not import numba.

Each *build* has a folder, named by all that the code depends on: this package's sources, the libraries' versions,
numba's settings and the CPU. Each entry is one file that appears whole and carries a checksum, so processes
need no lock, and whatever is missing or damaged is compiled again.
"""

import os
import shutil
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

from llvmlite import binding
from platformdirs import user_cache_path

MAX_BUILDS = 16  # a few megabytes each: enough for several environments on several kinds of node
PACKAGE = Path(__file__).parent
CHECKSUM_BYTES = sha256().digest_size


def sources() -> dict[Path, bytes]:
    # An editor's lock may be a dangling link that ends in .py.
    return {path: path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")) if path.is_file()}


IMPORTED = sources()


def read(name: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError):
            stored = (folder / _digest(name)).read_bytes()
            checksum, content = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
            if checksum == sha256(content).digest():
                with suppress(OSError):
                    os.utime(folder)  # the builds in use are the last to be removed
                return content
    return None


def write(name: str, content: bytes) -> None:
    """Store the content in the first folder that takes it, if any does."""
    if sources() != IMPORTED:  # an upgrade while this process ran: its code may be a mixture
        return
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            partial = folder / f"{uuid4().hex}.partial"
            try:
                partial.write_bytes(sha256(content).digest() + content)
                partial.replace(folder / _digest(name))
            finally:
                partial.unlink(missing_ok=True)
            _remove_old_builds(folder.parent)
            return


def _remove_old_builds(root: Path) -> None:
    with suppress(OSError):  # another process may be doing the same
        for folder in sorted(root.glob("build-*"), key=lambda folder: folder.stat().st_mtime)[:-MAX_BUILDS]:
            shutil.rmtree(folder, ignore_errors=True)


@cache
def _folders() -> list[Path]:
    settings = {name: value for name, value in os.environ.items() if name.startswith("NUMBA_")}
    chosen = settings.pop("NUMBA_CACHE_DIR", "")
    settings.pop("NUMBA_NUM_THREADS", None)  # differs between a driver and its workers, and changes no code
    build = (
        [(path.relative_to(PACKAGE), source) for path, source in IMPORTED.items()],
        [sys.implementation.cache_tag, *map(version, ("numba", "llvmlite", "numpy", "scipy"))],
        sorted(settings.items()),
        _cpu(),
    )
    roots = [Path(chosen).absolute()] if chosen else [user_cache_path(), PACKAGE / "__pycache__"]
    return [root / "mbmo-solvers" / f"build-{_digest(repr(build))}" for root in roots]


def _cpu() -> list[str]:
    description = [binding.get_process_triple(), binding.get_host_cpu_name()]
    with suppress(RuntimeError):  # LLVM cannot list the features of every CPU
        description.append(binding.get_host_cpu_features().flatten())
    return description


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]
