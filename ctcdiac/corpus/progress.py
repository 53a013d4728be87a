"""A job's progress bar."""

import sys
import threading
import time
from contextlib import AbstractContextManager, suppress

from tqdm import tqdm

from ..errors import Error
from ..manifest import Manifest
from .job import Summary


class Progress(AbstractContextManager["Progress"]):
    """Rows done, speed and time left. The manifest is counted meanwhile, so a long one starts at once."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._bar: tqdm | None = None
        self._counter: threading.Thread | None = None

    def show(self, summary: Summary) -> None:
        if self._bar is None:
            self._started, self._seconds_before = time.monotonic(), summary.seconds
            interval = 0.2 if sys.stderr.isatty() else 10  # a log file keeps every update
            self._bar = tqdm(initial=summary.rows, unit=" clips", mininterval=interval, smoothing=0.05)
            return
        if self._counter is None:  # any earlier, and it would slow the model's loading
            self._counter = threading.Thread(target=self._count, args=(self._bar,), daemon=True)
            self._counter.start()
        speed = (summary.seconds - self._seconds_before) / max(time.monotonic() - self._started, 1e-3)
        self._bar.set_postfix_str(f"{speed:.0f}x real time, {len(summary.failed)} failed", refresh=False)
        self._bar.update(summary.rows - self._bar.n)

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def _count(self, bar: tqdm) -> None:
        with suppress(Error, OSError):  # the job itself reports these
            bar.total = sum(1 for _ in self._manifest)
