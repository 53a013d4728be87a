"""Keeping a long job's memory flat, without changing any setting of the caller's process."""

import ctypes
import sys
import time

INTERVAL = 0.5  # seconds; memory that was handed back is slower to use again

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None  # glibc's own
_last = time.monotonic()


def release_free_memory() -> None:
    """Torch keeps a small kernel for each length of clip. Those split up the heap, which then grows by 500 MB."""
    global _last
    if _trim and time.monotonic() > _last + INTERVAL:
        _trim(0)
        _last = time.monotonic()
