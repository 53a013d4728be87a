"""A lock for objects that travel to other processes."""

import os
import threading


class ProcessLock:
    """A lock among one process's threads. A forked or unpickled copy is free, whoever held the original."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}

    def __enter__(self) -> None:
        self._locks.setdefault(os.getpid(), threading.Lock()).acquire()

    def __exit__(self, *error: object) -> None:
        self._locks[os.getpid()].release()

    def __reduce__(self) -> tuple:
        return ProcessLock, ()
