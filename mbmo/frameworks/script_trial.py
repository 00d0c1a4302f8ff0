"""The trial of a program that `mbmo run` has started."""

import atexit
import json
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mbmo.trials.trial import plain


class ScriptTrial:
    """The trial for a callback in a program that `mbmo run` starts. It prints the reports.

    It has the attributes and methods of a `LiveTrial`, apart from `params`. `should_stop()` is always false, since
    `mbmo run` stops a program with SIGTERM. If you start the program yourself, `folder` is the working directory.
    """

    max_steps = seconds = None  # `mbmo run` keeps track of both
    has_own_process = True

    def __init__(self) -> None:
        self.number = int(os.environ.get("MBMO_TRIAL_NUMBER", 0))
        self.folder = Path(os.environ.get("MBMO_TRIAL_FOLDER", ".")).absolute()
        self.resumable = os.environ.get("MBMO_RESUMABLE") == "1"
        self.resume_step = int(os.environ.get("MBMO_RESUME_STEP", 0))

    @property
    def cleanup(self) -> ExitStack:
        atexit.register((stack := ExitStack()).close)
        return stack

    def report(self, step: int, values: dict[str, Any], seconds: float | None = None) -> None:
        # A progress bar may have left its line unfinished.
        print(f"\nmbmo: {json.dumps(plain({'step': step, **values}))}", flush=True)

    def should_stop(self) -> bool:
        return False
