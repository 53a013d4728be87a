import os
import platform
from unittest.mock import patch

import numpy as np
import psutil
import pytest
import torch

from ctcdiac.runtime import memory
from ctcdiac.runtime.device import pick_device


def test_choosing_a_device_leaves_the_environment_alone():
    with patch.dict(os.environ, clear=True):
        pick_device("cpu")
        assert not os.environ


@pytest.mark.parametrize(("has_every_operation", "expected"), [(True, "mps"), (False, "cpu")])
def test_an_apple_gpu_is_chosen_if_it_can_do_the_work(monkeypatch, has_every_operation, expected):
    def lacking(*args):
        raise NotImplementedError

    ones = torch.ones
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda *size, device, **options: ones(*size, **options))  # the CPU stands in
    if not has_every_operation:
        monkeypatch.setattr(torch, "ctc_loss", lacking)
    assert pick_device().type == expected


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators need no help")
def test_holes_in_the_heap_go_back_to_the_system(monkeypatch):
    monkeypatch.setattr(memory, "_floor", 0)
    blocks = [np.ones(100_000, "u1") for _ in range(2000)]
    blocks = blocks[9::10]
    before = psutil.Process().memory_info().rss
    memory.release_free_memory()
    assert before - psutil.Process().memory_info().rss > 50e6
