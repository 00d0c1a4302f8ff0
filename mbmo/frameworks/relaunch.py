"""The ranks of Lightning's `ddp`, which it starts by running the main module again.

That would be the user's whole study. But a worker's main module is mbmo's own, and runs the program that
`MBMO_RELAUNCH` names: here, one that calls the objective for just this trial.
"""

import os
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from mbmo.frameworks.ranks import leave_process_group
from mbmo.frameworks.shared_trial import Address, SharedTrial, call, connect, environment
from mbmo.workers import LiveTrial
from mbmo.workers.package import pickled, script

PROGRAM = """import sys
sys.path[:] = {path!r}
from mbmo.frameworks.relaunch import run_rank
run_rank({address!r})
"""
FINISHING_SECONDS = 30  # for the other ranks, once rank 0 has returned
OBSERVER_SECONDS = 6  # within this time of a rank's failure, Lightning kills the process that started it


def prepare_relaunch(trial: LiveTrial, shared: SharedTrial) -> None:
    def work() -> bytes:
        return pickled((trial.objective, trial.params, shared), "the objective")

    def end_ranks(error: type[BaseException] | None, *_: object) -> None:
        for connection in shared.server.waiting:
            with connection:
                try:
                    if connection.poll(0 if error else FINISHING_SECONDS):
                        connection.recv()
                    else:
                        connection.send("end")
                except (EOFError, OSError):  # the kill must hit this trial, and not the next
                    time.sleep(OBSERVER_SECONDS)

    shared.server.functions["work"] = work
    program = Path(trial.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="mbmo-ranks-")), "rank.py")
    program.write_text(
        PROGRAM.format(path=list(map(str, sys.path)), address=shared.address), encoding="utf-8"
    )
    trial.cleanup.enter_context(environment({"MBMO_RELAUNCH": str(program)}))
    trial.cleanup.push(end_ranks)


def run_rank(address: Address) -> None:
    lifeline, is_done = connect(address, "wait"), threading.Event()
    threading.Thread(target=_end_with_trial, args=(lifeline, is_done), daemon=True).start()
    try:
        objective, params, trial = script.loads(call(address, "work"))
        if hasattr(objective, "prepare"):
            objective.prepare()
        objective(params, trial)
    except Exception:
        traceback.print_exc()
        time.sleep(OBSERVER_SECONDS)  # if rank 0 has the same error, that becomes the trial's message
        os._exit(1)
    is_done.set()
    with suppress(OSError):
        lifeline.send("done")
    leave_process_group()  # which may wait for rank 0 to do the same


def _end_with_trial(lifeline: Connection, is_done: threading.Event) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv()
    if not is_done.is_set():
        os._exit(0)
