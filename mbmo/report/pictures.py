"""Saving a chart as a picture."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from mbmo.errors import RunError, require
from mbmo.files import write_whole
from mbmo_solvers.extras import require_extras

# vl-convert draws with V8, which aborts its process if it cannot reserve many gigabytes of address space.
RENDERER = """
import json, sys, vl_convert
if sys.platform != "win32":
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
kind, spec, options = json.load(sys.stdin)
picture = getattr(vl_convert, f"vegalite_to_{kind}")(spec, **options)
sys.stdout.buffer.write(picture.encode() if kind == "svg" else picture)
"""


def save_picture(chart: Any, path: Path, png_scale: float = 2) -> None:
    """Draw an Altair chart in a process of its own. The path's suffix gives the format."""
    kind = path.suffix.lower().removeprefix(".")
    require(kind in ("png", "svg", "pdf"), "a picture", "a .png, .svg or .pdf file", str(path))
    require_extras(f"saving a chart as .{kind}", "pictures")
    request = json.dumps([kind, chart.to_dict(), {"scale": png_scale} if kind == "png" else {}])
    drawn = subprocess.run([sys.executable, "-Pc", RENDERER], input=request.encode(), capture_output=True)
    if drawn.returncode:
        raise RunError(f"cannot draw {path}: {_cause(drawn)}")
    write_whole(path, drawn.stdout)


def _cause(drawn: subprocess.CompletedProcess[bytes]) -> str:
    if drawn.returncode < 0:  # by a signal, so not on Windows
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            return (
                f"the renderer needs more address space than the {limit / 1e9:.1f} GB that ulimit -v allows. "
                "Run this without the limit; a report's page needs no renderer, and can save its charts"
            )
    return (
        f"the renderer ended with status {drawn.returncode}: {drawn.stderr.decode(errors='replace')[-500:]}"
    )
