"""A forked process that works for this one. It starts at once, shares its memory, and reruns no user's script."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from ..errors import Error
from ..runtime.lock import ProcessLock

# A child that inherited another's end of its pipe would hide that one's death. Nor can two threads reap children.
_forking = ProcessLock()


class WorkerDied(Error):
    """As when the system runs out of memory, or a library crashes."""


def can_fork() -> bool:
    """macOS's own libraries crash after a fork, and Python lets a pool's worker have no children."""
    return sys.platform == "linux" and not multiprocessing.current_process().daemon


class Process:
    """A call runs `work(task, ask)` in the child. There, `ask(question)` runs `answer(question)` in the parent."""

    def __init__(self, work: Callable[[Any, Callable], Any], answer: Callable[[Any], Any]) -> None:
        self._answer = answer
        with _forking:
            self._pipe, theirs = multiprocessing.Pipe()
            self._child = multiprocessing.get_context("fork").Process(target=_serve, args=(work, theirs), daemon=True)
            with theirs:
                self._child.start()

    def __call__(self, task: Any) -> Any:
        while True:
            try:
                self._pipe.send(task)
                kind, value = self._pipe.recv()
            except (EOFError, OSError):
                self.kill()
                code = self.wait()
                cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
                raise WorkerDied(f"its worker died ({cause}); the clip may be damaged or too long for memory") from None
            if kind == "result":
                return value
            if kind == "error":
                raise value
            try:
                task = self._answer(value)
            except BaseException:
                self.kill()  # or it would take its next task for the answer
                raise

    def kill(self) -> None:
        with _forking:
            if self._child.is_alive():
                self._child.kill()

    def wait(self) -> int:
        """Its exit status, or minus the signal that ended it."""
        with _forking:
            self._child.join()
            return self._child.exitcode or 0


def _serve(work: Callable[[Any, Callable], Any], pipe: Connection) -> None:
    def ask(question: Any) -> Any:
        pipe.send(("question", question))
        return pipe.recv()

    gc.freeze()  # a collection would copy the parent's pages, and might free what it has on a GPU
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_follow_parent, daemon=True).start()
    while True:
        task = pipe.recv()
        try:
            pipe.send(("result", work(task, ask)))
        except Exception as error:
            pipe.send(("error", error))


def _follow_parent() -> None:
    """End when the parent does, even if it is killed while this process is busy."""
    parent: Any = multiprocessing.parent_process()
    parent.join()
    os._exit(1)
