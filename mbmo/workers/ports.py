"""A port for each trial's `torch.distributed`, whose default is the same for all."""

import socket


def rendezvous_variables() -> dict[str, str]:
    """The environment that gives a free port to `init_process_group`, and to `torchrun`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return dict.fromkeys(("MASTER_PORT", "PET_MASTER_PORT"), str(probe.getsockname()[1]))
