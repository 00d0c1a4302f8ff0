"""The processes of a data-parallel training. Without one, there is only rank 0."""

import sys
from typing import Any


def process_group() -> Any:
    """`torch.distributed`, if it is in use."""
    distributed = sys.modules.get("torch.distributed")
    return (
        distributed if distributed and distributed.is_available() and distributed.is_initialized() else None
    )


def rank() -> int:
    return int(group.get_rank()) if (group := process_group()) else 0


def wait_for_ranks() -> None:
    if group := process_group():
        group.barrier()


def from_rank_zero(verdict: bool) -> bool:
    shared = [verdict]
    if group := process_group():
        group.broadcast_object_list(shared, src=0)
    return shared[0]


def leave_process_group() -> None:
    if group := process_group():
        group.destroy_process_group()
