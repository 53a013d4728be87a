"""Work on clips with this machine's cores."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from ..errors import check_whole
from ..manifest import Row

T = TypeVar("T")

# The model, the audio decoder and the search all release the interpreter's lock; the rest limits the gain.
MOST_DEFAULT_WORKERS = 8
ROWS_AHEAD_PER_WORKER = 8


def map_on_threads(work: Callable[[Row], T], rows: Iterable[Row], workers: int | None = None) -> Iterator[T]:
    """`map(work, rows)` on several threads, reading only a few rows ahead."""
    if workers is None:
        workers = min(_cores(), MOST_DEFAULT_WORKERS)
    check_whole("workers", workers, 1)
    pending: deque[Future[T]] = deque()
    with _shared_torch_threads(workers) as take_share:
        pool = ThreadPoolExecutor(workers, initializer=take_share)
        try:
            for row in rows:
                pending.append(pool.submit(work, row))
                if len(pending) >= workers * ROWS_AHEAD_PER_WORKER:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def _shared_torch_threads(workers: int) -> Iterator[Callable[[], None] | None]:
    """Divide torch's threads among the workers: a clip to a core is faster than all cores on one clip."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield None
        return
    threads = torch.get_num_threads()
    try:
        yield lambda: torch.set_num_threads(max(1, threads // workers))
    finally:
        torch.set_num_threads(threads)
