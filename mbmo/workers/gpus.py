"""Which GPUs a slot gets, and how a process keeps to them."""

import ctypes
import os
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from numbers import Integral

from mbmo.errors import InputError, RunError, require

Gpus = Sequence[int | Sequence[int]]  # each entry is the device, or the devices, of one trial

VISIBLE = "CUDA_VISIBLE_DEVICES"
VARIABLES = ("HIP_VISIBLE_DEVICES", VISIBLE)  # ROCm obeys CUDA's only if its own is not set
CUDA_ERROR_NOT_INITIALIZED = 3


def require_gpus(gpus: object) -> None:
    def is_device(gpu: object) -> bool:
        return isinstance(gpu, Integral) and not isinstance(gpu, bool) and int(gpu) >= 0

    def is_group(group: object) -> bool:
        is_list = isinstance(group, list | tuple | range)
        return is_list and all(map(is_device, group)) and 0 < len(group) == len(set(group))  # type: ignore[arg-type, call-overload]

    legal = gpus is None or (
        isinstance(gpus, list | tuple | range)
        and len(gpus) > 0
        and all(is_device(entry) or is_group(entry) for entry in gpus)
    )
    accepted = (
        "a list of devices' numbers such as [0, 1], or of lists of different ones such as [[0, 1], [2, 3]]"
    )
    require(legal, "gpus", accepted, gpus)


def visible_devices() -> str | None:
    """The list of devices to which this process is confined, if it is."""
    return next((os.environ[name] for name in VARIABLES if name in os.environ), None)


def devices(gpus: Gpus, visible: str | None, owner: str) -> list[str]:
    """Name each entry as CUDA_VISIBLE_DEVICES would, for a process whose own list is `visible`."""
    groups = [entry if isinstance(entry, Sequence) else [entry] for entry in gpus]
    if visible is None:
        return [",".join(map(str, group)) for group in groups]
    # CUDA ignores all from the first entry that names no device, such as -1 or SLURM's NoDevFiles.
    entries = (entry.strip() for entry in visible.split(","))
    allotted = list(takewhile(lambda entry: entry.isdigit() or entry.startswith(("GPU-", "MIG-")), entries))
    if (highest := max(map(max, groups))) >= len(allotted):
        has = f"only {len(allotted)}, counted from 0" if allotted else "no GPU"
        raise InputError(
            f"gpus asks for GPU {highest}, but {owner} has {has}: its {VISIBLE} or {VARIABLES[0]} is {visible!r}"
        )
    return [",".join(allotted[gpu] for gpu in group) for group in groups]


def share_out(listed: Sequence[str], slots: int, taken: Sequence[str] = ()) -> list[str]:
    """An entry for each slot: the one that has the fewest so far, for how often it is listed."""
    shares, load, chosen = Counter(listed), Counter(taken), []
    for _ in range(slots):
        chosen.append(min(shares, key=lambda device: load[device] / shares[device]))
        load[chosen[-1]] += 1
    return chosen


def keep_to(gpu: str) -> None:
    """Undo the objective's own choice of devices, if CUDA has not read it yet."""
    for name in VARIABLES if gpu else ():
        if (chosen := os.environ.get(name)) != gpu:
            if has_initialised_cuda():
                raise RunError(
                    f"the objective sets {name} to {chosen!r} and then uses a GPU, so it would not keep to its "
                    f"slot's {gpu!r}; remove that assignment, or make it with os.environ.setdefault"
                )
            os.environ[name] = gpu


def has_initialised_cuda() -> bool:
    """Whether this process has initialised CUDA, after which its forks cannot use a GPU.

    Finding out loads and initialises nothing.
    """
    torch_cuda = sys.modules.get("torch.cuda")  # it also stands for AMD's GPUs
    if torch_cuda and torch_cuda.is_initialized():
        return True
    if sys.platform != "linux":
        return False
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) != CUDA_ERROR_NOT_INITIALIZED)
