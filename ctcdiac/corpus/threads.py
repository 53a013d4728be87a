"""Work on several threads, and keep the order."""

import math
import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

Task = TypeVar("Task")
Done = TypeVar("Done")

MOST_THREADS = 8  # by default, where threads do the work themselves and so wait for the interpreter's lock
AHEAD_PER_THREAD = 8
CGROUP = Path("/sys/fs/cgroup")


def map_on_threads(
    work: Callable[[Task], Done], tasks: Iterable[Task], threads: int | None = None, stop: Callable = lambda: None
) -> Generator[Done, None, None]:
    """`map(work, tasks)`, reading only a few tasks ahead. If that is cut short, `stop` can end the running ones."""
    threads = threads or min(cores(), MOST_THREADS)
    if threads == 1:  # in the caller's own, which Ctrl-C stops at once
        yield from map(work, tasks)
        return
    pending: deque[Future[Done]] = deque()
    with _shared_torch_threads(threads) as take_share, ThreadPoolExecutor(threads, initializer=take_share) as pool:
        try:
            for task in tasks:
                pending.append(pool.submit(work, task))
                if len(pending) >= threads * AHEAD_PER_THREAD:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BaseException:
            for future in pending:
                future.cancel()
            stop()
            raise


def cores() -> int:
    """How many this process may use. A container sees all of its host's, but may have a quota of their time."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup 2, and 1
        with suppress(OSError, ValueError):  # no quota is "max", or -1
            quota, period = (int(number) for name in names for number in (CGROUP / name).read_text().split())
            if quota > 0:
                return min(count, math.ceil(quota / period))
    return count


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
