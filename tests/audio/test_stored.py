import numpy as np
import pytest
import soundfile

from ctcdiac import AudioError, Error
from ctcdiac.audio import files, load_audio, word_times
from ctcdiac.audio.stored import Stored, store

NOISE = np.random.default_rng(0).uniform(-1, 1, 200_000)


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr(files, "MOST_HELD", 1000)
    monkeypatch.setattr(word_times, "BLOCK", 100)


@pytest.mark.parametrize("samples", [NOISE, NOISE * 30_000, np.stack([NOISE, -NOISE], 1)])
def test_a_long_file_waits_on_disk_and_reads_the_same(tmp_path, samples):
    soundfile.write(path := tmp_path / "a.wav", samples, 22_050, "FLOAT")
    whole, stored = (load_audio(path, 16_000, offset=0.5, lazy=lazy) for lazy in (False, True))
    assert isinstance(stored, Stored) and len(stored) == len(whole)
    assert np.array_equal(stored, whole) and np.array_equal(stored[1000:][-500 : 10**9], whole[-500:])
    assert np.array_equal(word_times.levels(stored, 16_000).decibels, word_times.levels(whole, 16_000).decibels)


def test_bad_samples_and_a_bad_disk_are_told_apart(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.insert(NOISE, 100_000, np.nan), 16_000, "FLOAT")
    with pytest.raises(AudioError, match="NaN"):
        load_audio(path, 16_000, lazy=True)
    with pytest.raises(Error, match=r"cannot keep a copy of the audio in .*missing"):
        store([np.zeros(9, np.float32)], tmp_path / "missing")
