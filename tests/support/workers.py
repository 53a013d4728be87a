"""A user's program that diacritizes in worker processes: `python workers.py WHEN [MODEL]`."""

import functools
import multiprocessing
import sys

import torch

THREADS = 2
PATIENCE = 100  # seconds


@functools.cache
def load():
    import ctcdiac

    return ctcdiac.Diacritizer(*sys.argv[2:], device="cpu")


def work(diacritizer=None):
    from ctcdiac.cli.demo import CLIP, SPOKEN

    diacritizer = diacritizer or load()
    if sys.argv[2:]:  # a random model hears no words
        return [*diacritizer.log_probs(CLIP).mean(0), *diacritizer.prior(SPOKEN).max(1)]
    result = diacritizer(CLIP, diacritizer.orthography.strip(SPOKEN))
    assert result.text == SPOKEN
    return [word.start for word in result.words]


def in_pool(method, diacritizer=None):
    with multiprocessing.get_context(method).Pool(2) as pool:
        return pool.map_async(work, [diacritizer] * 2).get(PATIENCE)


def in_loader():
    options = {"num_workers": 2, "timeout": PATIENCE, "multiprocessing_context": "fork"}
    return list(torch.utils.data.DataLoader([None] * 2, batch_size=None, collate_fn=work, **options))


def in_datasets(diacritizer):
    import datasets

    rows = datasets.Dataset.from_dict({"row": [0, 1]})
    return list(rows.map(lambda row: {"out": work(diacritizer)}, num_proc=2)["out"])


if __name__ == "__main__":
    when = sys.argv[1]
    torch.set_num_threads(THREADS)  # the default, on a machine with two cores
    if when == "in the child":
        torch.ones(1 << 20).exp().sum()
        results = in_pool("fork")
    else:
        results = []
        for _ in ("only loaded", "used"):
            diacritizer = load()
            results += in_pool("fork") + in_pool("fork", diacritizer) + in_loader() + in_datasets(diacritizer)
            work()
        results += in_pool("spawn", diacritizer)
    for result in results:
        torch.testing.assert_close(torch.tensor(result).float(), torch.tensor(work()).float(), atol=1e-3, rtol=0)
    assert torch.get_num_threads() == THREADS
