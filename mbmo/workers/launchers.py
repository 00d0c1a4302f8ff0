"""What the launchers of data-parallel trainings need, when they run within a trial."""

import os
import socket

from mbmo.errors import InputError


def rendezvous_variables() -> dict[str, str]:
    """The environment that gives a free port to `init_process_group` and `torchrun`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return dict.fromkeys(("MASTER_PORT", "PET_MASTER_PORT"), str(probe.getsockname()[1]))


def refuse_relaunch() -> None:
    """Lightning's `ddp` runs the whole program again for each further rank, which must not tune by itself."""
    if os.environ.get("LOCAL_RANK", "0") != "0" and "NODE_RANK" in os.environ:
        raise InputError(
            'Lightning\'s strategy="ddp" has started this program again, as another rank of a trial. That works '
            'only on workers and with mbmo.frameworks.LightningCallback; otherwise use strategy="ddp_spawn"'
        )
