"""Mark rows with Ray Data. Every node must see the audio at the same path."""

import logging
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from ..errors import Error, require
from ..manifest import Row
from .records import Record

ROWS_PER_BLOCK = 8  # Small, because a block's rows are written only when all of them are done.
BLOCKS_PER_DATASET = 4096  # Ray holds a dataset's input in memory, so a long manifest goes in parts.
NO_CLUSTER = "--ray joins a running cluster: start one with `ray start --head`, or set RAY_ADDRESS to its address"


class _Worker:
    def __init__(self, make_mark: Callable[[], Callable[[Row], Record]]) -> None:
        self.mark = make_mark()

    def __call__(self, block: dict[str, bytes]) -> dict[str, bytes]:
        # Pickled, because Arrow would force one schema on the rows' own fields.
        return {"records": pickle.dumps([self.mark(row) for row in pickle.loads(block["rows"])])}


def map_on_ray(
    make_mark: Callable[[], Callable[[Row], Record]], rows: Iterable[Row], workers: int | None, gpus: bool
) -> Iterator[Record]:
    """`map(make_mark(), rows)` on the cluster at RAY_ADDRESS, or the one that runs on this machine.

    A dead worker's rows are redone. With `gpus`, a cluster that has any gives each worker one.
    """
    address = os.environ.get("RAY_ADDRESS") or "auto"
    if address == "local":  # with which Ray would start one
        raise Error(NO_CLUSTER)
    ray, data = (require(name, extra="ray") for name in ("ray", "ray.data"))
    try:
        if not ray.is_initialized():
            ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise Error(f"{NO_CLUSTER} ({error})") from error
    context = data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)

    resources = ray.cluster_resources()
    use_gpu = gpus and "GPU" in resources
    size = workers or max(1, int(resources.get("GPU" if use_gpu else "CPU", 1)))
    rows = iter(rows)
    blocks = iter(lambda: list(islice(rows, ROWS_PER_BLOCK)), [])
    while part := [{"rows": pickle.dumps(block)} for block in islice(blocks, BLOCKS_PER_DATASET)]:
        dataset: Any = data.from_items(part, override_num_blocks=len(part)).map(
            _Worker,
            fn_constructor_args=(make_mark,),
            compute=data.ActorPoolStrategy(min_size=1, initial_size=min(size, len(part)), max_size=size),
            num_cpus=1,
            num_gpus=int(use_gpu),
        )
        try:
            for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0):
                for records in batch["records"]:
                    yield from pickle.loads(records)
        except data.exceptions.ExecutionTimeoutError as error:
            raise Error("Ray made no progress: is the cluster busy or too small? The same command resumes") from error
        except ray.exceptions.RayError as error:
            raise Error(f"Ray could not go on: {str(error).strip().splitlines()[-1]}") from error
