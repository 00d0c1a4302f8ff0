"""The calls of Windows that the standard library lacks: job objects, and looking into a pipe."""

import ctypes
import sys
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p, sizeof
from typing import Any

# Two values of JOBOBJECTINFOCLASS.
PROCESS_ID_LIST = 3
EXTENDED_LIMITS = 9
KILL_ON_JOB_CLOSE = 0x2000
MAX_MEMBERS = 4096
THIS_PROCESS = c_void_p(-1)

_kernel: Any = None
if sys.platform == "win32":
    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateJobObjectW.restype = c_void_p


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION on a 64-bit machine."""

    _fields_ = (("times", c_uint64 * 2), ("flags", c_uint32), ("others", c_uint64 * 15))


class _Members(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST."""

    _fields_ = (("assigned", c_uint32), ("listed", c_uint32), ("pids", c_size_t * MAX_MEMBERS))


class JobObject:
    """This process and all that descend from it from now on. Windows kills them when this process ends."""

    def __init__(self) -> None:
        self._handle = c_void_p(_kernel.CreateJobObjectW(None, None))
        limits = _Limits(flags=KILL_ON_JOB_CLOSE)
        if not (
            _kernel.SetInformationJobObject(self._handle, EXTENDED_LIMITS, byref(limits), sizeof(limits))
            and _kernel.AssignProcessToJobObject(self._handle, THIS_PROCESS)
        ):
            raise OSError("Windows refuses a job object, without which a trial's processes cannot be ended")

    def members(self) -> list[int]:
        found = _Members()
        _kernel.QueryInformationJobObject(self._handle, PROCESS_ID_LIST, byref(found), sizeof(found), None)
        return list(found.pids[: found.listed])


def is_readable(pipe: int) -> bool:
    """Whether reading from this descriptor would return at once, with bytes or with its end."""
    waiting = c_uint32()
    if sys.platform == "win32":
        import msvcrt

        pipe = msvcrt.get_osfhandle(pipe)
    return not _kernel.PeekNamedPipe(c_void_p(pipe), None, 0, None, byref(waiting), None) or waiting.value > 0
