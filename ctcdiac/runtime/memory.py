"""Keeping a long job's memory flat, without changing any setting of the caller's process."""

import ctypes
import mmap
import sys

GROWTH = 150 << 20  # bytes; memory that was handed back is slower to use again, so this is done seldom

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None  # glibc's own
_floor = 0  # what the process held after the last time


def release_free_memory() -> None:
    """Torch keeps a small kernel for each length of clip. Those split up the heap, which then grows by 500 MB."""
    global _floor
    if _trim and _resident() > _floor + GROWTH:
        _trim(0)
        _floor = _resident()


def _resident() -> int:
    try:
        with open("/proc/self/statm", "rb") as file:
            return int(file.read().split()[1]) * mmap.PAGESIZE
    except OSError:  # a sandbox may hide it
        return 0
